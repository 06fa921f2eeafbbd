#include "cli/candidate.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/manifests.h"
#include "libs/engine/remote_reconciler.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(20);

std::atomic<bool> interrupted = false;

absl::StatusOr<json::Value> ControllerIn(const std::string& file) {
  ABSL_ASSIGN_OR_RETURN(auto objects, ReadManifests(file));
  std::erase_if(objects, [](const json::Value& it) {
    return engine::Kind::Of(it) !=
           engine::Kind{engine::kApiVersion, "Controller"};
  });
  if (objects.size() != 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        file, " must hold one Controller, and holds ", objects.size()));
  }
  const json::Value& object = objects[0];
  const engine::Kind parent =
      engine::Kind::Of(json::At(object, {"spec", "parent"}));
  const std::string name = engine::ObjectId::Of(object).name;
  if (!kube::IsDnsSubdomain(name) || name.size() > 63 ||
      name.starts_with("suite.") || parent.kind.empty() ||
      parent.api_version.empty() ||
      json::IntAt(object, {"spec", "workers"}, 1) < 1) {
    return absl::InvalidArgumentError(
        file +
        ": the Controller needs a valid metadata.name, a spec.parent with "
        "an apiVersion and a kind, and at least one worker");
  }
  return object;
}

}  // namespace

void CandidateOptions::AddTo(serving::Flags& flags) {
  flags.Add(
      "FILE", file,
      "It holds the Controller. After it come -- and the reconciler's command");
  flags.Add("--as-account", as_account,
            "Act as the Controller's ServiceAccount, to try its rights");
  session.AddTo(flags);
}

absl::StatusOr<std::unique_ptr<Candidate>> Candidate::Load(
    const CandidateOptions& options) {
  if (options.command.empty()) {
    return absl::InvalidArgumentError(
        "end with -- and the reconciler's command, such as: -- python "
        "reconciler.py");
  }
  ABSL_ASSIGN_OR_RETURN(const json::Value object, ControllerIn(options.file));
  std::unique_ptr<Candidate> candidate(new Candidate);
  engine::Spec& spec = candidate->spec_;
  ABSL_ASSIGN_OR_RETURN(spec, engine::Spec::FromController(object),
                        _.SetPrepend() << options.file << ": ");
  SessionOptions session = options.session;
  if (options.as_account) session.kubectl.as = spec.account.User();
  spec.account = {};
  if (const std::string& ns = session.kubectl.ns; !ns.empty()) {
    if (!spec.allowed_namespaces.empty() ||
        (!spec.watch_namespace.empty() && spec.watch_namespace != ns)) {
      return absl::InvalidArgumentError(
          "--namespace does not go with this Controller's allowedNamespaces or "
          "watchNamespace");
    }
    spec.watch_namespace = ns;
  }
  ABSL_ASSIGN_OR_RETURN(candidate->session_, Session::Open(session));
  candidate->command_ = options.command;
  candidate->timeout_ = absl::Seconds(
      json::IntAt(object, {"spec", "reconciler", "timeoutSeconds"}, 30));
  return candidate;
}

absl::StatusOr<std::shared_ptr<engine::Reconciler>> Candidate::Start() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    std::signal(signal, [](int) { interrupted = true; });
  // Not below TMPDIR, which may be too long for a socket.
  char folder[] = "/tmp/trimtab-XXXXXX";
  if (mkdtemp(folder) == nullptr)
    return absl::ErrnoToStatus(errno, "cannot make a folder in /tmp");
  folder_ = folder;
  const std::string socket = folder_ + "/reconciler.sock";
  const std::string address = "unix:" + socket;
  ABSL_ASSIGN_OR_RETURN(
      process_, os::Process::Start(
                    {command_, {{"TRIMTAB_LISTEN", address}}},
                    {.output = STDERR_FILENO, .error = STDERR_FILENO}, true));
  sentry_ = std::jthread([this](const std::stop_token& done) {
    while (os::Sleep(done, kTick) && !interrupted && process_.Running()) {
    }
    stop_.request_stop();
  });

  // It may have to be compiled first.
  const absl::Time deadline = os::Monotonic() + absl::Minutes(10);
  for (std::error_code ignored; !std::filesystem::is_socket(socket, ignored);) {
    if (!os::Sleep(stop(), kTick)) {
      ABSL_RETURN_IF_ERROR(Fate()) << "it must listen on $TRIMTAB_LISTEN";
      return absl::CancelledError("interrupted");
    }
    if (os::Monotonic() > deadline)
      return absl::DeadlineExceededError(command_[0] +
                                         " does not listen on $TRIMTAB_LISTEN");
  }
  return engine::RemoteReconciler(serving::Dial({.address = address}), address,
                                  timeout_);
}

absl::Status Candidate::Fate() const {
  return interrupted || process_.Running()
             ? absl::OkStatus()
             : absl::AbortedError(command_[0] + " has ended");
}

Candidate::~Candidate() {
  sentry_ = {};
  if (process_.id != 0) {
    // The whole group: `go run` and shell scripts do not pass a signal on. Its
    // ID stays ours until Stop has reaped its leader.
    killpg(process_.id, SIGTERM);
    process_.Stop(absl::Seconds(5));
  }
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

}  // namespace trimtab::cli
