add_subdirectory(support)
add_subdirectory(mvx-clang)
