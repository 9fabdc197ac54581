add_library(mvx-syscalls STATIC
  Buffers.cpp Compare.cpp Shape.cpp Outputs.cpp Print.cpp Record.cpp Table.cpp)
target_link_libraries(mvx-syscalls PUBLIC mvx-arch)
