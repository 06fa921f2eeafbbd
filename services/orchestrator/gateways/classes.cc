#include "services/orchestrator/gateways/classes.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/oci/reference.h"
#include "services/orchestrator/gateways/gateways.h"
#include "services/orchestrator/pod_template.h"

namespace trimtab::orchestrator::gateways {
namespace {

bool HasConfiguration(const json::Value& gateway_class) {
  const json::Value& reference =
      json::At(gateway_class, {"spec", "parametersRef"});
  return json::StringAt(reference, {"group"}) == "trimtab.io" &&
         json::StringAt(reference, {"kind"}) == kConfigurationKind;
}

class Classes : public BuiltIn {
 public:
  explicit Classes(const Context& context) : context_(context) {}

  engine::Spec MakeSpec() override {
    engine::Spec spec =
        context_.SpecOf(kName, "gateway-classes", ApiKind("GatewayClass"));
    spec.selects = spec.finalizes = IsOurs;
    spec.related = {{OwnKind(kConfigurationKind)}, {ApiKind("Gateway")}};
    spec.allowed_namespaces = {"*"};
    spec.ready_condition = "Accepted";
    return spec;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value gateway_class,
                          json::Parse(request.parent()));
    v1::ReconcileResponse reply;
    Asker asker(request, reply);
    const absl::Status status = ConfigurationOf(gateway_class, asker).status();
    engine::AddCondition(
        reply, "Accepted", status.ok(),
        status.ok() ? "Accepted" : "InvalidParameters",
        status.ok() ? "Trimtab provisions its Gateways." : status.message());
    return reply;
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value gateway_class,
                          json::Parse(request.parent()));
    v1::FinalizeResponse reply;
    std::vector<json::Value> users =
        Asker(request, reply).All(ApiKind("Gateway"));
    std::erase_if(users, [&](const json::Value& it) {
      return json::StringAt(it, {"spec", "gatewayClassName"}) !=
             NameOf(gateway_class);
    });
    HoldFor(users, reply);
    return reply;
  }

 private:
  const Context& context_;
};

}  // namespace

std::shared_ptr<BuiltIn> MakeClasses(const Context& context) {
  return std::make_shared<Classes>(context);
}

bool IsOurs(const json::Value& gateway_class) {
  return HasConfiguration(gateway_class) ||
         json::StringAt(gateway_class, {"spec", "controllerName"}) ==
             "trimtab.io/gateway";
}

absl::Status CheckConfiguration(const json::Value& configuration) {
  const json::Value& spec = json::At(configuration, {"spec"});
  for (const char* plane : {"dataPlane", "controlPlane"}) {
    if (json::At(spec, {plane}).is_object())
      ABSL_RETURN_IF_ERROR(
          CheckPodTemplate(json::At(spec, {plane, "template"})))
              .SetPrepend()
          << plane << ": ";
  }
  for (const json::Value& plugin : json::ArrayAt(spec, {"plugins"}))
    ABSL_RETURN_IF_ERROR(
        oci::Reference::Parse(json::StringAt(plugin, {"image"})).status());
  return engine::ReadSelector(json::At(spec, {"namespaceSelector"})).status();
}

absl::StatusOr<json::Value> ConfigurationOf(const json::Value& gateway_class,
                                            Asker& asker) {
  if (!HasConfiguration(gateway_class))
    return absl::InvalidArgumentError(
        "spec.parametersRef must name a GatewayConfiguration, in the group "
        "trimtab.io");
  const std::string name(
      json::StringAt(gateway_class, {"spec", "parametersRef", "name"}));
  json::Value configuration = asker.One(OwnKind(kConfigurationKind), name);
  if (configuration.is_null())
    return absl::NotFoundError("the GatewayConfiguration " + name +
                               " does not exist");
  const std::string_view controller =
      json::StringAt(configuration, {"spec", "controllerName"});
  if (controller != json::StringAt(gateway_class, {"spec", "controllerName"}))
    return absl::InvalidArgumentError(
        absl::StrCat("the GatewayConfiguration ", name,
                     " is for the controllerName ", controller));
  ABSL_RETURN_IF_ERROR(CheckConfiguration(configuration));
  return configuration;
}

}  // namespace trimtab::orchestrator::gateways
