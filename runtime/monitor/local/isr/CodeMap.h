//===- CodeMap.h - Which bytes of a segment are code ------------*- C++ -*-===//
//
// Code is cut into *fragments*. Data must stay as it is, because a processor
// lets a program read the traps that stand in for encrypted bytes.
//
//     .text   | f      : | g          : | table | h      | k    |
//               unwind     unwind         a gap between unwind entries ...
//               entry      entry
//
// A function with an unwind entry is a fragment, with the padding after it.
// A gap is decoded. If all of it looks like a compiler's work, it is cut at
// its functions. Otherwise all of it stays plain, as the table, h and k would.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_ISR_CODEMAP_H
#define MVX_MONITOR_LOCAL_ISR_CODEMAP_H

#include "runtime/arch/Abi.h"
#include "runtime/container/ElfFile.h"
#include "runtime/monitor/os/Basics.h"

#include <vector>

namespace mvx::monitor {

/// All addresses are the file's own.
struct CodeMap {
  /// Segment is an executable one of File.
  CodeMap(std::string_view File, const container::ElfSegment &Segment,
          arch::Abi In);

  struct Fragment : Range {
    /// It has an unwind entry, so no unwinder needs to read it.
    bool IsDescribed = false;
  };
  /// Both are in order.
  std::vector<Fragment> Fragments;
  /// What is never encrypted. It overlaps fragments only in whole instructions.
  std::vector<Range> Plain;
  /// From the first fragment's page to the end of the last one's.
  Range Pages;

  /// It has upward code, which reads the start of each function that it calls.
  bool ReadsCallees = false;
  /// The loader relocates the code.
  bool HasTextRelocations = false;

  /// The index of the fragment around Address, if there is one.
  std::optional<size_t> find(uint64_t Address) const;
  bool isPlain(uint64_t Address) const;

private:
  void addSection(std::string_view Code, uint64_t Address,
                  const std::vector<Range> &Described,
                  const std::vector<Range> &Named, arch::Abi In);
  void addGap(std::string_view Code, uint64_t Address,
              const std::vector<Range> &Named, arch::Abi In);
  void exposeEntries(std::string_view Code, uint64_t Address);
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_ISR_CODEMAP_H
