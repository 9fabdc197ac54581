//===- Aftermath.cpp - What follows an alarm or a failure -----------------===//

#include "runtime/monitor/session/Aftermath.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/report/Render.h"
#include "runtime/monitor/session/Supervisor.h"

#include <csignal>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace mvx::monitor {

static std::optional<ReportFile> Report;
static int ToSupervisor = -1;

void arrangeAftermath(const Options &Settings, const std::string &Program) {
  ReportFile &Fresh = Report.emplace(Settings.ReportFile, Program);
  if (Fresh.isWanted())
    requireOfHost(Purpose::Reporting);
  if (auto Problem = Fresh.write())
    fail(*Problem);
  setFailureHandler([](const std::string &Message, bool IsRefusal) {
    writeAll(STDERR_FILENO,
             recordIncident(Incident::error(Message, IsRefusal)));
    _exit(FailureStatus);
  });
  requireOfHost(Purpose::Monitoring);
  if (Settings.OnAlarm == AlarmAction::Restart) {
    requireOfHost(Purpose::Restarting);
    ToSupervisor = supervise(Fresh);
  }
}

int attachMonitor() {
  if (ToSupervisor < 0)
    return -1;
  // The supervisor never writes, so the only event is the closing of its end.
  // Unlike PR_SET_PDEATHSIG, this survives its move to the background.
  char Byte;
  if (fcntl(ToSupervisor, F_SETOWN, getpid()) != 0 ||
      fcntl(ToSupervisor, F_SETSIG, SIGKILL) != 0 ||
      fcntl(ToSupervisor, F_SETFL, O_ASYNC) != 0)
    failWithErrno("cannot watch the supervisor");
  if (recv(ToSupervisor, &Byte, 1, MSG_DONTWAIT) == 0)
    _exit(FailureStatus);
  return ToSupervisor;
}

void keepReportWritable() {
  if (Report && ToSupervisor < 0)
    Report->hireScribe();
}

void closeReport() {
  if (Report)
    Report->dismissScribe();
}

bool recordUnsupported(const std::string &Call, const std::string &Error) {
  if (!Report || !Report->addUnsupported(Call, Error))
    return false;
  // These few lines never fill the socket, so room to write is no event. If the
  // report cannot be written now, the next attempt includes this call.
  if (ToSupervisor >= 0)
    writeAll(ToSupervisor, UnsupportedMark + Error + ' ' + Call + '\n');
  else
    Report->write();
  return true;
}

std::string recordIncident(Incident What) {
  if (Report && !Report->describeUnsupported().empty())
    What.Notes.push_back("these calls had failed, as the monitor does not "
                         "support them: " +
                         Report->describeUnsupported());
  std::string Text = textOf(What);
  if (ToSupervisor >= 0) {
    // Room to write would be an event too.
    fcntl(ToSupervisor, F_SETFL, 0);
    writeAll(ToSupervisor,
             (What.isAlarm() ? AlarmMark : FailureMark) + jsonOf(What) + '\n');
  } else if (Report && Report->isWanted()) {
    Report->add(What.isAlarm(), jsonOf(What));
    if (auto Problem = Report->write())
      Text += "mvx: error: " + *Problem + '\n';
  }
  return Text;
}

} // namespace mvx::monitor
