#include "integration_tests/rig/world.h"

#include <map>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "libs/cluster/direct.h"
#include "libs/cluster/remote.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"
#include "libs/sandbox/example.h"

namespace trimtab::rig {
namespace {

template <typename T>
T Must(absl::StatusOr<T> value) {
  CHECK_OK(value);
  return *std::move(value);
}

auto tls = sandbox::Suite::Tls::kFiles;

struct World {
  World()
      : folder(Must(
            sandbox::Folder::Open(::testing::TempDir() + "sandbox", false))),
        plane(Must(sandbox::ControlPlane::Start(
            folder,
            {.audit = true,
             .controllers = "garbagecollector,namespace,serviceaccount"}))),
        suite(Must(
            sandbox::Suite::Install(*plane, Must(sandbox::FindRoot()), tls))),
        admin(plane->client(), {}) {
    CHECK_OK(plane->Apply(Must(
        os::ReadFile(suite.root() + "/integration_tests/rig/kinds.yaml"))));
    CHECK_OK(sandbox::InstallWebsiteKind(suite));
    CHECK_OK(plane->StartControllerManager());
  }
  ~World() { folder.Destroy().IgnoreError(); }

  sandbox::Folder folder;
  std::unique_ptr<sandbox::ControlPlane> plane;
  sandbox::Suite suite;
  cluster::DirectCluster admin;
};

class WorldEnvironment : public ::testing::Environment {
 public:
  World& world() { return world_ ? *world_ : world_.emplace(); }
  void TearDown() override { world_.reset(); }

 private:
  std::optional<World> world_;
};

auto* const environment = static_cast<WorldEnvironment*>(
    ::testing::AddGlobalTestEnvironment(new WorldEnvironment));

bool IsNamespaced(const api::Kind& kind) {
  api::DescribeRequest request;
  *request.mutable_kind() = kind;
  const auto description = Admin().Describe(request, {});
  return !description.ok() || description->namespaced();
}

std::map<std::string, std::string>& Versions() {
  static std::map<std::string, std::string> versions = {
      {"ClusterRole", "rbac.authorization.k8s.io/v1"},
      {"ClusterRoleBinding", "rbac.authorization.k8s.io/v1"},
      {"Role", "rbac.authorization.k8s.io/v1"},
      {"RoleBinding", "rbac.authorization.k8s.io/v1"},
      {"Certificate", "trimtab.io/v1alpha1"},
      {"CertificateAuthority", "trimtab.io/v1alpha1"},
      {"Controller", "trimtab.io/v1alpha1"},
      {"AdmissionHook", "trimtab.io/v1alpha1"},
      {"MemberCluster", "trimtab.io/v1alpha1"},
      {"Propagation", "trimtab.io/v1alpha1"},
      {"ClusterPropagation", "trimtab.io/v1alpha1"},
      {"PropagatedVersion", "trimtab.io/v1alpha1"},
      {"ClusterPropagatedVersion", "trimtab.io/v1alpha1"},
      {"CompositeResourceDefinition", "trimtab.io/v1alpha1"},
      {"Composition", "trimtab.io/v1alpha1"},
      {"Build", "trimtab.io/v1alpha1"},
      {"BuildConfig", "trimtab.io/v1alpha1"},
      {"BuildProfile", "trimtab.io/v1alpha1"},
      {"ExternalAPI", "trimtab.io/v1alpha1"},
      {"ExternalEntity", "trimtab.io/v1alpha1"},
      {"GatewayConfiguration", "trimtab.io/v1alpha1"},
      {"GatewayExtension", "trimtab.io/v1alpha1"},
      {"ImageRegistry", "trimtab.io/v1alpha1"},
      {"ImageStream", "trimtab.io/v1alpha1"},
      {"Rollout", "trimtab.io/v1alpha1"},
      {"ControllerRevision", "apps/v1"},
      {"CronJob", "batch/v1"},
      {"Ingress", "networking.k8s.io/v1"},
      {"APIService", "apiregistration.k8s.io/v1"},
      {"MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1"},
      {"ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1"},
      {"CustomResourceDefinition", "apiextensions.k8s.io/v1"},
      {"Deployment", "apps/v1"},
      {"StatefulSet", "apps/v1"},
      {"Job", "batch/v1"},
      {"Lease", "coordination.k8s.io/v1"},
      {"ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1"},
      {"Website", "example.trimtab.io/v1"},
      {"Widget", "test.trimtab.io/v1"},
      {"Gadget", "test.trimtab.io/v1"},
      {"Planet", "test.trimtab.io/v1"}};
  return versions;
}

std::string NextName() {
  static int count = 0;
  return absl::StrCat("t", ++count);
}

}  // namespace

bool UseTheCertificateService() {
  tls = sandbox::Suite::Tls::kEnrolled;
  return true;
}

sandbox::Suite& TheSuite() { return environment->world().suite; }
const sandbox::Folder& TheFolder() { return environment->world().folder; }
cluster::Cluster& Admin() { return environment->world().admin; }

void StartService(sandbox::Suite::Replica replica) {
  const auto has = [&](const char* flag) {
    return std::ranges::any_of(replica.flags, [&](const std::string& it) {
      return it.starts_with(flag);
    });
  };
  if (!has("--review-period")) replica.flags.push_back("--review-period=1s");
  if (replica.service != "gateway" && !has("--lease-duration"))
    replica.flags.push_back("--lease-duration=4s");
  CHECK_OK(TheSuite().Start(std::move(replica)));
}

void Kill(const std::string& process) {
  TheFolder().Stop(process, absl::ZeroDuration());
}

void KillLeader(const std::string& service) {
  Kill(service);
  api::Write write;
  write.set_verb(api::Write::VERB_DELETE);
  *write.mutable_kind() = KindNamed("Lease");
  write.set_namespace_(sandbox::kSuiteNamespace);
  write.set_name("trimtab-" + service);
  Corner::Send(Admin(), write).IgnoreError();
}

std::string AddressOf(const std::string& process) {
  return Must(TheFolder().Address(process));
}

double Metric(const std::string& process, const std::string& prefix) {
  double sum = 0;
  const std::string text = TheSuite().Fetch(process, "/metrics").value_or("");
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    double value = 0;
    if (line.starts_with(prefix) &&
        absl::SimpleAtod(line.substr(line.rfind(' ')), &value))
      sum += value;
  }
  return sum;
}

