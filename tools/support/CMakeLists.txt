add_library(mvx-support STATIC
  ClangArguments.cpp
  Paths.cpp
  Process.cpp
  TemporaryFile.cpp)
target_compile_definitions(mvx-support PRIVATE MVX_LLVM_BIN="${MVX_LLVM_BIN}")
target_link_libraries(mvx-support PUBLIC "${MVX_LLVM_LIB}/libclangOptions.a")
mvx_link_llvm(mvx-support object option support targetparser)
