//===- Generators.cpp - Libraries that make random numbers ----------------===//

#include "runtime/monitor/local/load/Generators.h"
#include "runtime/abi/agent.h"
#include "runtime/agent/Paths.h"
#include "runtime/arch/x86/Wrapper.h"
#include "runtime/monitor/local/OwnCalls.h"
#include "runtime/syscalls/Outputs.h"

#include <algorithm>
#include <sys/mman.h>

namespace mvx::monitor {

using namespace syscalls;

namespace {
struct Generator {
  /// How the name of the library's file starts.
  std::string_view Library;
  /// It is int (Context, Bytes, Size, ...), and its result is above 0 if it has
  /// filled the bytes.
  std::string_view Function = {};
  std::string_view SettingsFile = {}, Settings = {};
};
} // namespace

constexpr Generator Generators[] = {
    // OpenSSL 3 mixes in the addresses of its generators and of the thread.
    {.Library = "libcrypto", .Function = "EVP_RAND_generate"},
    // libgcrypt adds the processor's numbers and jitter to the kernel's. What
    // it does not get from them, it takes from the kernel too.
    {.Library = "libgcrypt",
     .SettingsFile = "/etc/gcrypt/hwf.deny",
     .Settings = "intel-rdrand\nintel-rdtsc\npadlock-rng\n"},
};

static_assert(std::ranges::all_of(Generators, [](const Generator &Next) {
  return Next.SettingsFile.empty() ||
         agent::isPathForMonitor(agent::packed(Next.SettingsFile, 8), 0);
}));

bool isKnownGenerator(std::string_view FileName) {
  return std::ranges::any_of(Generators, [&](const Generator &Next) {
    return FileName.starts_with(Next.Library);
  });
}

bool mayHaveGenerator(std::string_view FileName) {
  return std::ranges::any_of(Generators, [&](const Generator &Next) {
    return !Next.Function.empty() && FileName.starts_with(Next.Library);
  });
}

static void wrap(Variant &V, Range Function) {
  if (V.Source.has(Abi::AArch64))
    refuse("the program uses OpenSSL, whose random numbers the monitor cannot "
           "make equal in an AArch64 variant");
  int64_t Start = V.mapPrivate(PageSize, PROT_READ | PROT_EXEC);
  if (isError(Start))
    return;
  auto Made = arch::wrapFunction(
      V.Process.arch(),
      V.Process.fetch({Function.Start},
                      std::min(Function.End - Function.Start, PageSize)),
      Function.Start, Start, MVX_MEET_RANDOM);
  // Without the wrapper, the numbers differ, and their first use is an alarm.
  if (!Made)
    return;
  V.Process.patch({uint64_t(Start)}, Made->Wrapper);
  V.Process.patch({Function.Start}, Made->Patch);
}

void wrapGenerators(Variant &V, std::string_view File, uint64_t Bias,
                    Range Mapped) {
  for (const Generator &Next : Generators)
    if (!Next.Function.empty())
      if (Range Code = findFunction(File, Next.Function);
          Code.End && Mapped.contains(Code.Start + Bias))
        wrap(V, {Code.Start + Bias, Code.End + Bias});
}

static void mixWithKernels(std::string &Bytes) {
  std::string Pad = randomBytes(Bytes.size());
  for (size_t I = 0; I != Bytes.size(); ++I)
    Bytes[I] = char(Bytes[I] ^ Pad[I]);
}

void reconcileRandomBytes(Variants &Members) {
  constexpr uint64_t ChunkSize = 64 << 10;
  const Call &Made = Members.front().Made;
  if (Made.Args[0] != MVX_MEET_RANDOM)
    return;
  for (uint64_t Done = 0; Done < Made.Args[2]; Done += ChunkSize) {
    auto BytesOf = [&](const Variant &V) {
      return V.Process.fetch(V.Made.pointer(1) + Done,
                             std::min(Made.Args[2] - Done, ChunkSize));
    };
    std::string Bytes = BytesOf(Members.front());
    if (Bytes.empty())
      return;
    if (std::all_of(Members.begin() + 1, Members.end(),
                    [&](const Variant &V) { return BytesOf(V) == Bytes; }))
      continue;
    mixWithKernels(Bytes);
    for (Variant &V : Members)
      V.Process.write(V.Made.pointer(1) + Done, Bytes);
  }
}

static bool isInLibrary(const Variant &V, uint64_t Address,
                        std::string_view Library) {
  return std::ranges::any_of(readMappings(V.Process.pid()),
                             [&](const Mapping &Next) {
                               return Next.contains(Address) &&
                                      baseName(Next.Path).starts_with(Library);
                             });
}

std::optional<int64_t> openGeneratorSettings(Variant &Leader) {
  const Row &Entry = *Leader.Made.Entry;
  int Index = Entry.find(Kind::Path);
  const std::string *Path =
      Entry.has(Opens) ? Leader.Asked.Reduced.text(Index) : nullptr;
  for (const Generator &Next : Generators) {
    // A program that reads the file for its own ends gets the real one.
    if (!Path || Next.SettingsFile.empty() || *Path != Next.SettingsFile ||
        !isInLibrary(Leader, Leader.Made.Args[Index], Next.Library))
      continue;
    MappedFile Real(openToRead(procPath(Leader.Process.pid(), "root" + *Path)));
    int Fd = giveMemoryFile(Leader, *Path,
                            std::string(Next.Settings) += Real.bytes());
    Leader.Process.finish(Fd);
    return Fd;
  }
  return std::nullopt;
}

} // namespace mvx::monitor
