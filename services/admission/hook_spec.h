#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/engine/spec.h"
#include "libs/json/fields.h"

namespace trimtab::admission {

// The built-in hook for Trimtab's own kinds. No AdmissionHook's name has a dot.
inline constexpr char kOwnKinds[] = "own.kinds";

// One entry of spec.related.
struct Relation {
  std::string name;
  engine::Kind kind;
  std::string label_selector;
  bool all_namespaces = false;
  // If set, only objects that hold at `field` a value that the object under
  // review holds at `from`.
  std::string field;
  json::Pointer from;
};

// An AdmissionHook, checked. The CRD describes each field.
struct HookSpec {
  enum class Mode { kEnforce, kWarn, kAudit };

  // `suite` is the suite's namespace.
  static absl::StatusOr<HookSpec> Read(const json::Value& hook,
                                       const std::string& suite);
  static HookSpec ForOwnKinds(const std::string& suite);

  // Whether a request goes ahead when the hook cannot answer.
  bool FailsOpen() const { return ignore_failures || mode != Mode::kEnforce; }

  std::string name;
  std::string version;  // Changes with the spec.
  bool mutating = false;
  Mode mode = Mode::kEnforce;
  bool ignore_failures = false;
  bool reinvoke = true;
  bool review_finalizer_removal = false;
  absl::Duration timeout = absl::Seconds(10);

  std::set<std::string> excluded_namespaces;
  // As a registration has them; the API server checks them there.
  json::Array rules;
  json::Array match_conditions;
  json::Value namespace_selector = json::Object();
  json::Value object_selector = json::Object();

  std::vector<Relation> related;
  std::string address;
  kube::ServiceAccount account;
};

}  // namespace trimtab::admission
