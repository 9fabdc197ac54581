# The part that knows no IR, which the tools share with the plugin. Whoever
# links it supplies LLVM's Support library.
add_library(mvx-checks-core STATIC
  Assign.cpp Kinds.cpp Ledger.cpp Partition.cpp Profile.cpp)
target_link_libraries(mvx-checks-core PUBLIC mvx-llvm-headers)

add_library(mvx-checks STATIC
  Cost.cpp Distribute.cpp Find.cpp Fork.cpp Linkage.cpp Redundant.cpp
  Register.cpp Rotate.cpp Slice.cpp Tighten.cpp Train.cpp)
target_link_libraries(mvx-checks PUBLIC mvx-checks-core)

set_target_properties(mvx-checks-core mvx-checks PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
