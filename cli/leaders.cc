#include "cli/leaders.h"

#include <google/protobuf/util/json_util.h>

#include "absl/status/status_macros.h"
#include "absl/strings/strip.h"
#include "libs/serving/call.h"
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
    by_class[name.empty() ? "default" : name.substr(1)] = ReadLease(lease);
  }
  return by_class;
}

template <typename Request, typename Reply>
absl::StatusOr<json::Value> Ask(const Line& line,
                                serving::Method<Stub, Request, Reply> method,
                                const Request& request) {
  Stub stub(line.channel());
  const auto reply =
      serving::Call(stub, method, request,
                    {.token = line.token(), .timeout = absl::Seconds(5)});
  ABSL_RETURN_IF_ERROR(reply.status());
  std::string text;
  ABSL_RETURN_IF_ERROR(google::protobuf::util::MessageToJsonString(
      *reply, &text,
      {.always_print_fields_with_no_presence = true,
       .unquote_int64_if_possible = true}));
  return json::Parse(text);
}

}  // namespace

Leaders::Leaders(Session& session)
    : session_(session), leases_(ReadLeases(session)) {}

absl::StatusOr<Line*> Leaders::Connect(const std::string& class_name) {
  if (const auto open = lines_.find(class_name); open != lines_.end())
    return open->second.get();
  ABSL_RETURN_IF_ERROR(leases_.status());
  const json::Value lease = json::At(*leases_, {class_name});
  if (json::StringAt(lease, {"leader"}).empty())
    return absl::UnavailableError("no orchestrator of the class " + class_name +
                                  " leads");
  ABSL_ASSIGN_OR_RETURN(auto line, Line::Open(session_, "orchestrator", lease));
  return (lines_[class_name] = std::move(line)).get();
}

absl::StatusOr<json::Value> Leaders::ListControllers(
    const std::string& class_name) {
  ABSL_ASSIGN_OR_RETURN(Line * line, Connect(class_name));
  return Ask(*line, &Stub::ListControllers, v1::ListControllersRequest());
}

absl::StatusOr<json::Value> Leaders::Explain(const std::string& class_name,
                                             const std::string& controller,
                                             const engine::ObjectId& parent) {
  ABSL_ASSIGN_OR_RETURN(Line * line, Connect(class_name));
  v1::ExplainRequest request;
  request.set_controller(controller);
  request.set_namespace_(parent.ns);
  request.set_name(parent.name);
  return Ask(*line, &Stub::Explain, request);
}

}  // namespace trimtab::cli
