// The webhook configuration of a hook. Pure.
#pragma once

#include <string>

#include "libs/kube/discovery.h"
#include "services/admission/hook_spec.h"

namespace trimtab::admission {

// On a ConfigMap that is created, in a dry run, to see the API server call a
// hook.
inline constexpr char kProbeLabel[] = "trimtab.io/probe";

// How the API server reaches this service.
struct Front {
  std::string ns;
  std::string url;  // In place of the Service, if set.
  std::string trust;
};

struct Registration {
  json::Value object;
  // Stands for all of it. The probe's path ends with it.
  std::string digest;
};

engine::Kind RegistrationKind(bool mutating);

// `path` is the hook's own, with its token.
Registration MakeRegistration(const HookSpec& spec, const Front& front,
                              const std::string& path);

// Why a registration would not send an operation on `object`, as far as can be
// told without CEL; empty if it would. `ns` is the object's Namespace, or null.
std::string WhySkipped(const HookSpec& spec, const kube::Resource& resource,
                       std::string_view operation, const json::Value& object,
                       const json::Value& ns);

}  // namespace trimtab::admission
