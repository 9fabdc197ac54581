add_subdirectory(container)
add_subdirectory(support)
