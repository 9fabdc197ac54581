//===- Preload.cpp - Loading the ordering library -------------------------===//

#include "runtime/monitor/local/load/Preload.h"
#include "runtime/abi/agent.h"
#include "runtime/monitor/local/OwnCalls.h"
#include "runtime/order/Embedded.h"

#include <fcntl.h>
#include <linux/futex.h>

namespace mvx::monitor {

using namespace syscalls;

constexpr const char *ListPath = "/etc/ld.so.preload";

static void openAs(Variant &V, const std::string &Path,
                   std::string_view Bytes) {
  int Fd = giveMemoryFile(V, Path, Bytes);
  V.Home->OwnFiles[Fd] = {Fd, Path, false, V.Home->Images[Path]};
  V.Process.finish(Fd);
}

/// Whether glibc's malloc reads this file at another point in each variant, or
/// only in some. It can do without.
static bool isOnlyForMalloc(const Variant &V, std::string_view Path) {
  // When it first shrinks a thread's heap.
  if (Path == "/proc/sys/vm/overcommit_memory")
    return true;
  // For the tunable glibc.malloc.hugetlb, unless a sanitizer has replaced it.
  bool MayBeReplaced =
      !V.Source.Manifest || !V.Source.Manifest->Distribute.empty();
  return MayBeReplaced &&
         (Path.starts_with("/sys/kernel/mm/") || Path == "/proc/meminfo");
}

bool hasInheritedMark(const Variant &V) {
  const Call &Made = V.Made;
  const Range &Library =
      V.Process.arch().SiteBehindLoader ? V.Home->Loader : V.Home->Libc;
  return std::string_view(Made.Entry->Name).starts_with("futex") &&
         Made.Args[4] == MVX_FUTEX_IN_STEP &&
         (Made.Args[1] & FUTEX_PRIVATE_FLAG) && Library.contains(V.Raw.Ip);
}

bool performPreloadCall(Variant &V, Origin From) {
  const Row &Entry = *V.Made.Entry;
  int PathIndex = Entry.find(Kind::Path);
  const std::string *Path =
      PathIndex < 0 ? nullptr : V.Asked.Reduced.text(PathIndex);
  if (!Path)
    return false;

  if (Entry.has(Opens) && isOnlyForMalloc(V, *Path) &&
      V.Home->Libc.contains(V.Made.Args[PathIndex])) {
    V.Process.skip(-ENOENT);
    return true;
  }

  std::string_view Library = order::embeddedLibrary(V.Process.abi());
  if (From != Origin::Loader || Library.empty())
    return false;
  if (*Path == OrderLibraryPath && Entry.has(Opens)) {
    openAs(V, *Path, Library);
  } else if (*Path != ListPath) {
    return false;
  } else if (Entry.has(Opens)) {
    MappedFile Real(Descriptor(open(ListPath, O_RDONLY | O_CLOEXEC)));
    openAs(V, *Path,
           std::string(Real.bytes()) + '\n' + OrderLibraryPath + '\n');
  } else {
    V.Process.skip(0); // The loader first asks whether it can read the list.
  }
  return true;
}

} // namespace mvx::monitor
