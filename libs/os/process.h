#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace trimtab::os {

// A program and its arguments. No shell reads them.
struct Command {
  std::vector<std::string> arguments;  // The first is looked up on PATH.
  std::map<std::string, std::string> environment;  // Added to our own.
  std::string directory;                           // Empty for our own.
};

// Descriptors that become a child's standard streams; -1 is /dev/null.
struct Streams {
  int input = -1;
  int output = -1;
  int error = -1;
};

// Names one process for good: a later one with the same ID does not match.
// The value can be stored and used by another program.
struct Process {
  pid_t id = 0;
  uint64_t started = 0;  // Clock ticks from boot.

  // Starts a child. A `detached` one has its own session, so the terminal's
  // signals do not reach it.
  static absl::StatusOr<Process> Start(const Command& command, Streams streams,
                                       bool detached);

  bool Running() const;
  // Does nothing if the process has ended.
  void Signal(int signal) const;
  // Sends SIGTERM and, after `grace`, SIGKILL. Returns when it has ended.
  void Stop(absl::Duration grace) const;

  // User and system time so far.
  absl::Duration CpuTime() const;
  // A number from /proc/ID/status, such as "VmRSS" (in KiB) or "Threads".
  int64_t Statistic(const std::string& name) const;
};

// This machine's, or this pod's.
std::string HostName();
// From the system's secure source; good for secrets.
std::string RandomHex(size_t digits);

struct Outcome {
  int exit_code = 0;  // 128 plus the signal, if one ended it.
  std::string output;
  std::string error;
};

// Runs a command to its end. It is killed after `timeout`.
absl::StatusOr<Outcome> Run(const Command& command,
                            const std::string& input = "",
                            absl::Duration timeout = absl::Minutes(2));

// As Run, but returns the standard output, and fails with the standard error
// unless the command exits with 0.
absl::StatusOr<std::string> Output(const Command& command,
                                   const std::string& input = "",
                                   absl::Duration timeout = absl::Minutes(2));

}  // namespace trimtab::os
