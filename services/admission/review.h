// AdmissionReview, as admission.k8s.io/v1 has it on the wire. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trimtab/admission/v1/handler.pb.h"

namespace trimtab::admission {

struct Review {
  // InvalidArgument, with a message that quotes nothing.
  static absl::StatusOr<Review> Parse(std::string_view body);

  // Whether it is an update of an object that is being deleted, which removes
  // finalizers and changes nothing else.
  bool OnlyRemovesFinalizers() const;

  std::string uid;
  v1::ReviewRequest request;
};

// What the API server is told.
struct Answer {
  std::string Render(const std::string& uid) const;

  bool allowed = true;
  int code = 403;  // If it is not allowed.
  std::string message;
  std::vector<v1::Cause> causes;
  std::vector<std::string> warnings;
  std::string patch;
  std::string audit;  // For the API server's audit log.
};

}  // namespace trimtab::admission
