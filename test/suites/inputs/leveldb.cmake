# LevelDB's tests take these from git submodules. The system's GoogleTest does as
# well, and the tests that are built need nothing of the benchmark library.
foreach(name gtest gmock)
  add_library(${name} INTERFACE)
  target_link_libraries(${name} INTERFACE -l${name})
endforeach()
add_library(benchmark INTERFACE)
