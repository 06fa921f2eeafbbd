// The backend "certManager": emits cert-manager's objects, and reports on them.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/readiness.h"
#include "services/certificates/backend.h"

namespace trimtab::certificates {
namespace {

constexpr char kVersion[] = "cert-manager.io/v1";

json::Value Make(std::string_view kind, std::string_view ns,
                 std::string_view name, const json::Value& decoration,
                 json::Value spec) {
  json::Value object = {{"apiVersion", kVersion},
                        {"kind", kind},
                        {"metadata", decoration},
                        {"spec", std::move(spec)}};
  json::Ensure(object, {"metadata", "name"}) = name;
  if (!ns.empty()) json::Ensure(object, {"metadata", "namespace"}) = ns;
  return object;
}

json::Value Reference(std::string_view kind, std::string_view name) {
  return {{"group", "cert-manager.io"}, {"kind", kind}, {"name", name}};
}

std::string IssuerName(const AuthoritySpec& authority) {
  return "trimtab-" + authority.name;
}

// Every default is spelled out, because cert-manager's differ.
json::Value CertificateFields(const json::Value& fields, pki::KeySpec key,
                              const Lifetime& life,
                              const json::Value& decoration) {
  using Algorithm = pki::KeySpec::Algorithm;
  json::Value spec = {
      {"duration", absl::FormatDuration(life.duration)},
      {"renewBefore", absl::FormatDuration(life.renew_before)},
      {"secretTemplate", decoration},
      {"privateKey",
       {{"algorithm", key.algorithm == Algorithm::kRsa     ? "RSA"
                      : key.algorithm == Algorithm::kEcdsa ? "ECDSA"
                                                           : "Ed25519"},
        {"encoding", "PKCS8"},
        {"rotationPolicy", "Always"}}}};
  if (key.algorithm != Algorithm::kEd25519)
    json::Ensure(spec, {"privateKey", "size"}) = key.bits;
  for (const char* name : {"commonName", "subject"}) {
    if (const json::Value& value = json::At(fields, {name});
        !json::IsEmpty(value))
      json::Ensure(spec, {name}) = value;
  }
  return spec;
}

// Passes on what cert-manager says of `child`.
bool Report(const json::Value& child, std::string_view what,
            ReconcileResponse& reply) {
  const bool ready = !child.is_null() && engine::IsReady(child, true);
  const std::string_view said =
      json::StringAt(engine::ConditionOf(child, "Ready"), {"message"});
  engine::AddCondition(
      reply, "Ready", ready, ready ? "Issued" : "WaitingForCertManager",
      absl::StrCat("cert-manager's ", what, ": ",
                   said.empty() ? "it has no status yet" : said));
  return ready;
}

class CertManager : public Backend {
 public:
  explicit CertManager(const Context& context) : context_(context) {}

  absl::Status Tend(AuthorityPass& pass) override {
    const AuthoritySpec& spec = pass.spec;
    if (json::At(spec.fields, {"certManager", "issuerRef"}).is_object()) {
      engine::AddCondition(
          pass.reply, "Ready", true, "Delegated",
          "cert-manager signs, with the issuer that the spec names.");
      return absl::OkStatus();
    }
    const std::string_view given =
        json::StringAt(spec.fields, {"certManager", "namespace"});
    const std::string_view ns = given.empty() ? "cert-manager" : given;
    const std::string name = IssuerName(spec);
    json::Value ca =
        CertificateFields(spec.fields, spec.key, spec.life, spec.decoration);
    json::MergePatch(ca, {{"isCA", true},
                          {"secretName", name},
                          {"issuerRef", Reference("Issuer", name)}});
    // cert-manager gives no overlap, so a new key would break every leaf.
    json::Ensure(ca, {"privateKey", "rotationPolicy"}) = "Never";
    json::Value issuer;
    json::Ensure(issuer, {"ca", "secretName"}) = name;
    engine::AddChild(pass.reply,
                     Make("Issuer", ns, name, spec.decoration,
                          json::Object{{"selfSigned", json::Object()}}));
    engine::AddChild(pass.reply, Make("Certificate", ns, name, spec.decoration,
                                      std::move(ca)));
    engine::AddChild(pass.reply, Make("ClusterIssuer", "", name,
                                      spec.decoration, std::move(issuer)));
    Report(engine::FindChild(pass.request, "ClusterIssuer", "", name),
           "ClusterIssuer " + name, pass.reply);
    return absl::OkStatus();
  }

