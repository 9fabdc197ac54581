//===- Carrier.cpp - The process through which a deputy is reached --------===//

#include "runtime/monitor/remote/Carrier.h"
#include "runtime/deputy/Deputy.h"
#include "runtime/monitor/link/Link.h"
#include "runtime/monitor/link/Messages.h"
#include "runtime/monitor/os/Child.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Print.h"

#include <fcntl.h>
#include <filesystem>
#include <sys/prctl.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

using namespace std::chrono_literals;
using syscalls::quote;

constexpr std::string_view HostMark = "mvx-host ", SendMark = "mvx-send";

/// The shell reads ahead, so nothing may follow a line until it has answered.
/// $n is the deputy's digest, and $s its size.
constexpr std::string_view StartScript =
    R"(umask 077; d=${XDG_CACHE_HOME:-$HOME/.cache}/mvx/hosts; )"
    R"(mkdir -p "$d" 2>/dev/null && [ -w "$d" ] || { )"
    R"(d=${TMPDIR:-/tmp}/mvx-hosts-$(id -u); mkdir -p "$d" && [ -O "$d" ] || )"
    R"({ echo "no folder for a cache" >&2; exit 1; }; }; f=$d/$n; )"
    R"("$f" --check $n 2>/dev/null </dev/null || { echo mvx-send; )"
    R"(head -c $s >"$f.$$" && chmod 700 "$f.$$" && "$f.$$" --check $n && )"
    R"(mv -f "$f.$$" "$f" || { rm -f "$f.$$"; )"
    R"(echo "cannot keep the deputy in $d" >&2; exit 1; }; }; )"
    R"(touch -c "$f"; exec "$f" "$d")"
    "\n";

/// The terminal's signals and a supervisor's are meant for the program, which
/// may need its followers to handle them.
constexpr uint64_t ForProgram = signalBit(SIGHUP) | signalBit(SIGINT) |
                                signalBit(SIGQUIT) | signalBit(SIGTERM) |
                                signalBit(SIGTSTP) | signalBit(SIGUSR1) |
                                signalBit(SIGUSR2);

std::pair<Descriptor, Descriptor> makePipe() {
  int Ends[2];
  if (pipe2(Ends, O_CLOEXEC) != 0)
    failWithErrno("cannot create a pipe");
  return {Descriptor(Ends[0]), Descriptor(Ends[1])};
}

