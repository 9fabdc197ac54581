mvx_add_program(mvx-inspect
  Checks.cpp Diversity.cpp Extract.cpp Layout.cpp Main.cpp Pointers.cpp
  Report.cpp)
target_link_libraries(mvx-inspect PRIVATE mvx-files)
mvx_link_llvm(mvx-inspect debuginfodwarf x86disassembler aarch64disassembler)
