#include "libs/os/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "libs/os/file.h"
#include "libs/os/wait.h"

namespace trimtab::os {
namespace {

// The fields of /proc/ID/stat, as proc(5) numbers them.
enum StatField {
  kState = 3,
  kThreads = 20,
  kStarted = 22,
};

class Stat {
 public:
  explicit Stat(pid_t id) {
    const std::string text =
        ReadFile(absl::StrCat("/proc/", id, "/stat")).value_or("");
    // The program's name comes before, and may hold spaces.
    if (const size_t end = text.rfind(") "); end != std::string::npos) {
      fields_ = absl::StrSplit(text.substr(end + 2), ' ');
    }
  }

  // The first thread turns into a zombie while others still hold the sockets.
  bool alive() const {
    return !fields_.empty() && (fields_[0] != "Z" || Number(kThreads) > 1);
  }

  uint64_t Number(StatField field) const {
    uint64_t value = 0;
    const size_t index = field - kState;
    return index < fields_.size() && absl::SimpleAtoi(fields_[index], &value)
               ? value
               : 0;
  }

 private:
  std::vector<std::string> fields_;
};

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentOf(const Command& command) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string variable = *entry;
    if (!command.environment.contains(variable.substr(0, variable.find('=')))) {
      variables.push_back(std::move(variable));
    }
  }
  for (const auto& [name, value] : command.environment) {
    variables.push_back(absl::StrCat(name, "=", value));
  }
  return variables;
}

bool Ends(const Process& process, absl::Duration timeout) {
  return Eventually(timeout,
                    [&] {
                      return process.Running() ? absl::UnavailableError("")
                                               : absl::OkStatus();
                    })
      .ok();
}

}  // namespace

absl::StatusOr<Process> Process::Start(const Command& command, Streams streams,
                                       bool detached) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup release = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  int target = STDIN_FILENO;
  for (const int source : {streams.input, streams.output, streams.error}) {
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR,
                                       0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target);
    }
    ++target;
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
  if (!command.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  }
  // A service blocks SIGTERM in order to wait for it; its children must not.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(
      &attributes, static_cast<int16_t>(POSIX_SPAWN_SETSIGMASK |
                                        (detached ? POSIX_SPAWN_SETSID : 0)));

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentOf(command);
  pid_t id = 0;
  if (const int error = posix_spawnp(&id, arguments.at(0).c_str(), &actions,
                                     &attributes, Pointers(arguments).data(),
                                     Pointers(environment).data())) {
    return absl::ErrnoToStatus(error, "cannot run " + arguments[0]);
  }
  return Process{.id = id, .started = Stat(id).Number(kStarted)};
}

bool Process::Running() const {
  const Stat stat(id);
  return stat.alive() && stat.Number(kStarted) == started;
}

void Process::Signal(int signal) const {
  if (Running()) kill(id, signal);
}

void Process::Stop(absl::Duration grace) const {
  if (grace > absl::ZeroDuration()) {
    Signal(SIGTERM);
    Signal(SIGCONT);
  }
  if (!Ends(*this, grace)) {
    Signal(SIGKILL);
    Ends(*this, absl::Seconds(30));
  }
  if (id > 0 && Stat(id).Number(kStarted) == started) {
    waitpid(id, nullptr, WNOHANG);
  }
}

absl::Duration Process::CpuTime() const {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(id, &clock) == 0) clock_gettime(clock, &used);
  return absl::DurationFromTimespec(used);
}

int64_t Process::Statistic(const std::string& name) const {
  const std::string text =
      ReadFile(absl::StrCat("/proc/", id, "/status")).value_or("");
  const size_t at = text.find(absl::StrCat("\n", name, ":"));
  return at == std::string::npos
             ? 0
             : std::strtoll(&text[at + name.size() + 2], nullptr, 10);
}

absl::StatusOr<Outcome> Run(const Command& command, const std::string& input,
                            absl::Duration timeout) {
  // Files in memory, unlike pipes, never make either side wait for the other.
  const Descriptor in(memfd_create("input", MFD_CLOEXEC));
  const Descriptor out(memfd_create("output", MFD_CLOEXEC));
  const Descriptor err(memfd_create("error", MFD_CLOEXEC));
  if (!err.valid() || pwrite(in.get(), input.data(), input.size(), 0) < 0) {
    return absl::ErrnoToStatus(errno, "cannot run " + command.arguments.at(0));
  }
  ABSL_ASSIGN_OR_RETURN(
      const Process process,
      Process::Start(command, {in.get(), out.get(), err.get()}, false));
  if (!Ends(process, timeout)) {
    process.Stop(absl::ZeroDuration());
    return absl::DeadlineExceededError(
        absl::StrCat(command.arguments[0], " did not finish in ",
                     absl::FormatDuration(timeout)));
  }
  int status = 0;
  waitpid(process.id, &status, 0);
  Outcome outcome{.exit_code = WIFEXITED(status) ? WEXITSTATUS(status)
                                                 : 128 + WTERMSIG(status)};
  ABSL_ASSIGN_OR_RETURN(outcome.output,
                        ReadFile(absl::StrCat("/proc/self/fd/", out.get())));
  ABSL_ASSIGN_OR_RETURN(outcome.error,
                        ReadFile(absl::StrCat("/proc/self/fd/", err.get())));
  return outcome;
}

absl::StatusOr<std::string> Output(const Command& command,
                                   const std::string& input,
                                   absl::Duration timeout) {
  ABSL_ASSIGN_OR_RETURN(Outcome outcome, Run(command, input, timeout));
  if (outcome.exit_code != 0) {
    return absl::UnknownError(
        absl::StrCat(command.arguments[0], " exited with ", outcome.exit_code,
                     ": ", absl::StripAsciiWhitespace(outcome.error)));
  }
  return std::move(outcome.output);
}

std::string HostName() {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  return host;
}

std::string RandomHex(size_t digits) {
  std::string bytes((digits + 1) / 2, '\0');
  CHECK_EQ(getrandom(bytes.data(), bytes.size(), 0), std::ssize(bytes));
  return absl::BytesToHexString(bytes).substr(0, digits);
}

}  // namespace trimtab::os
