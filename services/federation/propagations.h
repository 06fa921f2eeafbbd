#pragma once

#include <memory>

#include "services/federation/courier.h"
#include "services/federation/roster.h"

namespace trimtab::federation {

// The controllers of Propagations and ClusterPropagations. They run in the
// host, which must be cleared before any of the parts goes.
struct PropagationParts {
  const Context& context;
  const Roster& roster;
  MemberViews& views;
  Courier& courier;
  Waker& waker;
};

void StartPropagationControllers(const PropagationParts& parts);

}  // namespace trimtab::federation
