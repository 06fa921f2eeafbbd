// Compositions, and which one a composite gets. Pure.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "libs/claims/definition.h"
#include "libs/claims/stalled.h"

namespace trimtab::claims {

// On a composite: the Composition that it was given. It outlasts a restore, and
// keeps a selector or a default from ever choosing another.
inline constexpr char kCompositionAnnotation[] = "trimtab.io/composition";

// On a composite whose pipeline has a step that cleans up. It tells a
// Composition that has gone from one that is not needed.
inline constexpr char kCleanupAnnotation[] = "trimtab.io/cleanup";

using Answers = google::protobuf::RepeatedPtrField<v1::Related>;
using Needs = google::protobuf::RepeatedPtrField<v1::Need>;

struct Step {
  std::string name;
  bool is_function = false;  // Crossplane's; otherwise a reconciler.
  std::string address;
  kube::ServiceAccount peer;  // Whom its certificate names.
  absl::Duration timeout;
  bool finalizes = false;
  json::Value input;
  std::map<std::string, engine::ObjectId> credentials;  // Secrets.
};

struct Composition {
  // The CRD's schema has checked what it can. Errors are InvalidArgument.
  static absl::StatusOr<Composition> Read(const json::Value& object);

  std::string name;
  kube::ServiceAccount account;
  std::string secret_namespace;
  std::vector<Step> steps;
};

// The Composition that is enforced, or that the composite names; empty if none.
std::string_view AskedFor(const Definition& definition,
                          const json::Value& composite);

// The one that must clean up after it; or else the enforced one; or else the
// composite's reference, the one that it was given before, the first by name
// that its selector matches, the default, or the only one. Nothing if `needs`
// has gained one that `answers` lacks. If there is none to be had, the error
// says why.
absl::StatusOr<std::optional<Composition>> Choose(const Definition& definition,
                                                  const json::Value& composite,
                                                  const Answers& answers,
                                                  Needs& needs);

}  // namespace trimtab::claims
