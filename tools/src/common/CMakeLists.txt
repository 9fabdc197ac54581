add_library(mvx-common STATIC
  ClangArguments.cpp
  Paths.cpp
  Process.cpp
  StaticOnly.cpp
  TemporaryFile.cpp)
target_compile_definitions(mvx-common PRIVATE MVX_LLVM_BIN="${MVX_LLVM_BIN}")
target_link_libraries(mvx-common PUBLIC "${MVX_LLVM_LIB}/libclangOptions.a")
mvx_link_llvm(mvx-common object option support targetparser)
configure_file(static-only-ld "${MVX_LIB_DIR}/static-only/ld" COPYONLY)
