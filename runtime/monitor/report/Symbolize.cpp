//===- Symbolize.cpp - From addresses to functions and lines --------------===//

#include "runtime/monitor/report/Symbolize.h"
#include "runtime/container/DebugInfo.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <set>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

using syscalls::hex;

struct Frame {
  std::string Function, Place;
};

/// For each address, its function and then those that it was inlined into.
using Frames = std::map<uint64_t, std::vector<Frame>>;

/// A "(FILE+0xOFFSET)" in a line of a sanitizer's message.
struct Reference {
  size_t Start = 0;
  std::string File;
  uint64_t Offset = 0;
};

std::vector<std::string> splitLines(std::string_view Text) {
  std::vector<std::string> Lines;
  while (!Text.empty()) {
    size_t End = std::min(Text.find('\n'), Text.size());
    Lines.emplace_back(Text.substr(0, End));
    Text.remove_prefix(std::min(End + 1, Text.size()));
  }
  return Lines;
}

/// Both tools take addr2line's options, given the right name.
std::pair<std::string, const char *> findTool() {
  for (const char *Name :
       {"llvm-symbolizer-" MVX_LLVM_MAJOR, "llvm-symbolizer"})
    if (std::string Path = findProgram(Name); !Path.empty())
      return {Path, "llvm-addr2line"};
  return {findProgram("addr2line"), "addr2line"};
}

std::string runTool(int File, const std::set<uint64_t> &Addresses) {
  constexpr unsigned PatienceInSeconds = 20;
  auto [Path, Name] = findTool();
  int Pipe[2];
  if (Path.empty() || File < 0 || pipe2(Pipe, O_CLOEXEC) != 0)
    return "";
  Descriptor Reader(Pipe[0]), Writer(Pipe[1]);

  std::vector<std::string> Words = {Name, "-a", "-f", "-i", "-C", "-e"};
  Words.emplace_back("/proc/self/fd/0");
  for (uint64_t Address : Addresses)
    Words.push_back(hex(Address));
  std::vector<char *> Argv(Words.size() + 1);
  std::ranges::transform(Words, Argv.begin(),
                         [](std::string &Word) { return Word.data(); });

  pid_t Child = fork();
  if (Child == 0) {
    dup2(File, STDIN_FILENO);
    dup2(Writer.get(), STDOUT_FILENO);
    alarm(PatienceInSeconds);
    // Nothing of the program's environment, such as LD_PRELOAD or a server for
    // debug information, is meant for the tool.
    char *Environment[] = {nullptr};
    execve(Path.c_str(), Argv.data(), Environment);
    _exit(FailureStatus);
  }
  Writer = Descriptor();
  std::string Answer = readAll(Reader.get());
  while (Child > 0 && waitpid(Child, nullptr, 0) < 0 && errno == EINTR)
    continue;
  return Answer;
}

Frames lookUp(int File, const std::set<uint64_t> &Addresses) {
  Frames Found;
  std::vector<std::string> Lines = splitLines(runTool(File, Addresses));
  uint64_t Address = 0;
  for (size_t I = 0; I + 1 < Lines.size(); ++I) {
    if (Lines[I].starts_with("0x")) {
      Address = std::strtoull(Lines[I].c_str(), nullptr, 16);
      continue;
    }
    const std::string &Function = Lines[I];
    std::string Place = Lines[++I];
    Place = Place.substr(0, Place.find(" (discriminator"));
    if (Place.starts_with("??") || Place.ends_with(":0") ||
        Place.ends_with(":?"))
      Place.clear();
    if (Function != "??")
      Found[Address].push_back({Function, Place});
  }
  return Found;
}

