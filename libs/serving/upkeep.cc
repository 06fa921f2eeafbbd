#include "libs/serving/upkeep.h"

#include <thread>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "libs/os/wait.h"

namespace trimtab::serving {
namespace {

// It polls, because a notification can be missed.
class FromFolder : public Service::Upkeep {
 public:
  FromFolder(const std::string& folder, Identity& identity)
      : thread_([folder, &identity](const std::stop_token& stop) {
          while (os::Sleep(stop, absl::Seconds(1))) {
            if (const absl::Status status = identity.Load(folder);
                !status.ok()) {
              LOG_EVERY_N_SEC(WARNING, 60)
                  << "keeping the loaded certificate: " << status.message();
            }
          }
        }) {}

  absl::Status ready() const override { return absl::OkStatus(); }

 private:
  std::jthread thread_;
};

std::unique_ptr<Registrar> Connect(Service& service) {
  const ServiceOptions& options = service.options();
  return RemoteRegistrar({.address = service.CertificatesAddress(),
                          .peer_id = service.IdOf("certificates"),
                          .ns = options.ns,
                          .token = TokenFile(options.token_file)},
                         service.client());
}

class FromAuthority : public Service::Upkeep {
 public:
  FromAuthority(Service& service, Registrar* registrar,
                Enrolment::Options options)
      : remote_(registrar == nullptr ? Connect(service) : nullptr),
        enrolment_(remote_ ? *remote_ : *registrar, *service.identity(),
                   std::move(options)) {}

  absl::Status ready() const override { return enrolment_.ready(); }

 private:
  const std::unique_ptr<Registrar> remote_;
  Enrolment enrolment_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service::Upkeep>> FollowFolder(
    const std::string& folder, Identity& identity) {
  ABSL_RETURN_IF_ERROR(identity.Load(folder));
  return std::make_unique<FromFolder>(folder, identity);
}

std::unique_ptr<Service::Upkeep> FollowAuthority(Service& service,
                                                 Registrar* registrar,
                                                 Enrolment::Options options) {
  return std::make_unique<FromAuthority>(service, registrar,
                                         std::move(options));
}

}  // namespace trimtab::serving
