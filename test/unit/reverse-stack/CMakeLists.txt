mvx_add_unit_test(ReverseStack
  SOURCES
    AssemblyScanTest.cpp
    FrameAllocatorTest.cpp
    "${PROJECT_SOURCE_DIR}/llvm-passes/X86/AssemblyScan.cpp"
  LIBRARIES mvx-common)
