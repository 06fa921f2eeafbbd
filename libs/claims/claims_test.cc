#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "libs/claims/crds.h"
#include "libs/claims/preview.h"
#include "libs/claims/structs.h"
#include "libs/engine/readiness.h"
#include "libs/json/yaml.h"

namespace trimtab::claims {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

json::Value Yaml(const std::string& text) {
  return json::ParseYaml(text).value().at(0);
}

json::Value MakeDefinition(const std::string& patch = "{}") {
  json::Value definition = Yaml(R"(
apiVersion: trimtab.io/v1alpha1
kind: CompositeResourceDefinition
metadata: {name: xdbs.example.org}
spec:
  group: example.org
  names: {kind: XDb, plural: xdbs}
  claimNames: {kind: Db, plural: dbs}
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          properties:
            metadata: {properties: {name: {maxLength: 30}}}
            spec:
              required: [disks]
              properties:
                disks: {type: array, items: {type: object, properties: {size: {type: integer, default: 7}}}}
                resourceRef: {type: integer}
            status: {required: [host], properties: {host: {type: string}}}
)");
  json::MergePatch(definition, Yaml(patch));
  return definition;
}

TEST(RenderCrds, AddsItsFieldsOverTheAuthorsAndLetsAFailureBeTold) {
  const auto crds = RenderCrds(MakeDefinition(R"(
metadata: {labels: {a: x, b: x, trimtab.io/parent: x}, annotations: {c: x}}
spec: {defaultCompositeDeletePolicy: Foreground, metadata: {labels: {b: z}, annotations: {d: z}}})"))
                        .value();
  ASSERT_THAT(crds, SizeIs(2));
  EXPECT_EQ(json::At(crds[1], {"metadata"}),
            Yaml("{name: dbs.example.org, labels: {b: z}, annotations: "
                 "{d: z}}"));
  const json::Value& fields =
      crds[1].at_pointer("/spec/versions/0/schema/openAPIV3Schema/properties");
  EXPECT_EQ(fields.at_pointer("/metadata/properties/name/maxLength"), 30);
  EXPECT_EQ(fields.at_pointer("/spec/required"), Yaml("[disks]"));
  EXPECT_EQ(fields.at_pointer("/spec/properties/resourceRef/type"), "object");
  EXPECT_EQ(fields.at_pointer("/spec/properties/compositeDeletePolicy/default"),
            "Foreground");
  EXPECT_TRUE(json::At(fields, {"spec", "properties", "claimRef"}).is_null());
  EXPECT_TRUE(json::At(fields, {"status", "required"}).is_null());
}

TEST(RenderCrds, NamesTheCauseOfEachRefusal) {
  for (const auto& [patch, cause] : std::map<std::string, std::string>{
           {"{metadata: {name: x}}", "metadata.name must be xdbs.example.org"},
           {"{spec: {group: apps}}", "must be a domain"},
           {"{spec: {group: rbac.authorization.k8s.io}}", "is reserved"},
           {"{spec: {names: null}}", "spec.names.kind"},
           {"{spec: {claimNames: {plural: Dbs}}}", "lower-case"},
           {"{spec: {claimNames: {kind: XDb}}}", "must differ"},
           {"{spec: {versions: []}}", "exactly one"},
           {"{spec: {versions: [{name: v1}]}}", "v1 has no schema"},
           {"{spec: {versions: [{name: v1, referenceable: true, schema: "
            "{openAPIV3Schema: {}}}]}}",
            "must be served"}}) {
    EXPECT_THAT(RenderCrds(MakeDefinition(patch)).status().message(),
                HasSubstr(cause));
  }
}

// Stored objects are found by these, so they can never change.
TEST(Names, AreThoseOfEveryRelease) {
  EXPECT_EQ(DerivedName("orders", "shop/orders"), "orders-644f7b8cf5");
  EXPECT_EQ(Definition{.name = "xdbs.example.org"}.ClaimController(),
            "suite.claim.xdbs.example.org");
}

TEST(Names, FitAndDifferForAnyInput) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::set<std::string> stems;
  std::set<std::string> names;
  for (int i = 0; i < 2000; ++i) {
    std::string stem = "a";
    for (size_t left = random() % 90; left > 0; --left)
      stem += "a-.0"[random() % 4];
    const size_t limit = 10 + random() % 54;
    const std::string name = DerivedName(stem, stem, limit);
    ASSERT_TRUE(kube::IsDnsLabel(name) && name.size() <= limit) << name;
    ASSERT_TRUE(kube::IsLabelValue(
        Definition{.name = stem + "z"}.CompositeController()));
    if (stems.insert(stem).second) ASSERT_TRUE(names.insert(name).second);
  }
}

TEST(Structs, KeepEveryValueOrSayWhichTheyCannot) {
  const json::Value exact = Yaml(
      "{a: [1, -9007199254740991, 0.5, 1.0e+300, null, {b: [], c: {}}], d: "
      "'9007199254740993', e: true}");
  google::protobuf::Struct message;
  ToStruct(exact, message);
  EXPECT_EQ(json::Serialize(FromStruct(message).value()),
            json::Serialize(exact));
  ToStruct(Yaml("{spec: {id: 9007199254740993}}"), message);
  EXPECT_THAT(FromStruct(message).status().message(),
              HasSubstr(".spec.id is 2^53 or more"));
}

class PipelineTest : public ::testing::Test, public engine::Reconciler {
 protected:
  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    asked_.push_back(request);
    return reply_;
  }

