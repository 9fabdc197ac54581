//===- JoinedObject.h - Downward code inside an upward object -------------===//

#ifndef MVX_TOOLS_MVX_CLANG_JOINEDOBJECT_H
#define MVX_TOOLS_MVX_CLANG_JOINEDOBJECT_H

#include "llvm/Object/ELFObjectFile.h"

namespace mvx {

/// Given an object with upward code, describes other code that `ld -r` has
/// joined to it. The text is empty if there is none.
llvm::Expected<std::string>
findDownwardCode(const llvm::object::ELFObjectFileBase &Object);

} // namespace mvx

#endif // MVX_TOOLS_MVX_CLANG_JOINEDOBJECT_H
