#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "cli/session.h"
#include "libs/engine/reconciler.h"
#include "libs/os/process.h"

namespace trimtab::cli {

// What `trimtab run` and `trimtab diff` are given.
struct CandidateOptions {
  void AddTo(serving::Flags& flags);

  SessionOptions session;
  std::string file;
  bool as_account = false;
  std::vector<std::string> command;
};

// A Controller from a file, and its reconciler as a child process on a private
// socket. The process, and any that it started, end with this object.
class Candidate {
 public:
  // Reads the file. It starts nothing.
  static absl::StatusOr<std::unique_ptr<Candidate>> Load(
      const CandidateOptions& options);
  ~Candidate();

  // Returns once the reconciler listens.
  absl::StatusOr<std::shared_ptr<engine::Reconciler>> Start();

  // It names no account: `session` decides who acts.
  const engine::Spec& spec() const { return spec_; }
  Session& session() { return *session_; }

  // Requested by Ctrl-C or SIGTERM, and when the process ends.
  std::stop_token stop() const { return stop_.get_token(); }
  // An error if it was the process that ended.
  absl::Status Fate() const;

 private:
  Candidate() = default;

  std::vector<std::string> command_;
  engine::Spec spec_;
  absl::Duration timeout_;
  std::unique_ptr<Session> session_;
  std::string folder_;
  os::Process process_;
  std::stop_source stop_;
  std::jthread sentry_;
};

}  // namespace trimtab::cli