/// Become runs in the child, with the pipes as its standard descriptors.
Carrier start(std::string Name, const std::function<void()> &Become) {
  Carrier Made{std::move(Name), 0, {}, {}, {}, {}};
  Descriptor Theirs[3];
  std::tie(Theirs[STDIN_FILENO], Made.To) = makePipe();
  std::tie(Made.From, Theirs[STDOUT_FILENO]) = makePipe();
  std::tie(Made.Errors, Theirs[STDERR_FILENO]) = makePipe();
  for (const Descriptor *Ours : {&Made.To, &Made.From, &Made.Errors})
    fcntl(Ours->get(), F_SETFL, O_NONBLOCK);
  Made.Pid = fork();
  if (Made.Pid < 0)
    failWithErrno("cannot create a process");
  if (Made.Pid != 0)
    return Made;
  setFailureHandler(nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(Theirs[Fd].get(), Fd);
  closeAllBut({});
  Become();
  _exit(FailureStatus);
}

/// A program's own launcher has none, and uses that of the installed mvx-run.
MappedFile findDeputy(const std::string &Machine) {
  namespace fs = std::filesystem;
  std::error_code Ignored;
  for (const std::string &Tool :
       {std::string("/proc/self/exe"), findProgram("mvx-run")})
    if (Descriptor File =
            openToRead(fs::canonical(Tool, Ignored).parent_path() /
                       ("../lib/mvx/deputy-" + Machine)))
      return MappedFile(File);
  return {};
}

/// The exchange of lines that ends with the deputy's greeting.
class Handshake {
public:
  Handshake(Carrier &Line, pid_t Leader, Seconds Patience)
      : Line(Line), Leader(Leader), Patience(Patience) {}

  void run();

private:
  [[noreturn]] void giveUp(const std::string &Reason) {
    fail("cannot reach the host behind " + Line.Name + ": " + Reason +
         Line.end());
  }
  void await(const Descriptor &Ready, short Events);
  void send(std::string_view Bytes);
  std::string awaitLine();

  Carrier &Line;
  pid_t Leader;
  Seconds Patience;
  size_t Received = 0;
};

void Handshake::await(const Descriptor &Ready, short Events) {
  for (Clock::time_point Start = Clock::now();; Line.listen()) {
    std::vector<pollfd> Watched = {{Ready.get(), Events, 0}};
    link::awaitAny(Watched, 100ms);
    if (Watched[0].revents)
      return;
    if (readSignalSets(Leader).Pending & ForProgram)
      giveUp("interrupted");
    if (Clock::now() - Start > Patience)
      giveUp("it does not answer");
  }
}

void Handshake::send(std::string_view Bytes) {
  while (!Bytes.empty()) {
    await(Line.To, POLLOUT);
    ssize_t Done = write(Line.To.get(), Bytes.data(), Bytes.size());
    if (Done < 0 && errno != EAGAIN)
      giveUp("the command has ended");
    Bytes.remove_prefix(std::max<ssize_t>(Done, 0));
  }
}

/// The next that is ours. A login may print others.
std::string Handshake::awaitLine() {
  constexpr size_t MostNoise = 64 << 10;
  for (std::string Text;;) {
    await(Line.From, POLLIN);
    char Byte = 0;
    if (read(Line.From.get(), &Byte, 1) != 1)
      giveUp("the command has ended (it must pass its standard input on)");
    if (++Received == MostNoise)
      giveUp("it prints something other than a shell would");
    if (Byte != '\n') {
      Text += Byte;
      continue;
    }
    Text.erase(0, Text.find("mvx-"));
    if (Text.starts_with(HostMark) || Text.starts_with(SendMark) ||
        Text.starts_with(link::Greeting))
      return Text;
    Text.clear();
  }
}

void Handshake::run() {
  send("echo; echo \"mvx\"\"-host $(uname -m)\"\n");
  std::string Machine = awaitLine();
  Machine.erase(0, HostMark.size());
  if (Machine != "x86_64" && Machine != "aarch64")
    giveUp("its architecture is " + quote(Machine) +
           ", and neither x86_64 nor aarch64");
  MappedFile File = findDeputy(Machine);
  std::string_view Deputy = File.bytes();
  if (Deputy.empty())
    giveUp("lib/mvx/deputy-" + Machine + " is not installed beside mvx-run");

  send("n=" + link::Digest::of(Deputy).text() + "; s=" +
       std::to_string(Deputy.size()) + "; " + std::string(StartScript));
  std::string Said = awaitLine();
  if (Said == SendMark) {
    send(Deputy);
    Said = awaitLine();
  }
  if (!Said.starts_with(link::Greeting) ||
      Said.erase(0, link::Greeting.size()) != link::Version)
    giveUp("its deputy speaks version " + quote(Said) +
           " of the protocol, and this monitor version " +
           quote(link::Version));
}

} // namespace

Carrier Carrier::reach(const std::vector<std::string> &Command, pid_t Leader) {
  std::string Text;
  for (const std::string &Word : Command)
    Text += (Text.empty() ? "" : " ") + Word;
  bool HasTerminal = bool(Descriptor(open("/dev/tty", O_RDONLY | O_CLOEXEC)));
  Carrier Made = start(quote(Text), [&] {
    // Only the foreground can ask for a password.
    if (HasTerminal)
      setpgid(0, getpgid(Leader));
    setSignalState(0, ForProgram);
    std::vector<std::string> Words = Command;
    Words.emplace_back("sh");
    execvp(Words[0].c_str(), pointersTo(Words).data());
    writeAll(STDERR_FILENO, Words[0] + ": " + std::strerror(errno));
  });
  Handshake(Made, Leader, HasTerminal ? 120s : 30s).run();
  return Made;
}

Carrier Carrier::startHere() {
  return start("", [] {
    // It has been a monitor, whose children nobody may look into.
    prctl(PR_SET_DUMPABLE, 1);
    deputy::serve(aboveStandard(Descriptor(STDIN_FILENO)),
                  aboveStandard(Descriptor(STDOUT_FILENO)), "");
  });
}

void Carrier::listen() {
  constexpr size_t MostKept = 1024;
  char Bytes[4096];
  ssize_t Got = read(Errors.get(), Bytes, sizeof(Bytes));
  if (Got == 0)
    Errors = Descriptor();
  Printed.append(Bytes, std::max<ssize_t>(Got, 0));
  Printed.erase(0, Printed.size() - std::min(Printed.size(), MostKept));
}

std::string Carrier::end() {
  // It may be about to say why it has failed.
  for (auto Due = Clock::now() + 200ms; Errors && Clock::now() < Due;
       listen()) {
    std::vector<pollfd> Watched = {{Errors.get(), POLLIN, 0}};
    link::awaitAny(Watched, Due - Clock::now());
  }
  // Once its pipe has closed, it may have been reaped.
  if (Errors)
    kill(Pid, SIGKILL);
  Errors = Descriptor();
  Printed.erase(Printed.find_last_not_of(" \r\n") + 1);
  return Printed.empty() ? "" : "; it printed " + quote(Printed);
}

} // namespace mvx::monitor
