// trimtab ping
#include <grpcpp/channel.h>

#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/command.h"
#include "cli/line.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

struct Options {
  SessionOptions session;
  std::vector<std::string> services;
  absl::Duration timeout = absl::Minutes(2);
};

absl::Status Reach(Session& session, const std::string& service) {
  const std::string address = absl::StrCat(
      "trimtab-", service, ".", session.options().suite_namespace, ".svc:9443");
  ABSL_ASSIGN_OR_RETURN(const auto channel,
                        DialService(session, service, address));
  if (channel->WaitForConnected(
          absl::ToChronoTime(absl::Now() + absl::Seconds(3))))
    return absl::OkStatus();
  return absl::UnavailableError(
      "no ready replica with the suite's certificate answers at " + address);
}

absl::Status HasLeader(Session& session, const std::string& service) {
  ABSL_ASSIGN_OR_RETURN(const auto leases,
                        session.List({"coordination.k8s.io/v1", "Lease"},
                                     session.options().suite_namespace));
  for (const json::Value& lease : leases) {
    if (json::StringAt(lease, {"metadata", "name"}) == "trimtab-" + service &&
        json::BoolAt(ReadLease(lease), {"alive"}))
      return absl::OkStatus();
  }
  return absl::UnavailableError("no replica leads");
}

absl::Status Ping(const Options& options) {
  if (options.services.empty())
    return absl::InvalidArgumentError("name a service with --service");
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  const absl::Time deadline = os::Monotonic() + options.timeout;
  for (const std::string& service : options.services) {
    ABSL_RETURN_IF_ERROR(
        os::Eventually(deadline - os::Monotonic(),
                       [&]() -> absl::Status {
                         ABSL_RETURN_IF_ERROR(Reach(*session, service));
                         return service == "gateway"
                                    ? absl::OkStatus()
                                    : HasLeader(*session, service);
                       }))
            .SetPrepend()
        << service << ": ";
    std::cout << service << ": ok\n";
  }
  return absl::OkStatus();
}

}  // namespace

void AddPing(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags flags =
      program.Subcommand("ping",
                         "From a pod: check that services answer and have a "
                         "leader, as `helm test` does");
  flags.Add("--service", options->services, "Such as gateway; may be repeated");
  flags.Add("--timeout", options->timeout, "How long to keep trying");
  options->session.AddTo(flags);
  commands.push_back({flags, [=] { return Ping(*options); }});
}

}  // namespace trimtab::cli
