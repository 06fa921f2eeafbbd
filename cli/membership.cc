#include "cli/membership.h"

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/cluster/membership.h"
#include "libs/engine/writer.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

using engine::Kind;
using Write = cluster::api::Write;

constexpr char kRbac[] = "rbac.authorization.k8s.io/v1";
// Of the hub's account on a member. A suite that runs there keeps its own.
constexpr char kAccountNamespace[] = "trimtab-member";
// On what `join` makes on a member: the hub's name.
constexpr char kJoinedLabel[] = "trimtab.io/joined-by";
// On the account: the hub's identity, and the name that it gave the member.
constexpr char kHubIdAnnotation[] = "trimtab.io/hub-id";
constexpr char kNameAnnotation[] = "trimtab.io/joined-as";

Kind MemberClusters() { return {engine::kApiVersion, "MemberCluster"}; }

json::Value Make(const Kind& kind, const std::string& ns,
                 const std::string& name,
                 const json::Value& rest = json::Object()) {
  json::Value object = {{"apiVersion", kind.api_version}, {"kind", kind.kind}};
  json::Ensure(object, {"metadata", "name"}) = name;
  if (!ns.empty()) json::Ensure(object, {"metadata", "namespace"}) = ns;
  json::MergePatch(object, rest);
  return object;
}

// Null if there is none.
absl::StatusOr<json::Value> Look(Session& session, const Kind& kind,
                                 const std::string& ns,
                                 const std::string& name) {
  absl::StatusOr<json::Value> found = session.Get(kind, ns, name);
  return absl::IsNotFound(found.status()) ? json::Value() : found;
}

// Unlike an apply, it keeps what an earlier join set: a lost label would move
// copies.
absl::Status Merge(Session& session, const json::Value& object) {
  absl::Status status = session.Send(Write::VERB_CREATE, object);
  return absl::IsAlreadyExists(status)
             ? session.Send(Write::VERB_MERGE_PATCH, object)
             : status;
}

absl::StatusOr<std::string> ClusterId(Session& session) {
  ABSL_ASSIGN_OR_RETURN(const json::Value ns,
                        session.Get({"v1", "Namespace"}, "", "kube-system"));
  return std::string(json::StringAt(ns, {"metadata", "uid"}));
}

// With the user's own rights there. `entry` is its MemberCluster, if it has
// one.
absl::StatusOr<std::unique_ptr<Session>> OpenMember(const Session& hub,
                                                    const MemberAccess& access,
                                                    const json::Value& entry) {
  const bool own_file = !access.kubeconfig.empty();
  ABSL_ASSIGN_OR_RETURN(
      auto member,
      Session::Open(
          {.kubectl = {.kubeconfig = own_file
                                         ? access.kubeconfig
                                         : hub.options().kubectl.kubeconfig,
                       .context = access.context.empty() && !own_file
                                      ? access.name
                                      : access.context}}),
      _ << "name the member's context with --member-context");
  ABSL_ASSIGN_OR_RETURN(const std::string id, ClusterId(*member));
  const std::string_view known = json::StringAt(entry, {"status", "clusterID"});
  if (known.empty() || known == id) return member;
  return absl::FailedPreconditionError(absl::StrCat(
      "the member ", access.name, " is not the cluster at ",
      member->client().config().server,
      "; if that has replaced it, first run: trimtab cluster leave ",
      access.name, " --hub-only"));
}

class Joining {
 public:
  Joining(Session& hub, const JoinOptions& options)
      : hub_(hub), options_(options), name_(options.member.name) {}

  absl::StatusOr<Deeds> Run() && {
    ABSL_ASSIGN_OR_RETURN(json::Value entry, ReadOptions());
    ABSL_RETURN_IF_ERROR(hub_.Controllers().status());
    ABSL_ASSIGN_OR_RETURN(existing_, Look(hub_, MemberClusters(), "", name_));
    ABSL_ASSIGN_OR_RETURN(member_,
                          OpenMember(hub_, options_.member, existing_));
    ABSL_RETURN_IF_ERROR(ChooseHubName());
    ABSL_RETURN_IF_ERROR(Describe(entry));
    // This tries every value before anything is made.
    cluster::api::WriteRequest trial;
    *trial.add_writes() =
        engine::Order::On(entry, Write::VERB_APPLY, entry, nullptr, "").write;
    trial.mutable_writes(0)->set_field_manager("trimtab");
    trial.mutable_writes(0)->set_dry_run(true);
    ABSL_RETURN_IF_ERROR(cluster::WriteOne(hub_.cluster(), trial, {}).status());
    if (!accounts_.empty())
      ABSL_RETURN_IF_ERROR(
          member_->Get({kRbac, "ClusterRole"}, "", options_.role).status());

    ABSL_ASSIGN_OR_RETURN(const std::string token, MakeAccount());
    for (const kube::ServiceAccount& account : accounts_)
      ABSL_RETURN_IF_ERROR(Grant(account));
    json::Value secret =
        Make({"v1", "Secret"}, hub_.options().suite_namespace, SecretName());
    json::Ensure(secret, {"type"}) = cluster::kMemberSecretType;
    json::Ensure(secret, {"data", "token"}) = token;
    ABSL_RETURN_IF_ERROR(Merge(hub_, secret));
    ABSL_RETURN_IF_ERROR(Merge(hub_, entry));
    deeds_.push_back(
        absl::StrCat("Joined ", name_, " to the hub \"", hub_name_, "\"."));
    return std::move(deeds_);
  }

