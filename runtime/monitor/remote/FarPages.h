//===- FarPages.h - A far variant's copy of a shared mapping ----*- C++ -*-===//
//
// The monitor works on pages of its own as if they were the variant's. Those
// are brought up to date when they are first touched after the variant could
// have run, and the monitor's changes are sent before it runs again.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_FARPAGES_H
#define MVX_MONITOR_REMOTE_FARPAGES_H

#include "runtime/monitor/remote/Host.h"

namespace mvx::monitor {

class FarPages final : public Twin {
public:
  /// Here is the monitor's memory, and outlives this.
  FarPages(Host &There, char *Here, uint64_t Size);
  FarPages(const FarPages &) = delete;
  FarPages &operator=(const FarPages &) = delete;
  ~FarPages() override;

  void offer() { There.Line.tell(link::OfferMemory, Id, 1); }

  /// The monitor is about to use the page with this offset.
  void touch(uint64_t Offset);
  /// It has filled a page that the variant cannot reach.
  void noteFilled(uint64_t Page);
  void erase(Range Pages);

  bool push() override;

private:
  void refresh();

  Host &There;
  char *Here;
  link::MemoryId Id;
  /// The pages in use, as the variant is believed to have them.
  std::map<uint64_t, std::string> Known;
  std::set<uint64_t> Touched;
  uint64_t Epoch = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_FARPAGES_H
