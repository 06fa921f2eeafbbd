#include "services/orchestrator/namespace_defaults/plan.h"

#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/engine/replies.h"

namespace trimtab::orchestrator::namespace_defaults {
namespace {

using engine::Kind;
using ByName = std::map<std::string, json::Value, std::less<>>;

constexpr char kRbac[] = "rbac.authorization.k8s.io";
// Followed by the name of a NamespaceDefaults, on an account: the pull Secrets
// that it has attached. Others' are never detached.
constexpr char kAttachedPrefix[] = "pull-secrets.trimtab.io/";

Kind Accounts() { return {"v1", "ServiceAccount"}; }
Kind Bindings() { return {"rbac.authorization.k8s.io/v1", "RoleBinding"}; }
Kind Secrets() { return {"v1", "Secret"}; }

ByName Index(const google::protobuf::RepeatedPtrField<std::string>& texts,
             const Kind& kind, std::string_view ns) {
  ByName objects;
  for (const std::string& text : texts) {
    json::Value object = json::Parse(text).value_or(nullptr);
    const engine::ObjectId id = engine::ObjectId::Of(object);
    if (id.kind == kind.kind && id.ns == ns)
      objects[id.name] = std::move(object);
  }
  return objects;
}

class Plan {
 public:
  // `wanted` is the spec, or null for a namespace that is not selected.
  Plan(const std::string& defaults, const json::Value& wanted,
       const v1::ReconcileRequest& request, std::string ns)
      : note_(kAttachedPrefix + defaults),
        wanted_(wanted),
        request_(request),
        ns_(std::move(ns)) {}

  v1::ReconcileResponse Make() && {
    const v1::Related* accounts =
        engine::Require(request_, reply_, Accounts(), "");
    const v1::Related* bindings =
        engine::Require(request_, reply_, Bindings(), "");
    // A reply whose needs are not all answered is ignored.
    const auto attached = AddPullSecrets();
    if (accounts == nullptr || bindings == nullptr) return std::move(reply_);
    const ByName live = Index(accounts->objects(), Accounts(), ns_);
    AddAccounts(live);
    AddBindings(Index(bindings->objects(), Bindings(), ns_));
    for (const auto& [name, account] : live) {
      const auto secrets = attached.find(name);
      Attach(account, secrets == attached.end() ? std::set<std::string>()
                                                : secrets->second);
    }
    reply_.set_complete(true);
    RevokeFirst();
    return std::move(reply_);
  }

 private:
  // A pass that fails to write one child deletes none, and a tenant can make
  // it fail. So nothing is written until what is to go has gone.
  void RevokeFirst() {
    std::set<engine::ObjectId> unwanted;
    for (const std::string& text : request_.children()) {
      const json::Value child = json::Parse(text).value_or(nullptr);
      if (json::StringAt(child, {"metadata", "deletionTimestamp"}).empty())
        unwanted.insert(engine::ObjectId::Of(child));
    }
    for (const v1::Child& child : reply_.children()) {
      auto id =
          engine::ObjectId::Of(json::Parse(child.object()).value_or(nullptr));
      id.ns = ns_;
      unwanted.erase(id);
    }
    if (unwanted.empty()) return;
    for (v1::Child& child : *reply_.mutable_children())
      child.set_update(v1::Child::UPDATE_KEEP);
    reply_.set_requeue_after_seconds(0.1);
  }

  void Keep(const Kind& kind, std::string_view name) {
    engine::AddChild(reply_, Named(kind, name))
        .set_update(v1::Child::UPDATE_KEEP);
  }

  // Pods may run as one, so it is neither changed nor deleted.
  void AddAccounts(const ByName& live) {
    const ByName ours = Index(request_.children(), Accounts(), ns_);
    for (const auto& [name, account] : ours) Keep(Accounts(), name);
    for (const std::string& name :
         json::StringsAt(wanted_, {"serviceAccounts"})) {
      if (name != "default" && !live.contains(name) && !ours.contains(name))
        engine::AddChild(reply_, Named(Accounts(), name));
    }
  }

  void AddBindings(const ByName& live) {
    const ByName ours = Index(request_.children(), Bindings(), ns_);
    for (const json::Value& each : json::ArrayAt(wanted_, {"roleBindings"})) {
      const std::string_view name = json::StringAt(each, {"name"});
      const auto own = ours.find(name);
      if (own == ours.end() && live.contains(name)) continue;
      // That is how a namespace opts out.
      if (own != ours.end() &&
          json::ArrayAt(own->second, {"subjects"}).empty()) {
        Keep(Bindings(), name);
        continue;
      }
      json::Value binding = Named(Bindings(), name);
      json::Ensure(binding, {"roleRef"}) = {
          {"apiGroup", kRbac},
          {"kind", "ClusterRole"},
          {"name", json::At(each, {"clusterRole"})}};
      json::Array& subjects =
          json::Ensure(binding, {"subjects"}).emplace_array();
      for (const std::string& account :
           json::StringsAt(each, {"serviceAccounts"})) {
        subjects.push_back(
            account == "*"
                ? json::Value{{"apiGroup", kRbac},
                              {"kind", "Group"},
                              {"name", "system:serviceaccounts:" + ns_}}
                : json::Value{{"kind", "ServiceAccount"},
                              {"namespace", ns_},
                              {"name", account}});
      }
      engine::AddChild(reply_, binding).set_update(v1::Child::UPDATE_RECREATE);
    }
  }

