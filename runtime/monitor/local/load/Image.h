//===- Image.h - How a variant's executable reaches its process -*- C++ -*-===//
//
// The kernel executes only whole files, so a variant starts from a memory
// file with a copy of its image. Copying would be most of a large program's
// start-up, and its memory could not be shared. So the copy has holes in place
// of the large read-only segments, and of all that is never loaded. Before the
// first instruction, those segments are mapped from the program's own file.
//
// That is done only where nobody can write to the file: see Program::Busy.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOAD_IMAGE_H
#define MVX_MONITOR_LOCAL_LOAD_IMAGE_H

#include "runtime/monitor/local/load/Program.h"

namespace mvx::monitor {

struct Variant;

/// Fills an empty memory file with what exec needs of a variant.
bool writeImage(int Fd, const Program &Source, unsigned Index);

/// Such a file, still empty, or nothing if the variants are files of their own.
Descriptor makeImageFile(const Program &Source);
/// Fills that, if there is one.
void loadImage(const Descriptor &File, const Program &Source, unsigned Index);

/// For a memfd_create that has failed with EACCES.
[[noreturn]] void failForMemoryFile(const Program &Source);

/// Injects calls that fill the holes.
void completeImage(Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_IMAGE_H
