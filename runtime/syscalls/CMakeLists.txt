add_library(mvx-syscalls STATIC
  Buffers.cpp Compare.cpp Meaning.cpp Outputs.cpp Payload.cpp Print.cpp
  Record.cpp Shape.cpp Table.cpp)
target_link_libraries(mvx-syscalls PUBLIC mvx-arch)
