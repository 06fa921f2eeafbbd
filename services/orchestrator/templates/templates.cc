#include "services/orchestrator/templates/templates.h"

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "libs/engine/child_writes.h"
#include "libs/engine/manifest.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"
#include "libs/pki/digest.h"
#include "libs/templates/process.h"
#include "services/orchestrator/tenant_kind.h"

namespace trimtab::orchestrator::templates {
namespace {

namespace logic = ::trimtab::templates;
using engine::ObjectId;
using logic::Values;

// How far an instance has come: "Created", "Ready", or "Failed: " and the
// cause. It is not in the status, since a restored instance must not run again.
constexpr char kProgressAnnotation[] = "trimtab.io/instantiated";
// While some objects are missing: those that have existed.
constexpr char kMadeAnnotation[] = "trimtab.io/made";
constexpr std::string_view kFailed = "Failed: ";
constexpr char kWaitAnnotation[] = "template.alpha.openshift.io/wait-for-ready";
constexpr absl::Duration kPatience = absl::Hours(1);

constexpr char kProbeSpec[] =
    R"({"serviceAccountName":"trimtab-policy-probe","template":{"objects":[{}]}})";

std::string_view NoteOf(const engine::Spec& spec,
                        const engine::Parent& instance,
                        const char* annotation) {
  // A copy under another name has the annotation, but no record of its own.
  if (engine::Record::Of(spec, instance).kinds.empty()) return "";
  return json::StringAt(instance.object(),
                        {"metadata", "annotations", annotation});
}

std::string_view ProgressOf(const engine::Spec& spec,
                            const engine::Parent& instance) {
  return NoteOf(spec, instance, kProgressAnnotation);
}

absl::Time BirthOf(const json::Value& object) {
  return engine::TimeOf(
      json::StringAt(object, {"metadata", "creationTimestamp"}));
}

bool IsFinal(std::string_view progress) {
  return progress == "Ready" || progress.starts_with(kFailed);
}

bool IsUp(const json::Value& object) {
  const ObjectId id = ObjectId::Of(object);
  if (id.kind == "Route")
    return !json::StringAt(object, {"spec", "host"}).empty();
  if (id.kind == "DeploymentConfig") return engine::Holds(object, "Available");
  if (id.kind == "Build")
    return json::StringAt(object, {"status", "phase"}) == "Complete";
  // Whoever asks to wait for a custom resource expects it to have a status.
  return id.kind == "BuildConfig" ||
         engine::IsReady(
             object, id.group == "apps" || absl::StrContains(id.group, '.'));
}

bool HasFailed(const json::Value& object) {
  const ObjectId id = ObjectId::Of(object);
  if (id.group == "batch" && id.kind == "Job")
    return json::IntAt(object, {"status", "failed"}) > 0 && !IsUp(object);
  if (id.kind == "Build") {
    const std::string_view phase = json::StringAt(object, {"status", "phase"});
    return phase == "Failed" || phase == "Error" || phase == "Cancelled";
  }
  return id.kind.starts_with("Deployment") &&
         json::StringAt(engine::ConditionOf(object, "Progressing"),
                        {"status"}) == "False";
}

// One pass over one instance.
class Instantiation {
 public:
  Instantiation(const engine::Spec& spec, const v1::ReconcileRequest& request,
                json::Value instance)
      : spec_(spec),
        request_(request),
        instance_(std::move(instance)),
        source_(json::At(instance_.object(), {"spec", "template"})),
        progress_(ProgressOf(spec, instance_)) {}

  absl::StatusOr<v1::ReconcileResponse> Run() && {
    for (const std::string& text : request_.children()) {
      ABSL_ASSIGN_OR_RETURN(json::Value child, json::Parse(text));
      const ObjectId id = ObjectId::Of(child);
      live_.emplace(id, std::move(child));
    }
    if (IsFinal(progress_)) {
      Tell(progress_, "");
    } else {
      ABSL_ASSIGN_OR_RETURN(const std::optional<Values> values, Parameters());
      if (!values) return std::move(reply_);
      ABSL_ASSIGN_OR_RETURN(auto objects, logic::Process(source_, *values));
      Advance(objects);
    }
    ListObjects();
    return std::move(reply_);
  }

 private:
  const json::Value* Find(ObjectId id) const {
    if (id.ns.empty()) id.ns = instance_.id().ns;
    auto found = live_.find(id);
    // Or else its kind is cluster-scoped.
    id.ns.clear();
    if (found == live_.end()) found = live_.find(id);
    return found == live_.end() ? nullptr : &found->second;
  }

