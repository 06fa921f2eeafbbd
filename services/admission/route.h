#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>

#include "libs/serving/service.h"
#include "services/admission/https.h"
#include "services/admission/relatives.h"
#include "services/admission/reviewer.h"
#include "services/admission/verdict.h"

namespace trimtab::admission {

// The start of the denial that answers a probe. Then come, each after a
// semicolon: the probe's digest, the hook's version, and a reason with its
// message, both empty if all is well.
inline constexpr char kProbeAnswer[] = "trimtab-probe";

// One version of one hook, being served. Work in progress holds a reference to
// it. Thread-safe.
class Route : public std::enable_shared_from_this<Route> {
 public:
  // More than this are failed at once, so a hung handler holds only so much.
  static constexpr int kMaxInFlight = 256;
  static constexpr size_t kMaxHeldBytes = size_t{128} << 20;

  struct Parts {
    serving::Service& service;
    cluster::Cluster& gateway;
    // Whether the service may act as a hook's account.
    std::function<absl::Status()> policy;
  };

  Route(const Parts& parts, HookSpec spec, std::unique_ptr<Reviewer> reviewer);

  const HookSpec& spec() const { return spec_; }

  // Neither blocks.
  void Serve(std::string body, HttpsServer::Respond respond);
  void ServeProbe(const std::string& digest, const std::string& body,
                  HttpsServer::Respond respond);

  // Blocks.
  absl::StatusOr<Finding> Evaluate(v1::ReviewRequest request);

 private:
  using Found =
      absl::AnyInvocable<void(const Review&, absl::StatusOr<Finding>) &&>;
  struct Case;

  void Examine(Review review, Found found);
  void Ask(std::unique_ptr<Case> work);
  absl::Status Health();

  const Parts& parts_;
  const HookSpec spec_;
  const std::unique_ptr<Reviewer> reviewer_;
  const Relatives relatives_;
  std::atomic<int> in_flight_ = 0;
  std::atomic<size_t> held_bytes_ = 0;
  std::array<prometheus::Counter*, std::size(kResultNames)> results_;
  prometheus::Histogram& seconds_;
};

}  // namespace trimtab::admission
