#include "services/federation/courier.h"

#include "absl/algorithm/container.h"
#include "libs/os/wait.h"

namespace trimtab::federation {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kThreadsPerMember = 32;
constexpr int kBatchesPerLane = 2;
constexpr size_t kErrandsPerBatch = 16;

}  // namespace

// What it holds may block when it goes, so that happens outside the lock.
struct Courier::Batch {
  std::string lane;
  std::vector<std::shared_ptr<void>> held;  // Bells, and withdrawn tickets.
  std::vector<std::shared_ptr<Ticket>> tickets;
  std::vector<Errand> errands;
};

Courier::Courier(const Context& context, const Inspector& inspector)
    : context_(context), inspector_(inspector), executor_(kMaxThreads) {}

Courier::~Courier() {
  {
    const absl::MutexLock lock(mutex_);
    for (auto& [member, route] : routes_) route.stop.request_stop();
  }
  executor_.Drain();
}

std::shared_ptr<Courier::Ticket> Courier::Post(Errand errand,
                                               std::shared_ptr<void> bell) {
  auto ticket = std::make_shared<Ticket>();
  const absl::MutexLock lock(mutex_);
  Route& route = routes_[errand.member];
  Lane& lane =
      route.lanes
          .try_emplace(errand.account.User(), Lane{.moved_at = os::Monotonic()})
          .first->second;
  lane.waiting.push_back(ticket);
  if (lane.running < kBatchesPerLane && route.threads < kThreadsPerMember) {
    ++route.threads;
    executor_.Post([this, member = errand.member] { Work(member); });
  }
  ticket->errand_ = std::move(errand);
  ticket->bell_ = std::move(bell);
  return ticket;
}

std::optional<Outcome> Courier::Collect(Ticket& ticket) {
  const absl::MutexLock lock(mutex_);
  return std::exchange(ticket.outcome_, std::nullopt);
}

bool Courier::Withdraw(Ticket& ticket) {
  std::optional<Errand> errand;
  const absl::MutexLock lock(mutex_);
  errand.swap(ticket.errand_);
  return errand.has_value();
}

void Courier::Recall(const std::string& member) {
  const absl::MutexLock lock(mutex_);
  if (const auto route = routes_.find(member); route != routes_.end())
    std::exchange(route->second.stop, {}).request_stop();
}

absl::Duration Courier::StalledFor(const std::string& member,
                                   const kube::ServiceAccount& account) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto route = routes_.find(member);
  if (route == routes_.end()) return absl::ZeroDuration();
  const auto lane = route->second.lanes.find(account.User());
  return lane == route->second.lanes.end()
             ? absl::ZeroDuration()
             : os::Monotonic() - lane->second.moved_at;
}

size_t Courier::load() const {
  const absl::ReaderMutexLock lock(mutex_);
  size_t count = 0;
  for (const auto& [member, route] : routes_) {
    for (const auto& [account, lane] : route.lanes)
      count += lane.waiting.size() + lane.running;
  }
  return count;
}

bool Courier::Take(Route& route, Batch& batch) {
  const auto has_work = [](const auto& each) {
    return !each.second.waiting.empty() &&
           each.second.running < kBatchesPerLane;
  };
  auto next = std::find_if(route.lanes.upper_bound(route.last_served),
                           route.lanes.end(), has_work);
  if (next == route.lanes.end()) next = absl::c_find_if(route.lanes, has_work);
  if (next == route.lanes.end()) return false;
  route.last_served = batch.lane = next->first;
  Lane& lane = next->second;
  ++lane.running;
  for (; !lane.waiting.empty() && batch.errands.size() < kErrandsPerBatch;
       lane.waiting.pop_front()) {
    std::shared_ptr<Ticket> ticket = lane.waiting.front().lock();
    if (ticket == nullptr) continue;
    batch.held.push_back(ticket);
    if (!ticket->errand_) continue;
    batch.held.push_back(std::move(ticket->bell_));
    batch.errands.push_back(*std::exchange(ticket->errand_, std::nullopt));
    batch.tickets.push_back(std::move(ticket));
  }
  return true;
}

void Courier::Work(const std::string& member) {
  for (;;) {
    Batch batch;
    std::stop_token stop;
    {
      const absl::MutexLock lock(mutex_);
      Route& route = routes_.at(member);
      if (!Take(route, batch)) {
        if (--route.threads == 0) routes_.erase(member);
        return;
      }
      stop = route.stop.get_token();
    }
    std::vector<Outcome> outcomes;
    if (!batch.errands.empty())
      outcomes = RunErrands(context_, inspector_, batch.errands, stop);

    const absl::MutexLock lock(mutex_);
    std::map<std::string, Lane>& lanes = routes_.at(member).lanes;
    Lane& lane = lanes.at(batch.lane);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i].trouble.reason != Trouble::Unreachable().reason)
        lane.moved_at = os::Monotonic();
      batch.tickets[i]->outcome_ = std::move(outcomes[i]);
    }
    if (--lane.running == 0 && lane.waiting.empty()) lanes.erase(batch.lane);
  }
}

}  // namespace trimtab::federation
