#include "cli/matrix.h"

#include <map>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "cli/summary.h"
#include "libs/cluster/membership.h"
#include "libs/engine/marks.h"
#include "libs/engine/status.h"

namespace trimtab::cli {
namespace {

constexpr size_t kMaxRows = 50;
constexpr size_t kMaxProblems = 20;
// Past this, the service or the member has missed several probes.
constexpr int64_t kStaleSeconds = 60;

json::Value SecondsSince(absl::Time time) {
  if (time == absl::InfinitePast()) return nullptr;
  return std::max<int64_t>(0, absl::ToInt64Seconds(absl::Now() - time));
}

std::string Ago(const json::Value& seconds) {
  if (seconds.is_null()) return "never";
  const int64_t count = json::IntAt(seconds, {});
  return count < 120      ? absl::StrCat(count, "s ago")
         : count < 7200   ? absl::StrCat(count / 60, "m ago")
         : count < 172800 ? absl::StrCat(count / 3600, "h ago")
                          : absl::StrCat(count / 86400, "d ago");
}

json::Value RowOf(const json::Value& propagation,
                  const std::map<std::string, absl::Time>& contacts) {
  const engine::Parent parent(propagation);
  json::Value row = Summary(propagation, "Ready");
  json::Ensure(row, {"revision"}) =
      json::At(propagation, {"metadata", "generation"});
  json::Value& cells = json::Ensure(row, {"members"}) = json::Object();
  for (json::Value entry : json::ArrayAt(propagation, {"status", "members"})) {
    const std::string name(json::StringAt(entry, {"name"}));
    absl::Time evidence =
        engine::TimeOf(json::StringAt(entry, {"evidenceTime"}));
    if (parent.paused() || parent.deleting()) {
      json::Ensure(entry, {"stale"}) = true;
    } else if (const auto contact = contacts.find(name);
               contact != contacts.end() &&
               json::StringAt(entry, {"ready"}) != "Unknown") {
      // A watch keeps confirming it for as long as the member answers.
      evidence = std::max(evidence, contact->second);
      json::Ensure(entry, {"stale"}) =
          json::IntAt(SecondsSince(evidence), {}) > kStaleSeconds;
    }
    json::Ensure(entry, {"evidenceAgeSeconds"}) = SecondsSince(evidence);
    json::Ensure(cells, {name}) = std::move(entry);
  }
  return row;
}

std::string CellText(const json::Value& entry) {
  if (entry.is_null()) return "-";
  const bool unknown = json::StringAt(entry, {"ready"}) == "Unknown" ||
                       json::BoolAt(entry, {"stale"});
  const std::string_view reason = json::StringAt(entry, {"reason"});
  return absl::StrCat(
      Cell(entry, "appliedRevision"), "/", Cell(entry, "readyRevision"),
      unknown ? " Unknown, seen " + Ago(json::At(entry, {"evidenceAgeSeconds"}))
      : reason.empty() ? ""
                       : absl::StrCat(" ", reason));
}

}  // namespace

absl::StatusOr<json::Array> GatherMembers(Session& session) {
  ABSL_ASSIGN_OR_RETURN(
      const auto objects,
      session.List({engine::kApiVersion, "MemberCluster"}, ""));
  std::map<std::string, std::string> renewals;
  // Without the right to read them, the status has what matters.
  for (const json::Value& lease :
       session
           .List({"coordination.k8s.io/v1", "Lease"},
                 session.options().suite_namespace, cluster::kMemberLabel)
           .value_or(std::vector<json::Value>())) {
    renewals[std::string(
        json::StringAt(lease, {"metadata", "labels", cluster::kMemberLabel}))] =
        json::StringAt(lease, {"spec", "renewTime"});
  }
  json::Array members;
  for (const json::Value& object : objects) {
    const std::string name = engine::ObjectId::Of(object).name;
    const json::Value& status = json::At(object, {"status"});
    const absl::Time contact =
        std::max(engine::TimeOf(renewals[name]),
                 engine::TimeOf(json::StringAt(status, {"lastContactTime"})));
    json::Value& row = members.emplace_back(Summary(object, "Ready"));
    json::MergePatch(
        row, {{"name", name},
              {"server", json::At(object, {"spec", "server"})},
              {"labels", json::ObjectAt(object, {"metadata", "labels"})},
              {"kubernetesVersion", json::At(status, {"kubernetesVersion"})},
              {"unclaimed", json::At(status, {"unclaimed"})},
              {"tombstones", json::At(status, {"tombstones"})}});
    if (contact != absl::InfinitePast())
      json::Ensure(row, {"lastContactTime"}) = engine::Timestamp(contact);
  }
  return members;
}

std::string MembersText(const json::Array& members) {
  std::vector<std::vector<std::string>> rows = {
      {"MEMBER", "SERVER", "VERSION", "LABELS", "LAST CONTACT", "READY"}};
  std::string remarks;
  for (const json::Value& row : members) {
    const std::string labels =
        absl::StrJoin(json::ObjectAt(row, {"labels"}), ",",
                      [](std::string* out, const auto& it) {
                        absl::StrAppend(out, std::string_view(it.key()), "=",
                                        json::StringAt(it.value(), {}));
                      });
    const json::Value age =
        SecondsSince(engine::TimeOf(json::StringAt(row, {"lastContactTime"})));
    rows.push_back({Cell(row, "name"), Cell(row, "server"),
                    Cell(row, "kubernetesVersion"),
                    labels.empty() ? "-" : labels,
                    age.is_null() ? "-" : Ago(age), ReadyText(row)});
    for (const auto& [field, list, what] :
         {std::tuple{"unclaimed", "copies", "Unclaimed"},
          std::tuple{"tombstones", "propagations", "Still to be removed"}}) {
      const std::vector<std::string> lines =
          json::StringsAt(row, {field, list});
      for (const std::string& line : lines)
        absl::StrAppend(&remarks, what, " on ", Cell(row, "name"), ": ", line,
                        "\n");
      if (const int64_t more =
              json::IntAt(row, {field, "count"}) - std::ssize(lines);
          more > 0)
        absl::StrAppend(&remarks, "and ", more, " more\n");
    }
  }
  return absl::StrCat(Table(rows), remarks.empty() ? "" : "\n", remarks);
}

json::Value GatherMatrix(Session& session, json::Array& notes) {
  const auto note = [&](std::string_view kind, const absl::Status& status) {
    if (!status.ok() && !absl::IsFailedPrecondition(status))
      notes.emplace_back(
          absl::StrCat("cannot list ", kind, "s: ", status.message()));
  };
  const absl::StatusOr<json::Array> members = GatherMembers(session);
  note("MemberCluster", members.status());
  std::map<std::string, absl::Time> contacts;
  for (const json::Value& member : members.value_or(json::Array())) {
    if (const std::string_view time =
            json::StringAt(member, {"lastContactTime"});
        !time.empty())
      contacts[Cell(member, "name")] = engine::TimeOf(time);
  }
  json::Array rows;
  const std::string& ns = session.options().kubectl.ns;
  for (const char* kind : {"ClusterPropagation", "Propagation"}) {
    if (!ns.empty() && std::string_view(kind) != "Propagation") continue;
    const auto objects = session.List({engine::kApiVersion, kind}, ns);
    note(kind, objects.status());
    if (!objects.ok()) continue;
    for (const json::Value& object : *objects)
      rows.push_back(RowOf(object, contacts));
  }
  return {{"members", members.value_or(json::Array())}, {"propagations", rows}};
}

std::string MatrixText(const json::Value& matrix) {
  const json::Array& members = json::ArrayAt(matrix, {"members"});
  std::string text = members.empty() ? "" : "\n" + MembersText(members);
  std::vector<const json::Value*> shown;
  std::set<std::string> columns;
  for (const json::Value& row : json::ArrayAt(matrix, {"propagations"})) {
    shown.push_back(&row);
    for (const auto& cell : json::ObjectAt(row, {"members"}))
      columns.emplace(cell.key());
  }
  if (shown.empty()) return text;
  const auto unready = [](const json::Value* row) {
    return json::StringAt(*row, {"ready"}) != "True";
  };
  std::ranges::stable_partition(shown, unready);
  const size_t hidden = shown.size() - std::min(shown.size(), kMaxRows);
  shown.resize(shown.size() - hidden);

  std::vector<std::vector<std::string>> rows = {
      {"APPLIED/READY REVISION OF", "HUB"}};
  rows[0].insert(rows[0].end(), columns.begin(), columns.end());
  std::string problems;
  for (const json::Value* row : shown) {
    std::vector<std::string>& cells = rows.emplace_back(
        std::vector{Cell(*row, "object"), Cell(*row, "revision")});
    for (const std::string& member : columns)
      cells.push_back(CellText(json::At(*row, {"members", member})));
    if (unready(row) && rows.size() <= kMaxProblems + 1)
      absl::StrAppend(&problems, Cell(*row, "object"), ": ", ReadyText(*row),
                      "\n");
  }
  absl::StrAppend(&text, "\n", Table(rows));
  if (hidden > 0)
    absl::StrAppend(&text, "and ", hidden,
                    " more; -n NAMESPACE or -o json lists them\n");
  return absl::StrCat(text, problems.empty() ? "" : "\n", problems);
}

}  // namespace trimtab::cli
