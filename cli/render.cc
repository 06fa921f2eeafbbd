// trimtab render -f FILE
#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "cli/manifests.h"
#include "libs/claims/crds.h"
#include "libs/claims/preview.h"
#include "libs/claims/remote_steps.h"

namespace trimtab::cli {
namespace {

using Addresses = std::map<std::string, std::string>;

struct Options {
  std::vector<std::string> files;
  std::vector<std::string> observed;
  std::vector<std::string> steps;
  std::string ns = "default";
};

// Calls have no TLS, so they must not leave the machine.
bool IsLocal(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  return address.starts_with("unix:") || host == "localhost" ||
         host == "127.0.0.1" || host == "[::1]";
}

absl::StatusOr<claims::Callees> LocalSteps(
    const std::vector<std::string>& flags) {
  Addresses given;
  for (const std::string& flag : flags) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(flag, absl::MaxSplits('=', 1));
    if (!IsLocal(parts.second)) {
      return absl::InvalidArgumentError(
          "--step is NAME=localhost:PORT or NAME=unix:PATH");
    }
    given.insert(parts);
  }
  claims::Callees callees = claims::RemoteSteps(
      [given](
          const claims::Step& step) -> absl::StatusOr<serving::DialOptions> {
        const auto found = given.find(step.name);
        const std::string& address =
            found == given.end() ? step.address : found->second;
        if (IsLocal(address))
          return serving::DialOptions{.address = address, .plain = true};
        return absl::FailedPreconditionError(
            absl::StrCat("start it on this machine, and give --step ",
                         step.name, "=ADDRESS"));
      });
  callees.has_status = [](const engine::Kind&) { return true; };
  return callees;
}

absl::StatusOr<std::vector<json::Value>> Render(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const claims::Callees callees,
                        LocalSteps(options.steps));
  ABSL_ASSIGN_OR_RETURN(const auto objects, ReadManifests(options.files));
  std::vector<json::Value> observed;
  if (!options.observed.empty()) {
    ABSL_ASSIGN_OR_RETURN(observed, ReadManifests(options.observed));
  }

  std::vector<json::Value> crds;
  std::vector<json::Value> composed;
  std::set<engine::Kind> others;
  for (const json::Value& object : objects) {
    const engine::Kind kind = engine::Kind::Of(object);
    if (kind.kind != claims::kDefinitionKind) {
      others.insert(kind);
      continue;
    }
    const std::string name = engine::ObjectId::Of(object).ToString();
    if (kind.api_version != engine::kApiVersion &&
        kind.api_version != "apiextensions.crossplane.io/v1") {
      return absl::InvalidArgumentError(
          absl::StrCat(name, ": only ", engine::kApiVersion,
                       " and Crossplane's v1 are read"));
    }
    ABSL_ASSIGN_OR_RETURN(const auto own, claims::RenderCrds(object),
                          _.SetPrepend() << name << ": ");
    crds.insert(crds.end(), own.begin(), own.end());
    ABSL_ASSIGN_OR_RETURN(
        const auto made,
        claims::Preview(object, {objects, observed, options.ns}, callees));
    composed.insert(composed.end(), made.begin(), made.end());
  }
  if (crds.empty())
    return absl::InvalidArgumentError(
        "the files hold no CompositeResourceDefinition");
  if (!composed.empty()) return composed;
  if (!others.empty()) {
    std::cerr << "Note: no object is a claim or a composite of a definition, "
                 "so these are the CRDs.\n";
  }
  return crds;
}

}  // namespace

void AddRender(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags flags = program.Subcommand(
      "render",
      "Print a definition's CRDs, or what a claim would compose, without "
      "reaching a cluster");
  flags.Add("-f,--filename", options->files,
            "Definitions, Compositions, claims, and what steps may ask to see: "
            "a YAML or JSON file, a folder of them, or -; may be repeated");
  flags.Add("--step", options->steps,
            "NAME=ADDRESS of a step that listens on this machine with no TLS; "
            "may be repeated");
  flags.Add("--observed", options->observed,
            "Composed objects to take as existing; may be repeated");
  flags.Add("-n,--namespace", options->ns, "For claims that name none");
  commands.push_back({flags, [=]() -> absl::Status {
                        ABSL_ASSIGN_OR_RETURN(const auto objects,
                                              Render(*options));
                        return PrintManifests(objects);
                      }});
}

}  // namespace trimtab::cli
