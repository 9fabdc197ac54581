# The C library, in four flavours. Which files it has is known only once the
# tarballs are unpacked, so each flavour is a Ninja build of its own, which
# the `builder` package writes. See docs/libc.md.

find_program(MVX_NINJA NAMES ninja ninja-build REQUIRED)

add_custom_target(libc-sources
  COMMAND "${Python3_EXECUTABLE}" -B -m builder
    --work "${CMAKE_CURRENT_BINARY_DIR}"
    --output "${MVX_LIB_DIR}/diet"
    --downloads "${MVX_DOWNLOADS}"
    --llvm-bin "${MVX_LLVM_BIN}"
    --driver "${MVX_BIN_DIR}/mvx-clang"
    --plugin "${MVX_LIB_DIR}/mvx-passes.so"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Preparing the C library's sources"
  VERBATIM)

add_custom_target(libc ALL)
foreach(flavour x86_64-down i386-down x86_64-up i386-up)
  if(flavour MATCHES "-up$" AND NOT EXISTS "${PROJECT_SOURCE_DIR}/llvm-passes/ReverseStack")
    continue()
  endif()
  # USES_TERMINAL also keeps the flavours from being built at the same time.
  add_custom_target(libc-${flavour}
    COMMAND "${MVX_NINJA}" --quiet -C "${CMAKE_CURRENT_BINARY_DIR}/${flavour}"
    COMMENT "Building the C library for ${flavour}"
    USES_TERMINAL VERBATIM)
  add_dependencies(libc-${flavour} libc-sources mvx-passes)
  if(flavour MATCHES "-up$")
    add_dependencies(libc-${flavour} mvx-clang)
  endif()
  add_dependencies(libc libc-${flavour})
endforeach()
