#pragma once

#include "libs/engine/host.h"
#include "services/certificates/hooks.h"
#include "services/certificates/keyring.h"
#include "services/certificates/members.h"

namespace trimtab::certificates {

// The names of the service's controllers. They are in their children's labels.
inline constexpr char kOwnAuthorityController[] = "suite.own-authority";
inline constexpr char kAuthoritiesController[] = "suite.authorities";
inline constexpr char kCertificatesController[] = "suite.certificates";
inline constexpr char kBundlesController[] = "suite.bundles";
inline constexpr char kInjectionsController[] = "suite.injections";

// What the service lends to its reconcilers. It outlives them.
struct Context {
  const Settings& settings;
  engine::Host& host;
  serving::Metrics& metrics;
  Keyring& keyring;
  Members& members;
  Hooks& hooks;
};

}  // namespace trimtab::certificates
