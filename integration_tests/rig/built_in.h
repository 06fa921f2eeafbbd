// The fixture for built-in controllers whose work goes on in pods, or outside.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/kill_trials.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/rpc.h"
#include "libs/web/client.h"

namespace trimtab::rig {

// To a server that the test has started. The code is 0 if it does not answer.
web::Response Http(const std::string& method, const std::string& url,
                   const std::string& body = "",
                   const std::string& content_type = "application/json");

// Starts rig/NAME.py with its address and `arguments`, unless it runs. Returns
// its URL.
std::string Serve(const std::string& name,
                  std::vector<std::string> arguments = {});

// The text of a file in profiles/.
std::string Profile(const std::string& name);

// Does once what Kubernetes' controllers and a node would. A Deployment gets
// its pods unless its image is "slow" or "bad", which also misses its
// deadline. A Job ends as its command says, if that is "true" or "false".
void PlayKubernetes(const Corner& corner);
void EndJob(const Corner& corner, const std::string& name, bool success,
            const std::string& reason = "");

class BuiltInTest : public OperatorTest {
 protected:
  // The account "robot" has the chart's role for each controller, and no more.
  BuiltInTest();

  // Once they have settled, a new orchestrator must write nothing.
  void ExpectSilence(const std::vector<std::string>& controllers) const;

  // Takes every object of these kinds away unseen, and brings them back in a
  // random order while the controllers run, as a backup tool would.
  void Restore(const std::vector<std::string>& kinds,
               const std::vector<std::string>& controllers) const;
};

}  // namespace trimtab::rig
