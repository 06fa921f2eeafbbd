#include "services/admission/routes.h"

#include "libs/os/wait.h"

namespace trimtab::admission {
namespace {

cluster::api::WatchRequest AllHooks() {
  cluster::api::WatchRequest request;
  *request.mutable_query()->mutable_kind() =
      cluster::MakeKind(engine::kApiVersion, "AdmissionHook");
  return request;
}

}  // namespace

Routes::Routes(const Route::Parts& parts, const Paths& paths,
               std::unique_ptr<Reviewer> own_kinds)
    : parts_(parts),
      paths_(paths),
      routes_{{kOwnKinds,
               {std::make_shared<Route>(
                   parts, HookSpec::ForOwnKinds(parts.service.options().ns),
                   std::move(own_kinds))}}},
      hooks_(parts.gateway,
             {.request = AllHooks(),
              .on_change = std::bind_front(&Routes::OnChange, this),
              .on_health = [] {}}) {
  hooks_.Start();
}

Routes::~Routes() {
  hooks_.Stop();
  {
    const absl::MutexLock lock(mutex_);
    for (auto& [name, entry] : routes_) entry.until = absl::InfinitePast();
  }
  os::Eventually(absl::InfiniteDuration(), [this] {
    Sweep();
    const absl::MutexLock lock(mutex_);
    return retired_.empty() ? absl::OkStatus() : absl::UnavailableError("busy");
  }).IgnoreError();
}

void Routes::OnChange(const engine::View::Change& change) {
  if (change.after == nullptr) {
    const absl::MutexLock lock(mutex_);
    if (const auto found = routes_.find(std::string(change.before->name()));
        found != routes_.end())
      found->second.until = os::Monotonic() + absl::Minutes(1);
    return;
  }
  serving::Service& service = parts_.service;
  absl::StatusOr<HookSpec> spec =
      HookSpec::Read(json::Parse(change.after->Text()).value_or(nullptr),
                     service.options().ns);
  // Its status says so, and its registration stays as it is too.
  if (!spec.ok()) return;
  if (const auto running = Find(spec->name);
      running && running->spec().version == spec->version)
    return;
  auto reviewer = RemoteReviewer(
      {.address = spec->address,
       .peer_id = spec->account.SpiffeId(service.options().trust_domain),
       .identity = service.identity(),
       .mutual = true});
  auto route =
      std::make_shared<Route>(parts_, *std::move(spec), std::move(reviewer));
  const absl::MutexLock lock(mutex_);
  Entry& entry = routes_[route->spec().name];
  if (entry.route) retired_.push_back(std::move(entry.route));
  entry = {std::move(route)};
}

std::shared_ptr<Route> Routes::Find(const std::string& hook) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = routes_.find(hook);
  return found == routes_.end() ? nullptr : found->second.route;
}

HttpsServer::Handler Routes::HandlerOf(std::string_view path) const {
  std::optional<Paths::Target> target = paths_.Resolve(path);
  if (!target) return nullptr;
  return [this, target = *std::move(target)](std::string body,
                                             HttpsServer::Respond respond) {
    const std::shared_ptr<Route> route = Find(target.hook);
    if (route == nullptr) {
      std::move(respond)(HttpsServer::Reply::Error(
          503, "there is no valid AdmissionHook " + target.hook));
    } else if (target.probe.empty()) {
      route->Serve(std::move(body), std::move(respond));
    } else {
      route->ServeProbe(target.probe, body, std::move(respond));
    }
  };
}

void Routes::Sweep() {
  // They end outside the lock.
  std::vector<std::shared_ptr<Route>> unused;
  const absl::MutexLock lock(mutex_);
  std::erase_if(routes_, [&](const auto& named) {
    mutex_.AssertHeld();
    const bool over = named.second.until < os::Monotonic();
    if (over) retired_.push_back(named.second.route);
    return over;
  });
  for (std::shared_ptr<Route>& route : retired_) {
    if (route.use_count() == 1) unused.push_back(std::move(route));
  }
  std::erase(retired_, nullptr);
}

}  // namespace trimtab::admission
