#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "libs/engine/desired.h"
#include "libs/engine/outlook.h"
#include "libs/kube/selector.h"

namespace trimtab::engine {

// A reconciler's request for related objects, checked against the spec.
struct Need {
  // Fails with the problem InvalidReply.
  static absl::StatusOr<Need> Resolve(const Spec& spec, const Parent& parent,
                                      Outlook& outlook, const v1::Need& asked);

  bool Matches(const store::Object& object) const;

  v1::Need asked;
  Kind kind;
  std::string ns;  // Empty for any.
  kube::LabelSelector selector;
};

// The objects that answer `need`. A kind that is not served has none if
// `lenient`; otherwise it is a problem, as any unhealthy view is.
absl::StatusOr<std::vector<store::ObjectPtr>> Answer(const Spec& spec,
                                                     const Parent& parent,
                                                     Outlook& outlook,
                                                     const Need& need,
                                                     bool lenient);

// Which parents a related object matters to. Thread-safe.
class Needs {
 public:
  std::vector<Need> Of(const std::string& parent) const;
  // Call before reading what they name, so that no change falls in between.
  void Set(const std::string& parent, std::vector<Need> needs);

  std::set<std::string> Concerning(const Kind& kind,
                                   const store::Object& object) const;

 private:
  using Slot = std::tuple<Kind, std::string, std::string>;  // Namespace, name.

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::vector<Need>> by_parent_
      ABSL_GUARDED_BY(mutex_);
  std::map<Slot, std::set<std::string>> by_slot_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::engine
