//===- Main.cpp - mvx-gdb: gdb on one variant of a program ----------------===//

#include "tools/src/mvx-gdb/Debugger.h"
#include "tools/src/mvx-gdb/Options.h"
#include "tools/src/mvx-gdb/Postmortem.h"
#include "tools/src/mvx-gdb/ShareServer.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace mvx;
using namespace mvx::gdb;

static Expected<int> debugLive(const Options &Wanted, Mirror &Files) {
  Expected<Target> Variant = Target::open(
      Wanted.Program, Wanted.Variant.value_or(0), Wanted.DebugRoots);
  if (!Variant)
    return Variant.takeError();
  Expected<std::string> Path = Files.place(Variant->path(), Variant->image());
  if (!Path)
    return Path.takeError();

  Command Words = {Wanted.Debugger};
  ShareServer Server(*Variant, Files);
  if (std::ranges::count(Variant->elf().Segments, ELF::PT_INTERP,
                         &container::ElfSegment::Type)) {
    if (Error E = Server.listen())
      return E;
    append_values(Words, "-iex", Server.gdbCommand());
  }
  append_range(Words, Wanted.ForDebugger);
  append_values(Words, "--args", *Path);
  append_range(Words, Wanted.Arguments);
  return runDebugger(Words, &Server);
}

static Expected<int> debugCore(const Options &Wanted, StringRef Path,
                               Mirror &Files) {
  Expected<Core> Dump = Core::open(Path);
  if (!Dump)
    return Dump.takeError();
  Expected<Target> Variant =
      Target::open(Wanted.Program, Wanted.Variant.value_or(Dump->Variant),
                   Wanted.DebugRoots);
  if (!Variant)
    return Variant.takeError();
  if (contradicts(*Dump, *Variant)) {
    std::string Problem =
        ("'" + Path + "' is not a core of variant " + Twine(Variant->index()) +
         " of this build of '" + Wanted.Program + "'")
            .str();
    if (!Wanted.Variant)
      return createStringError(Problem + "; '--variant' opens it anyway");
    warn(Problem);
  }

  Expected<Command> Words = rebuildFiles(*Dump, *Variant, Files);
  if (!Words)
    return Words.takeError();
  SmallString<128> Absolute = Path;
  if (std::error_code EC = sys::fs::make_absolute(Absolute))
    return createFileError(Path, EC);
  Words->insert(Words->begin(), Wanted.Debugger);
  Words->push_back(("--core=" + Absolute).str());
  append_range(*Words, Wanted.ForDebugger);
  return runDebugger(*Words, nullptr);
}

static Expected<int> debug(ArrayRef<const char *> Words) {
  Expected<Options> Wanted = parseOptions(Words);
  if (!Wanted)
    return Wanted.takeError();
  if (!Wanted->Answer.empty()) {
    outs() << Wanted->Answer;
    return 0;
  }
  Expected<std::unique_ptr<Mirror>> Files = Mirror::create();
  if (!Files)
    return Files.takeError();
  return Wanted->Core ? debugCore(*Wanted, *Wanted->Core, **Files)
                      : debugLive(*Wanted, **Files);
}

int main(int Argc, const char **Argv) {
  Expected<int> Status = debug({Argv + 1, Argv + Argc});
  if (Status)
    return *Status;
  WithColor::error(errs(), "mvx-gdb") << toString(Status.takeError()) << '\n';
  return 1;
}