std::string TrimtabAsAdmin(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), TheSuite().root() + "/cli/trimtab");
  const os::Outcome outcome =
      os::Run({std::move(arguments),
               {{"KUBECONFIG", TheSuite().plane().kubeconfig()}}})
          .value();
  return outcome.exit_code == 0 ? outcome.output
                                : absl::StrCat("exit ", outcome.exit_code, ": ",
                                               outcome.output, outcome.error);
}

unsigned Seed() {
  unsigned seed = 0;
  return absl::SimpleAtoi(os::Environment("TRIMTAB_SEED"), &seed) ? seed : 1;
}

bool FullRun() { return !os::Environment("TRIMTAB_FULL").empty(); }

void NameKind(const std::string& kind, const std::string& api_version) {
  Versions()[kind] = api_version;
}

api::Kind KindNamed(const std::string& kind) {
  const auto& versions = Versions();
  if (kind.starts_with("Late"))
    return cluster::MakeKind("late.trimtab.io/v1", kind);
  return cluster::MakeKind(versions.contains(kind) ? versions.at(kind) : "v1",
                           kind);
}

WorldTest::WorldTest() : Corner(Admin(), NextName()) {}

Corner::Corner(cluster::Cluster& admin, std::string name)
    : name_(std::move(name)), admin_(admin) {
  Apply("{kind: Namespace, metadata: {name: $N}}");
}

void WorldTest::TearDown() {
  if (!HasFailure()) return;
  for (const char* process :
       {"admission", "certificates", "federation", "gateway", "orchestrator"}) {
    const std::string log = TheFolder().Log(process);
    if (log.empty()) continue;
    std::cerr << "The end of the log of " << process << ":\n"
              << log.substr(log.size() - std::min<size_t>(log.size(), 2000));
  }
}

json::Value Corner::Yaml(const std::string& text) const {
  return Must(json::ParseYaml(absl::StrReplaceAll(text, {{"$N", name_}})))
      .at(0);
}

