#include "cli/leaders.h"

#include <google/protobuf/util/json_util.h>
#include <sys/mman.h>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "libs/kube/election.h"
#include "libs/kube/reviews.h"
#include "libs/os/file.h"
#include "libs/os/wait.h"
#include "libs/serving/call.h"
#include "libs/serving/channel.h"
#include "trimtab/orchestrator/v1/orchestrator.grpc.pb.h"

namespace trimtab::cli {
namespace {

namespace v1 = orchestrator::v1;
using Stub = v1::Orchestrator::Stub;

absl::StatusOr<json::Object> ReadLeases(Session& session) {
  ABSL_ASSIGN_OR_RETURN(const auto leases,
                        session.List({"coordination.k8s.io/v1", "Lease"},
                                     session.options().suite_namespace));
  json::Object by_class;
  for (const json::Value& lease : leases) {
    std::string_view name = json::StringAt(lease, {"metadata", "name"});
    if (!absl::ConsumePrefix(&name, "trimtab-orchestrator")) continue;
    const json::Value& spec = json::At(lease, {"spec"});
    absl::Time renewed = absl::InfinitePast();
    absl::ParseTime(absl::RFC3339_full, json::StringAt(spec, {"renewTime"}),
                    &renewed, nullptr);
    const std::string_view holder = json::StringAt(spec, {"holderIdentity"});
    by_class[name.empty() ? "default" : name.substr(1)] = {
        {"leader", holder.substr(0, holder.rfind('_'))},
        {"address",
         json::StringAt(lease, {"metadata", "annotations",
                                kube::Election::kAddressAnnotation})},
        {"renewed", json::StringAt(spec, {"renewTime"})},
        {"alive",
         !holder.empty() &&
             absl::Now() < renewed + absl::Seconds(json::IntAt(
                                         spec, {"leaseDurationSeconds"}))}};
  }
  return by_class;
}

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

template <typename Reply>
absl::StatusOr<json::Value> ToJson(const absl::StatusOr<Reply>& reply) {
  ABSL_RETURN_IF_ERROR(reply.status());
  std::string text;
  ABSL_RETURN_IF_ERROR(google::protobuf::util::MessageToJsonString(
      *reply, &text,
      {.always_print_fields_with_no_presence = true,
       .unquote_int64_if_possible = true}));
  return json::Parse(text);
}

}  // namespace

struct Leaders::Line {
  ~Line() { forwarder.Stop(absl::ZeroDuration()); }

  os::Process forwarder;
  std::unique_ptr<Stub> stub;
  serving::CallOptions options{.timeout = absl::Seconds(5)};
};

Leaders::Leaders(Session& session)
    : session_(session), leases_(ReadLeases(session)) {}
Leaders::~Leaders() = default;

absl::StatusOr<Leaders::Line*> Leaders::Connect(const std::string& class_name) {
  if (const auto open = lines_.find(class_name); open != lines_.end())
    return open->second.get();
  ABSL_RETURN_IF_ERROR(leases_.status());
  const json::Value lease = json::At(*leases_, {class_name});
  // Whatever `alive` says: this machine's clock may be wrong.
  const std::string leader(json::StringAt(lease, {"leader"}));
  if (leader.empty())
    return absl::UnavailableError("no orchestrator of the class " + class_name +
                                  " leads");

  const std::string& ns = session_.options().suite_namespace;
  auto line = std::make_unique<Line>();
  ABSL_ASSIGN_OR_RETURN(const json::Value trust,
                        session_.Get({"v1", "ConfigMap"}, ns, "trimtab-trust"));
  ABSL_ASSIGN_OR_RETURN(
      line->options.token,
      kube::RequestToken(session_.client(), {ns, "trimtab-cli"}, "trimtab",
                         absl::Minutes(10)));
  std::string address(json::StringAt(lease, {"address"}));
  if (session_.Get({"v1", "Pod"}, ns, leader).ok()) {
    ABSL_ASSIGN_OR_RETURN(
        address,
        StartForwarding(PortForward(session_.options(), leader,
                                    address.substr(address.rfind(':') + 1)),
                        line->forwarder));
  }
  line->stub = std::make_unique<Stub>(serving::Dial(
      {.address = address,
       .peer_id = kube::ServiceAccount{ns, "trimtab-orchestrator"}.SpiffeId(
           json::StringAt(trust, {"data", "trustDomain"})),
       .ca_pem = std::string(json::StringAt(trust, {"data", "ca.crt"}))}));
  return (lines_[class_name] = std::move(line)).get();
}

absl::StatusOr<json::Value> Leaders::ListControllers(
    const std::string& class_name) {
  ABSL_ASSIGN_OR_RETURN(Line * line, Connect(class_name));
  return ToJson(serving::Call(*line->stub, &Stub::ListControllers,
                              v1::ListControllersRequest(), line->options));
}

absl::StatusOr<json::Value> Leaders::Explain(const std::string& class_name,
                                             const std::string& controller,
                                             const engine::ObjectId& parent) {
  ABSL_ASSIGN_OR_RETURN(Line * line, Connect(class_name));
  v1::ExplainRequest request;
  request.set_controller(controller);
  request.set_namespace_(parent.ns);
  request.set_name(parent.name);
  return ToJson(
      serving::Call(*line->stub, &Stub::Explain, request, line->options));
}

}  // namespace trimtab::cli