 private:
  std::string SecretName() const {
    const std::string_view chosen =
        json::StringAt(existing_, {"spec", "secretRef", "name"});
    return chosen.empty() ? "trimtab-member-" + name_ : std::string(chosen);
  }
  std::string AccountName() const { return "trimtab-" + hub_name_; }

  absl::StatusOr<json::Value> ReadOptions() {
    if (!kube::IsDnsLabel(name_))
      return absl::InvalidArgumentError(
          "a member's name is up to 63 lower-case letters, digits and hyphens");
    if (options_.cluster_wide && !options_.grant_namespaces.empty())
      return absl::InvalidArgumentError(
          "give --cluster-wide or --grant-namespace, not both");
    for (const std::string& grant : options_.grants) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(grant, absl::MaxSplits('/', 1));
      if (!kube::IsDnsLabel(parts.first) || !kube::IsDnsSubdomain(parts.second))
        return absl::InvalidArgumentError("--grant is NAMESPACE/ACCOUNT, not " +
                                          grant);
      accounts_.push_back({parts.first, parts.second});
    }
    json::Value entry = Make(MemberClusters(), "", name_);
    for (const std::string& label : options_.labels) {
      const size_t sign = label.find('=');
      if (sign == std::string::npos)
        return absl::InvalidArgumentError("--label is KEY=VALUE, not " + label);
      json::Ensure(entry, {"metadata", "labels", label.substr(0, sign)}) =
          label.substr(sign + 1);
    }
    return entry;
  }

  absl::Status ChooseHubName() {
    ABSL_ASSIGN_OR_RETURN(const auto others, hub_.List(MemberClusters(), ""));
    hub_name_ = options_.hub_name;
    if (hub_name_.empty())
      hub_name_ = json::StringAt(
          existing_.is_null() && !others.empty() ? others[0] : existing_,
          {"spec", "hubName"});
    if (hub_name_.empty()) hub_name_ = "hub";
    return absl::OkStatus();
  }

  absl::Status Describe(json::Value& entry) const {
    const kube::Config& config = member_->client().config();
    json::Value& spec = json::Ensure(entry, {"spec"}) =
        json::ObjectAt(existing_, {"spec"});
    json::Ensure(spec, {"hubName"}) = hub_name_;
    json::Ensure(spec, {"secretRef", "name"}) = SecretName();
    if (config.insecure_skip_verify) {
      return absl::FailedPreconditionError(
          "the member's context skips the check of its certificate, which the "
          "hub never does: give it a "
          "certificate-authority");
    }
    if (!config.ca_pem.empty())
      json::Ensure(spec, {"caBundle"}) = absl::Base64Escape(config.ca_pem);
    if (!options_.server.empty())
      json::Ensure(spec, {"server"}) = options_.server;
    if (!json::At(spec, {"server"}).is_null()) return absl::OkStatus();
    json::Ensure(spec, {"server"}) = config.server;
    if (!config.tls_server_name.empty())
      json::Ensure(spec, {"tlsServerName"}) = config.tls_server_name;
    if (!config.proxy_url.empty())
      json::Ensure(spec, {"proxyURL"}) = config.proxy_url;
    return absl::OkStatus();
  }

  absl::Status Install(json::Value object) {
    json::Ensure(object, {"metadata", "labels", kJoinedLabel}) = hub_name_;
    return Merge(*member_, object);
  }

  absl::Status EnsureNamespace(const std::string& ns) {
    ABSL_ASSIGN_OR_RETURN(const json::Value found,
                          Look(*member_, {"v1", "Namespace"}, "", ns));
    if (!found.is_null()) return absl::OkStatus();
    deeds_.push_back(
        absl::StrCat("Created the namespace ", ns, " on ", name_, "."));
    return Merge(*member_, Make({"v1", "Namespace"}, "", ns));
  }

  absl::Status Bind(const std::string& ns, const std::string& name,
                    const std::string& role, const json::Value& subject) {
    return Install(Make(
        {kRbac, ns.empty() ? "ClusterRoleBinding" : "RoleBinding"}, ns, name,
        {{"roleRef",
          {{"apiGroup", kube::GroupOf(kRbac)},
           {"kind", "ClusterRole"},
           {"name", role}}},
         {"subjects", json::Array(1, subject)}}));
  }

  // Two hubs of one name would have each other's rights and copies.
  absl::Status CheckNameIsOurs(const std::string& hub_id) {
    ABSL_ASSIGN_OR_RETURN(const json::Value account,
                          Look(*member_, {"v1", "ServiceAccount"},
                               kAccountNamespace, AccountName()));
    if (account.is_null()) return absl::OkStatus();
    const json::Value& notes = json::At(account, {"metadata", "annotations"});
    replacing_ = json::StringAt(notes, {kHubIdAnnotation}) != hub_id;
    if (replacing_ && !options_.replace_hub) {
      return absl::FailedPreconditionError(
          absl::StrCat(name_, " is joined to another hub named \"", hub_name_,
                       "\": choose another with --hub-name or, if this hub "
                       "replaces that one, give --replace-hub"));
    }
    const std::string joined_as(json::StringAt(notes, {kNameAnnotation}));
    if (joined_as.empty() || joined_as == name_) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const json::Value other,
                          Look(hub_, MemberClusters(), "", joined_as));
    return other.is_null()
               ? absl::OkStatus()
               : absl::FailedPreconditionError(
                     "that cluster is already joined as " + joined_as);
  }

  // Returns its token, in base64.
  absl::StatusOr<std::string> MakeAccount() {
    ABSL_ASSIGN_OR_RETURN(const std::string hub_id, ClusterId(hub_));
    ABSL_RETURN_IF_ERROR(CheckNameIsOurs(hub_id));
    ABSL_RETURN_IF_ERROR(EnsureNamespace(kAccountNamespace));
    const std::string name = AccountName();
    json::Value account =
        Make({"v1", "ServiceAccount"}, kAccountNamespace, name);
    if (replacing_) {
      ABSL_RETURN_IF_ERROR(
          member_->Remove(Make({"v1", "Secret"}, kAccountNamespace, name)));
      deeds_.emplace_back(
          "Revoked the token of the hub that this one replaces.");
    }
    json::Ensure(account, {"metadata", "annotations"}) = {
        {kHubIdAnnotation, hub_id}, {kNameAnnotation, name_}};
    ABSL_RETURN_IF_ERROR(Install(account));
    const std::string role = "trimtab:hub:" + hub_name_;
    ABSL_ASSIGN_OR_RETURN(const json::Value rules, json::Parse(R"({"rules": [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["users"], "verbs": ["impersonate"]},
        {"apiGroups": ["authorization.k8s.io"], "resources": ["subjectaccessreviews"], "verbs": ["create"]}]})"));
    ABSL_RETURN_IF_ERROR(
        Install(Make({kRbac, "ClusterRole"}, "", role, rules)));
    ABSL_RETURN_IF_ERROR(Bind("", role, role,
                              {{"kind", "ServiceAccount"},
                               {"namespace", kAccountNamespace},
                               {"name", name}}));
    // A token from a Secret lasts until the Secret is deleted. Clusters cap all
    // others.
    json::Value secret = Make({"v1", "Secret"}, kAccountNamespace, name);
    json::Ensure(secret, {"type"}) = "kubernetes.io/service-account-token";
    json::Ensure(secret, {"metadata", "annotations",
                          "kubernetes.io/service-account.name"}) = name;
    ABSL_RETURN_IF_ERROR(Install(secret));
    std::string token;
    ABSL_RETURN_IF_ERROR(
        os::Eventually(absl::Seconds(30), [&]() -> absl::Status {
          ABSL_ASSIGN_OR_RETURN(
              const json::Value filled,
              member_->Get({"v1", "Secret"}, kAccountNamespace, name));
          token = json::StringAt(filled, {"data", "token"});
          return token.empty() ? absl::UnavailableError(
                                     "the member's kube-controller-manager has "
                                     "issued no token")
                               : absl::OkStatus();
        }));
    return token;
  }

  absl::Status Grant(const kube::ServiceAccount& account) {
    const std::string user = cluster::UserOnMember(hub_name_, account);
    std::vector<std::string> places = options_.grant_namespaces;
    if (places.empty())
      places.push_back(options_.cluster_wide ? "" : account.ns);
    for (const std::string& ns : places) {
      if (!ns.empty()) ABSL_RETURN_IF_ERROR(EnsureNamespace(ns));
      ABSL_RETURN_IF_ERROR(Bind(ns, absl::StrCat(user, ":", options_.role),
                                options_.role,
                                {{"apiGroup", kube::GroupOf(kRbac)},
                                 {"kind", "User"},
                                 {"name", user}}));
      deeds_.push_back(absl::StrCat(
          "Granted ", options_.role, ns.empty() ? " cluster-wide" : " in " + ns,
          " to ", account.ns, "/", account.name, ", as the user ", user, "."));
    }
    return absl::OkStatus();
  }

  Session& hub_;
  const JoinOptions& options_;
  const std::string name_;
  std::vector<kube::ServiceAccount> accounts_;
  json::Value existing_;
  std::unique_ptr<Session> member_;
  std::string hub_name_;
  bool replacing_ = false;
  Deeds deeds_;
};

