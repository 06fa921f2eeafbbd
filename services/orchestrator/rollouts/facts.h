#pragma once

#include <map>
#include <string>

#include "services/orchestrator/asker.h"
#include "services/orchestrator/rollouts/state.h"

namespace trimtab::orchestrator::rollouts {

// On its children, and on the pods of its Deployments.
inline constexpr char kRolloutLabel[] = "trimtab.io/rollout";
inline constexpr char kSlotLabel[] = "trimtab.io/slot";
// On a Deployment: whose template it has.
inline constexpr char kRevisionAnnotation[] = "trimtab.io/revision";
inline constexpr char kHashAnnotation[] = "trimtab.io/template-hash";

std::string HashOf(const json::Value& pod_template);

// The number in a label or an annotation; 0 if there is none.
int64_t NumberAt(const json::Value& object, json::Path path);

// What one pass knows of a Rollout. A child that does not exist is null.
class Facts {
 public:
  Facts(const v1::ReconcileRequest& request, const engine::Parent& parent,
        Asker& asker, absl::Time time);

  const json::Value& Deployment(int64_t slot) const;
  // `hook` is "pre" or "post".
  std::string JobName(int64_t revision, std::string_view hook) const;
  const json::Value& Job(int64_t revision, std::string_view hook) const;
  // Null if every copy of it has gone.
  const json::Value& TemplateOf(const Placement& placement) const;

  std::string_view strategy() const {
    return json::StringAt(spec, {"strategy", "type"});
  }
  int64_t replicas() const { return json::IntAt(spec, {"replicas"}); }
  int64_t live_size() const {
    return json::BoolAt(spec, {"test"}) ? 0 : replicas();
  }
  // The revision in the annotation trimtab.io/VERB.
  int64_t Asked(std::string_view verb) const;
  // Whether its Deployment has its template, and has seen that.
  bool IsApplied(const Placement& placement) const;
  bool IsUp(const Placement& placement, int64_t size) const;
  bool IsOverdue(const Placement& placement) const;

  const engine::Parent& rollout;
  const json::Value& spec;
  const absl::Time now;
  // The template with its triggers' images; null while `missing` says why not.
  json::Value wanted;
  std::string wanted_hash;
  std::string missing;
  std::map<int64_t, json::Value> deployments;  // By slot.
  std::map<int64_t, json::Value> revisions;
  std::map<std::string, json::Value> jobs;
  json::Value service;
};

}  // namespace trimtab::orchestrator::rollouts