  absl::Status Provide(CertificatePass& pass) override {
    if (!pass.placement.stateful_set.empty())
      return absl::InvalidArgumentError(
          "perPod needs an authority that is not backed by cert-manager");
    const engine::ObjectId id = engine::ObjectId::Of(pass.object);
    const json::Value child =
        engine::FindChild(pass.request, "Certificate", id.ns, id.name);
    if (json::StringAt(child, {"spec", "secretName"}) !=
        pass.placement.secret_name)
      ABSL_RETURN_IF_ERROR(CheckSecretIsFree(pass, id));

    const LeafSpec& leaf = pass.spec.leaf;
    json::Value decoration = pass.spec.decoration;
    json::MergePatch(decoration, pass.authority_spec.decoration);
    json::Value spec =
        CertificateFields(pass.spec.fields, leaf.key, leaf.life, decoration);
    const json::Value& issuer =
        json::At(pass.authority_spec.fields, {"certManager", "issuerRef"});
    json::Ensure(spec, {"issuerRef"}) =
        issuer.is_object()
            ? issuer
            : Reference("ClusterIssuer", IssuerName(pass.authority_spec));
    json::Ensure(spec, {"secretName"}) = pass.placement.secret_name;
    for (const auto& [field, names] :
         {std::pair{"dnsNames", &leaf.profile.dns_names},
          {"ipAddresses", &leaf.profile.ip_addresses},
          {"uris", &leaf.profile.uris}}) {
      if (!names->empty())
        json::Ensure(spec, {field}) = json::Array(names->begin(), names->end());
    }
    json::Array& usages = json::Ensure(spec, {"usages"}).emplace_array();
    for (const pki::Usage usage : leaf.profile.usages)
      usages.emplace_back(NameOf(usage));
    engine::AddChild(pass.reply, Make("Certificate", "", id.name, decoration,
                                      std::move(spec)));
    pass.reply.set_complete(true);

    json::Value status = json::Object();
    for (const char* field :
         {"notBefore", "notAfter", "renewalTime", "revision"}) {
      if (const json::Value& value = json::At(child, {"status", field});
          !value.is_null())
        json::Ensure(status, {field}) = value;
    }
    pass.reply.set_status(json::Serialize(status));
    if (Report(child, "Certificate", pass.reply))
      pass.content = json::StringAt(status, {"notBefore"});
    if (!ReadTokens(pass.object, context_.settings.renew_annotations).empty()) {
      engine::AddCondition(
          pass.reply, "ForceUnsupported", true, "CertManager",
          "The annotation does nothing here: use `cmctl renew`.");
    }
    return absl::OkStatus();
  }

 private:
  // cert-manager would overwrite any Secret that it is pointed at.
  absl::Status CheckSecretIsFree(CertificatePass& pass,
                                 const engine::ObjectId& id) {
    const std::string& name = pass.placement.secret_name;
    ABSL_ASSIGN_OR_RETURN(const json::Value secret, ReadSecret(context_, pass));
    if (!secret.is_null()) {
      return json::StringAt(secret, {"metadata", "annotations",
                                     "cert-manager.io/certificate-name"}) ==
                     id.name
                 ? absl::OkStatus()
                 : Conflict(pass, "the Secret " + name +
                                      " exists and is not this Certificate's: "
                                      "delete it, or choose another name");
    }
    // Until cert-manager has made it, the oldest that names it has it.
    const engine::Spec as_service;
    ABSL_ASSIGN_OR_RETURN(
        const auto all, engine::Writer(context_.host.gateway(), as_service,
                                       context_.host.leading(), pass.stop)
                            .ReadAll(engine::Kind::Of(pass.object), id.ns, ""));
    const auto rank = [](const json::Value& it) {
      return std::pair(json::StringAt(it, {"metadata", "creationTimestamp"}),
                       json::StringAt(it, {"metadata", "name"}));
    };
    for (const json::Value& other : all) {
      if (json::StringAt(other, {"spec", "secretName"}) == name &&
          rank(other) < rank(pass.object) && engine::ObjectId::Of(other) != id)
        return Conflict(pass,
                        absl::StrCat("the Secret ", name, " belongs to ",
                                     engine::ObjectId::Of(other).ToString()));
    }
    return absl::OkStatus();
  }

  const Context& context_;
};

}  // namespace

std::shared_ptr<Backend> CertManagerBackend(const Context& context) {
  return std::make_shared<CertManager>(context);
}

}  // namespace trimtab::certificates
