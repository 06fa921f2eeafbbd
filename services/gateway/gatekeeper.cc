#include "services/gateway/gatekeeper.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libs/cluster/filter.h"

namespace trimtab::gateway {
namespace {

bool IsEmpty(const v1::Account& account) {
  return account.name().empty() && account.namespace_().empty();
}

absl::Status Refuse(const kube::ServiceAccount& account, std::string_view why) {
  return absl::PermissionDeniedError(
      absl::StrCat("cannot act as the ServiceAccount ", account.ns, "/",
                   account.name, ": ", why));
}

absl::Status May(Site& site, const kube::ServiceAccount& actor,
                 const v1::Kind& kind, kube::Access access,
                 const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const auto resource,
                        site.cluster().Resolve(kind, stop));
  // A namespace on a cluster-scoped kind must not borrow a RoleBinding's
  // rights.
  ABSL_RETURN_IF_ERROR(resource->Path(access.ns).status());
  access.group = kube::GroupOf(resource->api_version);
  access.resource = resource->plural;
  return site.Authorize(actor, access);
}

kube::Access ActAccess(const char* verb, const v1::Account& account) {
  return {.verb = verb,
          .group = "trimtab.io",
          .resource = "serviceaccounts",
          .ns = account.namespace_(),
          .name = account.name()};
}

}  // namespace

Gatekeeper::Gatekeeper(serving::Service& service, cluster::DirectCluster& hub)
    : service_(service),
      hub_(hub),
      accounts_(service.options().review_period),
      tiers_(service.options().review_period) {}

absl::Status Gatekeeper::MayName(const kube::ServiceAccount& caller,
                                 const v1::Account& act_as) {
  if (IsEmpty(act_as)) return absl::OkStatus();
  if (!kube::IsDnsLabel(act_as.namespace_()) ||
      !kube::IsDnsSubdomain(act_as.name())) {
    return absl::InvalidArgumentError(
        "act_as needs the namespace and the name of a ServiceAccount");
  }
  return service_.reviews().Authorize(caller, ActAccess("act-as", act_as));
}

absl::StatusOr<kube::ServiceAccount> Gatekeeper::Actor(
    const kube::ServiceAccount& caller, const v1::Account& act_as) {
  if (IsEmpty(act_as)) return caller;
  ABSL_RETURN_IF_ERROR(MayName(caller, act_as));
  kube::ServiceAccount account{act_as.namespace_(), act_as.name()};
  const auto ask = [&]() -> kube::VerdictCache::Verdict {
    ABSL_RETURN_IF_ERROR(CheckAccount(account));
    return "";
  };
  ABSL_RETURN_IF_ERROR(accounts_.Get(account.User(), ask).status());
  return account;
}

absl::StatusOr<kube::ServiceAccount> Gatekeeper::Actor(
    const kube::ServiceAccount& caller, const v1::WriteRequest& request) {
  const v1::Account& named = request.act_as();
  absl::StatusOr<kube::ServiceAccount> actor = Actor(caller, named);
  const auto deletes = [](const v1::Write& write) {
    return write.verb() == v1::Write::VERB_DELETE &&
           write.subresource().empty() && !write.preconditions().uid().empty();
  };
  if (absl::IsPermissionDenied(actor.status()) && !request.cluster().empty() &&
      named.namespace_() != "kube-system" &&
      named.namespace_() != service_.options().ns &&
      absl::c_all_of(request.writes(), deletes) &&
      MayName(caller, named).ok() &&
      service_.reviews()
          .Authorize(caller, ActAccess("act-as-deleted", named))
          .ok()) {
    return kube::ServiceAccount{named.namespace_(), named.name()};
  }
  return actor;
}

// Kubernetes itself would impersonate an account that has been deleted.
absl::Status Gatekeeper::CheckAccount(const kube::ServiceAccount& account) {
  if (account.ns == "kube-system") {
    return Refuse(account, "the accounts of kube-system are protected");
  }
  v1::GetRequest request;
  *request.mutable_kind() = cluster::MakeKind("v1", "ServiceAccount");
  request.set_namespace_(account.ns);
  request.set_name(account.name);
  const auto found = hub_.Get(request, {});
  if (absl::IsNotFound(found.status()))
    return Refuse(account, "it does not exist");
  if (!found.ok()) return absl::UnavailableError(found.status().message());
  if (account.ns == service_.options().ns &&
      json::ScalarsAt(found->object(), {"metadata", "labels", kActAsLabel}) !=
          std::vector<std::string>{"allowed"}) {
    return Refuse(account, "the suite's own accounts are protected");
  }
  return absl::OkStatus();
}

absl::Status Gatekeeper::MayQuery(Site& site, const kube::ServiceAccount& actor,
                                  const std::string& verb,
                                  const v1::Query& query,
                                  const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const auto filter, cluster::Filter::Parse(query));
  return May(site, actor, query.kind(),
             {.verb = verb,
              .ns = query.namespace_(),
              .name = filter.field_selector().RequiredName().value_or("")},
             stop);
}

absl::Status Gatekeeper::MayGet(Site& site, const kube::ServiceAccount& actor,
                                const v1::GetRequest& request,
                                const std::stop_token& stop) {
  return May(
      site, actor, request.kind(),
      {.verb = "get", .ns = request.namespace_(), .name = request.name()},
      stop);
}

bool Gatekeeper::HasHighWriteTier(const kube::ServiceAccount& actor) {
  // Here a no is the usual answer, so it is kept as long as a yes.
  const auto ask = [&]() -> kube::VerdictCache::Verdict {
    const absl::Status status =
        service_.reviews().Authorize(actor, {.verb = "use",
                                             .group = "trimtab.io",
                                             .resource = "writetiers",
                                             .name = "high"});
    if (absl::IsPermissionDenied(status)) return "normal";
    ABSL_RETURN_IF_ERROR(status);
    return "high";
  };
  return tiers_.Get(actor.User(), ask).value_or("") == "high";
}

}  // namespace trimtab::gateway
