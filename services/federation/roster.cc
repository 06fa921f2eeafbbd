#include "services/federation/roster.h"

namespace trimtab::federation {
namespace {

cluster::api::WatchRequest AllMembers() {
  cluster::api::WatchRequest request;
  *request.mutable_query()->mutable_kind() =
      cluster::MakeKind(engine::kApiVersion, "MemberCluster");
  return request;
}

}  // namespace

Roster::Roster(cluster::Cluster& hub, const Waker& waker)
    : waker_(waker),
      view_(hub, {.request = AllMembers(),
                  .on_change = [this](const auto&) { Refresh(); },
                  .on_health = [this] { Refresh(); }}) {
  view_.Start();
}

void Roster::Refresh() {
  std::shared_ptr<Members> fresh;
  if (view_.health().ok()) {
    fresh = std::make_shared<Members>();
    for (const store::ObjectPtr& object : view_.InNamespace(""))
      (*fresh)[std::string(object->name())] =
          Member::Of(json::Parse(object->Text()).value_or(nullptr));
  }
  {
    const absl::MutexLock lock(mutex_);
    const std::shared_ptr<const Members> old = std::exchange(members_, fresh);
    if (fresh == nullptr || (old != nullptr && *old == *fresh)) return;
  }
  waker_.WakeAll("a MemberCluster changed");
}

std::shared_ptr<const Members> Roster::members() const {
  const absl::ReaderMutexLock lock(mutex_);
  return members_;
}

}  // namespace trimtab::federation
