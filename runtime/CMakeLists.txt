add_subdirectory(container)
add_subdirectory(support)
add_subdirectory(syscalls)
add_subdirectory(monitor)
