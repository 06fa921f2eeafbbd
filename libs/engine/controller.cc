#include "libs/engine/controller.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "libs/engine/problem.h"
#include "libs/os/wait.h"

namespace trimtab::engine {
namespace {

using Lane = Queue::Lane;

constexpr char kFollowUp[] = "the writes of the pass before";

constexpr absl::Duration kFirstRetry = absl::Milliseconds(100);
constexpr absl::Duration kLongestRetry = absl::Minutes(1);
constexpr absl::Duration kLongestCalm = absl::Seconds(5);

bool IsLasting(const PassResult& result) {
  return !result.problem.ok() && !result.waits && !IsTransient(result.problem);
}

}  // namespace

Controller::Controller(Spec spec, std::shared_ptr<Reconciler> reconciler,
                       Environment environment)
    : spec_(std::move(spec)),
      reconciler_(std::move(reconciler)),
      environment_(std::move(environment)),
      brake_(spec_.prune_limits),
      views_(environment_.cluster, spec_,
             {.on_change = std::bind_front(&Controller::OnChange, this),
              .on_health = std::bind_front(&Controller::OnHealth, this),
              .on_recovery = std::bind_front(&Controller::OnRecovery, this)}),
      vacancies_(spec_.workers) {
  views_.Start();
  Hire();
}

Controller::~Controller() {
  SetLeading(false);
  queue_.Shutdown();
  std::vector<std::jthread> workers;
  {
    const absl::MutexLock lock(workers_mutex_);
    vacancies_ = 0;
    workers.swap(workers_);
  }
  workers.clear();
  views_.Stop();
}

void Controller::Hire() {
  const absl::MutexLock lock(workers_mutex_);
  if (vacancies_ == 0) return;
  --vacancies_;
  ++idle_workers_;
  workers_.emplace_back([this] { Work(); });
}

void Controller::SetLeading(bool leading, bool braked) {
  {
    const absl::MutexLock lock(mutex_);
    if (std::exchange(leading_, leading) == leading) return;
    term_.request_stop();
    if (leading) term_ = {};
  }
  if (leading) {
    brake_.SetInherited(braked);
    const std::string why = "this replica became the leader";
    for (const store::ObjectPtr& parent : views_.parents().InNamespace("")) {
      const Glance glance = Glance::At(spec_, parent->Text());
      const Lane lane = LaneOf(glance);
      const absl::MutexLock lock(mutex_);
      Tracker& tracker = Stir(std::string(parent->key()), why, 0, lane);
      // A later change may have been heard meanwhile.
      if (glance.deleting) Hear(glance, tracker.hints);
    }
    // Some may have gone since our last term.
    const absl::MutexLock lock(mutex_);
    for (const auto& [key, tracker] : trackers_) queue_.Add(key, Lane::kSweep);
  }
  OnHealth();
}

void Controller::Retire(Retirement retirement) {
  {
    const absl::MutexLock lock(mutex_);
    if (std::exchange(retirement_, retirement) == retirement) return;
  }
  TriggerAll("the Controller is being deleted");
}

void Controller::OnHealth() {
  bool healed = false;
  {
    const absl::MutexLock lock(mutex_);
    const absl::Status health = views_.health();
    healed = health.ok() && std::exchange(blocked_, false);
    queue_.SetOpen(leading_ && views_.settled());
  }
  if (healed) TriggerAll("every kind can be watched again");
  if (brake_.engaged()) ReviewInheritedBrake();
  environment_.on_change();
}

void Controller::OnRecovery(const std::vector<std::string>& keys) {
  const absl::MutexLock lock(mutex_);
  for (const std::string& key : keys) {
    const auto tracker = trackers_.find(key);
    if (tracker != trackers_.end() && tracker->second.last.failures > 0)
      Stir(key, "a kind can be watched again", 0, Lane::kSweep);
  }
}

Controller::Tracker& Controller::Stir(const std::string& key, std::string why,
                                      uint64_t revision, Lane lane) {
  Tracker& tracker = trackers_[key];
  if (tracker.trigger.empty() ||
      (lane == Lane::kFresh &&
       !absl::c_linear_search(tracker.own_revisions, revision))) {
    tracker.trigger = std::move(why);
  }
  if (revision == 0 || tracker.revisions.size() > 1024) {
    tracker.forced = true;
    tracker.revisions.clear();
  } else if (!tracker.forced) {
    tracker.revisions.push_back(revision);
  }
  queue_.Add(key, lane);
  return tracker;
}

size_t Controller::Trigger(const std::string& key, std::string why) {
  if (views_.parents().Find(key) == nullptr) return 0;
  const absl::MutexLock lock(mutex_);
  if (!leading_) return 0;
  Stir(key, std::move(why), 0, Lane::kFresh).calm_until = absl::InfinitePast();
  return 1;
}

size_t Controller::TriggerAll(
    const std::string& why,
    absl::FunctionRef<bool(const store::Object&)> only) {
  std::vector<store::ObjectPtr> chosen = parents();
  std::erase_if(chosen, [&](const store::ObjectPtr& it) { return !only(*it); });
  const absl::MutexLock lock(mutex_);
  for (const store::ObjectPtr& parent : chosen) {
    Stir(std::string(parent->key()), why, 0, Lane::kSweep);
  }
  return chosen.size();
}

std::string Controller::ParentOf(const store::Object& child) const {
  std::string group = GroupOfChild(child);
  if (!absl::StrContains(group, "/sha256_")) return group;
  for (const auto& parent :
       views_.parents().InNamespace(group.substr(0, group.find('/')))) {
    if (GroupOfParent(parent->ns(), parent->name()) == group)
      return std::string(parent->key());
  }
  return group;
}

void Controller::OnChange(Views::Role role, const Kind& kind,
                          const View::Change& change) {
  // No pass reads a view before its first snapshot, and a new term visits all.
  if (change.first_snapshot && role != Views::Role::kParent) return;
  if (role == Views::Role::kParent && !(change.before && change.after)) {
    const bool any = change.after || views_.parents().size() > 0;
    if (any_parent_.exchange(any) != any) environment_.on_change();
  }
  if (const absl::ReaderMutexLock lock(mutex_); !leading_) return;
  const store::Object& object = *(change.after ? change.after : change.before);
  std::string why =
      absl::StrCat(ObjectId(kind, object.ns(), object.name()).ToString(),
                   !change.after   ? " went away"
                   : change.before ? " changed"
                                   : " appeared");
  if (role == Views::Role::kParent) {
    OnParentChange(change, std::move(why));
    return;
  }
  std::set<std::string> parents;
  for (const store::ObjectPtr& side : {change.before, change.after}) {
    if (side == nullptr) continue;
    if (role == Views::Role::kChild) {
      parents.insert(ParentOf(*side));
    } else {
      parents.merge(needs_.Concerning(kind, *side));
    }
  }
  const absl::MutexLock lock(mutex_);
  for (const std::string& key : parents) {
    Stir(key, why, change.after ? object.revision() : 0, Lane::kFresh)
        .hints.child_gone |= role == Views::Role::kChild && !change.after;
  }
}

// An edit that no leader has seen yet goes ahead of settled parents.
Lane Controller::LaneOf(const Glance& parent) const {
  const bool has_status =
      !spec_.ready_condition.empty() && views_.parents().facts().has_status;
  return parent.deleting || (has_status && !parent.observed) ? Lane::kFresh
                                                             : Lane::kSweep;
}

void Controller::OnParentChange(const View::Change& change, std::string why) {
  if (change.after == nullptr) {
    const absl::MutexLock lock(mutex_);
    Stir(std::string(change.before->key()), std::move(why), 0, Lane::kSweep);
    return;
  }
  const Glance parent = Glance::At(spec_, change.after->Text());
  const Lane lane = change.first_snapshot ? LaneOf(parent) : Lane::kFresh;
  const absl::MutexLock lock(mutex_);
  Tracker& tracker = Stir(std::string(change.after->key()), std::move(why),
                          change.after->revision(), lane);
  tracker.forced |= parent.deleting && tracker.hints.deletion_unheard;
  if (std::exchange(tracker.generation, parent.generation) !=
      parent.generation) {
    tracker.streak = 0;
    tracker.calm_until = absl::InfinitePast();
  }
  Hear(parent, tracker.hints);
}

void Controller::Hear(const Glance& parent, PassHints& hints) {
  // The garbage collector removes this finalizer quickly; a pass may miss it.
  hints.orphaning = parent.deleting && (hints.orphaning || parent.orphaning);
  hints.deletion_unheard = !parent.deleting;
}

void Controller::Work() {
  while (const std::optional<std::string> key = queue_.Take()) {
    if (--idle_workers_ == 0) Hire();
    const bool was_braked = brake_.engaged();
    Visit(*key);
    ++idle_workers_;
    queue_.Done(*key);
    if (was_braked) ReviewInheritedBrake();
    if (brake_.engaged() != was_braked) environment_.on_change();
  }
}

void Controller::ReviewInheritedBrake() {
  if (!queue_.idle() || !views_.health().ok()) return;
  const absl::MutexLock lock(mutex_);
  for (const auto& [key, tracker] : trackers_) {
    const absl::Status& problem = tracker.last.result.problem;
    if (!problem.ok() && IsTransient(problem)) return;  // Not heard yet.
  }
  if (leading_) brake_.SetInherited(false);
}

bool Controller::HasNews(Tracker& tracker) {
  tracker.forced |=
      std::ranges::any_of(tracker.revisions, [&](uint64_t revision) {
        return !absl::c_linear_search(tracker.own_revisions, revision);
      });
  tracker.revisions.clear();
  return tracker.forced;
}

bool Controller::IsDue(const std::string& key, Tracker& tracker) {
  const absl::Time now = os::Monotonic();
  if (!HasNews(tracker)) {
    tracker.trigger.clear();
    if (now < tracker.due) return false;
  }
  if (now >= tracker.calm_until) return true;
  queue_.AddAt(key, tracker.calm_until);
  return false;
}

void Controller::Visit(const std::string& key) {
  mutex_.lock();
  // Read under the lock: a change after this finds the tracker as it is left.
  const store::ObjectPtr parent = views_.parents().Find(key);
  Tracker& tracker = trackers_[key];
  if (parent == nullptr) {
    report_.failing -= tracker.last.failures > 0 ? 1 : 0;
    const bool failed = IsLasting(tracker.last.result);
    trackers_.erase(key);
    mutex_.unlock();
    if (failed) environment_.on_change();
    needs_.Set(key, {});
    views_.Release(key, {});
    brake_.Admit(key, 0, 0, os::Monotonic());
    queue_.AddAt(key, absl::InfiniteFuture());
    return;
  }
  if (!IsDue(key, tracker)) {
    mutex_.unlock();
    return;
  }
  tracker.forced = false;
  tracker.last.running = true;
  tracker.cause =
      tracker.trigger.empty() ? "a timer" : std::exchange(tracker.trigger, {});
  const std::string cause = tracker.cause;
  const bool failed_before = IsLasting(tracker.last.result);
  PassHints hints = tracker.hints;
  hints.retirement = retirement_;
  hints.streak = tracker.streak;
  hints.failing_for =
      std::max(os::Monotonic() - tracker.failing_since, absl::ZeroDuration());
  tracker.hints.child_gone = false;
  Writer writer(environment_.cluster, spec_, environment_.leading,
                term_.get_token());
  mutex_.unlock();

  const absl::Time start = os::Monotonic();
  json::Arena arena(32768);
  Outlook outlook(spec_, views_, key, writer.stop());
  PassResult result = RunPass(
      {spec_, views_, outlook, needs_, brake_, *reconciler_, writer, arena},
      hints, *parent);

  if (environment_.on_pass) {
    environment_.on_pass({spec_.parent, parent->ns(), parent->name()}, cause,
                         result, writer.done());
  }
  const bool turned = IsLasting(result) != failed_before;
  {
    const absl::MutexLock lock(mutex_);
    report_.time_in_passes += os::Monotonic() - start;
    if (!result.problem.ok()) tracker.hints.child_gone |= hints.child_gone;
    Conclude(key, tracker, std::move(result), writer);
  }
  if (turned) environment_.on_change();
}

void Controller::Conclude(const std::string& key, Tracker& tracker,
                          PassResult result, const Writer& writer) {
  const absl::Time now = os::Monotonic();
  const bool failed = !result.problem.ok() && !result.waits;
  Account& last = tracker.last;
  report_.failing += (failed ? 1 : 0) - (last.failures > 0 ? 1 : 0);
  last.failures = failed ? last.failures + 1 : 0;
  tracker.failing_since =
      failed ? std::min(tracker.failing_since, now) : absl::InfiniteFuture();
  ++report_.passes;
  report_.writes += writer.done().size();
  report_.failed_passes += failed ? 1 : 0;
  // Losing a race is routine.
  if ((failed && !absl::IsAborted(result.problem) &&
       !writer.stop().stop_requested()) ||
      ReasonOf(result.problem) == Reason::kInvalidSpec) {
    report_.last_error =
        absl::StrCat(spec_.parent.kind, " ", absl::StripPrefix(key, "/"), ": ",
                     Shorten(result.problem.message(), 1024));
    report_.last_error_time = absl::Now();
    if (result.problem != last.result.problem)
      LOG(WARNING) << spec_.name << ": " << report_.last_error;
  }

  const bool wrote = !writer.done().empty();
  tracker.streak = wrote && now < tracker.wrote_at + kLongestCalm * 2
                       ? tracker.streak + 1
                       : 0;
  if (wrote) tracker.wrote_at = now;
  if (tracker.streak > spec_.free_streak) {
    tracker.calm_until = now + os::Backoff(tracker.streak - spec_.free_streak,
                                           kFirstRetry, kLongestCalm);
  }
  tracker.own_revisions = writer.revisions();
  tracker.due =
      now + (failed ? os::Backoff(last.failures, kFirstRetry, kLongestRetry)
                    : std::min(result.requeue_after, spec_.resync));
  queue_.AddAt(key, tracker.due);
  // Our own writes' events may have come first, and are not news.
  if (!HasNews(tracker)) tracker.trigger.clear();
  if (result.follow_up && !failed) {
    Stir(key, tracker.trigger.empty() ? kFollowUp : tracker.trigger, 0,
         Lane::kFresh);
  }
  if (result.blocked) {
    blocked_ = true;
    if (views_.health().ok())
      Stir(key, "every kind can be watched again", 0, Lane::kSweep);
  }

  last.running = false;
  last.time = absl::Now();
  // A pass that only confirms the one before must not hide what that one did.
  if (wrote || tracker.cause != kFollowUp) {
    last.trigger = tracker.cause;
    last.repairs = std::move(result.repairs);
    last.writes.assign(writer.done().begin(),
                       writer.done().begin() +
                           std::min<ptrdiff_t>(std::ssize(writer.done()), 16));
  }
  last.result = std::move(result);
}

Controller::Report Controller::report() const {
  const absl::MutexLock lock(mutex_);
  Report report = report_;
  report.health = views_.health();
  report.braked = brake_.engaged();
  report.parents = views_.parents().size();
  report.unlisted_views = views_.unlisted();
  report.queued = queue_.waiting();
  report.busy = queue_.busy();
  return report;
}

std::string Controller::LastingFailure() const {
  const absl::MutexLock lock(mutex_);
  const std::string* first = nullptr;
  for (const auto& [key, tracker] : trackers_) {
    if (IsLasting(tracker.last.result) && (first == nullptr || key < *first))
      first = &key;
  }
  if (first == nullptr) return "";
  return absl::StrCat(spec_.parent.kind, " ", absl::StripPrefix(*first, "/"),
                      ": ", trackers_.at(*first).last.result.problem.message());
}

std::optional<Controller::Account> Controller::Explain(
    const std::string& key) const {
  if (views_.parents().Find(key) == nullptr) return std::nullopt;
  const absl::MutexLock lock(mutex_);
  const auto tracker = trackers_.find(key);
  if (tracker == trackers_.end()) return Account();
  Account account = tracker->second.last;
  account.next_pass_in = tracker->second.due - os::Monotonic();
  return account;
}

std::vector<std::string> Controller::RefusedIn(const std::string& ns) const {
  // By then it is no stale cache of rights.
  constexpr int kFailures = 5;
  std::vector<std::string> keys;
  for (const store::ObjectPtr& parent : views_.parents().InNamespace(ns)) {
    std::string key(parent->key());
    const Account last = Explain(key).value_or(Account());
    if (last.failures < kFailures ||
        !absl::IsPermissionDenied(last.result.problem) ||
        ReasonOf(last.result.problem) != Reason::kWriteFailed) {
      continue;
    }
    const Glance glance = Glance::At(spec_, parent->Text());
    if (glance.deleting && glance.held) keys.push_back(std::move(key));
  }
  return keys;
}

absl::StatusOr<std::vector<std::string>> Controller::Holding() const {
  std::vector<std::string> names;
  const absl::Status health = views_.parents().health();
  if (!health.ok() && ReasonOf(health) == Reason::kKindNotServed) return names;
  ABSL_RETURN_IF_ERROR(health);
  // A pass from before the retirement may be about to add one.
  const bool busy = !queue_.idle();
  for (const store::ObjectPtr& parent : views_.parents().InNamespace("")) {
    if (Glance::At(spec_, parent->Text()).held) {
      names.push_back(
          ObjectId(spec_.parent, parent->ns(), parent->name()).ToString());
    }
  }
  if (names.empty() && busy && views_.settled()) {
    return Problem(Reason::kStarting, "passes are still running");
  }
  return names;
}

}  // namespace trimtab::engine
