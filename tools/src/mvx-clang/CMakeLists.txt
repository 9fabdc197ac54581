mvx_add_program(mvx-clang
  JoinedObject.cpp Link.cpp Main.cpp Plan.cpp StackDirection.cpp)
target_link_libraries(mvx-clang PRIVATE mvx-common)

mvx_add_alias(mvx-clang bin/mvx-clang++)
mvx_add_alias(mvx-clang lib/mvx/bin/clang)
mvx_add_alias(mvx-clang lib/mvx/bin/clang++)
mvx_add_alias(mvx-clang lib/mvx/mvx-ld)
