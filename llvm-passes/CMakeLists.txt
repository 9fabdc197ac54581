# One plugin holds every pass. LLVM's symbols come from the program that loads
# it: clang, lld, llc or opt.
add_library(mvx-passes MODULE
  Plugin.cpp
  Order/Operations.cpp
  Order/Order.cpp
  Padding/Padding.cpp
  Portable/LongDouble.cpp
  ReverseStack/Admit.cpp
  ReverseStack/Crossing.cpp
  ReverseStack/FramePlan.cpp
  ReverseStack/Pipeline.cpp
  ReverseStack/Prepare.cpp
  ReverseStack/PrepareCrossing.cpp
  ReverseStack/Prologue.cpp
  ReverseStack/References.cpp
  ReverseStack/StackTracker.cpp
  ReverseStack/UnwindTables.cpp
  X86/Assembly.cpp
  X86/AssemblyScan.cpp
  X86/Calls.cpp
  X86/Machine.cpp
  X86/SignalCalls.cpp)
target_link_libraries(mvx-passes PRIVATE mvx-llvm-headers)
set_target_properties(mvx-passes PROPERTIES
  PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${MVX_LIB_DIR}"
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

add_subdirectory(Checks)
target_link_libraries(mvx-passes PRIVATE mvx-checks)
