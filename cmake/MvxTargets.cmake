# Settings that all of our own code shares. The build tree has the shape of the
# installed tree, because the drivers find everything relative to themselves.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(MVX_BIN_DIR "${PROJECT_BINARY_DIR}/bin")
set(MVX_LIB_DIR "${PROJECT_BINARY_DIR}/lib/mvx")
file(MAKE_DIRECTORY "${MVX_BIN_DIR}" "${MVX_LIB_DIR}/bin")

add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -ffunction-sections -fdata-sections)
add_link_options(-fuse-ld=lld -Wl,--gc-sections -Wl,--as-needed)

# The flags for code that runs on AArch64. Its atomic operations must need no
# library, and its segments no padding.
set(MVX_AARCH64 --target=aarch64-linux-gnu -mno-outline-atomics
  -Wl,-z,max-page-size=4096 -Wno-unused-command-line-argument)

# Our headers are included by their path from the top of the repository.
include_directories("${PROJECT_SOURCE_DIR}")

# mvx_add_program(<name> <source>...): a program in bin/.
function(mvx_add_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${MVX_BIN_DIR}")
  target_compile_definitions(${name} PRIVATE MVX_VERSION="${PROJECT_VERSION}")
endfunction()

# mvx_add_alias(<program> <path>): a relative symbolic link to a program in
# bin/. <path> is relative to the top of the tree.
function(mvx_add_alias program path)
  set(link "${PROJECT_BINARY_DIR}/${path}")
  cmake_path(GET link PARENT_PATH folder)
  file(RELATIVE_PATH target "${folder}" "${MVX_BIN_DIR}/${program}")
  file(CREATE_LINK "${target}" "${link}" SYMBOLIC)
endfunction()
