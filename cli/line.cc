#include "cli/line.h"

#include <sys/mman.h>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/engine/status.h"
#include "libs/kube/election.h"
#include "libs/kube/reviews.h"
#include "libs/os/file.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

os::Command PortForward(const SessionOptions& options, std::string_view pod,
                        std::string_view port) {
  const kube::ConfigFlags& flags = options.kubectl;
  os::Command command{{"kubectl", "port-forward", "--address=127.0.0.1",
                       "--namespace=" + options.suite_namespace}};
  for (const auto& [name, value] :
       {std::pair{"--kubeconfig=", flags.kubeconfig},
        {"--context=", flags.context},
        {"--cluster=", flags.cluster},
        {"--user=", flags.user},
        {"--server=", flags.server},
        {"--token=", flags.token},
        {"--as=", flags.as}}) {
    if (!value.empty()) command.arguments.push_back(name + value);
  }
  for (const std::string& group : flags.as_groups)
    command.arguments.push_back("--as-group=" + group);
  command.arguments.insert(command.arguments.end(), {absl::StrCat("pod/", pod),
                                                     absl::StrCat(":", port)});
  return command;
}

// Returns the local address.
absl::StatusOr<std::string> StartForwarding(const os::Command& command,
                                            os::Process& process) {
  const os::Descriptor output(memfd_create("output", MFD_CLOEXEC));
  ABSL_ASSIGN_OR_RETURN(
      process,
      os::Process::Start(
          command, {.output = output.get(), .error = output.get()}, false));
  constexpr std::string_view kSign = "Forwarding from ";
  std::string text;
  os::Eventually(absl::Seconds(15), [&] {
    const bool running = process.Running();
    text =
        os::ReadFile(absl::StrCat("/proc/self/fd/", output.get())).value_or("");
    return running && text.find(" -> ") == std::string::npos
               ? absl::UnavailableError("")
               : absl::OkStatus();
  }).IgnoreError();
  const size_t sign = text.find(kSign);
  if (sign == std::string::npos) {
    return absl::UnavailableError(absl::StrCat(
        "kubectl port-forward: ", absl::StripAsciiWhitespace(text)));
  }
  const size_t start = sign + kSign.size();
  return text.substr(start, text.find(' ', start) - start);
}

}  // namespace

json::Value ReadLease(const json::Value& lease) {
  const json::Value& spec = json::At(lease, {"spec"});
  const std::string_view renewed = json::StringAt(spec, {"renewTime"});
  const std::string_view holder = json::StringAt(spec, {"holderIdentity"});
  return {
      {"leader", holder.substr(0, holder.rfind('_'))},
      {"address", json::StringAt(lease, {"metadata", "annotations",
                                         kube::Election::kAddressAnnotation})},
      {"renewed", renewed},
      {"alive", !holder.empty() &&
                    absl::Now() < engine::TimeOf(renewed) +
                                      absl::Seconds(json::IntAt(
                                          spec, {"leaseDurationSeconds"}))}};
}

absl::StatusOr<std::unique_ptr<Line>> Line::Open(Session& session,
                                                 const std::string& service,
                                                 const json::Value& lease) {
  // Whatever `alive` says: this machine's clock may be wrong.
  const std::string leader(json::StringAt(lease, {"leader"}));
  if (leader.empty())
    return absl::UnavailableError("no replica of the " + service +
                                  " service leads");
  const std::string& ns = session.options().suite_namespace;
  std::unique_ptr<Line> line(new Line);
  ABSL_ASSIGN_OR_RETURN(
      line->token_, kube::RequestToken(session.client(), {ns, "trimtab-cli"},
                                       "trimtab", absl::Minutes(10)));
  std::string address(json::StringAt(lease, {"address"}));
  if (session.Get({"v1", "Pod"}, ns, leader).ok()) {
    ABSL_ASSIGN_OR_RETURN(
        address,
        StartForwarding(PortForward(session.options(), leader,
                                    address.substr(address.rfind(':') + 1)),
                        line->forwarder_));
  }
  ABSL_ASSIGN_OR_RETURN(line->channel_, DialService(session, service, address));
  return line;
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> DialService(
    Session& session, const std::string& service, const std::string& address) {
  const std::string& ns = session.options().suite_namespace;
  ABSL_ASSIGN_OR_RETURN(
      const json::Value trust,
      session.Get({"v1", "ConfigMap"}, ns, serving::kTrustConfigMap));
  ABSL_ASSIGN_OR_RETURN(auto identity,
                        serving::Identity::Trusting(std::string(
                            json::StringAt(trust, {"data", "ca.crt"}))));
  return serving::Dial(
      {.address = address,
       .peer_id = kube::ServiceAccount{ns, "trimtab-" + service}.SpiffeId(
           json::StringAt(trust, {"data", "trustDomain"})),
       .identity = std::move(identity)});
}

}  // namespace trimtab::cli
