add_library(mvx-arch STATIC Abi.cpp Arch.cpp aarch64/AArch64.cpp i386/I386.cpp
  x86/Atomic.cpp x86/Sweep.cpp x86/Wrapper.cpp x86/Unrepeatable.cpp
  x86/X86.cpp x86_64/X86_64.cpp)
target_link_libraries(mvx-arch PRIVATE mvx-zydis)
