// trimtab cluster join|list|leave
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/matrix.h"
#include "cli/membership.h"
#include "cli/summary.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

struct Options {
  SessionOptions session;
  JoinOptions join;
  bool no_wait = false;
  absl::Duration timeout = absl::Seconds(30);
  bool hub_only = false;
};

void Tell(const Session& session, const Deeds& deeds) {
  session.Print(
      json::Object{{"done", json::Array(deeds.begin(), deeds.end())}},
      [](const json::Value& report) {
        return absl::StrJoin(json::StringsAt(report, {"done"}), "\n") + "\n";
      });
}

absl::Status RunJoin(Session& session, const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Deeds deeds, Join(session, options.join));
  Tell(session, deeds);
  if (options.no_wait) return absl::OkStatus();
  return os::Eventually(options.timeout, [&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const json::Value member,
                          session.Get({engine::kApiVersion, "MemberCluster"},
                                      "", options.join.member.name));
    const json::Value summary = Summary(member, "Ready");
    if (json::StringAt(summary, {"ready"}) == "True") return absl::OkStatus();
    return absl::UnavailableError(absl::StrCat(
        "it is joined, but Ready is ", ReadyText(summary),
        "\nIf the hub needs another address for it, give --member-server."));
  });
}

absl::Status RunList(Session& session, const Options&) {
  ABSL_ASSIGN_OR_RETURN(const json::Array members, GatherMembers(session));
  session.Print(json::Object{{"members", members}},
                [](const json::Value& report) {
                  const json::Array& rows = json::ArrayAt(report, {"members"});
                  return rows.empty() ? "No cluster is joined. Add one with: "
                                        "trimtab cluster join NAME\n"
                                      : MembersText(rows);
                });
  return absl::OkStatus();
}

absl::Status RunLeave(Session& session, const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Deeds deeds,
                        Leave(session, options.join.member, options.hub_only));
  Tell(session, deeds);
  return absl::OkStatus();
}

void AddAccess(serving::Flags& flags, MemberAccess& member) {
  flags.Add("NAME", member.name, "The MemberCluster");
  flags.Add("--member-context", member.context,
            "Your context for the member. Default: NAME");
  flags.Add("--member-kubeconfig", member.kubeconfig,
            "A kubeconfig for the member alone; its current context is then "
            "the default");
}

}  // namespace

void AddCluster(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  const auto add = [&](const serving::Flags& flags,
                       absl::Status (*run)(Session&, const Options&)) {
    commands.push_back({flags, [=]() -> absl::Status {
                          ABSL_ASSIGN_OR_RETURN(
                              const auto session,
                              Session::Open(options->session));
                          return run(*session, *options);
                        }});
  };
  serving::Flags cluster = program.Subcommand(
      "cluster", "Manage member clusters; the current context is the hub");
  options->session.AddTo(cluster);

  serving::Flags join = cluster.Subcommand(
      "join", "Give the hub an account on a cluster; run it again to add more");
  JoinOptions& wanted = options->join;
  AddAccess(join, wanted.member);
  join.Add("--member-server", wanted.server,
           "The URL at which the hub reaches it. Default: the context's");
  join.Add("--label", wanted.labels,
           "KEY=VALUE for the MemberCluster; may be repeated");
  join.Add(
      "--grant", wanted.grants,
      "NAMESPACE/ACCOUNT of the hub that gets --role there; may be repeated");
  join.Add("--role", wanted.role, "The member's ClusterRole to grant");
  join.Add("--grant-namespace", wanted.grant_namespaces,
           "Where to grant it; may be repeated. Default: the account's own "
           "namespace");
  join.Add("--cluster-wide", wanted.cluster_wide, "Grant it everywhere");
  join.Add("--hub-name", wanted.hub_name,
           "How the member knows this hub. Default: as other members do, or "
           "\"hub\"");
  join.Add("--replace-hub", wanted.replace_hub,
           "This hub replaces another of that name, as after a restore");
  join.Add("--no-wait", options->no_wait, "Do not wait until it is ready");
  join.Add("--timeout", options->timeout, "How long to wait");
  add(join, RunJoin);

  add(cluster.Subcommand("list", "Show each member's health and last contact"),
      RunList);

  serving::Flags leave =
      cluster.Subcommand("leave", "Stop managing a cluster; its copies stay");
  AddAccess(leave, wanted.member);
  leave.Add("--hub-only", options->hub_only,
            "Do not reach the member to remove the hub's account");
  add(leave, RunLeave);
}

}  // namespace trimtab::cli
