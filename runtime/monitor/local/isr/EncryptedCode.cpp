//===- EncryptedCode.cpp - One segment of a variant's code ----------------===//

#include "runtime/monitor/local/isr/EncryptedCode.h"
#include "runtime/arch/x86/X86.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>

namespace mvx::monitor {

EncryptedCode::EncryptedCode(std::shared_ptr<const CodeMap> Given,
                             uint64_t Bias, std::string Contents,
                             std::shared_ptr<Cipher> Secret)
    : Map(std::move(Given)), Bias(Bias), Key(std::move(Secret)),
      Load(Key->nextLoad()), Bytes(std::move(Contents)) {
  for (auto [Start, End] : Map->Plain)
    Plain.push_back(Bytes.substr(Start - Map->Pages.Start, End - Start));
  Seals.reserve(Map->Fragments.size());
  for (const Range &Next : Map->Fragments)
    Seals.push_back(
        Key->encrypt({Load, Next.Start}, {&Bytes[Next.Start - Map->Pages.Start],
                                          Next.End - Next.Start}));
}

std::string EncryptedCode::decrypt(size_t Index) const {
  const Range &Own = Map->Fragments[Index];
  std::string Code =
      Bytes.substr(Own.Start - Map->Pages.Start, Own.End - Own.Start);
  if (!Key->decrypt({Load, Own.Start}, Code, Seals[Index]))
    fail("the code at " + syscalls::hex(Own.Start + Bias) +
         " does not match its seal");
  return Code;
}

/// Copies what Part, which is at Start, has of the Wanted bytes into those.
static void overlay(std::string &To, Range Wanted, std::string_view Part,
                    uint64_t Start) {
  uint64_t From = std::max(Start, Wanted.Start);
  uint64_t End = std::min(Start + Part.size(), Wanted.End);
  Part.copy(&To[From - Wanted.Start], End - From, From - Start);
}

std::string EncryptedCode::atRest(Range Wanted) const {
  std::string Found(Wanted.End - Wanted.Start, arch::HaltInstruction[0]);
  const std::vector<Range> &All = Map->Plain;
  for (size_t I =
           std::ranges::upper_bound(All, Wanted.Start - Bias, {}, &Range::End) -
           All.begin();
       I != All.size() && All[I].Start + Bias < Wanted.End; ++I)
    overlay(Found, Wanted, Plain[I], All[I].Start + Bias);
  return Found;
}

std::string EncryptedCode::inFull(Range Wanted) const {
  std::string Found = atRest(Wanted);
  const std::vector<CodeMap::Fragment> &All = Map->Fragments;
  for (size_t I =
           std::ranges::upper_bound(All, Wanted.Start - Bias, {}, &Range::End) -
           All.begin();
       I != All.size() && All[I].Start + Bias < Wanted.End; ++I)
    overlay(Found, Wanted, decrypt(I), All[I].Start + Bias);
  return Found;
}

} // namespace mvx::monitor
