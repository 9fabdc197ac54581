cmake_minimum_required(VERSION 3.20)

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/cmake")
include(MvxDefaultCompiler)

project(mvx VERSION 0.1.0 LANGUAGES C CXX)

include(MvxLLVM)
include(MvxTargets)
include(MvxFetch)
include(MvxZydis)

add_subdirectory(llvm-passes)
add_subdirectory(runtime)
add_subdirectory(tools/src)
add_subdirectory(libc-port)
include(MvxInstall)

option(MVX_BUILD_TESTS "Build the tests" ON)
if(MVX_BUILD_TESTS)
  add_subdirectory(test)
endif()
