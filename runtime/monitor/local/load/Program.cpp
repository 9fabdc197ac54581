//===- Program.cpp - The variants that are to be run ----------------------===//

#include "runtime/monitor/local/load/Program.h"
#include "runtime/abi/layout.h"
#include "runtime/container/Container.h"
#include "runtime/container/ElfFile.h"
#include "runtime/monitor/local/layout/NewProcess.h"
#include "runtime/monitor/os/Glance.h"
#include "runtime/monitor/os/Privileges.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Print.h"

#include <elf.h>
#include <unistd.h>

namespace mvx::monitor {

using syscalls::escape;

/// Each variant's image is verified on its way to that variant, so that they
/// share the work.
static auto readRecords(std::string_view File) {
  return container::readContainer(File, container::Verify::AllButImages);
}

static bool hasContainer(std::string_view File) {
  auto Elf = container::ElfFile::parse(File);
  return Elf && Elf->findSection(abi::ContainerSection);
}

static MappedFile mapIfContainer(const std::string &Path) {
  Descriptor File = openToRead(Path);
  return mayHaveContainer(File) ? MappedFile(File) : MappedFile();
}

/// Start is that of an executable. A script counts as native.
static arch::Abi machineOf(std::string_view Start) {
  if (!container::ElfFile::hasMagic(Start))
    return arch::Native;
  uint64_t Machine =
      arch::loadUnsigned(Start, offsetof(Elf64_Ehdr, e_machine), 2);
  return Machine == EM_AARCH64 ? arch::Abi::AArch64
         : Machine == EM_386   ? arch::Abi::I386
                               : arch::Native;
}

static arch::Abi machineOf(const Descriptor &File) {
  char Start[sizeof(Elf64_Ehdr)] = {};
  std::ignore = read(File.get(), Start, sizeof(Start));
  return machineOf(std::string_view(Start, sizeof(Start)));
}

static std::string labelOf(const abi::Manifest &Manifest, unsigned Index) {
  const abi::VariantInfo &Info = Manifest.Variants[Index];
  if (!Info.Sanitizer.empty())
    return Info.Sanitizer;
  if (std::ranges::count(Manifest.Diversify, "arch"))
    return abi::architectureOf(Manifest, Index);
  return std::ranges::count(Manifest.Diversify, "stack")
             ? "stack grows " + Info.Stack
             : "";
}

static std::string describe(const abi::Manifest &Manifest) {
  std::string Text = std::to_string(Manifest.Variants.size()) + " variants (";
  for (unsigned I = 0; I != Manifest.Variants.size(); ++I) {
    std::string Label = labelOf(Manifest, I);
    Text += (I ? ", " : "") + (Label.empty() ? "plain" : escape(Label));
  }
  return Text + (Manifest.Training ? ") for training" : ")") +
         (abi::hasLayout(Manifest) ? " with layout diversity" : "");
}

Program Program::fromContainer(const std::string &Path,
                               const std::string &CalledAs) {
  std::string Name = escape(CalledAs);
  Descriptor File = openToRead(Path);
  if (!File)
    failWithErrno(Name);
  Program Result;
  Result.File = MappedFile(File);
  auto Records = readRecords(Result.File.bytes());
  if (!Records)
    fail(Name + ": " + Records.message());
  if (Records->empty())
    fail(Name + ": holds no variants; link it with mvx-cc, or name "
                "executables with --variant");
  Result.Contents = std::move(Records->front());
  const container::Record &Contents = Result.Contents;
  if (Contents.Manifest.Kind != abi::FileKind::Program)
    fail(Name + ": is an object or a library, not a program");

  for (unsigned I = 0; I != Contents.Images.size(); ++I)
    Result.Members.push_back({labelOf(Contents.Manifest, I), "",
                              Contents.Images[I],
                              machineOf(Contents.Images[I])});
  Result.Manifest = Contents.Manifest;
  Result.RealPath = readLink("/proc/self/fd/" + std::to_string(File.get()));
  Result.CalledAs = CalledAs;
  Result.verify(0);
  Result.RunsInPlace =
      Result.Members[0].Machine == arch::Native && canSetBounds();
  if (auto Which = identify(File);
      Result.RunsInPlace || Which == identify("/proc/self/exe"))
    Result.Busy = Which;
  return Result;
}

Program Program::fromExecutables(const std::vector<std::string> &Names) {
  if (Names.size() > abi::MaxVariants)
    fail("at most " + std::to_string(abi::MaxVariants) + " variants can run");
  Program Result;
  for (const std::string &Name : Names) {
    std::string Path = findProgram(Name);
    if (Path.empty())
      fail(escape(Name) + ": not found on PATH");
    if (access(Path.c_str(), X_OK) != 0)
      failWithErrno("cannot run " + escape(Name));
    refuseIfPrivileged(Path, Name, getpid());
    MappedFile File = mapIfContainer(Path);
    if (auto Records = container::readContainer(File.bytes());
        Records && !Records->empty())
      fail(escape(Name) + ": has variants of its own; run it without "
                          "--variant, or take them out with mvx-inspect");
    // The program may change its folder, and then execute itself again.
    Result.Members.push_back(
        {Name,
         Path.starts_with('/') ? Path : readLink("/proc/self/cwd") + '/' + Path,
         {},
         machineOf(openToRead(Path))});
  }
  if (Result.Members[0].Machine == arch::Abi::AArch64)
    fail(escape(Names[0]) + ": is for AArch64, and so cannot be the first "
                            "variant, which makes the calls on this host");
  return Result;
}

bool Program::hasVariants(const std::string &Path) {
  MappedFile File = mapIfContainer(Path);
  if (!hasContainer(File.bytes()))
    return false;
  // Another linker may have been given objects with variants.
  auto Records = readRecords(File.bytes());
  return !Records || (!Records->empty() &&
                      Records->front().Manifest.Kind == abi::FileKind::Program);
}

std::string Program::fixedOptions(const std::string &Path) {
  MappedFile File = mapIfContainer(Path);
  auto Records = readRecords(File.bytes());
  return Records && !Records->empty() ? Records->front().Manifest.RunOptions
                                      : "";
}

bool Program::has(arch::Abi Which) const {
  return std::ranges::count(Members, Which, &Member::Machine);
}

bool Program::isMixed() const {
  return size_t(std::ranges::count(Members, Members[0].Machine,
                                   &Member::Machine)) != Members.size();
}

bool Program::isIntact(unsigned Index) const {
  return !Manifest || !Contents.verifyImage(Index);
}

void Program::verify(unsigned Index) const {
  if (auto Problem = Manifest ? Contents.verifyImage(Index) : std::nullopt)
    fail(escape(CalledAs) + ": " + Problem->Message);
}

const KnownCode &Program::codeOf(unsigned Index) const {
  std::optional<KnownCode> &Code = Members[Index].Code;
  if (!Code)
    Code = KnownCode::of(Members[Index].Image);
  return *Code;
}

std::optional<uint64_t> Program::offsetOf(unsigned Index) const {
  uint64_t Offset =
      uintptr_t(Members[Index].Image.data()) - uintptr_t(File.bytes().data());
  return Offset < File.bytes().size() ? std::optional(Offset) : std::nullopt;
}

std::string Program::nameOf(unsigned Index) const {
  const std::string &Label = Members[Index].Label;
  return "variant " + std::to_string(Index) +
         (Label.empty() ? "" : " (" + escape(Label) + ')');
}

std::optional<std::string> Program::findShare(std::string_view Library,
                                              const std::string &Path,
                                              unsigned Index) const {
  // A loader tries files of other architectures, and judges broken ones itself.
  if (!hasContainer(Library))
    return std::nullopt;
  auto Records = readRecords(Library);
  if (!Records)
    fail(escape(Path) + ": " + Records.message());
  if (Records->empty())
    return std::nullopt;
  const abi::Manifest &Theirs = Records->front().Manifest;
  if (Theirs.Kind != abi::FileKind::Library ||
      (Manifest && Manifest->Architecture != Theirs.Architecture))
    return std::nullopt;

  if (Manifest ? Theirs.Variants != Manifest->Variants ||
                     Theirs.Diversify != Manifest->Diversify ||
                     Theirs.Training != Manifest->Training
               : Theirs.Variants.size() != Members.size())
    fail(escape(Path) + ": the library has " + describe(Theirs) +
         ", but the program has " +
         (Manifest ? describe(*Manifest) : std::to_string(Members.size())) +
         "; build both with the same mvx-cc options");
  if (auto Problem = Records->front().verifyImage(Index))
    fail(escape(Path) + ": " + Problem->Message);
  return std::string(Records->front().Images[Index]);
}

} // namespace mvx::monitor
