//===- NewProcess.cpp - The addresses that a new program knows ------------===//

#include "runtime/monitor/local/layout/NewProcess.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Shape.h"

#include <cstring>
#include <elf.h>
#include <sys/random.h>

namespace mvx::monitor {

using namespace syscalls;

uint64_t randomDistance(uint64_t Limit) {
  uint64_t Bits = 0;
  if (getrandom(&Bits, sizeof(Bits), 0) < 0)
    failWithErrno("cannot get random bytes");
  return Bits % Limit / PageSize * PageSize;
}

prctl_mm_map readBounds(pid_t Pid) {
  std::string Text = readProcFile(Pid, "stat");
  // Fields count from 1. The second is the name, and the third a letter.
  std::vector<uint64_t> Fields(4);
  for (size_t At = Text.find(' ', Text.rfind(')') + 2); At != Text.npos;
       At = Text.find(' ', At + 1))
    Fields.push_back(std::strtoull(&Text[At], nullptr, 10));
  Fields.resize(52);
  prctl_mm_map Bounds = {};
  Bounds.start_code = Fields[26];
  Bounds.end_code = Fields[27];
  Bounds.start_stack = Fields[28];
  Bounds.start_brk = Bounds.brk = Fields[47];
  Bounds.start_data = Fields[45];
  Bounds.end_data = Fields[46];
  Bounds.arg_start = Fields[48];
  Bounds.arg_end = Fields[49];
  Bounds.env_start = Fields[50];
  Bounds.env_end = Fields[51];
  Bounds.exe_fd = -1;
  return Bounds;
}

bool canSetBounds() {
  unsigned Size = 0;
  static const bool Can =
      prctl(PR_SET_MM, PR_SET_MM_MAP_SIZE, &Size, 0, 0) == 0;
  return Can;
}

void translateVectors(std::string &Vectors, unsigned Word, uint64_t Sp,
                      prctl_mm_map &Bounds,
                      const std::function<uint64_t(uint64_t)> &Translate) {
  auto Update = [&](size_t At) {
    uint64_t Address = Translate(loadUnsigned(Vectors, At, Word));
    std::memcpy(&Vectors[At], &Address, Word);
  };
  auto IsSet = [&](size_t At) {
    return At + 2 * Word <= Vectors.size() && loadUnsigned(Vectors, At, Word);
  };
  size_t At = Word; // After argc come the arguments, then the environment.
  for (unsigned List = 0; List != 2; ++List, At += Word)
    for (; IsSet(At); At += Word)
      Update(At);
  size_t Auxiliary = At;
  for (; IsSet(At); At += 2 * Word)
    for (uint64_t Type : {AT_PHDR, AT_BASE, AT_ENTRY, AT_PLATFORM, AT_RANDOM,
                          AT_EXECFN, AT_SYSINFO, AT_SYSINFO_EHDR})
      if (Type == loadUnsigned(Vectors, At, Word))
        Update(At + Word);
  Bounds.auxv = reinterpret_cast<__u64 *>(Sp + Auxiliary);
  Bounds.auxv_size = At + 2 * Word - Auxiliary;
}

} // namespace mvx::monitor