  // Returns, for each account, the Secrets that it is to have.
  std::map<std::string, std::set<std::string>> AddPullSecrets() {
    const ByName ours = Index(request_.children(), Secrets(), ns_);
    std::map<std::string, std::set<std::string>> attached;
    for (const json::Value& each : json::ArrayAt(wanted_, {"pullSecrets"})) {
      const std::string name(json::StringAt(each, {"name"}));
      const v1::Need need = SourceOf(each);
      const v1::Related* answer =
          engine::Require(request_.related(), *reply_.mutable_needs(), need);
      const json::Value source =
          answer == nullptr ? json::Value() : engine::FirstOf(*answer);
      const bool is_source = need.namespace_() == ns_ && need.name() == name;
      if (!is_source && IsPullSecret(source)) {
        json::Value copy = Named(Secrets(), name);
        for (const char* field : {"type", "data"})
          json::Ensure(copy, {field}) = json::At(source, {field});
        engine::AddChild(reply_, copy).set_update(v1::Child::UPDATE_RECREATE);
      } else if (ours.contains(name)) {
        // A source is often replaced by deleting it first.
        Keep(Secrets(), name);
      }
      if (!is_source && !ours.contains(name)) continue;
      for (const std::string& account :
           json::StringsAt(each, {"serviceAccounts"}))
        attached[account].insert(name);
    }
    return attached;
  }

  void Attach(const json::Value& account, const std::set<std::string>& wanted) {
    std::set<std::string> ours = absl::StrSplit(
        json::StringAt(account, {"metadata", "annotations", note_}), ',',
        absl::SkipEmpty());
    if (ours.empty() && wanted.empty()) return;
    json::Array references;
    for (const json::Value& each :
         json::ArrayAt(account, {"imagePullSecrets"})) {
      const std::string name(json::StringAt(each, {"name"}));
      if (wanted.contains(name) || !ours.contains(name))
        references.push_back(each);
    }
    std::erase_if(
        ours, [&](const std::string& name) { return !wanted.contains(name); });
    for (const std::string& name : wanted) {
      const json::Value reference = json::Object{{"name", name}};
      if (absl::c_linear_search(references, reference)) continue;
      references.push_back(reference);
      ours.insert(name);
    }
    json::Value patch;
    json::Ensure(patch, {"imagePullSecrets"}) =
        references.empty() ? json::Value() : json::Value(references);
    json::Ensure(patch, {"metadata", "annotations", note_}) =
        ours.empty() ? json::Value() : json::Value(absl::StrJoin(ours, ","));
    if (json::ArrayAt(account, {"imagePullSecrets"}) != references ||
        json::At(account, {"metadata", "annotations", note_}) !=
            json::At(patch, {"metadata", "annotations", note_}))
      engine::AddPatch(*reply_.mutable_patches(), account, patch);
  }

  const std::string note_;
  const json::Value& wanted_;
  const v1::ReconcileRequest& request_;
  const std::string ns_;
  v1::ReconcileResponse reply_;
};

class Planner : public engine::Reconciler {
 public:
  Planner(engine::Parent defaults, kube::LabelSelector selector)
      : defaults_(std::move(defaults)), selector_(std::move(selector)) {}

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value ns, json::Parse(request.parent()));
    const json::Value none;
    const bool selected =
        !defaults_.deleting() && selector_.Matches(engine::LabelsOf(ns));
    if (!selected && request.children().empty()) return v1::ReconcileResponse();
    return Plan(defaults_.id().name,
                selected ? json::At(defaults_.object(), {"spec"}) : none,
                request, engine::ObjectId::Of(ns).name)
        .Make();
  }

 private:
  const engine::Parent defaults_;
  const kube::LabelSelector selector_;
};

}  // namespace

std::string ControllerName(const std::string& defaults) {
  return "suite.defaults." + defaults;
}

v1::Need SourceOf(const json::Value& pull_secret) {
  return engine::MakeNeed(Secrets(),
                          json::StringAt(pull_secret, {"source", "namespace"}),
                          json::StringAt(pull_secret, {"source", "name"}));
}

bool IsPullSecret(const json::Value& secret) {
  const std::string_view type = json::StringAt(secret, {"type"});
  return type == "kubernetes.io/dockerconfigjson" ||
         type == "kubernetes.io/dockercfg";
}

engine::Spec SpecFor(const engine::Parent& defaults) {
  const json::Value& source = json::At(defaults.object(), {"spec"});
  engine::Spec spec{
      .name = ControllerName(defaults.id().name),
      .parent = {"v1", "Namespace"},
      .children = {Accounts(), Bindings(), Secrets()},
      .related = {{.kind = Accounts()}, {.kind = Bindings()}},
      // So that only the sources' namespaces have their Secrets cached.
      .any_related_kind = true,
      .account =
          {std::string(json::StringAt(source, {"serviceAccount", "namespace"})),
           std::string(json::StringAt(source, {"serviceAccount", "name"}))},
      .ready_condition = "",
      // It prunes only what an administrator has taken back, and can make
      // again.
      .prune_limits = {.percent = 100}};
  for (const json::Value& each : json::ArrayAt(source, {"pullSecrets"}))
    spec.allowed_namespaces.push_back(SourceOf(each).namespace_());
  return spec;
}

absl::StatusOr<std::unique_ptr<engine::Reconciler>> MakePlanner(
    const engine::Parent& defaults) {
  ABSL_ASSIGN_OR_RETURN(kube::LabelSelector selector,
                        engine::ReadSelector(json::At(
                            defaults.object(), {"spec", "namespaceSelector"})));
  return std::make_unique<Planner>(defaults, std::move(selector));
}

}  // namespace trimtab::orchestrator::namespace_defaults
