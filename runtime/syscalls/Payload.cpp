//===- Payload.cpp - Data that is too long to copy ------------------------===//

#include "runtime/syscalls/Payload.h"

namespace mvx::syscalls {
namespace {

class PayloadInMemory final : public Payload {
public:
  PayloadInMemory(const Memory &Source, std::vector<Extent> Extents)
      : Source(Source), Extents(std::move(Extents)) {}

  uint64_t size() const override {
    uint64_t Total = 0;
    for (const Extent &Next : Extents)
      Total += Next.Size;
    return Total;
  }

  size_t read(uint64_t Offset, char *To, size_t Size) const override {
    size_t Done = 0;
    for (const Extent &Next : Extents) {
      if (Offset >= Next.Size) {
        Offset -= Next.Size;
        continue;
      }
      size_t Wanted = std::min(Next.Size - Offset, Size - Done);
      size_t Got = Source.read(Next.Start + Offset, To + Done, Wanted);
      Done += Got;
      Offset = 0;
      if (Got != Wanted || Done == Size)
        break;
    }
    return Done;
  }

private:
  const Memory &Source;
  std::vector<Extent> Extents;
};

} // namespace

std::shared_ptr<const Payload> payloadIn(const Memory &Source,
                                         std::vector<Extent> Extents) {
  return std::make_shared<PayloadInMemory>(Source, std::move(Extents));
}

} // namespace mvx::syscalls
