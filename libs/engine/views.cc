#include "libs/engine/views.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/kube/selector.h"

namespace trimtab::engine {
namespace {

std::string AllChildren(const Spec& spec) {
  return absl::StrCat(kControllerLabel, "=", spec.name);
}

}  // namespace

cluster::api::Account AccountOf(const Spec& spec) {
  cluster::api::Account account;
  account.set_namespace_(spec.account.ns);
  account.set_name(spec.account.name);
  return account;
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
  parents_ = Make(Role::kParent, spec.parent, "");
  listed_.push_back(parents_.get());
  for (const Kind& kind : spec.children) {
    auto& view = children_[kind];
    if (!view)
      listed_.push_back(
          (view = Make(Role::kChild, kind, AllChildren(spec))).get());
  }
  for (const auto& [kind, selector] : spec.related) {
    auto& view = related_[kind];
    if (!view)
      listed_.push_back((view = Make(Role::kRelated, kind, selector)).get());
  }
}

std::unique_ptr<View> Views::Make(Role role, const Kind& kind,
                                  const std::string& selector) {
  View::Options options{.on_change =
                            [this, role, kind](const View::Change& change) {
                              listener_.on_change(role, kind, change);
                            },
                        .on_health = listener_.on_health,
                        .shared = role == Role::kRelated};
  if (role == Role::kChild) options.group_of = GroupOfChild;
  cluster::api::Query& query = *options.request.mutable_query();
  *query.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
  query.set_namespace_(spec_.watch_namespace);
  query.set_label_selector(selector);
  *options.request.mutable_act_as() = AccountOf(spec_);
  // Most changes of children are echoes of our own writes.

  options.request.set_pace_milliseconds(role == Role::kChild ? 100 : 25);
  return std::make_unique<View>(cluster_, std::move(options));
}

void Views::Start() {
  for (View* view : listed_) view->Start();
}

void Views::Stop() {
  std::vector<View*> all = listed_;
  {
    const absl::MutexLock lock(mutex_);
    for (const auto& [kind, view] : children_) all.push_back(view.get());
  }
  for (View* view : all) view->Stop();
}

View* Views::Related(const Kind& kind) {
  const auto found = related_.find(kind);
  return found == related_.end() ? nullptr : found->second.get();
}

absl::StatusOr<View*> Views::Children(const Kind& kind,
                                      const std::stop_token& stop) {
  {
    const absl::ReaderMutexLock lock(mutex_);
    if (const auto found = children_.find(kind); found != children_.end())
      return found->second.get();
  }
  if (!spec_.any_child_kind) {
    return Problem(
        Reason::kInvalidReply,
        absl::StrCat(kind.kind, " in ", kind.api_version,
                     " is not among the Controller's spec.children"));
  }
  // A view lasts as long as the controller, so made-up kinds must not get one.
  std::unique_ptr<View> made = Make(Role::kChild, kind, AllChildren(spec_));
  const absl::Status served = made->Describe(stop);
  if (absl::IsFailedPrecondition(served) || absl::IsInvalidArgument(served))
    return Problem(Reason::kKindNotServed, served.message());
  ABSL_RETURN_IF_ERROR(served);
  const absl::MutexLock lock(mutex_);
  const auto [view, added] = children_.try_emplace(kind, std::move(made));
  if (added) view->second->Start();
  return view->second.get();
}

absl::Status Views::health() const {
  absl::Status worst;
  for (const View* view : listed_) {
    absl::Status health = view->health();
    if (!health.ok() && !IsTransient(health)) return health;
    worst.Update(std::move(health));
  }
  return worst;
}

bool Views::settled() const {
  return parents_->health().ok() &&
         std::ranges::none_of(listed_, [](const View* view) {
           const absl::Status health = view->health();
           return !health.ok() && IsTransient(health);
         });
}

size_t Views::child_count() const {
  const absl::MutexLock lock(mutex_);
  size_t count = 0;
  for (const auto& [kind, view] : children_) count += view->size();
  return count;
}

}  // namespace trimtab::engine