/// A variant runs without its debug information, which stays in its file.
Descriptor openImage(const Variant &V, const std::string &Path) {
  if (V.Source.Busy && Path == V.Source.RealPath) {
    std::string_view Own = V.Source.Members[V.Index].Image;
    auto Whole = container::withDebugInfo(V.Source.File.bytes(), V.Index, Own);
    return makeMemoryFile(Path, Whole ? std::string_view(*Whole) : Own);
  }
  Descriptor File = openToRead(
      Path.starts_with('/') ? Path : procPath(V.Process.pid(), "cwd/" + Path));
  auto Image = V.Home->Images.find(Path);
  if (Image == V.Home->Images.end())
    return File;
  MappedFile Outer(File), Running(*Image->second);
  auto Records = container::readContainer(Outer.bytes());
  // The file may have been replaced since it was loaded.
  if (Records && !Records->empty() &&
      V.Index < Records->front().Images.size() &&
      Records->front().Images[V.Index] == Running.bytes())
    if (auto Whole =
            container::withDebugInfo(Outer.bytes(), V.Index, Running.bytes()))
      return makeMemoryFile(Path, *Whole);
  return Descriptor(fcntl(Image->second->get(), F_DUPFD_CLOEXEC, 0));
}

std::optional<Reference> findReference(const std::string &Line) {
  size_t Open = Line.find(" ("), Plus = Line.find("+0x", Open);
  bool IsFrame = Line.starts_with("    #") || Line.starts_with("SUMMARY: ");
  if (!IsFrame || Plus == Line.npos)
    return std::nullopt;
  return Reference{Line.find_last_not_of(' ', Open) + 1,
                   Line.substr(Open + 2, Plus - Open - 2),
                   std::strtoull(&Line[Plus + 1], nullptr, 16)};
}

std::string print(const Frame &Where, const std::string &File,
                  uint64_t Offset) {
  return Where.Function + ' ' +
         (Where.Place.empty() ? '(' + File + '+' + hex(Offset) + ')'
                              : Where.Place);
}

} // namespace

std::string symbolizeMessage(const Variant &V, std::string_view Message) {
  std::vector<std::string> Lines = splitLines(Message);
  std::map<std::string, std::set<uint64_t>> Wanted;
  for (const std::string &Line : Lines)
    if (auto Found = findReference(Line))
      Wanted[Found->File].insert(Found->Offset);
  std::map<std::string, Frames> Known;
  for (const auto &[File, Offsets] : Wanted)
    Known[File] = lookUp(openImage(V, File).get(), Offsets);

  std::string Text;
  for (const std::string &Line : Lines) {
    std::optional<Reference> Found = findReference(Line);
    if (!Found || !Known[Found->File].contains(Found->Offset)) {
      Text += Line + '\n';
      continue;
    }
    for (const Frame &Where : Known[Found->File][Found->Offset]) {
      Text += Line.substr(0, Found->Start) + " in " +
              print(Where, Found->File, Found->Offset) + '\n';
      if (Line.starts_with("SUMMARY"))
        break;
    }
  }
  return Text;
}

std::string describeCode(const Variant &V, uint64_t Address) {
  for (const Mapping &Next : readMappings(V.Process.pid())) {
    if (!Next.contains(Address) || !Next.Inode)
      continue;
    std::string Path = Next.Path;
    for (const auto &[Name, Image] : V.Home->Images)
      if (struct stat Status; Path.starts_with("/memfd:") &&
                              fstat(Image->get(), &Status) == 0 &&
                              Status.st_ino == Next.Inode)
        Path = Name;
    bool IsOwn = V.Source.Busy && isLoaded(V.Source.Members[V.Index].Image,
                                           Address - V.Home->Bias);
    if (IsOwn)
      Path = V.Source.RealPath;
    Descriptor File = openImage(V, Path);
    auto Offset = IsOwn ? Address - V.Home->Bias
                        : addressOfOffset(MappedFile(File).bytes(),
                                          Address - Next.Start + Next.Offset);
    if (!Offset)
      break;
    Frames Known = lookUp(File.get(), {*Offset});
    return Known.empty() ? Path + '+' + hex(*Offset)
                         : print(Known.begin()->second[0], Path, *Offset);
  }
  return "code at " + hex(Address);
}

} // namespace mvx::monitor
