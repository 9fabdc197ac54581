//===- SharedObject.cpp - The monitor's own mapping of an object ----------===//

#include "runtime/monitor/local/shared/SharedObject.h"

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <sys/mman.h>
#include <utility>

namespace mvx::monitor {
namespace {

sigjmp_buf Recovery;
volatile sig_atomic_t IsAccessing = 0;

void onBusError(int, siginfo_t *Info, void *) {
  if (Info->si_code <= 0)
    return; // A process sent it.
  if (IsAccessing)
    siglongjmp(Recovery, 1);
  signal(SIGBUS, SIG_DFL);
}

bool catchBusErrors() {
  struct sigaction Action = {};
  Action.sa_sigaction = onBusError;
  Action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  sigaction(SIGBUS, &Action, nullptr);
  sigset_t Only;
  sigemptyset(&Only);
  sigaddset(&Only, SIGBUS);
  return sigprocmask(SIG_UNBLOCK, &Only, nullptr) == 0;
}

/// Access must own nothing that needs destroying.
template <typename Function> bool survives(Function Access) {
  [[maybe_unused]] static const bool IsCaught = catchBusErrors();
  if (sigsetjmp(Recovery, 0)) {
    IsAccessing = 0;
    return false;
  }
  IsAccessing = 1;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  Access();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  IsAccessing = 0;
  return true;
}

} // namespace

bool SharedObject::read(unsigned Layer, uint64_t Offset,
                        std::span<uint64_t> Words) const {
  auto *From = reinterpret_cast<const volatile uint64_t *>(at(Offset, Layer));
  return survives([&] {
    for (size_t I = 0; I != Words.size(); ++I)
      Words[I] = From[I];
  });
}

SharedObject::Outcome SharedObject::replace(unsigned Layer, uint64_t Offset,
                                            uint64_t Mask, uint64_t New,
                                            uint64_t Checked,
                                            uint64_t Old) const {
  std::atomic_ref Word(*reinterpret_cast<uint64_t *>(at(Offset, Layer)));
  Outcome Result = Changed;
  bool Survived = survives([&] {
    for (uint64_t Seen = Word; !((Seen ^ Old) & Checked);)
      if (Word.compare_exchange_weak(Seen, (Seen & ~Mask) | (New & Mask))) {
        Result = Done;
        return;
      }
  });
  return Survived ? Result : Failed;
}

/// Only changed bytes are known, and not the width of the store. If another
/// process has changed all of an int, and one of its bytes to something else
/// than the variants have, their store is taken to be of that int. A spin lock
/// that goes from 0 to -1 there and to 1 here would otherwise become -255.
static uint64_t merge(uint64_t Seen, const SharedObject::Store &Next) {
  uint64_t Result = (Seen & ~Next.Mask) | (Next.Value & Next.Mask);
  for (unsigned Shift : {0, 32}) {
    uint32_t Foreign = (Seen ^ Next.Old) >> Shift;
    uint64_t Half = uint64_t(UINT32_MAX) << Shift, Rest = Half & ~Next.Mask;
    bool HasEqualByte = (Foreign - 0x01010101) & ~Foreign & 0x80808080;
    if (!HasEqualByte && ((Seen ^ Result) & Half))
      Result = (Result & ~Rest) | (Next.Old & Rest);
  }
  return Result;
}

bool SharedObject::write(unsigned Layer, std::span<const Store> Stores) const {
  return survives([&] {
    for (const Store &Next : Stores) {
      std::atomic_ref Word(
          *reinterpret_cast<uint64_t *>(at(Next.Offset, Layer)));
      if (Next.Mask == UINT64_MAX)
        Word.store(Next.Value, std::memory_order_release);
      else
        for (uint64_t Seen = Word;
             !Word.compare_exchange_weak(Seen, merge(Seen, Next));)
          continue;
    }
  });
}

bool SharedObject::makeWritable() {
  IsWritable = IsWritable ||
               mprotect(at(Begin), end() - Begin, PROT_READ | PROT_WRITE) == 0;
  return IsWritable;
}

std::shared_ptr<SharedObject> SharedObject::remap(uint64_t Offset,
                                                  uint64_t Size) const {
  auto Copy = std::make_shared<SharedObject>();
  Copy->Begin = Offset;
  Copy->IsWritable = IsWritable;
  // With an old size of 0, mremap maps the same pages a second time.
  for (unsigned Layer = 0; Layer != Layers.size(); ++Layer)
    if (!Copy->Layers.emplace_back(
            mremap(at(Offset, Layer), 0, Size, MREMAP_MAYMOVE), Size))
      return nullptr;
  return Copy;
}

} // namespace mvx::monitor
