#include "services/admission/keeper.h"

#include "absl/log/log.h"
#include "libs/engine/policy_probe.h"
#include "libs/os/wait.h"

namespace trimtab::admission {
namespace {

constexpr char kProbeSpec[] = R"({
    "type":"Validating",
    "rules":[{"apiGroups":[""],"resources":["configmaps"]}],
    "handler":{"address":"localhost:1"},
    "serviceAccount":{"namespace":"kube-system","name":"trimtab-policy-probe"}})";

}  // namespace

absl::Status Standing::policy() const {
  const absl::ReaderMutexLock lock(mutex_);
  return policy_;
}

absl::Status Standing::prepared() const {
  const absl::ReaderMutexLock lock(mutex_);
  return prepared_;
}

bool Standing::Published(const std::string& trust) const {
  const absl::ReaderMutexLock lock(mutex_);
  return published_ == trust;
}

Keeper::Keeper(Parts parts, Standing& standing)
    : parts_(std::move(parts)),
      standing_(standing),
      thread_([this](const std::stop_token& stop) {
        int round = 0;
        do {
          Round(stop);
          round = std::min(round + 1, 100);
        } while (os::Sleep(stop, os::Backoff(round, absl::Milliseconds(10),
                                             absl::Milliseconds(500))));
      }) {}

bool Keeper::IsPublished(const std::string& trust) const {
  if (!parts_.publication.health().ok() || !parts_.routes.health().ok())
    return false;
  for (const std::string& hook : parts_.publication.Behind(trust)) {
    if (parts_.routes.Find(hook) == nullptr) continue;
    LOG_EVERY_N_SEC(INFO, 60)
        << "the registration of " << hook
        << " lacks the current caBundle; a rotation waits for it";
    return false;
  }
  return true;
}

void Keeper::Round(const std::stop_token& stop) {
  const absl::Status key = parts_.paths.EnsureKey(parts_.key_period, stop);
  absl::Status policy = standing_.policy();
  if (key.ok() && !policy.ok())
    policy = engine::CheckImpersonationPolicy(parts_.gateway, "AdmissionHook",
                                              "", kProbeSpec, stop);
  const std::string trust = parts_.identity.material()->trust;
  const std::string wanted = trust + parts_.paths.Of("").value_or("");
  if (std::exchange(registered_, wanted) != wanted) parts_.on_change();
  const bool published = standing_.Published(trust) || IsPublished(trust);
  {
    const absl::MutexLock lock(standing_.mutex_);
    standing_.policy_ = policy;
    standing_.prepared_ = key;
    standing_.published_ = published ? trust : "";
  }
  if (const absl::Status status = parts_.tls.Reload(); !status.ok()) {
    LOG_EVERY_N_SEC(WARNING, 60)
        << "keeping what is loaded: " << status.message();
  }
  parts_.routes.Sweep();
}

}  // namespace trimtab::admission
