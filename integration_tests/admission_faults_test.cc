// The admission service's port, and its life: bad clients, rolls, rotations,
// death.
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <csignal>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "integration_tests/rig/admission.h"
#include "integration_tests/rig/proxy.h"
#include "integration_tests/rig/tap.h"
#include "libs/os/file.h"
#include "libs/sandbox/example.h"

namespace trimtab::rig {
namespace {

using review::ReviewRequest;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using Code = absl::StatusCode;

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

constexpr char kReview[] =
    R"({"apiVersion":"admission.k8s.io/v1","request":{"uid":"u","object":{}}})";

review::ReviewResponse Stamp(const ReviewRequest& request) {
  json::Value object = json::Parse(request.object()).value();
  json::Ensure(object, {"metadata", "labels", "stamp"}) = "yes";
  return Allow(object);
}

// Sends `text` over TLS, and keeps the connection without reading the answer.
os::Descriptor SendAndLeave(const std::string& address,
                            const std::string& text) {
  os::Descriptor connection = Connect(address);
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(
      SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(context.get()),
                                                      SSL_free);
  SSL_set_fd(tls.get(), connection.get());
  EXPECT_EQ(SSL_connect(tls.get()), 1);
  EXPECT_EQ(SSL_write(tls.get(), text.data(), static_cast<int>(text.size())),
            text.size());
  return connection;
}

class AdmissionFaultTest : public AdmissionFixture {
 protected:
  static void SetUpTestSuite() {
    StartCertificates();
    StartService({"gateway"});
    StartService({"admission"});
    ASSERT_OK(TheSuite().plane().Apply(
        "{apiVersion: v1, kind: Namespace, metadata: {name: handlers}}"));
  }

  static kube::Config Front(const std::string& process = "admission") {
    return {.server = "https://" + AddressOf(process + "-https"),
            .ca_pem = TheSuite().Trust().value()};
  }

  static absl::StatusOr<std::string> Post(const std::string& path,
                                          const std::string& body,
                                          kube::Config config = Front()) {
    return kube::Client(std::move(config))
        .Send({.method = "POST", .path = path, .body = body});
  }

  // Creates ConfigMaps, one after another, each of which must get its stamp.
  std::jthread Traffic() {
    return std::jthread([this](const std::stop_token& stop) {
      while (os::Sleep(stop, absl::Milliseconds(10))) {
        const auto stored =
            Submit(absl::StrCat("ConfigMap/m", requests_.load()));
        EXPECT_EQ(stored.status(), absl::OkStatus());
        EXPECT_EQ(json::StringAt(stored.value_or(nullptr),
                                 {"metadata", "labels", "stamp"}),
                  "yes");
        ++requests_;
      }
    });
  }

  void AwaitMoreTraffic() {
    const int before = requests_;
    ASSERT_EVENTUALLY(requests_.load(), ::testing::Gt(before + 20));
  }

