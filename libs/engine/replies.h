// For reconcilers that run in process: reading a request, and building a reply.
#pragma once

#include <string_view>
#include <vector>

#include "libs/engine/desired.h"

namespace trimtab::engine {

void AddCondition(v1::ReconcileResponse& reply, std::string_view type,
                  bool holds, std::string_view reason,
                  std::string_view message);
// Adds a condition as some object has it.
void CopyCondition(v1::ReconcileResponse& reply, const json::Value& condition);

v1::Child& AddChild(v1::ReconcileResponse& reply, const json::Value& object);
void AddWarning(v1::ReconcileResponse& reply, std::string_view reason,
                std::string_view message);

// A reply that says why the parent is not ready, and changes nothing else.
v1::ReconcileResponse NotReady(std::string_view reason,
                               std::string_view message);

// Asks for a call then, unless the reply asks for an earlier one.
void RequeueAfter(v1::ReconcileResponse& reply, absl::Duration delay);
void RequeueAt(v1::ReconcileResponse& reply, absl::Time time, absl::Time now);

// Asks for a child to stay as it is.
void KeepChild(v1::ReconcileResponse& reply, const json::Value& child);

// An object with nothing but its kind and name.
json::Value Named(const Kind& kind, std::string_view name);

// The request's children of that kind, in that namespace.
std::vector<json::Value> ChildrenOf(const v1::ReconcileRequest& request,
                                    std::string_view kind, std::string_view ns);

// Null if the request has no such child. Anyone can label an object in their
// own namespace as a child, so say in which it must be.
json::Value FindChild(const v1::ReconcileRequest& request,
                      std::string_view kind, std::string_view ns,
                      std::string_view name);

bool SameNeed(const v1::Need& left, const v1::Need& right);

// Adds a need to `needs`. Returns its answer, or null if `answers` has none.
const v1::Related* Require(
    const google::protobuf::RepeatedPtrField<v1::Related>& answers,
    google::protobuf::RepeatedPtrField<v1::Need>& needs, const v1::Need& need);

v1::Need MakeNeed(const Kind& kind, std::string_view ns, std::string_view name,
                  std::string_view selector = "");

// The first object of an answer; null if it has none.
json::Value FirstOf(const v1::Related& answer);

std::vector<json::Value> AllOf(const v1::Related& answer);

v1::Reference ReferenceTo(const json::Value& object);

v1::Patch& AddPatch(google::protobuf::RepeatedPtrField<v1::Patch>& patches,
                    const json::Value& target, const json::Value& merge_patch);

// A null `value` removes the annotation.
void Annotate(google::protobuf::RepeatedPtrField<v1::Patch>& patches,
              const json::Value& target, std::string_view key,
              const json::Value& value);

// Adds a need in the parent's namespace to the reply. Returns the answer, or
// null if the request has none yet: then return the reply at once.
const v1::Related* Require(const v1::ReconcileRequest& request,
                           v1::ReconcileResponse& reply, const Kind& kind,
                           std::string_view name,
                           std::string_view selector = "");

}  // namespace trimtab::engine
