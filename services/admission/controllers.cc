#include "services/admission/controllers.h"

#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"
#include "libs/os/wait.h"
#include "services/admission/route.h"

namespace trimtab::admission {
namespace {

using Request = engine::v1::ReconcileRequest;
using Response = engine::v1::ReconcileResponse;

// The chart's. It owns every registration, so that the garbage collector takes
// them away after an uninstall, with no help from a running suite.
constexpr char kAnchor[] = "trimtab-admission";

// How long a hook that was ready may fail its probe before its status says so.
constexpr absl::Duration kPatience = absl::Seconds(30);

engine::Kind ClusterRoles() {
  return {"rbac.authorization.k8s.io/v1", "ClusterRole"};
}

struct Trouble {
  std::string reason;  // Empty for none.
  std::string message;
};

class HookReconciler : public engine::Reconciler {
 public:
  explicit HookReconciler(const Context& context) : context_(context) {}

  absl::StatusOr<Response> Reconcile(const Request& request,
                                     const std::stop_token& stop) override {
    Response reply;
    const engine::v1::Related* anchor =
        engine::Require(request, reply, ClusterRoles(), kAnchor);
    if (anchor == nullptr) return reply;
    if (anchor->objects().empty())
      return absl::FailedPreconditionError(
          "the ClusterRole trimtab-admission has gone: install the chart "
          "again");
    const Front front = context_.front();
    ABSL_ASSIGN_OR_RETURN(const json::Value hook,
                          json::Parse(request.parent()));
    ABSL_ASSIGN_OR_RETURN(const HookSpec spec, HookSpec::Read(hook, front.ns));
    ABSL_ASSIGN_OR_RETURN(const std::string path, context_.paths.Of(spec.name));
    Registration registration = MakeRegistration(spec, front, path);
    json::Value owner =
        engine::Parent(json::Parse(anchor->objects(0)).value_or(nullptr))
            .OwnerReference();
    json::MergePatch(
        owner, {{"controller", nullptr}, {"blockOwnerDeletion", nullptr}});
    json::Ensure(registration.object, {"metadata", "ownerReferences"}) =
        json::Array(1, owner);
    engine::AddChild(reply, registration.object);
    reply.set_complete(true);

    const bool stored =
        !request.children().empty() &&
        request.children(0).find(registration.digest) != std::string::npos;
    const Trouble trouble =
        stored ? Probe(spec, registration.digest, front.ns, stop)
               : Trouble{"Registering", "Its registration is being written."};
    const absl::Duration troubled =
        TroubledFor(spec.version, !trouble.reason.empty());
    const bool was_ready = engine::IsReady(hook, true);
    if (trouble.reason.empty() || (was_ready && troubled < kPatience)) {
      engine::AddCondition(
          reply, "Ready", true, "Called",
          "The API server calls it, and its handler can be reached.");
    } else {
      engine::AddCondition(reply, "Ready", false, trouble.reason,
                           trouble.message);
    }
    engine::RequeueAfter(reply,
                         trouble.reason.empty()
                             ? absl::Seconds(30)
                             : std::clamp(troubled / 2, absl::Milliseconds(50),
                                          absl::Seconds(5)));
    return reply;
  }

 private:
  // Has the API server call the hook's registration, which always refuses.
  Trouble Probe(const HookSpec& spec, const std::string& digest,
                const std::string& ns, const std::stop_token& stop) {
    json::Value map = {
        {"apiVersion", "v1"},
        {"kind", "ConfigMap"},
        {"metadata", {{"name", "trimtab-probe"}, {"namespace", ns}}}};
    json::Ensure(map, {"metadata", "labels", kProbeLabel}) = spec.name;
    cluster::api::WriteRequest request;
    cluster::api::Write& write = *request.add_writes() =
        engine::Order::Create(map, cluster::api::Write::VERB_APPLY, nullptr)
            .write;
    write.set_field_manager("trimtab-admission");
    write.set_dry_run(true);
    const absl::Status status =
        cluster::WriteOne(context_.host.gateway(), request, stop).status();
    const size_t start = status.message().find(kProbeAnswer);
    const std::vector<std::string> answer = absl::StrSplit(
        start == std::string_view::npos ? "" : status.message().substr(start),
        absl::MaxSplits(';', 4));
    if (answer.size() == 5 && answer[1] == digest && answer[2] == spec.version)
      return {answer[3], answer[4]};
    if (status.ok() || answer.size() == 5)
      return {"Registering",
              "The API server, or a replica, has yet to load it."};
    // The API server quotes the URL, whose token must stay out of the status.
    return {"NotCalled",
            absl::StrReplaceAll(
                status.message(),
                {{context_.paths.Of(spec.name).value_or("/"), "/..."},
                 {"/" + digest, ""}})};
  }

  absl::Duration TroubledFor(const std::string& version, bool troubled) {
    const absl::MutexLock lock(mutex_);
    const absl::Time now = os::Monotonic();
    std::erase_if(troubles_, [&](const auto& it) {
      return it.second.last < now - kPatience ||
             (!troubled && it.first == version);
    });
    if (!troubled) return absl::ZeroDuration();
    Spell& spell = troubles_.try_emplace(version, Spell{now}).first->second;
    spell.last = now;
    return now - spell.first;
  }

  struct Spell {
    absl::Time first;
    absl::Time last;
  };

  const Context& context_;
  absl::Mutex mutex_;
  std::map<std::string, Spell> troubles_ ABSL_GUARDED_BY(mutex_);
};

class OwnKindsReconciler : public engine::Reconciler {
 public:
  explicit OwnKindsReconciler(const Context& context) : context_(context) {}

  absl::StatusOr<Response> Reconcile(const Request&,
                                     const std::stop_token&) override {
    const Front front = context_.front();
    const absl::StatusOr<std::string> path = context_.paths.Of(kOwnKinds);
    Response reply;
    // The key's arrival causes a pass.
    if (!path.ok()) return reply;
    engine::AddChild(
        reply,
        MakeRegistration(HookSpec::ForOwnKinds(front.ns), front, *path).object);
    return reply;
  }

 private:
  const Context& context_;
};

}  // namespace

engine::Controller& StartHooksController(const Context& context) {
  return context.host.Add(
      {.name = kHooksController,
       .parent = {engine::kApiVersion, "AdmissionHook"},
       .children = {RegistrationKind(false), RegistrationKind(true)},
       .related = {{ClusterRoles()}},
       .owner_references = false},
      std::make_shared<HookReconciler>(context), context.host.gateway());
}

engine::Controller& StartOwnKindsController(const Context& context) {
  return context.host.Add(
      {.name = kOwnKindsController,
       .parent = ClusterRoles(),
       .selects =
           [](const json::Value& it) {
             return json::StringAt(it, {"metadata", "name"}) == kAnchor;
           },
       .children = {RegistrationKind(false)},
       .ready_condition = "",
       .workers = 1},
      std::make_shared<OwnKindsReconciler>(context), context.host.gateway());
}

}  // namespace trimtab::admission
