#include "services/admission/relatives.h"

#include <map>
#include <set>

#include "absl/status/status_macros.h"
#include "libs/engine/problem.h"
#include "libs/os/wait.h"

namespace trimtab::admission {
namespace {

namespace api = cluster::api;

template <typename Request>
Request RequestFor(const Relation& relation,
                   const kube::ServiceAccount& account) {
  Request request;
  *request.mutable_query()->mutable_kind() =
      cluster::MakeKind(relation.kind.api_version, relation.kind.kind);
  request.mutable_query()->set_label_selector(relation.label_selector);
  request.mutable_act_as()->set_namespace_(account.ns);
  request.mutable_act_as()->set_name(account.name);
  return request;
}

// A call that meets a gateway on its way out fails, and the next finds another.
absl::Status Persist(const std::stop_token& stop,
                     absl::FunctionRef<absl::Status()> read) {
  constexpr int kTries = 5;
  for (int tries = 1;; ++tries) {
    absl::Status status = read();
    if ((!absl::IsUnavailable(status) && !absl::IsCancelled(status)) ||
        tries == kTries ||
        !os::Sleep(stop, os::Backoff(tries, absl::Milliseconds(25),
                                     absl::Seconds(1)))) {
      return status;
    }
  }
}

}  // namespace

Relatives::Relatives(cluster::Cluster& gateway, const HookSpec& spec)
    : gateway_(gateway), spec_(spec) {
  for (const Relation& relation : spec.related) {
    engine::View::Options options{
        .request = RequestFor<api::WatchRequest>(relation, spec.account),
        .on_change = [](const engine::View::Change&) {},
        .on_health = [] {}};
    options.request.mutable_query()->add_fields("/metadata/name");
    options.request.set_pace_milliseconds(1000);
    views_
        .emplace_back(
            std::make_unique<engine::View>(gateway, std::move(options)))
        ->Start();
  }
}

Relatives::~Relatives() {
  for (const auto& view : views_) view->Stop();
}

absl::Status Relatives::health() const {
  for (const auto& view : views_) ABSL_RETURN_IF_ERROR(view->health());
  return absl::OkStatus();
}

absl::Status Relatives::Add(
    v1::ReviewRequest& request, const std::stop_token& stop,
    absl::FunctionRef<absl::Status(size_t)> charge) const {
  size_t bytes = 0;
  for (size_t i = 0; i < views_.size(); ++i) {
    const Relation& relation = spec_.related[i];
    v1::RelatedObjects& found = *request.add_related();
    found.set_name(relation.name);
    auto list = RequestFor<api::ListRequest>(relation, spec_.account);
    list.set_allow_cached(true);
    if (!relation.all_namespaces) {
      if (!views_[i]->health().ok()) {
        ABSL_RETURN_IF_ERROR(
            Persist(stop, [&] { return views_[i]->Describe(stop); }));
      }
      if (views_[i]->facts().namespaced) {
        if (request.namespace_().empty()) continue;
        list.mutable_query()->set_namespace_(request.namespace_());
      }
    }
    std::set<std::string> values = {""};
    if (!relation.field.empty()) {
      const auto held = json::ScalarsAt(
          request.object().empty() ? request.old_object() : request.object(),
          relation.from);
      values = {held.begin(), held.end()};
      if (values.size() > kMaxValues)
        return absl::ResourceExhaustedError(
            "the object has more than 256 values to look up");
    }
    const bool same_kind = request.kind() == relation.kind.kind &&
                           kube::GroupOf(request.api_version()) ==
                               kube::GroupOf(relation.kind.api_version);
    std::set<std::string> seen = {
        same_kind ? store::KeyOf(request.namespace_(), request.name()) : ""};
    const auto take = [&](const std::string& text) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const auto header, store::Header::Scan(text));
      if (!seen.insert(store::KeyOf(header.ns, header.name)).second)
        return absl::OkStatus();
      ABSL_RETURN_IF_ERROR(charge(text.size()));
      found.add_objects(json::Without(text, "metadata", "managedFields"));
      bytes += text.size();
      return bytes > kMaxBytes
                 ? absl::ResourceExhaustedError(
                       "there are more than 16 MiB: narrow them with `match`")
                 : absl::OkStatus();
    };
    for (const std::string& value : values) {
      if (!relation.field.empty()) {
        list.mutable_index()->set_name(relation.field);
        list.mutable_index()->set_value(value);
      }
      ABSL_RETURN_IF_ERROR(
          Persist(stop,
                  [&] { return cluster::ListAll(gateway_, list, stop, take); }))
              .SetPrepend()
          << "cannot read the related objects " << relation.name << ": ";
    }
  }
  return absl::OkStatus();
}

}  // namespace trimtab::admission
