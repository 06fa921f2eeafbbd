#include "libs/engine/views.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/kube/selector.h"

namespace trimtab::engine {

cluster::api::Account ActAs(const kube::ServiceAccount& account) {
  cluster::api::Account named;
  named.set_namespace_(account.ns);
  named.set_name(account.name);
  return named;
}

std::string GroupOfParent(std::string_view ns, std::string_view name) {
  return store::KeyOf(ns, ParentLabel(name));
}

std::string GroupOfChild(const store::Object& child) {
  return store::KeyOf(
      kube::LabelValue(child.labels(), kParentNamespaceLabel)
          .value_or(child.ns()),
      kube::LabelValue(child.labels(), kParentLabel).value_or(""));
}

Views::Views(cluster::Cluster& cluster, const Spec& spec, Listener listener)
    : cluster_(cluster), spec_(spec), listener_(std::move(listener)) {
  // Every parent, even one that the spec does not select: it may have been
  // selected once, and still hold our finalizer.
  List(Role::kParent, {spec.parent});
  parents_ = Listed(Role::kParent, spec.parent);
  if (!spec.delegates) {
    for (const Kind& kind : spec.children) List(Role::kChild, {kind});
  }
  for (const RelatedKind& each : spec.related) List(Role::kRelated, each);
}

void Views::List(Role role, const RelatedKind& listed) {
  const Kind& kind = listed.kind;
  listed_.try_emplace({role, kind},
                      Make({role, kind, spec_.account, spec_.watch_namespace},
                           listed, listener_.on_health));
}

std::unique_ptr<View> Views::Make(const Source& source,
                                  const RelatedKind& selectors,
                                  std::function<void()> on_health) {
  const bool children = source.role == Role::kChild;
  View::Options options{.on_change = std::bind_front(listener_.on_change,
                                                     source.role, source.kind),
                        .on_health = std::move(on_health),
                        .shared = source.role == Role::kRelated};
  if (children) options.group_of = GroupOfChild;
  cluster::api::Query& query = *options.request.mutable_query();
  *query.mutable_kind() =
      cluster::MakeKind(source.kind.api_version, source.kind.kind);
  query.set_namespace_(source.ns);
  query.set_label_selector(children
                               ? absl::StrCat(kControllerLabel, "=", spec_.name)
                               : selectors.label_selector);
  query.set_field_selector(selectors.field_selector);
  *options.request.mutable_act_as() = ActAs(source.account);
  // Most changes of children are echoes of our own writes.
  options.request.set_pace_milliseconds(children ? 100 : 25);
  return std::make_unique<View>(cluster_, std::move(options));
}

void Views::Start() {
  for (const auto& [key, view] : listed_) view->Start();
}

void Views::Stop() {
  Demands demands;  // They end outside the lock, which their callbacks take.
  {
    const absl::MutexLock lock(mutex_);
    uses_.clear();
    demands.swap(demands_);
  }
  for (const auto& [key, view] : listed_) view->Stop();
}

View* Views::Listed(Role role, const Kind& kind) {
  const auto found = listed_.find({role, kind});
  return found == listed_.end() ? nullptr : found->second.get();
}

View* Views::Join(const std::string& parent, Demands::iterator demand) {
  if (auto& used = uses_[parent]; !absl::c_linear_search(used, demand)) {
    used.push_back(demand);
    ++demand->second.users;
  }
  return demand->second.view.get();
}

absl::StatusOr<View*> Views::Use(const std::string& parent,
                                 const Source& source,
                                 const std::stop_token& stop) {
  Source everywhere = source;
  everywhere.ns.clear();
  {
    const absl::MutexLock lock(mutex_);
    auto found = demands_.find(everywhere);
    if (found == demands_.end() || found->second.view->facts().namespaced)
      found = demands_.find(source);
    if (found != demands_.end()) return Join(parent, found);
  }
  std::unique_ptr<View> made = Make(source, {}, [this, source, everywhere] {
    OnHealth(source);
    if (source != everywhere) OnHealth(everywhere);
  });
  const absl::Status served = made->Describe(stop);
  if (absl::IsFailedPrecondition(served) || absl::IsInvalidArgument(served))
    return Problem(Reason::kKindNotServed, served.message());
  ABSL_RETURN_IF_ERROR(served);

  const absl::MutexLock lock(mutex_);
  const auto [demand, added] =
      demands_.try_emplace(made->facts().namespaced ? source : everywhere);
  if (added) (demand->second.view = std::move(made))->Start();
  return Join(parent, demand);
}

void Views::Release(const std::string& parent,
                    const std::set<const View*>& kept) {
  std::vector<Demands::node_type> unused;  // They end outside the lock.
  const absl::MutexLock lock(mutex_);
  const auto used = uses_.find(parent);
  if (used == uses_.end()) return;
  std::erase_if(used->second, [&](Demands::iterator demand) {
    mutex_.AssertHeld();
    if (kept.contains(demand->second.view.get())) return false;
    if (--demand->second.users == 0) unused.push_back(demands_.extract(demand));
    return true;
  });
  if (used->second.empty()) uses_.erase(used);
}

void Views::OnHealth(const Source& source) {
  std::vector<std::string> users;
  {
    const absl::MutexLock lock(mutex_);
    const auto demand = demands_.find(source);
    if (demand == demands_.end() || !demand->second.view->health().ok()) return;
    for (const auto& [parent, used] : uses_) {
      if (absl::c_linear_search(used, demand)) users.push_back(parent);
    }
  }
  listener_.on_recovery(users);
}

absl::Status Views::health() const {
  absl::Status worst;
  for (const auto& [key, view] : listed_) {
    absl::Status health = view->health();
    if (!health.ok() && !IsTransient(health)) return health;
    worst.Update(std::move(health));
  }
  return worst;
}

bool Views::settled() const {
  return parents_->health().ok() &&
         std::ranges::none_of(listed_, [](const auto& entry) {
           const absl::Status health = entry.second->health();
           return !health.ok() && IsTransient(health);
         });
}

size_t Views::child_count() const {
  size_t count = 0;
  for (const auto& [key, view] : listed_)
    count += key.first == Role::kChild ? view->size() : 0;
  const absl::MutexLock lock(mutex_);
  for (const auto& [source, demand] : demands_)
    count += source.role == Role::kChild ? demand.view->size() : 0;
  return count;
}

size_t Views::unlisted() const {
  const absl::MutexLock lock(mutex_);
  return demands_.size();
}

}  // namespace trimtab::engine
