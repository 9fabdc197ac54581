# Writes LIBRARY.h, which tells Embedded.cpp where the library is.
file(SHA256 "${LIBRARY}" digest)
file(WRITE "${LIBRARY}.h"
  "#define MVX_ORDER_LIBRARY_${BITS} \"${LIBRARY}\"\n"
  "[[maybe_unused]] static const char Digest${BITS}[] = \"${digest}\";\n")
