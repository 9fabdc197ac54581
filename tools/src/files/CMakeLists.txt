# The files that mvx-cc builds, which mvx-inspect reads too.
add_library(mvx-files STATIC
  Carrier.cpp
  Files.cpp
  InputFile.cpp
  Ledgers.cpp
  Placement.cpp
  Symbols.cpp)
target_link_libraries(mvx-files PUBLIC mvx-checks-core mvx-container mvx-common)
mvx_link_llvm(mvx-files object x86asmparser x86desc x86info
  aarch64asmparser aarch64desc aarch64info)
