#include "libs/kube/reviews.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/os/wait.h"

namespace trimtab::kube {
namespace {

constexpr size_t kMaxVerdicts = 8192;

// Returns the review's status.
absl::StatusOr<json::Value> Review(Client& client, const std::string& path,
                                   const json::Value& spec) {
  const auto body = client.Send({.method = "POST",
                                 .path = path,
                                 .body = json::Serialize({{"spec", spec}}),
                                 .timeout = absl::Seconds(5)});
  if (!body.ok()) {
    return absl::UnavailableError(
        absl::StrCat("cannot check the caller: ", body.status().message()));
  }
  ABSL_ASSIGN_OR_RETURN(const json::Value review, json::Parse(*body));
  return json::At(review, {"status"});
}

absl::Status Denial(const std::string& user, const Access& access) {
  return absl::PermissionDeniedError(absl::StrCat(
      user, " cannot ", access.verb, " ", access.path, access.resource,
      access.group.empty() ? "" : ".", access.group,
      access.name.empty() ? "" : " \"" + access.name + "\"",
      access.ns.empty() ? " cluster-wide" : " in namespace " + access.ns));
}

}  // namespace

absl::StatusOr<std::string> RequestToken(Client& client,
                                         const ServiceAccount& account,
                                         const std::string& audience,
                                         absl::Duration life) {
  json::Value request;
  json::Ensure(request, {"spec", "expirationSeconds"}) =
      absl::ToInt64Seconds(life);
  if (!audience.empty())
    json::Ensure(request, {"spec", "audiences"}) = json::Array{audience};
  ABSL_ASSIGN_OR_RETURN(
      const std::string body,
      client.Send({.method = "POST",
                   .path = absl::StrCat("/api/v1/namespaces/",
                                        Escape(account.ns), "/serviceaccounts/",
                                        Escape(account.name), "/token"),
                   .body = json::Serialize(request)}));
  ABSL_ASSIGN_OR_RETURN(const json::Value reply, json::Parse(body));
  return std::string(json::StringAt(reply, {"status", "token"}));
}

struct VerdictCache::Slot {
  absl::Mutex mutex;
  Verdict verdict ABSL_GUARDED_BY(mutex);
  absl::Time expires ABSL_GUARDED_BY(mutex) = absl::InfinitePast();
  absl::Time answered ABSL_GUARDED_BY(mutex) = absl::InfinitePast();
};

VerdictCache::Verdict VerdictCache::Get(const std::string& question,
                                        absl::FunctionRef<Verdict()> ask) {
  const absl::Time arrived = os::Monotonic();
  std::shared_ptr<Slot> slot;
  {
    const absl::MutexLock lock(mutex_);
    if (slots_.size() >= kMaxVerdicts) slots_.clear();
    // Now and then, what nobody asks any more is dropped.
    if (slots_.size() % 256 == 255 && !slots_.contains(question)) {
      absl::erase_if(slots_, [&](const auto& entry) {
        if (entry.second.use_count() > 1) return false;
        Slot& idle = *entry.second;
        const absl::MutexLock own(idle.mutex);
        return arrived >= idle.expires;
      });
    }
    std::shared_ptr<Slot>& stored = slots_[question];
    if (stored == nullptr) stored = std::make_shared<Slot>();
    slot = stored;
  }
  const absl::MutexLock lock(slot->mutex);
  // Who waited for another's request takes its result, even a failure.
  if (arrived >= slot->expires && arrived >= slot->answered) {
    const absl::Time asked = os::Monotonic();
    slot->verdict = ask();
    slot->answered = os::Monotonic();
    const absl::Status& status = slot->verdict.status();
    const bool refused =
        absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status);
    slot->expires = status.ok() ? asked + life_
                    : refused   ? asked + std::min(life_, absl::Seconds(1))
                                : asked;
  }
  return slot->verdict;
}

absl::StatusOr<ServiceAccount> Reviews::Authenticate(
    const std::string& token, const std::string& audience) {
  const auto ask = [&]() -> VerdictCache::Verdict {
    ABSL_ASSIGN_OR_RETURN(
        const json::Value status,
        Review(client_, "/apis/authentication.k8s.io/v1/tokenreviews",
               {{"token", token},
                {"audiences", json::Array(audience.empty() ? 0 : 1,
                                          json::Value(audience))}}));
    std::string user(json::StringAt(status, {"user", "username"}));
    // An authenticator that ignores audiences does not echo ours.
    if (json::BoolAt(status, {"authenticated"}) &&
        (audience.empty() ||
         absl::c_linear_search(json::ArrayAt(status, {"audiences"}),
                               json::Value(audience))) &&
        ServiceAccount::FromUser(user)) {
      return user;
    }
    if (audience.empty())
      return absl::UnauthenticatedError("not a valid ServiceAccount token");
    return absl::UnauthenticatedError(absl::StrCat(
        "not a valid ServiceAccount token for the audience \"", audience,
        "\"; make one with: kubectl create token NAME --audience ", audience));
  };
  ABSL_ASSIGN_OR_RETURN(const std::string user,
                        tokens_.Get(absl::StrCat(audience, " ", token), ask));
  return *ServiceAccount::FromUser(user);
}

absl::Status Reviews::AuthorizeUser(const std::string& user,
                                    const Access& access) {
  const auto ask = [&]() -> VerdictCache::Verdict {
    // The groups that the API server gives the user's own requests.
    json::Array groups = {"system:authenticated"};
    if (const auto account = ServiceAccount::FromUser(user)) {
      groups.emplace_back("system:serviceaccounts");
      groups.emplace_back("system:serviceaccounts:" + account->ns);
    }
    json::Value spec = {{"user", user}, {"groups", groups}};
    if (access.path.empty()) {
      json::Ensure(spec, {"resourceAttributes"}) = {
          {"verb", access.verb},
          {"group", access.group},
          {"resource", access.resource},
          {"namespace", access.ns},
          {"name", access.name}};
    } else {
      json::Ensure(spec, {"nonResourceAttributes"}) = {{"verb", access.verb},
                                                       {"path", access.path}};
    }
    ABSL_ASSIGN_OR_RETURN(
        const json::Value status,
        Review(client_, "/apis/authorization.k8s.io/v1/subjectaccessreviews",
               spec));
    if (json::BoolAt(status, {"allowed"})) return "";
    return Denial(user, access);
  };
  // Only the last two parts come from a caller, and the length parts them.
  return accesses_
      .Get(absl::StrCat(user, " ", access.verb, " ", access.group, " ",
                        access.path, access.resource, " ", access.ns.size(),
                        " ", access.ns, access.name),
           ask)
      .status();
}

}  // namespace trimtab::kube
