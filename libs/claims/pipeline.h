// What the steps of a Composition are shown, and what they hand on.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "apiextensions/fn/proto/v1/run_function.pb.h"
#include "libs/claims/composition.h"
#include "libs/engine/reconciler.h"

namespace trimtab::claims {

namespace fn = ::apiextensions::fn::proto::v1;

// A reconciler step puts this on a Secret, as "true", to publish its data.
inline constexpr char kPublishAnnotation[] = "trimtab.io/connection-details";

using Details = std::map<std::string, std::string>;

// What is. Every step sees the same.
struct Scene {
  std::string controller;
  json::Value composite;  // Without the suite's own labels and annotations.
  Details published;
  std::map<std::string, json::Value> composed;  // By the pipeline's name.
  const Answers& answers;
  bool dry_run = false;
  std::stop_token stop;
};

// What should be, so far.
struct Draft {
  struct Resource {
    json::Value object;
    std::optional<bool> ready;
    v1::Child policy;  // All but its object.
    // Once it exists, it keeps its name and namespace, as functions expect.
    bool stays_put = false;
  };

  // Replaces the condition of its type. The engine's are left out.
  void Set(const v1::Condition& condition, bool for_claim);

  // Blanks the connection details and the Secrets that are not written yet.
  std::string Redacted(std::string_view message) const;

  Resource composite;
  Details details;
  std::map<std::string, Resource> resources;
  google::protobuf::Struct context;
  std::map<std::string, v1::Condition> conditions;
  std::set<std::string> claim_conditions;
  bool complete = true;
  std::string unready_because;
  std::optional<fn::Result> fatal;  // It ends the pipeline.
  // Needs, events, patches and timers go straight into it.
  v1::ReconcileResponse reply;
};

using Function = std::function<absl::StatusOr<fn::RunFunctionResponse>(
    const fn::RunFunctionRequest&, const std::stop_token&)>;

// How steps are reached. Called from several threads.
struct Callees {
  std::function<absl::StatusOr<Function>(const Step&)> function;
  std::function<absl::StatusOr<std::shared_ptr<engine::Reconciler>>(
      const Step&)>
      reconciler;
  // Whether a kind has the status subresource.
  std::function<bool(const engine::Kind&)> has_status;
};

// Each runs one step on `draft`. It returns false if the draft's reply has
// gained a need that the scene does not answer.
absl::StatusOr<bool> RunFunction(const Callees& callees, const Step& step,
                                 const Scene& scene, Draft& draft);
absl::StatusOr<bool> RunReconciler(const Callees& callees, const Step& step,
                                   const Scene& scene, Draft& draft);

// The step's answer, whose needs are in `needs`; nothing as above.
absl::StatusOr<std::optional<v1::FinalizeResponse>> FinalizeStep(
    const Callees& callees, const Step& step, const Scene& scene, Needs& needs);

}  // namespace trimtab::claims