  // `steps` names the pipeline: "r" is the reconciler, any other a function.
  absl::StatusOr<std::vector<json::Value>> Run(
      const std::vector<std::string>& steps) {
    json::Value composition = Yaml(R"(
{apiVersion: trimtab.io/v1alpha1, kind: Composition, metadata: {name: c}, spec: {pipeline: [],
  compositeTypeRef: {apiVersion: example.org/v1, kind: XDb}, serviceAccount: {namespace: o, name: a}}})");
    for (const std::string& step : steps) {
      composition.at_pointer("/spec/pipeline")
          .get_array()
          .push_back(Yaml(absl::StrCat(
              "{step: ", step, step == "r" ? ", reconciler" : ", function",
              ": {address: x}}")));
    }
    std::vector<json::Value> objects = objects_;
    objects.push_back(composition);
    objects.push_back(
        Yaml("{apiVersion: example.org/v1, kind: Db, metadata: {name: a}, "
             "spec: {disks: [{}]}}"));
    return Preview(MakeDefinition(), {objects, observed_, "shop"},
                   {.function = [this](const Step& step) -> Function {
                      return [script = functions_.at(step.name)](
                                 const auto& request, const auto&) {
                        fn::RunFunctionResponse response;
                        *response.mutable_desired() = request.desired();
                        script(request, response);
                        return response;
                      };
                    },
                    .reconciler =
                        [this](const Step&) {
                          return std::shared_ptr<engine::Reconciler>(
                              this, [](auto*) {});
                        },
                    .has_status = [](const engine::Kind&) { return true; }});
  }

  static fn::Resource& Want(fn::RunFunctionResponse& response,
                            const std::string& name) {
    fn::Resource& resource =
        (*response.mutable_desired()->mutable_resources())[name];
    ToStruct(Yaml("{apiVersion: v1, kind: ConfigMap}"),
             *resource.mutable_resource());
    return resource;
  }

  static fn::ResourceSelector& Require(fn::RunFunctionResponse& response,
                                       const std::string& key) {
    fn::ResourceSelector& selector =
        (*response.mutable_requirements()->mutable_resources())[key];
    selector.set_api_version("v1");
    selector.set_kind("Secret");
    return selector;
  }

  std::map<std::string, std::function<void(const fn::RunFunctionRequest&,
                                           fn::RunFunctionResponse&)>>
      functions_;
  std::vector<json::Value> objects_ = {
      Yaml("{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: o}, "
           "stringData: {k: v}}")};
  std::vector<json::Value> observed_;
  v1::ReconcileResponse reply_;
  std::vector<v1::ReconcileRequest> asked_;
};

TEST_F(PipelineTest, EachStepReplacesTheDesiredStateAndTheContext) {
  functions_["one"] = [](const auto& request, auto& response) {
    EXPECT_EQ(FromStruct(request.observed().composite().resource())
                  ->at_pointer("/spec/disks/0/size"),
              7);
    Want(response, "kept").set_ready(fn::READY_TRUE);
    Want(response, "dropped");
    ToStruct(Yaml("{from: one}"), *response.mutable_context());
  };
  functions_["two"] = [](const auto& request, auto& response) {
    EXPECT_EQ(FromStruct(request.context()).value(), Yaml("{from: one}"));
    response.mutable_desired()->mutable_resources()->erase("dropped");
  };
  functions_["three"] = [](const auto& request, auto&) {
    EXPECT_THAT(request.context().fields(), SizeIs(0));
  };
  const auto output = Run({"one", "two", "three"}).value();
  ASSERT_THAT(output, SizeIs(2));
  EXPECT_TRUE(engine::Holds(output[0], "Ready"));
  EXPECT_EQ(output[1].at_pointer("/metadata/namespace"), "shop");
  EXPECT_EQ(output[1].at_pointer("/metadata/labels/crossplane.io~1claim-name"),
            "a");
}

