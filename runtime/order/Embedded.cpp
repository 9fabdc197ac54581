//===- Embedded.cpp - The ordering library, for the monitor to carry ------===//

#include "runtime/order/Embedded.h"

#include <string>
#include <zlib.h>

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
#define MVX_ORDER_SIZE_ARM 0
#endif
// NOLINTEND(bugprone-macro-parentheses)

static std::string expandArmLibrary() {
  std::string Library(MVX_ORDER_SIZE_ARM, '\0');
  uLongf Size = Library.size();
  int Status = uncompress(reinterpret_cast<Bytef *>(Library.data()), &Size,
                          reinterpret_cast<const Bytef *>(OrderLibraryArm),
                          OrderLibraryArmEnd - OrderLibraryArm);
  // A variant must not run without the library for want of memory.
  if (Status == Z_MEM_ERROR)
    throw std::bad_alloc();
  return Library;
}

std::string_view mvx::order::embeddedLibrary(arch::Abi Which) {
  if (Which == arch::Abi::AArch64) {
    static const std::string Library = expandArmLibrary();
    return Library;
  }
  if (Which == arch::Abi::X86_64)
    return {OrderLibrary64, OrderLibrary64End};
  return {OrderLibrary32, OrderLibrary32End};
}
