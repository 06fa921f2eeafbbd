#include "libs/engine/writer.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/views.h"

namespace trimtab::engine {
namespace {

namespace api = cluster::api;

// With one more write of 3 MiB, a batch still fits the gateway's 8 MiB.
constexpr size_t kMaxBatchBytes = size_t{4} << 20;
// Results come back whole, and may be far larger than what was sent.
constexpr int kMaxBatchWrites = 32;

template <typename Request>
void Sign(const Spec& spec, const kube::ServiceAccount& account,
          Request& request) {
  *request.mutable_act_as() =
      ActAs(account.name.empty() ? spec.account : account);
  request.set_cluster(spec.member);
}

Order Address(const json::Value& object, api::Write::Verb verb, View* view,
              std::string_view action) {
  const Kind kind = Kind::Of(object);
  const ObjectId id = ObjectId::Of(object);
  Order order{.view = view, .action = absl::StrCat(action, " ", id.ToString())};
  order.write.set_verb(verb);
  *order.write.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
  order.write.set_namespace_(id.ns);
  order.write.set_name(id.name);
  order.write.set_force(verb == api::Write::VERB_APPLY);
  return order;
}

}  // namespace

Order Order::On(const json::Value& live, api::Write::Verb verb,
                const json::Value& body, View* view, std::string_view action) {
  Order order = Address(live, verb, view, action);
  if (!body.is_null()) order.write.set_body(json::Serialize(body));
  api::Preconditions& must = *order.write.mutable_preconditions();
  must.set_uid(json::StringAt(live, {"metadata", "uid"}));
  must.set_resource_version(
      json::StringAt(live, {"metadata", "resourceVersion"}));
  return order;
}

Order Order::Create(const json::Value& object, api::Write::Verb verb,
                    View* view) {
  Order order = Address(object, verb, view, "create");
  order.write.set_body(json::Serialize(object));
  if (verb == api::Write::VERB_APPLY)
    order.write.mutable_preconditions()->set_absent(true);
  return order;
}

absl::StatusOr<std::vector<json::Value>> ReadObjects(
    cluster::Cluster& cluster, const api::ListRequest& request,
    const std::stop_token& stop) {
  std::vector<json::Value> objects;
  ABSL_RETURN_IF_ERROR(cluster::ListAll(
      cluster, request, stop, [&](const std::string& text) -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(objects.emplace_back(), json::Parse(text));
        return absl::OkStatus();
      }));
  return objects;
}

absl::StatusOr<std::string> Writer::Absorb(const Order& order,
                                           api::WriteResult& result) {
  const api::Write& write = order.write;
  const api::Preconditions& must = write.preconditions();
  const absl::Status status = cluster::StatusOf(result);
  const bool deleting = write.verb() == api::Write::VERB_DELETE;
  if (!status.ok() && !(deleting && absl::IsNotFound(status))) {
    const bool vanished = absl::IsNotFound(status) && !must.uid().empty();
    return absl::Status(
        vanished ? absl::StatusCode::kAborted : status.code(),
        absl::StrCat("cannot ", order.action, ": ", status.message()));
  }
  if (write.dry_run() || order.view == nullptr) return "";
  if (result.object().empty()) {
    order.view->Deleted(store::KeyOf(write.namespace_(), write.name()),
                        must.uid());
    done_.push_back(order.action);
    return "";
  }
  ABSL_ASSIGN_OR_RETURN(const auto header,
                        store::Header::Scan(result.object()));
  if (header.resource_version != must.resource_version()) {
    order.view->Wrote(header);
    done_.push_back(order.action);
    // A deletion's event may carry this revision too, and is news.
    if (!deleting) revisions_.push_back(header.revision);
  }
  return std::move(*result.mutable_object());
}

std::vector<absl::StatusOr<std::string>> Writer::Send(
    std::span<const Order> orders) {
  std::vector<absl::StatusOr<std::string>> results;
  results.reserve(orders.size());
  while (results.size() < orders.size()) {
    api::WriteRequest request;
    const kube::ServiceAccount& account = orders[results.size()].account;
    Sign(spec_, account, request);
    size_t bytes = 0;
    for (const Order& order : orders.subspan(results.size())) {
      if (request.writes_size() == kMaxBatchWrites || bytes > kMaxBatchBytes ||
          order.account != account)
        break;
      api::Write& write = *request.add_writes() = order.write;
      write.set_field_manager(spec_.FieldManager());
      bytes += write.body().size();
    }
    absl::StatusOr<api::WriteResponse> response =
        leading_() ? cluster_.Write(request, stop_)
                   : absl::CancelledError("this replica no longer leads");
    if (!response.ok()) {
      results.resize(orders.size(), response.status());
    } else if (response->results_size() != request.writes_size()) {
      results.resize(orders.size(), absl::InternalError("results are missing"));
    } else {
      for (api::WriteResult& result : *response->mutable_results()) {
        results.push_back(Absorb(orders[results.size()], result));
      }
    }
  }
  return results;
}

absl::StatusOr<std::string> Writer::Send(const Order& order) {
  return std::move(Send({&order, 1})[0]);
}

absl::Status Writer::SendAll(std::span<const Order> orders) {
  absl::Status first;
  for (const auto& result : Send(orders)) first.Update(result.status());
  return first;
}

absl::Status Writer::Unprotect(const std::string& ns,
                               const std::string& selector) {
  for (const Kind& kind : spec_.children) {
    if (!leading_())
      return absl::CancelledError("this replica no longer leads");
    api::AbandonRequest request;
    *request.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
    request.set_namespace_(ns);
    request.set_finalizer(kube::kProtectionFinalizer);
    request.set_label_selector(selector);
    const absl::Status status = cluster_.Abandon(request, stop_).status();
    // A kind that is not served, or has no namespace, has none here.
    if (!absl::IsFailedPrecondition(status) && !absl::IsInvalidArgument(status))
      ABSL_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::StatusOr<json::Value> Writer::Read(const Kind& kind, const ObjectId& id,
                                         const kube::ServiceAccount& account) {
  api::GetRequest request;
  *request.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
  request.set_namespace_(id.ns);
  request.set_name(id.name);
  Sign(spec_, account, request);
  const auto response = cluster_.Get(request, stop_);
  if (absl::IsNotFound(response.status())) return json::Value();
  ABSL_RETURN_IF_ERROR(response.status());
  return json::Parse(response->object());
}

absl::StatusOr<std::vector<json::Value>> Writer::ReadAll(
    const Kind& kind, const std::string& ns, const std::string& selector,
    const kube::ServiceAccount& account) {
  api::ListRequest request;
  *request.mutable_query()->mutable_kind() =
      cluster::MakeKind(kind.api_version, kind.kind);
  request.mutable_query()->set_namespace_(ns);
  request.mutable_query()->set_label_selector(selector);
  Sign(spec_, account, request);
  return ReadObjects(cluster_, request, stop_);
}

}  // namespace trimtab::engine
