mvx_add_program(mvx-clang
  Image.cpp JoinedObject.cpp Link.cpp Main.cpp Plan.cpp StackDirection.cpp)
target_link_libraries(mvx-clang PRIVATE mvx-common)

# A plugin for clang's front end, whose symbols come from clang.
add_library(mvx-hints MODULE Hints.cpp)
target_link_libraries(mvx-hints PRIVATE mvx-llvm-headers)
set_target_properties(mvx-hints PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${MVX_LIB_DIR}")
add_dependencies(mvx-clang mvx-hints)

mvx_add_alias(mvx-clang bin/mvx-clang++)
mvx_add_alias(mvx-clang lib/mvx/bin/clang)
mvx_add_alias(mvx-clang lib/mvx/bin/clang++)
mvx_add_alias(mvx-clang lib/mvx/mvx-ld)
