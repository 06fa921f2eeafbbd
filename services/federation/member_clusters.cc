#include "services/federation/member_clusters.h"

#include <future>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/cluster/membership.h"
#include "libs/engine/problem.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"
#include "libs/os/wait.h"
#include "services/federation/health.h"
#include "services/federation/tombstone.h"

namespace trimtab::federation {
namespace {

using Response = engine::v1::ReconcileResponse;

constexpr size_t kMaxListed = 20;

engine::Kind Leases() { return {"coordination.k8s.io/v1", "Lease"}; }

// What one sweep found.
struct Findings {
  std::map<std::string, std::string> held_up;  // By tombstone, the cause.
  std::optional<std::vector<json::Value>> unclaimed;
};

// What passes remember of a member.
struct Watch {
  ~Watch() { stop.request_stop(); }

  std::string uid;
  absl::Time visited_at;
  int failures = 0;
  absl::Time failed_at = absl::InfinitePast();
  absl::Time survey_due = absl::InfinitePast();
  Findings findings;
  std::stop_source stop;
  // Apart from the pass, so that a large member is still probed on time.
  std::future<Findings> sweep;
};

Findings Sweep(const SweepParts& parts, const Member& member,
               const std::vector<json::Value>& tombstones, bool survey,
               const std::stop_token& stop) {
  Findings findings;
  for (const json::Value& map : tombstones) {
    if (const absl::Status status = Honour(parts, member, map, stop);
        !status.ok())
      findings.held_up[engine::ObjectId::Of(map).name] =
          engine::Shorten(status.message(), 512);
  }
  if (!survey) return findings;
  auto unclaimed = FindUnclaimed(parts, member, stop);
  if (unclaimed.ok()) findings.unclaimed = *std::move(unclaimed);
  return findings;
}

json::Value ListUnclaimed(const std::vector<json::Value>& copies) {
  json::Array listed;
  for (const json::Value& copy :
       std::span(copies).first(std::min(copies.size(), kMaxListed)))
    listed.emplace_back(absl::StrCat(engine::ObjectId::Of(copy).ToString(),
                                     ", of ", Owner::Of(copy).ToString()));
  return {{"count", copies.size()}, {"copies", listed}};
}

json::Value ListTombstones(const std::vector<json::Value>& maps,
                           const Findings& findings) {
  json::Array listed;
  for (const json::Value& map :
       std::span(maps).first(std::min(maps.size(), kMaxListed))) {
    const auto cause = findings.held_up.find(engine::ObjectId::Of(map).name);
    listed.emplace_back(absl::StrCat(
        Tombstone::Of(map).owner.ToString(),
        cause == findings.held_up.end() ? "" : ": " + cause->second));
  }
  return {{"count", maps.size()}, {"propagations", listed}};
}

class MemberReconciler : public engine::Reconciler {
 public:
  MemberReconciler(const SweepParts& parts, const Roster& roster,
                   MemberPeriods periods)
      : parts_(parts),
        roster_(roster),
        periods_(periods),
        ns_(parts.context.service.options().ns) {}

  absl::StatusOr<Response> Reconcile(
      const engine::v1::ReconcileRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value object,
                          json::Parse(request.parent()));
    const Member member = Member::Of(object);
    Response reply;
    const engine::v1::Related* related =
        engine::Require(request, reply, {"v1", "ConfigMap"}, "",
                        absl::StrCat(cluster::kMemberLabel, "=", member.name));
    if (related == nullptr) return reply;
    std::vector<json::Value> tombstones;
    for (const std::string& text : related->objects()) {
      ABSL_ASSIGN_OR_RETURN(tombstones.emplace_back(), json::Parse(text));
    }
    const std::shared_ptr<const Members> joined = roster_.members();
    if (joined == nullptr)
      return absl::UnavailableError("the MemberClusters cannot be read");
    ABSL_ASSIGN_OR_RETURN(const auto probe,
                          parts_.inspector.Probe(member.name, stop),
                          _.SetCode(absl::StatusCode::kUnavailable));
    const bool answered =
        probe.health() == cluster::api::ProbeResponse::HEALTH_READY;
    const std::shared_ptr<Watch> watch = Recall(member);
    Count(*watch, answered);
    const Health health = JudgeHealth(object, probe, watch->failures, *joined);

    json::Value status = json::ObjectAt(object, {"status"});
    if (answered) {
      NoteContact(object, stop);
      json::MergePatch(status,
                       {{"kubernetesVersion", probe.kubernetes_version()},
                        {"clusterID", probe.cluster_id()}});
    }
    if (health.ready) {
      json::Erase(status, {"lastContactTime"});
    } else if (member.last_contact.empty()) {
      ABSL_ASSIGN_OR_RETURN(const json::Value lease,
                            Hub(stop).Read(Leases(), LeaseOf(member.name)));
      if (const std::string_view time =
              json::StringAt(lease, {"spec", "renewTime"});
          !time.empty())
        json::Ensure(status, {"lastContactTime"}) =
            engine::Timestamp(engine::TimeOf(time));
    }
    if (!health.ready) watch->survey_due = absl::InfinitePast();
    Tend(*watch, member, tombstones, health.ready && answered);
    if (watch->findings.unclaimed)
      json::Ensure(status, {"unclaimed"}) =
          ListUnclaimed(*watch->findings.unclaimed);
    json::Ensure(status, {"tombstones"}) =
        ListTombstones(tombstones, watch->findings);
    reply.set_status(json::Serialize(status));
    engine::AddCondition(reply, "Ready", health.ready, health.reason,
                         health.message);
    engine::RequeueAfter(reply, periods_.probe);
    return reply;
  }

