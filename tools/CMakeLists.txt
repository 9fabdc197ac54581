add_subdirectory(support)
add_subdirectory(mvx-clang)
add_subdirectory(mvx-cc)
add_subdirectory(mvx-inspect)