api::Write Corner::WriteObject(api::Write::Verb verb, json::Value object,
                               const std::string& manager) const {
  api::Write write;
  write.set_verb(verb);
  *write.mutable_kind() =
      KindNamed(std::string(json::StringAt(object, {"kind"})));
  if (const auto version = json::StringAt(object, {"apiVersion"});
      !version.empty()) {
    write.mutable_kind()->set_api_version(version);
  }
  json::Ensure(object, {"apiVersion"}) = write.kind().api_version();
  write.set_namespace_(json::StringAt(object, {"metadata", "namespace"}));
  if (write.namespace_().empty() && IsNamespaced(write.kind()))
    write.set_namespace_(name_);
  write.set_name(json::StringAt(object, {"metadata", "name"}));
  write.set_body(json::Serialize(object));
  write.set_field_manager(manager);
  write.set_force(verb == api::Write::VERB_APPLY);
  return write;
}

api::Write Corner::WriteOf(api::Write::Verb verb, const std::string& reference,
                           const std::string& yaml) const {
  const std::vector<std::string> parts =
      absl::StrSplit(absl::StrReplaceAll(reference, {{"$N", name_}}), '/');
  json::Value object = json::Object{{"kind", parts.front()}};
  json::Ensure(object, {"metadata", "name"}) = parts.back();
  if (parts.size() == 3)
    json::Ensure(object, {"metadata", "namespace"}) = parts[1];
  const bool whole =
      verb == api::Write::VERB_APPLY || verb == api::Write::VERB_CREATE;
  if (whole && !yaml.empty()) json::MergePatch(object, Yaml(yaml));
  api::Write write = WriteObject(verb, object, "test");
  if (!whole) write.set_body(yaml.empty() ? "" : json::Serialize(Yaml(yaml)));
  return write;
}

absl::StatusOr<std::string> Corner::Send(cluster::Cluster& cluster,
                                         const api::Write& write) {
  api::WriteRequest request;
  *request.add_writes() = write;
  return cluster::WriteOne(cluster, request, {});
}

absl::Status Corner::TryApply(json::Value object,
                              const std::string& manager) const {
  return Send(admin_,
              WriteObject(api::Write::VERB_APPLY, std::move(object), manager))
      .status();
}

void Corner::Apply(const std::string& yaml, const std::string& manager) const {
  for (const json::Value& object :
       Must(json::ParseYaml(absl::StrReplaceAll(yaml, {{"$N", name_}})))) {
    ASSERT_OK(TryApply(object, manager));
  }
}

void Corner::Create(const std::string& yaml) const {
  ASSERT_OK(Send(admin_, WriteObject(api::Write::VERB_CREATE, Yaml(yaml),
                                     "kubectl-client-side-apply")));
}

void Corner::Patch(const std::string& reference, const std::string& yaml,
                   const std::string& subresource) const {
  api::Write write = WriteOf(api::Write::VERB_MERGE_PATCH, reference, yaml);
  write.set_field_manager("kubectl-patch");
  write.set_subresource(subresource);
  ASSERT_OK(Send(admin_, write));
}

void Corner::Delete(const std::string& reference) const {
  ASSERT_OK(Send(admin_, WriteOf(api::Write::VERB_DELETE, reference)));
}

void Corner::Define(const std::string& kind) const {
  const std::string plural = absl::AsciiStrToLower(kind) + "s";
  json::Value crd = Get("CustomResourceDefinition/gadgets.test.trimtab.io");
  json::MergePatch(crd,
                   Yaml("{metadata: null, status: null, spec: {names: null}}"));
  json::MergePatch(
      crd,
      Yaml(absl::StrCat(
          "{metadata: {name: ", plural,
          ".late.trimtab.io}, spec: {group: late.trimtab.io, names: {kind: ",
          kind, ", plural: ", plural, "}}}")));
  ASSERT_OK(TryApply(crd));
  ASSERT_EVENTUALLY(TheSuite()
                        .plane()
                        .client()
                        .Send({.path = "/apis/late.trimtab.io/v1"})
                        .value_or(""),
                    ::testing::HasSubstr(plural));
}

