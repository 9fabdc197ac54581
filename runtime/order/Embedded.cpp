//===- Embedded.cpp - The ordering library, for the monitor to carry ------===//

#include "runtime/order/Embedded.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EMBED(Name, Contents)                                                  \
  asm(".pushsection .rodata." #Name ", \"a\"\n" #Name ":\n" Contents           \
      "\n" #Name "End:\n.popsection");                                         \
  extern "C" [[gnu::visibility("hidden")]] const char Name[], Name##End[]

EMBED(OrderLibrary64, ".incbin \"" MVX_ORDER_LIBRARY_64 "\"");
#ifdef MVX_ORDER_LIBRARY_32
EMBED(OrderLibrary32, ".incbin \"" MVX_ORDER_LIBRARY_32 "\"");
#else
EMBED(OrderLibrary32, "");
#endif
#ifdef MVX_ORDER_LIBRARY_ARM
EMBED(OrderLibraryArm, ".incbin \"" MVX_ORDER_LIBRARY_ARM "\"");
#else
EMBED(OrderLibraryArm, "");
#endif
// NOLINTEND(bugprone-macro-parentheses)

std::string_view mvx::order::embeddedLibrary(arch::Abi Which) {
  if (Which == arch::Abi::AArch64)
    return {OrderLibraryArm, OrderLibraryArmEnd};
  if (Which == arch::Abi::X86_64)
    return {OrderLibrary64, OrderLibrary64End};
  return {OrderLibrary32, OrderLibrary32End};
}