 private:
  engine::Writer Hub(const std::stop_token& stop) const {
    return {parts_.context.host.gateway(), self_, parts_.context.host.leading(),
            stop};
  }

  engine::ObjectId LeaseOf(const std::string& member) const {
    return {Leases(), ns_, cluster::kContactLeasePrefix + member};
  }

  std::shared_ptr<Watch> Recall(const Member& member) {
    const absl::Time now = os::Monotonic();
    std::vector<std::shared_ptr<Watch>>
        old;  // Their sweeps end outside the lock.
    const absl::MutexLock lock(mutex_);
    std::erase_if(watches_, [&](const auto& it) {
      const bool gone =
          it.first == member.name
              ? it.second->uid != member.uid
              : now > it.second->visited_at + periods_.probe + absl::Minutes(2);
      if (gone) old.push_back(it.second);
      return gone;
    });
    std::shared_ptr<Watch>& watch = watches_[member.name];
    if (watch == nullptr) watch = std::make_shared<Watch>();
    watch->uid = member.uid;
    watch->visited_at = now;
    return watch;
  }

  // Passes that something else caused must not hurry the count.
  void Count(Watch& watch, bool answered) const {
    const absl::Time now = os::Monotonic();
    if (answered) {
      watch.failures = 0;
    } else if (now > watch.failed_at + periods_.probe / 2) {
      ++watch.failures;
      watch.failed_at = now;
    }
  }

  // In a Lease, so that the status is not written at rest.
  void NoteContact(const json::Value& object,
                   const std::stop_token& stop) const {
    const engine::Parent parent(object);
    json::Value owner = parent.OwnerReference();
    json::MergePatch(owner, {{"blockOwnerDeletion", nullptr}});
    json::Value lease = {{"apiVersion", Leases().api_version},
                         {"kind", Leases().kind},
                         {"metadata",
                          {{"namespace", ns_},
                           {"name", LeaseOf(parent.id().name).name},
                           {"ownerReferences", json::Array(1, owner)}}}};
    json::Ensure(lease, {"metadata", "labels", cluster::kMemberLabel}) =
        parent.id().name;
    json::Ensure(lease, {"spec", "renewTime"}) = absl::FormatTime(
        "%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
    const absl::Status status =
        Hub(stop)
            .Send(engine::Order::On(lease, cluster::api::Write::VERB_APPLY,
                                    lease, nullptr, "renew"))
            .status();
    LOG_IF_EVERY_N_SEC(WARNING, !status.ok() && !stop.stop_requested(), 60)
        << status.message();
  }

  void Tend(Watch& watch, const Member& member,
            const std::vector<json::Value>& tombstones, bool reachable) const {
    Findings& findings = watch.findings;
    if (watch.sweep.valid() && watch.sweep.wait_for(std::chrono::seconds(0)) ==
                                   std::future_status::ready) {
      Findings fresh = watch.sweep.get();
      findings.held_up = std::move(fresh.held_up);
      if (fresh.unclaimed) {
        findings.unclaimed = std::move(fresh.unclaimed);
        watch.survey_due = os::Monotonic() + periods_.survey;
      }
    }
    if (findings.unclaimed && !findings.unclaimed->empty()) {
      if (const auto propagations = parts_.waker.Propagations();
          propagations.ok())
        DropClaimed(*propagations, member, *findings.unclaimed);
    }
    const bool survey = os::Monotonic() >= watch.survey_due;
    if (reachable && !watch.sweep.valid() && (survey || !tombstones.empty()))
      watch.sweep = std::async(std::launch::async, Sweep, parts_, member,
                               tombstones, survey, watch.stop.get_token());
  }

  const SweepParts parts_;
  const Roster& roster_;
  const MemberPeriods periods_;
  const std::string ns_;
  const engine::Spec self_{.name = "federation"};
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Watch>> watches_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void StartMemberController(const SweepParts& parts, const Roster& roster,
                           MemberPeriods periods) {
  const std::string& ns = parts.context.service.options().ns;
  engine::Host& host = parts.context.host;
  host.Add({.name = "suite.member-clusters",
            .parent = {engine::kApiVersion, "MemberCluster"},
            .related = {{{"v1", "ConfigMap"}, cluster::kMemberLabel}},
            .watch_namespace = ns,
            .allowed_namespaces = {ns},
            // A probe of a member that hangs holds one for three seconds.
            .workers = 32},
           std::make_shared<MemberReconciler>(parts, roster, periods),
           host.gateway());
}

}  // namespace trimtab::federation
