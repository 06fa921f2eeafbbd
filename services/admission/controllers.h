// The controllers that keep the registrations.
#pragma once

#include <functional>

#include "libs/engine/host.h"
#include "services/admission/paths.h"
#include "services/admission/registration.h"

namespace trimtab::admission {

// They are in their children's labels.
inline constexpr char kHooksController[] = "suite.hooks";
inline constexpr char kOwnKindsController[] = "suite.own-kinds";

// What the service lends to its reconcilers. It outlives them.
struct Context {
  engine::Host& host;
  const Paths& paths;
  std::function<Front()> front;
};

engine::Controller& StartHooksController(const Context& context);
engine::Controller& StartOwnKindsController(const Context& context);

}  // namespace trimtab::admission