absl::Status RemoveAll(Session& session, const Kind& kind,
                       const std::string& ns, const std::string& selector) {
  ABSL_ASSIGN_OR_RETURN(const auto objects, session.List(kind, ns, selector));
  for (const json::Value& object : objects)
    ABSL_RETURN_IF_ERROR(session.Remove(object));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Deeds> Join(Session& hub, const JoinOptions& options) {
  return Joining(hub, options).Run();
}

absl::StatusOr<Deeds> Leave(Session& hub, const MemberAccess& access,
                            bool hub_only) {
  ABSL_ASSIGN_OR_RETURN(const json::Value entry,
                        hub.Get(MemberClusters(), "", access.name));
  const std::string_view hub_name = json::StringAt(entry, {"spec", "hubName"});
  Deeds deeds;
  if (hub_only) {
    deeds.push_back(
        absl::StrCat("The hub's account and grants stay on it, with the label ",
                     kJoinedLabel, "=", hub_name, "."));
  } else {
    ABSL_ASSIGN_OR_RETURN(const auto member, OpenMember(hub, access, entry),
                          _ << "if it is gone for good, give --hub-only");
    ABSL_ASSIGN_OR_RETURN(
        const json::Value account,
        Look(*member, {"v1", "ServiceAccount"}, kAccountNamespace,
             absl::StrCat("trimtab-", hub_name)));
    ABSL_ASSIGN_OR_RETURN(const std::string hub_id, ClusterId(hub));
    const json::Value& notes = json::At(account, {"metadata", "annotations"});
    if (!account.is_null() &&
        (json::StringAt(notes, {kNameAnnotation}) != access.name ||
         json::StringAt(notes, {kHubIdAnnotation}) != hub_id)) {
      deeds.emplace_back(
          "The account on it serves another name or another hub, and stays.");
    } else {
      for (const Kind& kind :
           {Kind{kRbac, "ClusterRoleBinding"}, Kind{kRbac, "RoleBinding"},
            Kind{kRbac, "ClusterRole"}, Kind{"v1", "Secret"},
            Kind{"v1", "ServiceAccount"}}) {
        ABSL_RETURN_IF_ERROR(RemoveAll(
            *member, kind, "", absl::StrCat(kJoinedLabel, "=", hub_name)));
      }
      deeds.emplace_back("Removed the hub's account and grants from it.");
    }
  }
  const std::string& ns = hub.options().suite_namespace;
  ABSL_RETURN_IF_ERROR(
      RemoveAll(hub, {"v1", "ConfigMap"}, ns,
                absl::StrCat(cluster::kMemberLabel, "=", access.name)));
  if (const int64_t count =
          json::IntAt(entry, {"status", "tombstones", "count"});
      count > 0) {
    deeds.push_back(absl::StrCat(
        "The copies of ", count,
        " Propagations were still to be removed, and now stay: ",
        absl::StrJoin(
            json::StringsAt(entry, {"status", "tombstones", "propagations"}),
            "; ")));
  }
  // Any other Secret is the user's own.
  ABSL_RETURN_IF_ERROR(
      hub.Remove(Make({"v1", "Secret"}, ns, "trimtab-member-" + access.name)));
  ABSL_RETURN_IF_ERROR(hub.Remove(entry));
  deeds.insert(
      deeds.begin(),
      absl::StrCat(access.name, " has left. Its copies stay, with the label ",
                   cluster::kHubLabel, "=", hub_name, "."));
  return deeds;
}

}  // namespace trimtab::cli
