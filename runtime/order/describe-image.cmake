# Writes IMAGE.h, which tells Images.cpp where the library is.
file(SHA256 "${IMAGE}" digest)
file(WRITE "${IMAGE}.h"
  "#define MVX_ORDER_IMAGE_${BITS} \"${IMAGE}\"\n"
  "[[maybe_unused]] static const char Digest${BITS}[] = \"${digest}\";\n")
