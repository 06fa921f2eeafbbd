#include "libs/claims/composition.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/engine/replies.h"

namespace trimtab::claims {
namespace {

kube::ServiceAccount AccountIn(const json::Value& holder) {
  return {std::string(json::StringAt(holder, {"serviceAccount", "namespace"})),
          std::string(json::StringAt(holder, {"serviceAccount", "name"}))};
}

absl::StatusOr<Step> ReadStep(const json::Value& source,
                              const kube::ServiceAccount& account) {
  const bool is_function = json::At(source, {"function"}).is_object();
  const json::Value& callee =
      json::At(source, {is_function ? "function" : "reconciler"});
  Step step{
      .name = std::string(json::StringAt(source, {"step"})),
      .is_function = is_function,
      .address = std::string(json::StringAt(callee, {"address"})),
      .peer = AccountIn(callee),
      .timeout = absl::Seconds(json::IntAt(callee, {"timeoutSeconds"}, 30)),
      .finalizes = !is_function && json::BoolAt(callee, {"finalize"}),
      .input = json::At(source, {"input"})};
  if (step.address.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the step \"", step.name,
                     "\" needs a function.address or a reconciler.address"));
  }
  if (step.peer.name.empty()) step.peer = account;
  for (const json::Value& each : json::ArrayAt(source, {"credentials"})) {
    step.credentials[std::string(json::StringAt(each, {"name"}))] = {
        {"v1", "Secret"},
        json::StringAt(each, {"secretRef", "namespace"}),
        json::StringAt(each, {"secretRef", "name"})};
  }
  return step;
}

// Empty if it is to be searched for.
std::string_view ChosenName(const Definition& definition,
                            const json::Value& composite) {
  const json::Value& notes = json::At(composite, {"metadata", "annotations"});
  const bool owed = json::At(notes, {kCleanupAnnotation}).is_string();
  for (const std::string_view name : {
           owed ? "" : AskedFor(definition, composite),
           json::StringAt(notes, {kCompositionAnnotation}),
           // Replacing the composite takes its annotations, but not this.
           json::StringAt(composite, {"status", "compositionRef", "name"}),
       }) {
    if (!name.empty()) return name;
  }
  if (json::At(composite, {"spec", "compositionSelector"}).is_object())
    return "";
  return definition.default_composition;
}

}  // namespace

std::string_view AskedFor(const Definition& definition,
                          const json::Value& composite) {
  if (!definition.enforced_composition.empty())
    return definition.enforced_composition;
  return json::StringAt(composite, {"spec", "compositionRef", "name"});
}

absl::StatusOr<Composition> Composition::Read(const json::Value& object) {
  const json::Value& spec = json::At(object, {"spec"});
  Composition composition{
      .name = std::string(json::StringAt(object, {"metadata", "name"})),
      .account = AccountIn(spec),
      .secret_namespace = std::string(
          json::StringAt(spec, {"writeConnectionSecretsToNamespace"}))};
  if (composition.account.name.empty() ||
      json::ArrayAt(spec, {"pipeline"}).empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the Composition ", composition.name,
                     " needs a spec.serviceAccount and a spec.pipeline"));
  }
  if (composition.secret_namespace.empty())
    composition.secret_namespace = composition.account.ns;
  for (const json::Value& step : json::ArrayAt(spec, {"pipeline"})) {
    ABSL_ASSIGN_OR_RETURN(composition.steps.emplace_back(),
                          ReadStep(step, composition.account));
  }
  return composition;
}

absl::StatusOr<std::optional<Composition>> Choose(const Definition& definition,
                                                  const json::Value& composite,
                                                  const Answers& answers,
                                                  Needs& needs) {
  const std::string_view name = ChosenName(definition, composite);
  const json::Value& selector =
      json::At(composite, {"spec", "compositionSelector"});
  const v1::Related* answer = engine::Require(
      answers, needs,
      engine::MakeNeed({engine::kApiVersion, kCompositionKind}, "", name));
  if (answer == nullptr) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(const kube::LabelSelector labels,
                        engine::ReadSelector(name.empty() ? selector : nullptr),
                        _.SetPrepend() << "spec.compositionSelector: ");

  std::map<std::string, json::Value> fitting;
  for (const std::string& text : answer->objects()) {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(text));
    if (engine::Kind::Of(json::At(object, {"spec", "compositeTypeRef"})) ==
            definition.composite &&
        labels.Matches(engine::LabelsOf(object)))
      fitting[engine::ObjectId::Of(object).name] = std::move(object);
  }
  if (fitting.empty()) {
    return absl::NotFoundError(absl::StrCat(
        "there is no Composition ", name, name.empty() ? "" : " ", "for ",
        definition.composite.kind, " in ", definition.composite.api_version,
        labels.empty() ? "" : " that spec.compositionSelector matches"));
  }
  if (fitting.size() > 1 && !selector.is_object()) {
    std::vector<std::string> names;
    names.reserve(fitting.size());
    for (const auto& [each, object] : fitting) names.push_back(each);
    return absl::NotFoundError(absl::StrCat(
        "several Compositions fit, and the definition has no default: set "
        "spec.compositionRef to one of ",
        engine::Summarize(names)));
  }
  return Composition::Read(fitting.begin()->second);
}

}  // namespace trimtab::claims
