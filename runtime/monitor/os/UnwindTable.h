//===- UnwindTable.h - From a frame to its caller's -------------*- C++ -*-===//
//
// Reads .eh_frame, and .debug_frame, which is all that our C library has.
//
// The monitor is linked statically into every program, and unwinds both word
// sizes and both directions of stack. libunwind is built for one target, and
// libdw brings the whole of elfutils, so neither fits.
//
// Neither the tables nor the stack are trusted. Nothing here loops but over the
// file's bytes, and nothing assumes that a caller's frame lies higher.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_OS_UNWINDTABLE_H
#define MVX_MONITOR_OS_UNWINDTABLE_H

#include "runtime/monitor/os/Basics.h"
#include "runtime/monitor/os/Dwarf.h"

namespace mvx::monitor {

class UnwindTable {
public:
  enum Outcome {
    /// The instruction pointer is now a return address.
    Called,
    /// It is that of an instruction which a signal has interrupted.
    Interrupted,
    /// The frame has no caller.
    Outermost,
    /// The table does not describe the frame, or memory cannot be read.
    Lost,
  };

  /// Refers to the bytes of an ELF file.
  explicit UnwindTable(std::string_view File);
  /// The same for the contents of one .eh_frame, which is at Address.
  UnwindTable(std::string_view Frames, uint64_t Address, unsigned WordSize);

  /// In order, and without the code that ends signal handlers, whose entries
  /// start a byte early.
  std::vector<Range> functions() const;

  /// Both take one of the file's own addresses.
  std::optional<Range> functionAround(uint64_t Address) const;
  /// Makes Frame, which is at Address, that of its caller.
  Outcome step(uint64_t Address, FrameState &Frame) const;

private:
  class Section;
  class Interpreter;

  /// What several functions share: a CIE.
  struct Common {
    uint64_t CodeUnit = 0, ReturnColumn = 0;
    int64_t DataUnit = 0;
    uint8_t Encoding = 0;
    bool HasExtras = false, IsSignalFrame = false;
    std::string_view Instructions;
  };
  /// An FDE.
  struct Function : Range {
    Common Shared;
    std::string_view Instructions;
  };

  const Function *find(uint64_t Address) const;

  /// By their starts.
  std::vector<Function> Functions;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_UNWINDTABLE_H
