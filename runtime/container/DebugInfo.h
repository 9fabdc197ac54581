//===- DebugInfo.h - Keeps debug information within strip's reach ---------===//
//
// `strip` cannot see into a container. So the debug sections of a linked file's
// variants lie outside it, in a section that `strip` takes for its own kind of
// debug information. A program then also starts without copying them.
//
//     .mvx          manifest | image 0 | image 1      what runs
//     .debug.mvx    manifest | extra 0 | extra 1      a record of the same form
//
// An image has a null header in place of each section that was taken out. An
// extra lists those sections: its number in 8 bytes, its header, its contents.
//
// strip and objcopy know debug information by the prefix ".debug". dwz refuses
// a file with an unknown section that starts with ".debug_", hence the dot.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CONTAINER_DEBUGINFO_H
#define MVX_CONTAINER_DEBUGINFO_H

#include "runtime/container/Container.h"
#include "runtime/container/ElfFile.h"

#include <span>

namespace mvx::container {

/// Takes the debug sections out of \p Images, which are linked ELF files.
/// Returns the contents of abi::DebugSection: nothing, if there were none.
std::string takeDebugInfo(const abi::Manifest &Manifest,
                          std::span<std::string> Images);

/// The linked \p File with one more section, for the result of takeDebugInfo().
Result<std::string> addDebugSection(std::string File,
                                    std::string_view DebugInfo);

const ElfSection *findDebugSection(const ElfFile &File);

/// \p Image, which is variant \p Index, with the debug sections that \p File
/// has for it. DebugFile.h finds that file.
Result<std::string> withDebugInfo(std::string_view File, unsigned Index,
                                  std::string_view Image);

} // namespace mvx::container

#endif // MVX_CONTAINER_DEBUGINFO_H
