#include "services/certificates/collectors.h"

#include "absl/strings/numbers.h"
#include "libs/engine/status.h"
#include "libs/json/fields.h"

namespace trimtab::certificates {
namespace {

double Seconds(absl::Time time) {
  return static_cast<double>(absl::ToUnixSeconds(time));
}

}  // namespace

void CollectAuthorities(const Keyring& keyring, serving::Samples& samples) {
  for (const AuthorityPtr& authority : keyring.All()) {
    samples.Gauge("trimtab_authority_signs",
                  "1 if this replica can sign for the authority.",
                  {{"authority", authority->name}}, authority->signing.ok());
    if (!authority->signing.ok()) continue;
    samples.Gauge("trimtab_authority_expiry_timestamp_seconds",
                  "When the CA that this replica signs with expires.",
                  {{"authority", authority->name}},
                  Seconds(authority->signing->not_after));
    for (const Phase phase : {Phase::kStable, Phase::kDistribute,
                              Phase::kRotate, Phase::kConverge}) {
      samples.Gauge("trimtab_authority_phase",
                    "1 for the phase that an authority is in.",
                    {{"authority", authority->name},
                     {"phase", std::string(NameOf(phase))}},
                    authority->phase == phase);
    }
  }
}

void CollectStatuses(const engine::Controller& authorities,
                     const engine::Controller& certificates,
                     serving::Samples& samples) {
  for (const store::ObjectPtr& authority : authorities.parents()) {
    double laggards = 0;
    for (const std::string& count :
         json::ScalarsAt(authority->Text(), {"status", "laggardsCount"})) {
      if (!absl::SimpleAtod(count, &laggards)) laggards = 0;
    }
    samples.Gauge("trimtab_authority_laggards",
                  "Consumers that hold its rotation up.",
                  {{"authority", std::string(authority->name())}}, laggards);
  }
  for (const store::ObjectPtr& certificate : certificates.parents()) {
    const std::string text = certificate->Text();
    const prometheus::Labels labels = {
        {"namespace", std::string(certificate->ns())},
        {"name", std::string(certificate->name())}};
    for (const std::string& time :
         json::ScalarsAt(text, {"status", "notAfter"})) {
      samples.Gauge("trimtab_certificate_expiry_timestamp_seconds",
                    "When the leaf in a Certificate's Secret expires.", labels,
                    Seconds(engine::TimeOf(time)));
    }
    for (const std::string& time :
         json::ScalarsAt(text, {"status", "renewalTime"})) {
      samples.Gauge("trimtab_certificate_renewal_timestamp_seconds",
                    "When it is due to be replaced.", labels,
                    Seconds(engine::TimeOf(time)));
    }
  }
}

}  // namespace trimtab::certificates