TEST_F(PipelineTest, ReadinessNeedsEveryResourceUnlessTheCompositeSaysSo) {
  functions_["one"] = [](const auto&, auto& response) {
    Want(response, "silent");
    fn::Condition& condition = *response.add_conditions();
    condition.set_type("Ready");
    condition.set_status(fn::STATUS_TRUE);
  };
  functions_["two"] = [](const auto&, auto& response) {
    response.mutable_desired()->mutable_composite()->set_ready(fn::READY_TRUE);
  };
  EXPECT_EQ(
      json::At(engine::ConditionOf(Run({"one"})->at(0), "Ready"), {"message"}),
      "Not ready: silent");
  EXPECT_TRUE(engine::Holds(Run({"one", "two"})->at(0), "Ready"));
}

TEST_F(PipelineTest,
       RequirementsAreAnsweredUntilTheyRepeatAndReachNoOtherStep) {
  std::vector<int> found;
  functions_["one"] = [&](const auto& request, auto& response) {
    Require(response, "there").set_match_name("s");
    Require(response, "absent").set_match_name("t");
    Require(response, "blank").set_match_name("");
    found.clear();
    for (const char* key : {"there", "absent", "blank"}) {
      if (request.required_resources().contains(key))
        found.push_back(request.required_resources().at(key).items_size());
    }
  };
  ASSERT_TRUE(Run({"one", "r"}).ok());
  EXPECT_THAT(found, ElementsAre(1, 0, 0));
  EXPECT_THAT(asked_.back().related(), SizeIs(0));

  functions_["one"] = [](const auto& request, auto& response) {
    Require(response, request.meta().tag()).set_match_name("s");
  };
  EXPECT_THAT(Run({"one"}).status().message(), HasSubstr("after 6 calls"));
  functions_["one"] = [](const auto&, auto& response) {
    (*Require(response, "k").mutable_match_labels()->mutable_labels())["a"] =
        "b,!c";
  };
  EXPECT_THAT(Run({"one"}).status().message(), HasSubstr("invalid label"));
}

TEST_F(PipelineTest, ANamespacedObjectCannotPointAtAnotherNamespacesSecret) {
  for (const auto& [ns, keys] : {std::pair{"o", 1}, {"shop", 0}}) {
    observed_ = {Yaml(absl::StrCat(
        "{apiVersion: a.io/v1, kind: Bucket, metadata: {name: b, namespace: ",
        ns,
        ", annotations: {crossplane.io/composition-resource-name: b}}, "
        "spec: {writeConnectionSecretToRef: {namespace: o, name: s}}}"))};
    int seen = -1;
    functions_["one"] = [&](const auto& request, auto&) {
      seen = request.observed().resources().at("b").connection_details_size();
    };
    ASSERT_TRUE(Run({"one"}).ok());
    EXPECT_EQ(seen, keys);
  }
}

TEST_F(PipelineTest, AReconcilerSeesEarlierStepsAndItsSilenceIsNotReadiness) {
  EXPECT_FALSE(engine::Holds(Run({"r"})->at(0), "Ready"));
  functions_["one"] = [](const auto&, auto& response) {
    Want(response, "first");
  };
  ASSERT_TRUE(Run({"one", "r"}).ok());
  ASSERT_THAT(asked_.back().desired(), SizeIs(1));
  EXPECT_TRUE(asked_.back().dry_run());

  json::Value edited = json::Parse(asked_.back().desired(0)).value();
  json::Ensure(edited, {"data", "k"}) = "v";
  reply_.add_children()->set_object(json::Serialize(edited));
  const auto output = Run({"one", "r"}).value();
  ASSERT_THAT(output, SizeIs(2));
  EXPECT_EQ(output[1].at_pointer("/data/k"), "v");
}

}  // namespace
}  // namespace trimtab::claims
