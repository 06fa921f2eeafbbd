#include "services/federation/standing.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "libs/engine/problem.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"

namespace trimtab::federation {
namespace {

using Ready = Standing::Ready;

constexpr size_t kMaxMessageBytes = 512;

const json::Value& EntryOf(const Propagation& propagation,
                           const std::string& member) {
  static const json::Value none;
  for (const json::Value& entry :
       json::ArrayAt(propagation.parent().object(), {"status", "members"})) {
    if (json::StringAt(entry, {"name"}) == member) return entry;
  }
  return none;
}

bool WantsNowhere(const Propagation& propagation) {
  return propagation.named() && propagation.named()->empty();
}

json::Value Entry(const Standing& standing, const json::Value& before,
                  absl::Time now) {
  json::Object entry = {
      {"name", standing.name},
      {"ready", standing.ready == Ready::kTrue    ? "True"
                : standing.ready == Ready::kFalse ? "False"
                                                  : "Unknown"}};
  if (!standing.trouble.empty()) {
    entry["reason"] = standing.trouble.reason;
    entry["message"] =
        engine::Shorten(standing.trouble.message, kMaxMessageBytes);
  }
  if (standing.applied_revision != 0)
    entry["appliedRevision"] = standing.applied_revision;
  if (standing.ready_revision != 0)
    entry["readyRevision"] = standing.ready_revision;
  if (!standing.evidence_time.empty())
    entry["evidenceTime"] = standing.evidence_time;
  // The time moves only with the rest, so that a settled status is not written.
  if (standing.ready != Ready::kUnknown && before != entry)
    entry["evidenceTime"] = engine::Timestamp(now);
  return entry;
}

// A condition that holds unless some member `falls_short`.
void Conclude(std::string_view type, std::string_view success,
              std::span<const Standing> members,
              absl::FunctionRef<bool(const Standing&)> falls_short,
              engine::v1::ReconcileResponse& reply) {
  std::vector<std::string> lines;
  const Standing* worst = nullptr;
  for (const Standing& member : members) {
    if (!falls_short(member)) continue;
    lines.push_back(absl::StrCat(member.name, ": ", member.trouble.message));
    if (worst == nullptr ||
        (worst->ready == Ready::kUnknown && member.ready == Ready::kFalse))
      worst = &member;
  }
  engine::AddCondition(reply, type, worst == nullptr,
                       worst == nullptr ? type : worst->trouble.reason,
                       worst == nullptr ? success : engine::Summarize(lines));
  if (worst != nullptr && worst->ready == Ready::kUnknown)
    reply.mutable_conditions()->rbegin()->clear_status();
}

}  // namespace

Trouble Trouble::Unreachable() {
  return {"Unreachable", "it cannot be reached; its MemberCluster says why"};
}

Trouble Trouble::Of(const absl::Status& error) {
  if (error.ok()) return {};
  const engine::Reason reason = engine::ReasonOf(error);
  if (reason == engine::Reason::kUnreachable || absl::IsUnavailable(error) ||
      absl::IsDeadlineExceeded(error) || absl::IsCancelled(error)) {
    return Unreachable();
  }
  return {std::string(engine::NameOf(absl::IsPermissionDenied(error)
                                         ? engine::Reason::kForbidden
                                         : reason)),
          std::string(error.message())};
}

Standing Standing::Before(const Propagation& propagation,
                          const std::string& member) {
  const json::Value& entry = EntryOf(propagation, member);
  const auto text = [&](std::string_view field) {
    return std::string(json::StringAt(entry, {field}));
  };
  // A status that a backup tool brought back counts another object's
  // generations.
  const auto revision = [&](std::string_view field) {
    const int64_t number = json::IntAt(entry, {field});
    return number <= propagation.parent().generation() ? number : 0;
  };
  return {.name = member,
          .ready = text("ready") == "True"    ? Ready::kTrue
                   : text("ready") == "False" ? Ready::kFalse
                                              : Ready::kUnknown,
          .trouble = {text("reason"), text("message")},
          .applied_revision = revision("appliedRevision"),
          .ready_revision = revision("readyRevision"),
          .evidence_time = text("evidenceTime")};
}

Standing Standing::Selected(const Propagation& propagation,
                            const std::string& member) {
  Standing standing = Before(propagation, member);
  if (standing.trouble.reason == kWaitingForReplacement ||
      standing.trouble.reason == kRemovalPending) {
    standing.ready_revision = 0;
    standing.trouble = {};
  }
  return standing;
}

void Standing::SetReady(int64_t revision) {
  ready = Ready::kTrue;
  trouble = {};
  applied_revision = ready_revision = revision;
}

void Standing::SetUnready(Trouble why) {
  ready = Ready::kFalse;
  trouble = std::move(why);
}

void Standing::SetUnknown(Trouble why, const std::string& last_seen) {
  // Only a member that has been seen for this Propagation has evidence.
  if (!evidence_time.empty())
    evidence_time = std::max(evidence_time, last_seen);
  ready = Ready::kUnknown;
  trouble = std::move(why);
}

std::string AwaitedReplacement(const Propagation& propagation,
                               std::span<const Standing> selected) {
  if (WantsNowhere(propagation)) return "";
  // A newcomer is what replaces it. One that was ready once is only a
  // bystander.
  std::vector<std::string_view> newcomers;
  for (const Standing& member : selected) {
    if (member.ready_revision == 0) newcomers.push_back(member.name);
  }
  if (!newcomers.empty())
    return absl::StrCat("until ", absl::StrJoin(newcomers, ", "),
                        " can replace it");
  if (absl::c_any_of(selected, [](const Standing& it) {
        return it.ready == Ready::kTrue;
      }))
    return "";
  return "until a selected member is ready; an empty placement.clusters "
         "removes it at once";
}

void Report(const Propagation& propagation, std::span<const Standing> members,
            absl::Time now, engine::v1::ReconcileResponse& reply) {
  const int64_t revision = propagation.parent().generation();
  json::Array entries;
  int selected = 0;
  int ready = 0;
  for (const Standing& member : members) {
    entries.push_back(Entry(member, EntryOf(propagation, member.name), now));
    selected += member.selected ? 1 : 0;
    ready += member.ready == Ready::kTrue ? 1 : 0;
  }
  reply.set_status(
      json::Serialize({{"observedGeneration", revision},
                       {"readyMembers", absl::StrCat(ready, "/", selected)},
                       {"members", std::move(entries)}}));
  if (selected == 0 && !WantsNowhere(propagation)) {
    for (const char* type : {"Ready", "Applied"}) {
      engine::AddCondition(reply, type, false, "NoMembers",
                           members.empty()
                               ? "The placement matches no MemberCluster."
                               : "The placement matches no MemberCluster, so "
                                 "the old copies stay.");
    }
    return;
  }
  Conclude(
      "Ready", "Every selected member is ready at this revision.", members,
      [](const Standing& it) { return it.ready != Ready::kTrue; }, reply);
  Conclude(
      "Applied", "Every selected member has this revision.", members,
      [&](const Standing& it) {
        return it.selected && it.ready != Ready::kTrue &&
               (it.applied_revision != revision ||
                it.trouble.reason != "NotReady");
      },
      reply);
}

engine::v1::ReconcileResponse Refusal(const Propagation& propagation,
                                      std::string_view why, absl::Time now) {
  std::vector<Standing> members;
  for (const json::Value& entry :
       json::ArrayAt(propagation.parent().object(), {"status", "members"})) {
    members.push_back(Standing::Selected(
        propagation, std::string(json::StringAt(entry, {"name"}))));
    members.back().SetUnknown(
        {"InvalidSpec", "its copies are left as they are, and not checked"});
  }
  engine::v1::ReconcileResponse reply;
  Report(propagation, members, now, reply);
  reply.clear_conditions();
  for (const char* type : {"Ready", "Applied"})
    engine::AddCondition(reply, type, false, "InvalidSpec", why);
  engine::AddWarning(reply, "InvalidSpec", why);
  return reply;
}

}  // namespace trimtab::federation
