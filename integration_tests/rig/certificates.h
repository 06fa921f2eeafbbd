// The fixture for tests of the certificate service.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "integration_tests/rig/world.h"
#include "libs/pki/issue.h"

namespace trimtab::rig {

// Starts it, or starts it anew, with no wait for a dead leader's Lease.
void StartCertificates(std::vector<std::string> flags = {},
                       const std::string& gateway = "");

// Waits until each of its controllers has had a pass over every parent since it
// started, and has nothing queued.
void AwaitCertificatesAtRest();

// Each test's authority has the test's name. Its gates have no settling time.
class CertificateFixture : public WorldTest {
 protected:
  // `spec` is merged into the defaults. These wait until the object is ready.
  void Authority(const std::string& spec = "{}");
  void ReadyCertificate(const std::string& name,
                        const std::string& spec = "{}");
  // By default it is for NAME.$N.svc, in the Secret NAME.
  json::Value MakeCertificate(const std::string& name,
                              const std::string& spec = "{}") const;

  // Decoded. Empty if there is no such Secret.
  std::map<std::string, std::string> Data(const std::string& secret) const;
  void SetData(const std::string& secret,
               const std::map<std::string, std::string>& data) const;
  pki::Certificate Leaf(const std::string& name) const;

  // Gives an annotation of the authority a value that it has not had.
  void Ask(const std::string& annotation);
  // "PHASE EPOCH".
  std::string Step() const;
  std::string Status(const std::string& field) const {
    return Field(authority_, "/status/" + field);
  }

  std::string authority_ = "CertificateAuthority/$N";

 private:
  int asked_ = 0;
};

}  // namespace trimtab::rig
