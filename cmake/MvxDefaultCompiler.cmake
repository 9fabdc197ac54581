# Read before project(). mvx needs clang 22 at run time, so it is also the one
# compiler that every machine which builds mvx is sure to have.

set(MVX_LLVM_MAJOR 22)

if(NOT DEFINED CMAKE_C_COMPILER AND NOT DEFINED ENV{CC})
  set(CMAKE_C_COMPILER clang-${MVX_LLVM_MAJOR})
endif()
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_CXX_COMPILER clang++-${MVX_LLVM_MAJOR})
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_FLAGS_RELEASE "-O2" CACHE STRING "C flags of a release build")
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "C++ flags of a release build")
