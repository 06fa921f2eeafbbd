// `trimtab run` and `trimtab diff`.
#include <fcntl.h>

#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/operator.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

// A changed reconciler for Widgets, which notes each call that is no dry run.
constexpr char kCandidate[] = R"(
import sys
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
import trimtab

def reconcile(request):
    assert request.dry_run
    if request.name == "bad":
        raise trimtab.InvalidSpec("no such size")
    return trimtab.Desired([
        trimtab.manifest("v1", "ConfigMap", request.name, data={"k": "new", "url": "db://unspeakable@"}),
        trimtab.manifest("v1", "Secret", request.name, stringData={"password": "unspeakable"}),
    ], status={"count": 2}, events=[trimtab.Event("Seen", "it")], provisional=True)

trimtab.serve(reconcile)
)";

class LocalTest : public OperatorTest {
 protected:
  void TearDown() override {
    running_.Stop(absl::Seconds(10));
    OperatorTest::TearDown();
  }

  std::string Save(const std::string& name, const std::string& text) const {
    const std::string path = TheFolder().Path(name_ + name);
    EXPECT_EQ(os::WriteFile(path, text), absl::OkStatus());
    return path;
  }

  std::string WebsiteController() const {
    return Save(
        "controller.yaml",
        absl::StrReplaceAll(
            os::ReadFile(TheSuite().root() +
                         "/examples/website/controller.yaml")
                .value(),
            {{"metadata: {name: websites}", "metadata: {name: " + name_ + "}"},
             {"metadata:\n  name: websites", "metadata:\n  name: " + name_}}));
  }

  // Through a shell, which passes no signal on.
  void StartRun() {
    log_ = Save("log", "");
    const os::Descriptor log(open(log_.c_str(), O_WRONLY | O_APPEND));
    running_ =
        os::Process::Start(
            {{TheSuite().root() + "/cli/trimtab", "run", WebsiteController(),
              "-n", name_, "--kubeconfig", TheSuite().plane().kubeconfig(),
              "--", "sh", "-c", "\"$0\" & echo $! > \"$1\"; wait", program_,
              Save("pid", "")}},
            {.output = log.get(), .error = log.get()}, false)
            .value();
    ASSERT_EVENTUALLY(Log(), HasSubstr("Watching every Website"));
  }

  std::string Log() const { return os::ReadFile(log_).value(); }

  const std::string program_ =
      TheSuite().root() + "/examples/website/reconciler";
  std::string log_;
  os::Process running_;
};

TEST_F(LocalTest, RunShowsEachPassAndLeavesNoProcess) {
  StartRun();
  Apply("{kind: Website, metadata: {name: a}, spec: {content: Hi}}");
  ASSERT_EVENTUALLY(Ready("Website/a"), StartsWith("True"));
  Patch("ConfigMap/a", "{data: {index.html: defaced}}");
  ASSERT_EVENTUALLY(Log(), AllOf(HasSubstr("create Deployment " + name_ + "/a"),
                                 HasSubstr("was changed by kubectl-patch")));
  EXPECT_THAT(TrimtabAsAdmin({"diff", WebsiteController(), "-n", name_,
                              "--exit-code", "--", program_}),
              "0 of 1 would change.\n");

  const std::string child =
      "/proc/" + os::ReadFile(TheFolder().Path(name_ + "pid")).value();
  const std::string exe = child.substr(0, child.size() - 1) + "/exe";
  ASSERT_TRUE(std::filesystem::exists(exe));
  running_.Signal(SIGINT);
  ASSERT_EVENTUALLY(running_.Running() || std::filesystem::exists(exe), false);
  EXPECT_THAT(Log(), Not(HasSubstr("trimtab: ")));
}

TEST_F(LocalTest,
       RunNeitherStartsNorGoesOnBesideTheSameControllerInTheCluster) {
  Operate();
  EXPECT_THAT(TrimtabAsAdmin({"run", WebsiteController(), "--", program_}),
              AllOf(StartsWith("exit 1"), HasSubstr("would fight")));
  Patch("Controller/$N",
        "{metadata: {annotations: {trimtab.io/paused: 'true'}}}");
  StartRun();
  Patch("Controller/$N", "{metadata: {annotations: null}}");
  ASSERT_EVENTUALLY(running_.Running(), false);
  EXPECT_THAT(Log(), HasSubstr("would fight"));
}

TEST_F(LocalTest, ACommandThatCannotServeIsToldAtOnce) {
  EXPECT_THAT(TrimtabAsAdmin({"run", WebsiteController(), "--", "true"}),
              HasSubstr("true has ended"));
  EXPECT_THAT(
      TrimtabAsAdmin({"diff", WebsiteController(), "--", "no-such-program"}),
      HasSubstr("cannot run no-such-program"));
  EXPECT_THAT(TrimtabAsAdmin({"diff", WebsiteController()}),
              HasSubstr("end with --"));
  EXPECT_THAT(TrimtabAsAdmin(
                  {"diff", WebsiteController(), "--as=nobody", "--", program_}),
              HasSubstr("forbidden"));
}

TEST_F(LocalTest, DiffShowsEveryChangeAndNoSecretAndWritesNothing) {
  Operate();
  ReadyWidget("w", absl::StrCat("{children: [", Map("w", "{k: old}"), ", ",
                                Map("extra"), "]}"));
  ExpectRest();
  json::Value controller = Get("Controller/$N");
  json::Ensure(controller, {"spec", "finalize"}) = true;
  const std::vector<std::string> command = {
      "diff",         Save("controller.json", json::Serialize(controller)),
      "--as-account", "--",
      "python",       "-c",
      kCandidate,     TheSuite().root() + "/sdk/python"};

  const Audit audit;
  EXPECT_THAT(TrimtabAsAdmin(command),
              AllOf(HasSubstr(R"(~ data.k: "old" -> "new")"),
                    HasSubstr("create Secret " + name_ + "/w"),
                    HasSubstr(R"(+ data.password: "[secret]")"),
                    Not(HasSubstr("unspeakable")),
                    HasSubstr("delete ConfigMap " + name_ + "/extra"),
                    HasSubstr("+ metadata.finalizers[0]"),
                    HasSubstr("+ status.count: 2"), Not(HasSubstr("Event")),
                    Not(StartsWith("exit"))));
  EXPECT_THAT(audit.Writes(), IsEmpty());
  EXPECT_EQ(Field("ConfigMap/w", "/data/k"), "old");
  EXPECT_EQ(Field("Widget/w", "/metadata/finalizers"), "");
  EXPECT_TRUE(Exists("ConfigMap/extra"));
  EXPECT_THAT(Names("Secret"), IsEmpty());
  EXPECT_THAT(Names("Event"), IsEmpty());

  ReadyWidget("bad", "{}");
  EXPECT_THAT(TrimtabAsAdmin(command),
              AllOf(StartsWith("exit 1"), HasSubstr("fails: no such size")));
}

}  // namespace
}  // namespace trimtab::rig