void Corner::ApplyMany(int count,
                       const std::function<json::Value(int)>& make) const {
  for (int next = 0; next < count;) {
    api::WriteRequest request;
    while (next < count && request.writes_size() < 32) {
      *request.add_writes() =
          WriteObject(api::Write::VERB_APPLY, make(next++), "test");
    }
    const api::WriteResponse response = Must(admin_.Write(request, {}));
    for (const api::WriteResult& result : response.results())
      ASSERT_OK(cluster::StatusOf(result));
  }
}

json::Value Corner::Get(const std::string& reference) const {
  const api::Write target = WriteOf(api::Write::VERB_DELETE, reference);
  api::GetRequest request;
  *request.mutable_kind() = target.kind();
  request.set_namespace_(target.namespace_());
  request.set_name(target.name());
  const auto response = admin_.Get(request, {});
  return absl::IsNotFound(response.status())
             ? nullptr
             : Must(json::Parse(Must(response).object()));
}

std::string Corner::Field(const std::string& reference,
                          const std::string& pointer) const {
  const json::Value object = Get(reference);
  boost::system::error_code ignored;
  const json::Value* value = object.find_pointer(pointer, ignored);
  if (value == nullptr) return "";
  return value->is_string() ? std::string(value->get_string())
                            : json::SerializeSorted(*value);
}

std::string Corner::Condition(const std::string& reference,
                              const std::string& type) const {
  const json::Value object = Get(reference);
  const int64_t generation = json::IntAt(object, {"metadata", "generation"});
  for (const json::Value& condition :
       json::ArrayAt(object, {"status", "conditions"})) {
    if (json::StringAt(condition, {"type"}) == type &&
        json::IntAt(condition, {"observedGeneration"}, generation) ==
            generation) {
      return absl::StrCat(json::StringAt(condition, {"status"}), " ",
                          json::StringAt(condition, {"reason"}), ": ",
                          json::StringAt(condition, {"message"}));
    }
  }
  return "stale";
}

api::Query Corner::QueryOf(const std::string& kind,
                           const std::string& selector) const {
  api::Query query;
  *query.mutable_kind() = KindNamed(kind);
  if (IsNamespaced(query.kind())) query.set_namespace_(name_);
  query.set_label_selector(absl::StrReplaceAll(selector, {{"$N", name_}}));
  return query;
}

std::vector<json::Value> Corner::List(const std::string& kind,
                                      const std::string& selector) const {
  api::ListRequest request;
  *request.mutable_query() = QueryOf(kind, selector);
  std::vector<json::Value> objects;
  CHECK_OK(cluster::ListAll(admin_, request, {}, [&](const std::string& text) {
    objects.push_back(Must(json::Parse(text)));
    return absl::OkStatus();
  }));
  return objects;
}

std::vector<std::string> Corner::Names(const std::string& kind,
                                       const std::string& selector) const {
  std::vector<std::string> names;
  for (const json::Value& object : List(kind, selector))
    names.emplace_back(json::StringAt(object, {"metadata", "name"}));
  return names;
}

kube::ServiceAccount Corner::Grant(const std::string& name,
                                   const std::string& rules,
                                   bool cluster_wide) const {
  Apply(absl::StrReplaceAll(R"(
{kind: ServiceAccount, metadata: {name: NAME}}
---
{kind: ROLE, metadata: {name: $N-NAME}, rules: RULES}
---
kind: ROLEBinding
metadata: {name: $N-NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ROLE, name: $N-NAME}
subjects: [{kind: ServiceAccount, namespace: $N, name: NAME}]
)",
                            {{"NAME", name},
                             {"ROLE", cluster_wide ? "ClusterRole" : "Role"},
                             {"RULES", rules}}));
  return {name_, name};
}

std::string Corner::TokenOf(const kube::ServiceAccount& account) const {
  return Must(TheSuite().plane().Token(account, "trimtab"));
}

std::unique_ptr<cluster::Cluster> Corner::Gateway(const std::string& token,
                                                  const std::string& address) {
  return cluster::ThroughGateway(
      serving::Dial({.address = address,
                     .peer_id = sandbox::IdOf("gateway"),
                     .identity = Must(serving::Identity::Trusting(
                         Must(TheSuite().Trust())))}),
      [token] { return token; });
}

}  // namespace trimtab::rig