  // Nothing if the reply is made: it waits for a Secret, or makes ours.
  absl::StatusOr<std::optional<Values>> Parameters() {
    Values values;
    if (const auto name =
            json::StringAt(instance_.object(), {"spec", "secret", "name"});
        !name.empty()) {
      const v1::Related* answer =
          engine::Require(request_, reply_, {"v1", "Secret"}, name);
      if (answer == nullptr) return std::nullopt;
      if (answer->objects().empty()) {
        engine::AddCondition(
            reply_, "Ready", false, "SecretNotFound",
            absl::StrCat("The Secret ", name, " does not exist."));
        return std::nullopt;
      }
      values = Read(engine::FirstOf(*answer));
    }
    json::Value secret = {
        {"apiVersion", "v1"}, {"kind", "Secret"}, {"immutable", true}};
    const std::string name = instance_.id().name + "-parameters";
    json::Ensure(secret, {"metadata", "name"}) = name;
    if (const json::Value* stored = Find(ObjectId::Of(secret))) {
      engine::AddChild(reply_, secret).set_update(v1::Child::UPDATE_KEEP);
      Values generated = Read(*stored);
      generated.merge(values);
      ABSL_ASSIGN_OR_RETURN(const Values added,
                            logic::Generate(source_, generated));
      if (added.empty()) return generated;
      return absl::InvalidArgumentError(absl::StrCat(
          "the parameter ", added.begin()->first,
          " came after the values were generated: give it a value"));
    }

    ABSL_ASSIGN_OR_RETURN(Values generated, logic::Generate(source_, values));
    if (generated.empty()) return values;
    // What has been made has other values in it.
    if (!progress_.empty() || !live_.empty()) {
      engine::AddCondition(
          reply_, "Ready", false, "SecretNotFound",
          absl::StrCat("The Secret ", name,
                       ", with its generated values, has gone."));
      return std::nullopt;
    }
    for (const auto& [key, value] : generated)
      json::Ensure(secret, {"stringData", key}) = value;
    // Nothing is left behind by a template that cannot be processed.
    values.merge(generated);
    ABSL_RETURN_IF_ERROR(logic::Process(source_, values).status());
    engine::AddChild(reply_, secret).set_update(v1::Child::UPDATE_CREATE_ONLY);
    reply_.set_pending(true);
    return std::nullopt;
  }

  Values Read(const json::Value& secret) const {
    const auto data = engine::SecretData(secret);
    return logic::Declared(source_, {data.begin(), data.end()});
  }

  void Advance(std::vector<json::Value>& objects) {
    std::vector<std::string> awaited;
    std::string failure;
    bool all_exist = true;
    std::set<std::string> made = absl::StrSplit(
        NoteOf(spec_, instance_, kMadeAnnotation), ',', absl::SkipEmpty());
    absl::Time newest = BirthOf(instance_.object());
    for (size_t i = 0; i < objects.size(); ++i) {
      json::Value& object = objects[i];
      if (const auto stem =
              json::StringAt(object, {"metadata", "generateName"});
          !stem.empty() && ObjectId::Of(object).name.empty()) {
        json::Ensure(object, {"metadata", "name"}) = absl::StrCat(
            stem, pki::ShortDigest(absl::StrCat(instance_.id().name, "/", i))
                      .substr(0, 5));
      }
      const ObjectId id = ObjectId::Of(object);
      const json::Value* live = Find(id);
      if (live != nullptr) {
        made.insert(id.ToString());
        newest = std::max(newest, BirthOf(*live));
      }
      const bool due = progress_.empty() && !made.contains(id.ToString());
      all_exist &= !due;
      // Real templates have fields that Kubernetes lost years ago.
      json::Ensure(object, {"metadata", "annotations",
                            engine::kUnknownFieldsAnnotation}) = "Drop";
      // Each is made once, and is then the tenant's to change or delete.
      engine::AddChild(reply_, object)
          .set_update(due ? v1::Child::UPDATE_UNSPECIFIED
                          : v1::Child::UPDATE_KEEP);
      if (json::StringAt(
              object, {"metadata", "annotations", kWaitAnnotation}) != "true")
        continue;
      if (live == nullptr || !IsUp(*live)) awaited.push_back(id.ToString());
      if (live != nullptr && HasFailed(*live))
        failure = id.ToString() + " has failed.";
    }
    if (!all_exist) {
      Note("", absl::StrJoin(made, ","));
      reply_.set_pending(true);
      return;
    }

    const absl::Time deadline = newest + kPatience;
    const std::string waiting = "Not ready: " + engine::Summarize(awaited);
    if (failure.empty() && !awaited.empty() && absl::Now() >= deadline)
      failure = waiting + ", after an hour.";
    const std::string progress = !failure.empty()
                                     ? absl::StrCat(kFailed, failure)
                                 : awaited.empty() ? "Ready"
                                                   : "Created";
    if (!IsFinal(progress)) engine::RequeueAt(reply_, deadline, absl::Now());
    Note(progress, "");
    Tell(progress, waiting);
  }