  std::atomic<int> requests_ = 0;
};

TEST_F(AdmissionFaultTest,
       AStrangerLearnsNothingAndABadReviewIsRefusedClearly) {
  const ScriptedHandler handler(name_,
                                [](const ReviewRequest&) { return Allow(); });
  ReadyHook(name_);
  const std::string path = PathOf(name_);
  const absl::Status unknown = Post("/nothing", "{").status();
  EXPECT_TRUE(absl::IsNotFound(unknown));
  for (const std::string& wrong :
       {"/" + name_, "/" + name_ + "/", path.substr(0, path.size() - 1),
        path + "0", "/other" + path.substr(path.rfind('/'))}) {
    EXPECT_EQ(Post(wrong, kReview).status(), unknown) << wrong;
  }
  EXPECT_EQ(kube::Client(Front()).Send({.path = path}).status(), unknown);
  EXPECT_THAT(handler.requests(), IsEmpty());

  EXPECT_THAT(Post(path, "{"),
              Fails(Code::kInvalidArgument, "the review is not JSON"));
  EXPECT_THAT(Post(path, "[]"),
              Fails(Code::kInvalidArgument, "not an AdmissionReview"));
  EXPECT_THAT(Post(path, std::string(100'000, '[')),
              Fails(Code::kInvalidArgument, "too deep"));
  EXPECT_THAT(Post(path, std::string(17 << 20, ' ')),
              Fails(Code::kInvalidArgument, "16 MiB"));
  EXPECT_THAT(Post(path, kReview).value_or(""),
              HasSubstr(R"("uid":"u","allowed":true)"));
  EXPECT_THAT(TheFolder().Log("admission"), Not(HasSubstr(path)));
}

TEST_F(AdmissionFaultTest,
       PathsChangeByThemselvesAndNoRequestFailsEvenForAPausedHook) {
  const ScriptedHandler stamper(name_ + "-stamp", Stamp);
  const ScriptedHandler handler(name_,
                                [](const ReviewRequest&) { return Allow(); });
  const ScriptedHandler paused(name_ + "-paused",
                               [](const ReviewRequest&) { return Allow(); });
  ReadyHook(stamper.name(), "{type: Mutating}");
  ReadyHook(name_);
  ReadyHook(paused.name());
  Patch("AdmissionHook/$N-paused",
        "{metadata: {annotations: {trimtab.io/paused: 'true'}}}");
  ASSERT_EVENTUALLY(Ready("AdmissionHook/$N-paused"), HasSubstr("Paused"));
  const std::string leaked = PathOf(name_);
  StartService({.service = "admission", .flags = {"--key-period=6s"}});
  {
    const std::jthread traffic = Traffic();
    ASSERT_EVENTUALLY(PathOf(name_), Not(leaked));
    const std::string second = PathOf(name_);
    ASSERT_EVENTUALLY(PathOf(name_), Not(second));
    AwaitMoreTraffic();
  }
  ASSERT_EVENTUALLY(Post(leaked, kReview), Fails(Code::kNotFound, ""));
  StartService({"admission"});
  Patch("AdmissionHook/$N-paused", "{metadata: {annotations: null}}");
}

TEST_F(AdmissionFaultTest, SlowClientsAndAHungHandlerAffectNoOtherHook) {
  absl::Notification over;
  const ScriptedHandler hung(name_ + "-hung", [&](const ReviewRequest&) {
    over.WaitForNotification();
    return Allow();
  });
  const absl::Cleanup release = [&] { over.Notify(); };
  const ScriptedHandler healthy(name_, Stamp);
  ReadyHook(name_, "{type: Mutating}");
  const std::string secrets =
      "rules: [{apiGroups: [''], resources: [secrets]}]";
  ReadyHook(hung.name(), "{timeoutSeconds: 4, " + secrets + "}");
  EXPECT_FALSE(Submit("Secret/s").ok());
  ASSERT_EVENTUALLY(Post(PathOf(hung.name()), kReview).value_or(""),
                    HasSubstr("its handler did not answer in time"));

  // More than it takes of each.
  ReadyHook(hung.name(), "{" + secrets + "}");
  const size_t before = hung.requests().size();
  const std::string request = absl::StrCat(
      "POST ", PathOf(hung.name()),
      " HTTP/1.1\r\nContent-Length: ", sizeof kReview - 1, "\r\n\r\n", kReview);
  std::vector<os::Descriptor> waiting;
  waiting.reserve(256);
  for (int i = 0; i < 256; ++i)
    waiting.push_back(SendAndLeave(AddressOf("admission-https"), request));
  ASSERT_EVENTUALLY(hung.requests().size(), before + 256);
  EXPECT_THAT(Post(PathOf(hung.name()), kReview).value_or(""),
              HasSubstr("256 reviews are waiting"));
  std::vector<os::Descriptor> silent;
  for (int i = 0; i < 530; ++i)
    ASSERT_TRUE(
        silent.emplace_back(Connect(AddressOf("admission-https"))).valid());
  const std::jthread traffic = Traffic();
  AwaitMoreTraffic();
  // Every one of them is closed in the end, the newest by its timeout.
  char byte = 0;
  ASSERT_EVENTUALLY(recv(silent.back().get(), &byte, 1, MSG_DONTWAIT), 0);
}

TEST_F(AdmissionFaultTest,
       NamedCertificatesAreChosenBySniAndReloadedAndAClientCanBeRequired) {
  const auto write = [&](const std::string& folder) {
    const pki::Validity validity =
        pki::Validity::From(absl::Now(), absl::Hours(1));
    const pki::Holder ca =
        pki::MakeAuthority({.subject = {{"CN", folder}}}, {}, validity).value();
    std::filesystem::create_directories(TheFolder().Path(folder));
    EXPECT_TRUE(sandbox::SaveKeyPair(
                    TheFolder().Path(folder + "/tls"),
                    pki::MakeLeaf({.dns_names = {"*.b.com", "x.a.b.com"}}, {},
                                  validity, ca)
                        .value())
                    .ok());
    return ca.certificate.Pem();
  };
  const std::string exact = write("exact");
  const std::string wild = write("wild");
  ASSERT_OK(os::WriteFile(TheFolder().Path("clients.crt"),
                          TheSuite().plane().authority().certificate_pem));
  StartService({"admission",
                "picky",
                {"--named-certificate=*.b.com=" + TheFolder().Path("wild"),
                 "--named-certificate=A.b.com=" + TheFolder().Path("exact"),
                 "--client-ca=" + TheFolder().Path("clients.crt"),
                 "--client-name=kube-apiserver"}});
  // 404 shows that the handshake has worked.
  const auto reaches = [&](const std::string& host, const std::string& trust,
                           const pki::KeyPair& own) {
    kube::Config config = Front("picky");
    config.tls_server_name = host;
    config.ca_pem = trust;
    config.client_certificate.content = own.certificate_pem;
    config.client_key.content = own.key_pem;
    return absl::IsNotFound(Post("/", "", config).status());
  };
  const pki::KeyPair server =
      TheSuite()
          .plane()
          .MakeLeaf({.subject = {{"CN", "kube-apiserver"}}})
          .value();
  EXPECT_TRUE(reaches("a.b.com", exact, server));
  EXPECT_TRUE(reaches("c.b.com", wild, server));
  EXPECT_FALSE(reaches("x.a.b.com", exact + wild, server));
  EXPECT_TRUE(reaches("trimtab-admission.trimtab-system.svc",
                      TheSuite().Trust().value(), server));
  const std::string renewed = write("exact");
  ASSERT_EVENTUALLY(reaches("a.b.com", renewed, server), true);

  EXPECT_FALSE(reaches("c.b.com", wild, {}));
  EXPECT_FALSE(reaches(
      "c.b.com", wild,
      TheSuite().plane().MakeLeaf({.subject = {{"CN", "alice"}}}).value()));
  const pki::KeyPair stranger =
      sandbox::LoadAuthority(TheFolder().Path("stranger"), "stranger").value();
  EXPECT_FALSE(reaches(
      "c.b.com", wild,
      sandbox::MakeLeafOf(stranger, {.subject = {{"CN", "kube-apiserver"}}})
          .value()));
  TheFolder().Stop("picky");
}

TEST_F(AdmissionFaultTest,
       TwoReplicasRollBehindALateBalancerWithNoMissedMutation) {
  Proxy balancer(AddressOf("admission-https"));
  const std::vector<std::string> flags = {
      "--webhook-url=https://" + balancer.address(), "--shutdown-delay=7s"};
  for (const char* replica : {"admission", "second"})
    StartService({"admission", replica, flags});
  const ScriptedHandler handler(name_, Stamp);
  // Failing open, a lost call shows as a missing stamp.
  ReadyHook(name_, "{type: Mutating, failurePolicy: Ignore}");
  ASSERT_OK(TryApply(
      MakeHook(name_ + "-broken",
               "{rules: [{apiGroups: [''], resources: [secrets]}], related: "
               "[{name: r, apiVersion: no.such/v1, kind: Kind}]}")));
  ASSERT_EVENTUALLY(Ready("AdmissionHook/$N-broken"),
                    StartsWith("False KindNotServed"));
  {
    const std::jthread traffic = Traffic();
    for (const auto& [old, other] :
         {std::pair{"admission", "second"}, {"second", "admission"}}) {
      AwaitMoreTraffic();
      const os::Process process = TheFolder().Find(old);
      process.Signal(SIGTERM);
      ASSERT_EVENTUALLY(TheSuite().Fetch(old, "/readyz").ok(), false);
      absl::SleepFor(
          absl::Seconds(3));  // The balancer's lag is the fault under test.
      balancer.SetTarget(AddressOf(absl::StrCat(other, "-https")));
      ASSERT_EVENTUALLY(process.Running(), false);
      StartService({"admission",
                    old,
                    {flags[0], old == std::string("admission")
                                   ? flags[1]
                                   : "--shutdown-delay=1ms"}});
    }
    AwaitMoreTraffic();
  }
  EXPECT_THAT(Submit("Secret/s"), Fails(Code::kInternal, "HTTP 500"));
  TheFolder().Stop("second");
  StartService({"admission"});
}

TEST_F(AdmissionFaultTest,
       NoRequestFailsInARotationWhetherAReplicaOrTheBundleIsLate) {
  Proxy balancer(AddressOf("admission-https"));
  Proxy news(AddressOf("certificates"));
  Proxy gateway(AddressOf("gateway"));
  // An Ingress with no host needs no related object, and so no gateway.
  // Every request gets a handshake of its own.
  const std::vector<std::string> flags = {
      "--webhook-url=https://" + balancer.address(),
      "--max-connection-age=1ns"};
  StartService(
      {.service = "admission", .flags = flags, .gateway = gateway.address()});
  StartService(
      {.service = "admission",
       .name = "second",
       .flags = {flags[0], flags[1], "--certificates=" + news.address()},
       .gateway = gateway.address()});
  ASSERT_OK(sandbox::StartUniqueHosts(TheSuite()));
  authority_ = "CertificateAuthority/trimtab";
  Patch(authority_, "{spec: {rotation: {settle: 2s}}}");
  int epoch = std::stoi(Status("epoch"));
  std::jthread traffic([&](const std::stop_token& stop) {
    while (os::Sleep(stop, absl::Milliseconds(20))) {
      balancer.SetTarget(
          AddressOf(requests_ % 2 == 0 ? "admission-https" : "second-https"));
      EXPECT_EQ(Submit("Ingress/i",
                       "{spec: {defaultBackend: {service: {name: s, port: "
                       "{number: 1}}}}}",
                       true)
                    .status(),
                absl::OkStatus());
      ++requests_;
    }
  });
  for (const auto& [late, why] :
       {std::pair{&news, "it has loaded epoch"},
        {&gateway, "it has not put the bundle to use"}}) {
    late->SetStalled(true);
    Ask("force-rotate");
    ASSERT_EVENTUALLY(Status("laggards"),
                      ::testing::ContainsRegex(
                          absl::StrCat("trimtab-admission [^\"]*: ", why)));
    AwaitMoreTraffic();
    EXPECT_EQ(Step(), absl::StrCat("Distribute ", epoch + 1));
    late->SetStalled(false);
    epoch += 3;
    ASSERT_EVENTUALLY(Step(), absl::StrCat("Stable ", epoch));
    AwaitMoreTraffic();
  }
  traffic = {};
  Delete("AdmissionHook/unique-hosts");
  TheFolder().Stop("second");
  StartService({"admission"});
}

// After the rotation, which would wait for each replica that this kills.
TEST_F(AdmissionFaultTest, AHookComesAndGoesThroughAKillAtAnyWrite) {
  const ScriptedHandler handler(name_, Stamp);
  Tap tap;
  const auto restart = [&] {
    KillLeader("admission");
    StartService({.service = "admission", .gateway = tap.address()});
  };
  const absl::Cleanup restore = [] { StartService({"admission"}); };
  const auto stamped = [&] {
    return json::At(Submit("ConfigMap/a", "", true).value_or(nullptr),
                    {"metadata", "labels", "stamp"})
        .is_string();
  };
  restart();
  int kills = 0;
  for (bool revived = true; revived; ++kills) {
    SCOPED_TRACE(kills);
    tap.KillAt("admission", 1 + (kills / 2), kills % 2 == 1);
    revived = false;
    const auto revive = [&] {
      if (tap.killed() && !std::exchange(revived, true)) restart();
    };
    ASSERT_OK(TryApply(MakeHook(name_, "{type: Mutating}")));
    ASSERT_EVENTUALLY(
        (revive(), Ready("AdmissionHook/$N").starts_with("True") && stamped()),
        true);
    Delete("AdmissionHook/$N");
    ASSERT_EVENTUALLY(
        (revive(), Exists("AdmissionHook/$N") ||
                       Exists("MutatingWebhookConfiguration/trimtab-$N")),
        false);
    tap.Disarm();
    revive();
  }
  EXPECT_GT(kills, 6);
}

// It takes the suite away, so it must be the last.
TEST_F(AdmissionFaultTest,
       ADeadWildcardHookLocksNeitherTheClusterNorTheSuiteNorAnUninstall) {
  const auto helm = [](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"helm", "--namespace=trimtab-system",
                      "--kubeconfig=" + TheSuite().plane().kubeconfig()});
    return os::Output({std::move(arguments)}).status();
  };
  ASSERT_OK(helm({"install", "--set=workloads=false", "trimtab",
                  TheSuite().root() + "/charts/trimtab", "--take-ownership",
                  "--force-conflicts"}));
  for (const char* ns : {"kube-system", "trimtab-system", "handlers"})
    ASSERT_EVENTUALLY(Exists(absl::StrCat("ServiceAccount/", ns, "/default")),
                      true);
  const std::string wildcard =
      "{namespaceSelector: null, rules: [{apiGroups: ['*'], resources: "
      "['*/*'], operations: ['*']}]}";
  {
    const ScriptedHandler handler(name_,
                                  [](const ReviewRequest&) { return Allow(); });
    ReadyHook(name_, wildcard);
  }
  const auto kill_all = [] {
    for (const char* process : {"admission", "gateway", "certificates"})
      Kill(process);
  };
  kill_all();
  EXPECT_THAT(Submit("ConfigMap/guarded"),
              Fails(Code::kInternal, "failed calling webhook"));
  EXPECT_THAT(Submit("ClusterRole/guarded"),
              Fails(Code::kInternal, "failed calling webhook"));
  ASSERT_OK(Submit("Node/$N"));
  ASSERT_OK(Submit("Lease/anywhere"));
  ASSERT_OK(Submit("Service/trimtab-system/s", "{spec: {ports: [{port: 1}]}}"));
  for (const char* ns : {"kube-system", "trimtab-system", "handlers"})
    ASSERT_OK(Submit(absl::StrCat("Pod/", ns, "/p"),
                     "{spec: {containers: [{name: c, image: i}]}}"));

  // From cold, with a CA that has to be made anew, and the handler still down.
  Delete("Secret/trimtab-system/trimtab-ca-trimtab");
  StartCertificates();
  for (const char* service : {"gateway", "orchestrator", "admission"})
    StartService({service});
  ASSERT_EVENTUALLY(Submit("ConfigMap/guarded"),
                    Fails(Code::kInternal, "cannot reach its handler"));
  ASSERT_OK(TryApply(MakeHook(name_ + "-edited", "{type: Mutating}")));
  ASSERT_EVENTUALLY(Names("MutatingWebhookConfiguration"),
                    ::testing::Contains("trimtab-" + name_ + "-edited"));

  kill_all();
  Kill("orchestrator");
  ASSERT_OK(helm({"uninstall", "trimtab"}));
  ASSERT_EVENTUALLY(Names("ValidatingWebhookConfiguration"), IsEmpty());
  ASSERT_EVENTUALLY(Names("MutatingWebhookConfiguration"), IsEmpty());
  ASSERT_EVENTUALLY(Submit("ConfigMap/guarded").status(), absl::OkStatus());
  EXPECT_TRUE(Exists("AdmissionHook/$N"));
}

}  // namespace
}  // namespace trimtab::rig
