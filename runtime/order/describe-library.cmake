# Writes LIBRARY.h, which tells Embedded.cpp where the library is.
file(SHA256 "${LIBRARY}" digest)
file(SIZE "${LIBRARY}" size)
set(embedded "${LIBRARY}")
# Beside the start of an emulator, decompressing takes no time.
if(BITS STREQUAL ARM)
  set(embedded "${LIBRARY}.z")
  execute_process(COMMAND "${PYTHON}" -c "import sys, zlib
sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read(), 9))"
    INPUT_FILE "${LIBRARY}" OUTPUT_FILE "${embedded}" COMMAND_ERROR_IS_FATAL ANY)
endif()
file(WRITE "${LIBRARY}.h"
  "#define MVX_ORDER_LIBRARY_${BITS} \"${embedded}\"\n"
  "#define MVX_ORDER_SIZE_${BITS} ${size}\n"
  "[[maybe_unused]] static const char Digest${BITS}[] = \"${digest}\";\n")