  void Note(std::string_view progress, std::string_view made) {
    json::Value patch;
    for (const auto& [key, text] : {std::pair<const char*, std::string_view>{
                                        kProgressAnnotation, progress},
                                    {kMadeAnnotation, made}}) {
      if (text ==
          json::StringAt(instance_.object(), {"metadata", "annotations", key}))
        continue;
      json::Ensure(patch, {"metadata", "annotations", key}) =
          text.empty() ? json::Value() : json::Value(text);
    }
    if (!patch.is_null())
      engine::AddPatch(*reply_.mutable_patches(), instance_.object(), patch);
  }

  void Tell(std::string_view progress, std::string_view waiting) {
    if (absl::ConsumePrefix(&progress, kFailed)) {
      engine::AddCondition(reply_, "Ready", false, "Failed", progress);
      engine::AddCondition(reply_, "InstantiateFailure", true, "Failed",
                           progress);
    } else if (progress == "Ready") {
      engine::AddCondition(reply_, "Ready", true, "Created",
                           "Its objects have been made.");
    } else {
      engine::AddCondition(reply_, "Ready", false, "Waiting", waiting);
    }
  }

  // From the record, which a settled or a restored instance has too.
  void ListObjects() {
    engine::Record record = engine::Record::Of(spec_, instance_);
    record.others.merge(record.irreplaceable);
    json::Array objects;
    for (const ObjectId& id : record.others) {
      json::Object entry = {{"kind", id.kind}, {"name", id.name}};
      if (!id.group.empty()) entry["group"] = id.group;
      if (!id.ns.empty()) entry["namespace"] = id.ns;
      objects.push_back(std::move(entry));
    }
    reply_.set_status(
        json::Serialize(json::Object{{"objects", std::move(objects)}}));
  }

  const engine::Spec& spec_;
  const v1::ReconcileRequest& request_;
  const engine::Parent instance_;
  const json::Value& source_;
  const std::string_view progress_;
  std::map<ObjectId, json::Value> live_;
  v1::ReconcileResponse reply_;
};

class Templates : public TenantKind {
 public:
  explicit Templates(const Context& context)
      : TenantKind(context, kName, "TemplateInstance", kProbeSpec),
        context_(context) {}

  engine::Spec MakeSpec() override {
    engine::Spec spec = base();
    spec.any_child_kind = true;
    spec.record_children = true;
    // The account's rights are the only bound.
    spec.allowed_namespaces = {"*"};
    spec.allow_cluster_scoped = true;
    // A settled instance watches nothing, so it could not mend them after a
    // restore.
    spec.owner_references = false;
    return spec;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(json::Value instance, json::Parse(request.parent()));
    return Instantiation(base(), request, std::move(instance)).Run();
  }

  // The engine deletes what was made. A namespace that is being deleted takes
  // what is in it, and the rights to the rest.
  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    const engine::Parent instance(std::move(object));
    std::vector<std::string> left;
    for (const ObjectId& id : engine::Record::Of(base(), instance).others) {
      if (id.ns != instance.id().ns) left.push_back(id.ToString());
    }
    if (!request.has_delegate() && !left.empty())
      ABSL_RETURN_IF_ERROR(TellAdministrators(instance, left, stop));
    v1::FinalizeResponse reply;
    reply.set_done(true);
    return reply;
  }

 private:
  bool IsSettled(const engine::Parent& parent) const override {
    return IsFinal(ProgressOf(base(), parent));
  }

  absl::Status TellAdministrators(const engine::Parent& instance,
                                  const std::vector<std::string>& left,
                                  const std::stop_token& stop) const {
    v1::Event event;
    event.set_warning(true);
    event.set_reason("Abandoned");
    event.set_message(absl::StrCat(
        instance.id().ToString(),
        " went with its namespace, and left: ", absl::StrJoin(left, ", ")));
    LOG(WARNING) << event.message();
    engine::Spec about = base();
    about.parent = {"v1", "Namespace"};
    json::Value ns = about.parent.ToJson();
    json::Ensure(ns, {"metadata", "name"}) = instance.id().ns;
    const absl::Status status =
        engine::Writer(context_.cluster, about, context_.leading, stop)
            .Send(engine::Order::Create(
                engine::MakeEvent(about, engine::Parent(ns), event,
                                  absl::Now()),
                cluster::api::Write::VERB_CREATE, nullptr))
            .status();
    return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
  }

  const Context& context_;
};

}  // namespace

std::shared_ptr<BuiltIn> Make(const Context& context) {
  return std::make_shared<Templates>(context);
}

}  // namespace trimtab::orchestrator::templates
