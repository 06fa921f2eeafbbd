#include "services/orchestrator/roster.h"

#include "libs/engine/problem.h"
#include "libs/engine/status.h"

namespace trimtab::orchestrator {

v1::ControllerInfo Roster::Entry::Info() const {
  v1::ControllerInfo info;
  info.set_name(name);
  info.set_built_in(built_in);
  if (controller == nullptr) {
    info.set_state(state);
    info.set_reason(reason);
    info.set_message(message);
    info.set_prune_braked(braked);
    return info;
  }
  const engine::Controller::Report report = controller->report();
  info.set_state(v1::ControllerInfo::STATE_RUNNING);
  if (!report.health.ok()) {
    const engine::Reason why = engine::ReasonOf(report.health);
    info.set_state(why == engine::Reason::kInvalidSpec
                       ? v1::ControllerInfo::STATE_INVALID
                       : v1::ControllerInfo::STATE_WAITING);
    info.set_reason(engine::NameOf(why));
    info.set_message(report.health.message());
  }
  info.set_prune_braked(report.braked);
  info.set_parents(static_cast<int64_t>(report.parents));
  info.set_queued(static_cast<int64_t>(report.queued));
  info.set_failing(static_cast<int64_t>(report.failing));
  info.set_passes(static_cast<int64_t>(report.passes));
  if (!report.last_error.empty()) {
    info.set_last_error(report.last_error);
    info.set_last_error_time(engine::Timestamp(report.last_error_time));
  }
  return info;
}

bool Roster::Entry::IsDormant() const {
  return built_in && uid.empty() && controller != nullptr &&
         controller->spec().parent.api_version != engine::kApiVersion &&
         engine::ReasonOf(controller->report().health) ==
             engine::Reason::kKindNotServed;
}

void Roster::Put(Entry entry) {
  // Afterwards `entry` is the old one, whose controller stops outside the lock.
  const absl::MutexLock lock(mutex_);
  Entry& slot = entries_[entry.name];
  std::swap(slot, entry);
  if (entry.controller && entry.controller != slot.controller)
    entry.controller->SetLeading(false);
  if (slot.controller) slot.controller->SetLeading(leading_, slot.braked);
}

void Roster::Remove(const std::string& name) {
  Put({.name = name});
  const absl::MutexLock lock(mutex_);
  entries_.erase(name);
}

std::optional<Roster::Entry> Roster::Find(const std::string& name) const {
  const absl::MutexLock lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end()) return std::nullopt;
  return found->second;
}

std::vector<Roster::Entry> Roster::All() const {
  const absl::MutexLock lock(mutex_);
  std::vector<Entry> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) all.push_back(entry);
  return all;
}

void Roster::SetLeading(bool leading) {
  const absl::MutexLock lock(mutex_);
  leading_ = leading;
  for (const auto& [name, entry] : entries_) {
    if (entry.controller) entry.controller->SetLeading(leading, entry.braked);
  }
}

}  // namespace trimtab::orchestrator
