//===- Images.cpp - The ordering library, for the monitor to carry --------===//

#include "runtime/order/Images.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EMBED(Name, Contents)                                                  \
  asm(".pushsection .rodata." #Name ", \"a\"\n" #Name ":\n" Contents           \
      "\n" #Name "End:\n.popsection");                                         \
  extern "C" [[gnu::visibility("hidden")]] const char Name[], Name##End[]

EMBED(OrderImage64, ".incbin \"" MVX_ORDER_IMAGE_64 "\"");
#ifdef MVX_ORDER_IMAGE_32
EMBED(OrderImage32, ".incbin \"" MVX_ORDER_IMAGE_32 "\"");
#else
EMBED(OrderImage32, "");
#endif
// NOLINTEND(bugprone-macro-parentheses)

std::string_view mvx::order::libraryImage(unsigned WordSize) {
  if (WordSize == 8)
    return {OrderImage64, OrderImage64End};
  return {OrderImage32, OrderImage32End};
}
