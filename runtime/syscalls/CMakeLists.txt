add_library(mvx-syscalls STATIC
  Compare.cpp Layout.cpp Outputs.cpp Print.cpp Record.cpp Table.cpp)
