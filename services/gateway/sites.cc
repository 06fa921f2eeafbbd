#include "services/gateway/sites.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/os/wait.h"
#include "services/gateway/member_config.h"

namespace trimtab::gateway {
namespace {

// One account may have a third of them.
constexpr size_t kMaxVisitors = 192;
// After this, a member that nobody asks for is let go, with its connections.
constexpr absl::Duration kIdle = absl::Minutes(5);

absl::StatusOr<json::Value> Read(cluster::Cluster& hub, const v1::Kind& kind,
                                 const std::string& ns, std::string_view name) {
  v1::GetRequest request;
  *request.mutable_kind() = kind;
  request.set_namespace_(ns);
  request.set_name(name);
  const auto found = hub.Get(request, {});
  if (absl::IsNotFound(found.status())) {
    return absl::FailedPreconditionError(absl::StrCat(
        "there is no ", kind.kind(), " ", kube::QualifiedName(ns, name)));
  }
  ABSL_RETURN_IF_ERROR(found.status());
  return json::Parse(found->object());
}

}  // namespace

Site::Site(serving::Service& service,
           const cluster::DirectCluster::Options& caches)
    : client_(service.client()),
      reviews_(service.reviews()),
      cluster_(client_, caches) {}

Site::Site(std::string name, kube::Config config, absl::Duration review_period,
           const cluster::DirectCluster::Options& caches)
    : name_(std::move(name)),
      hub_name_(caches.hub_name),
      own_client_(std::make_unique<kube::Client>(std::move(config))),
      own_reviews_(
          std::make_unique<kube::Reviews>(*own_client_, review_period)),
      client_(*own_client_),
      reviews_(*own_reviews_),
      cluster_(client_, caches) {}

absl::Status Site::Authorize(const kube::ServiceAccount& account,
                             const kube::Access& access) {
  v1::Account named;
  named.set_namespace_(account.ns);
  named.set_name(account.name);
  return reviews_.AuthorizeUser(cluster_.UserOf(named), access);
}

struct Sites::Entry {
  // Held while it is read from the hub. It guards the next three.
  absl::Mutex loading;
  absl::Time read_at = absl::InfinitePast();
  absl::Status trouble;
  std::string source;  // What `site` was made from.
  // Written under both mutexes, so either is enough to read it.
  std::shared_ptr<Site> site;
  absl::Time asked_at;  // Under Sites::mutex_.
};

Sites::Sites(serving::Service& service, cluster::DirectCluster::Options caches)
    : service_(service),
      caches_(std::move(caches)),
      hub_(std::make_shared<Site>(service, caches_)) {}

absl::Status Sites::Load(const std::string& name, Entry& entry) {
  ABSL_ASSIGN_OR_RETURN(
      const json::Value member,
      Read(hub(), cluster::MakeKind("trimtab.io/v1alpha1", "MemberCluster"), "",
           name));
  const json::Value& spec = json::At(member, {"spec"});
  ABSL_ASSIGN_OR_RETURN(
      const json::Value secret,
      Read(hub(), cluster::MakeKind("v1", "Secret"), service_.options().ns,
           json::StringAt(spec, {"secretRef", "name"})));
  ABSL_ASSIGN_OR_RETURN(kube::Config config, ReadMemberConfig(spec, secret));
  std::string source =
      json::Serialize(spec) + json::Serialize(json::At(secret, {"data"}));
  if (entry.site != nullptr && source == entry.source) return absl::OkStatus();
  entry.source = std::move(source);
  cluster::DirectCluster::Options caches = caches_;
  caches.hub_name = json::StringAt(spec, {"hubName"});
  auto site = std::make_shared<Site>(name, std::move(config),
                                     service_.options().review_period, caches);
  const absl::MutexLock lock(mutex_);
  entry.site.swap(site);
  if (site != nullptr) site->retired_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Site>> Sites::Member(const std::string& name,
                                                    absl::Duration max_age) {
  if (!kube::IsDnsLabel(name))
    return absl::InvalidArgumentError(
        "`cluster` is not the name of a MemberCluster");
  const absl::Time now = os::Monotonic();
  std::shared_ptr<Entry> entry;
  {
    const absl::MutexLock lock(mutex_);
    if (!entries_.contains(name)) {
      std::erase_if(entries_, [&](const auto& each) {
        const Entry& other = *each.second;
        const bool idle =
            each.second.use_count() == 1 &&
            now > other.asked_at + (other.site ? kIdle : absl::Seconds(1));
        if (idle && other.site) other.site->retired_ = true;
        return idle;
      });
      entries_[name] = std::make_shared<Entry>();
    }
    entry = entries_[name];
    entry->asked_at = now;
  }
  const absl::MutexLock loading(entry->loading);
  if (now > entry->read_at + (entry->trouble.ok()
                                  ? max_age
                                  : std::min(max_age, absl::Seconds(1)))) {
    entry->trouble = Load(name, *entry);
    entry->read_at = os::Monotonic();
  }
  if (entry->trouble.ok()) return entry->site;
  // An outage of the hub keeps the member's caches; leaving must not.
  if (absl::IsFailedPrecondition(entry->trouble) && entry->site != nullptr) {
    std::shared_ptr<Site> old;
    const absl::MutexLock lock(mutex_);
    entry->site.swap(old);
    old->retired_ = true;
  }
  return entry->trouble;
}

absl::StatusOr<std::shared_ptr<Site>> Sites::Visit(
    const std::string& name, const kube::ServiceAccount& visitor) {
  if (name.empty()) return hub_;
  const auto found = Member(name, service_.options().review_period);
  if (absl::IsInvalidArgument(found.status())) return found.status();
  if (!found.ok()) {
    return absl::UnavailableError(absl::StrCat("cannot use the member ", name,
                                               ": ", found.status().message()));
  }
  const std::shared_ptr<Site>& site = *found;
  const absl::MutexLock lock(site->mutex_);
  if (site->visitors_.size() >= kMaxVisitors ||
      site->visitors_.count(visitor.User()) >= kMaxVisitors / 3)
    return absl::ResourceExhaustedError(
        "too many calls already wait for the member " + name);
  return std::shared_ptr<Site>(
      site.get(),
      [site, place = site->visitors_.insert(visitor.User())](Site*) {
        const absl::MutexLock leaving(site->mutex_);
        site->visitors_.erase(place);
      });
}

std::vector<std::shared_ptr<Site>> Sites::All() {
  std::vector<std::shared_ptr<Site>> all = {hub_};
  const absl::MutexLock lock(mutex_);
  for (const auto& [name, entry] : entries_) {
    if (entry->site != nullptr) all.push_back(entry->site);
  }
  return all;
}

}  // namespace trimtab::gateway
