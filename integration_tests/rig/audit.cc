#include "integration_tests/rig/audit.h"

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace trimtab::rig {
namespace {

// An entry is written just after its answer is sent. Once a request of our own
// shows in the log, so do those that were answered before it.
std::string SettledLog(sandbox::ControlPlane& plane) {
  static int count = 0;
  const std::string marker = absl::StrCat("/version?marker=", ++count, ".");
  kube::Config config = plane.client().config();
  config.client_certificate = config.client_key = {};
  config.token.content = plane.Token({"default", "default"}, "").value();
  CHECK_OK(kube::Client(config).Send({.path = marker}));
  std::string log;
  CHECK_OK(os::Eventually(kPatience, [&] {
    log = plane.folder().Log("audit");
    return absl::StrContains(log, marker) ? absl::OkStatus()
                                          : absl::UnknownError("not logged");
  }));
  return log.substr(0, log.rfind('\n') + 1);
}

std::vector<json::Value> Entries(sandbox::ControlPlane& plane, size_t start) {
  std::vector<json::Value> entries;
  const std::string log = SettledLog(plane).substr(start);
  for (const std::string_view line :
       absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    json::Value entry = json::Parse(line).value();
    // A watch is logged when it starts, and again when it ends.
    const bool watch = json::StringAt(entry, {"verb"}) == "watch";
    if (json::StringAt(entry, {"stage"}) ==
        (watch ? "ResponseStarted" : "ResponseComplete")) {
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

bool IsWrite(const json::Value& entry) {
  const std::string_view verb = json::StringAt(entry, {"verb"});
  return verb != "get" && verb != "list" && verb != "watch" &&
         !absl::StrContains(json::StringAt(entry, {"requestURI"}),
                            "dryRun=All");
}

}  // namespace

Audit::Audit(sandbox::ControlPlane& plane)
    : plane_(plane), start_(SettledLog(plane).size()) {}

std::vector<std::string> Audit::Writes() const {
  std::vector<std::string> writes;
  for (const json::Value& entry : Entries(plane_, start_)) {
    if (!IsWrite(entry)) continue;
    const json::Value& target = json::At(entry, {"objectRef"});
    const std::string_view subresource =
        json::StringAt(target, {"subresource"});
    writes.push_back(absl::StrCat(
        json::StringAt(entry, {"verb"}), " ",
        json::StringAt(target, {"resource"}), subresource.empty() ? "" : "/",
        subresource, " ", json::StringAt(target, {"name"}), " ",
        json::IntAt(entry, {"responseStatus", "code"})));
  }
  return writes;
}

std::vector<std::string> Audit::Requests(const std::string& verb,
                                         const std::string& resource) const {
  std::vector<std::string> uris;
  for (const json::Value& entry : Entries(plane_, start_)) {
    if (json::StringAt(entry, {"verb"}) == verb &&
        json::StringAt(entry, {"objectRef", "resource"}) == resource) {
      uris.emplace_back(json::StringAt(entry, {"requestURI"}));
    }
  }
  return uris;
}

std::vector<std::string> Audit::Writers() const {
  std::vector<std::string> writers;
  for (const json::Value& entry : Entries(plane_, start_)) {
    if (!IsWrite(entry)) continue;
    const std::string_view other =
        json::StringAt(entry, {"impersonatedUser", "username"});
    writers.push_back(absl::StrCat(json::StringAt(entry, {"user", "username"}),
                                   other.empty() ? "" : " as ", other));
  }
  return writers;
}

}  // namespace trimtab::rig
