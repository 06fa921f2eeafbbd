#include "services/federation/member_views.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "libs/cluster/membership.h"
#include "libs/os/wait.h"

namespace trimtab::federation {
namespace {

constexpr size_t kMaxViews = 8192;
constexpr int kMaxViewsOfAnAccount = 2048;

}  // namespace

MemberView::MemberView(cluster::Cluster& gateway,
                       cluster::api::WatchRequest request, const Waker& waker)
    : waker_(waker),
      troubled_since_(os::Monotonic()),
      view_(gateway,
            {.request = std::move(request),
             .on_change = std::bind_front(&MemberView::OnChange, this),
             .on_health = std::bind_front(&MemberView::OnHealth, this)}) {
  view_.Start();
}

absl::Time MemberView::troubled_since() const {
  const absl::ReaderMutexLock lock(mutex_);
  return troubled_since_;
}

void MemberView::OnChange(const engine::View::Change& change) const {
  if (change.first_snapshot) return;
  for (const store::ObjectPtr& side : {change.before, change.after}) {
    if (side != nullptr)
      waker_.Wake(Owner::Of(side->ns(), side->labels()).key(),
                  "a copy changed");
  }
}

void MemberView::OnHealth() {
  const bool healthy = view_.health().ok();
  std::multiset<std::string> users;
  {
    const absl::MutexLock lock(mutex_);
    // While it is healthy, a pass that races with the next change must not find
    // an old time.
    if (healthy) troubled_since_ = absl::InfiniteFuture();
    if (std::exchange(healthy_, healthy) && !healthy)
      troubled_since_ = os::Monotonic();
    users = users_;
  }
  for (const std::string& user : users)
    waker_.Wake(user, "the watch of a member changed its state");
}

std::string MemberViews::KeyOf(const Member& member,
                               const kube::ServiceAccount& account,
                               const Copy& copy) {
  return absl::StrJoin(
      std::tie(account.ns, account.name, member.name, member.hub,
               member.cluster_id, copy.kind.api_version, copy.kind.kind,
               copy.id.ns),
      " ");
}

std::shared_ptr<MemberView> MemberViews::Open(
    const Member& member, const kube::ServiceAccount& account, const Copy& copy,
    const std::string& user) {
  std::shared_ptr<MemberView> view;
  {
    const std::string key = KeyOf(member, account, copy);
    const absl::MutexLock lock(mutex_);
    if (const auto found = views_.find(key); found != views_.end())
      view = found->second.lock();
    if (view == nullptr) {
      std::erase_if(views_,
                    [](const auto& each) { return each.second.expired(); });
      // Keys start with the account and a space, which sorts before "!".
      const std::string prefix = absl::StrCat(account.ns, " ", account.name);
      if (views_.size() >= kMaxViews ||
          std::distance(views_.lower_bound(prefix),
                        views_.lower_bound(prefix + "!")) >=
              kMaxViewsOfAnAccount) {
        return nullptr;
      }
      cluster::api::WatchRequest request;
      request.set_cluster(member.name);
      request.mutable_act_as()->set_namespace_(account.ns);
      request.mutable_act_as()->set_name(account.name);
      // Most changes are echoes of our own writes.
      request.set_pace_milliseconds(100);
      cluster::api::Query& query = *request.mutable_query();
      *query.mutable_kind() =
          cluster::MakeKind(copy.kind.api_version, copy.kind.kind);
      query.set_namespace_(copy.id.ns);
      query.set_label_selector(
          absl::StrCat(cluster::kHubLabel, "=", member.hub));
      views_[key] = view =
          std::make_shared<MemberView>(gateway_, std::move(request), waker_);
    }
  }
  const absl::MutexLock lock(view->mutex_);
  return {view.get(), [view, place = view->users_.insert(user)](MemberView*) {
            const absl::MutexLock leaving(view->mutex_);
            view->users_.erase(place);
          }};
}

std::vector<absl::Status> MemberViews::Health() const {
  std::vector<std::shared_ptr<MemberView>> running;
  {
    const absl::ReaderMutexLock lock(mutex_);
    for (const auto& [key, weak] : views_) {
      if (auto view = weak.lock()) running.push_back(std::move(view));
    }
  }
  std::vector<absl::Status> all;
  all.reserve(running.size());
  for (const auto& view : running) all.push_back(view->view().health());
  return all;
}

}  // namespace trimtab::federation
