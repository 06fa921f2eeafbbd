#include "libs/sandbox/folder.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/os/file.h"
#include "libs/os/wait.h"

namespace trimtab::sandbox {
namespace {

namespace fs = std::filesystem;

// Marks a folder as a sandbox's.
constexpr char kHostFile[] = "/trimtab-sandbox";

absl::StatusOr<int> FreePort(const std::string& host) {
  const os::Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof address;
  inet_pton(AF_INET, host.c_str(), &address.sin_addr);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, size) != 0 ||
      getsockname(probe.get(), generic, &size) != 0) {
    return absl::ErrnoToStatus(errno, "cannot listen on " + host);
  }
  return ntohs(address.sin_port);
}

std::vector<fs::path> Files(const std::string& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

}  // namespace

bool Folder::Exists(const std::string& path) {
  return os::ReadFile(path + kHostFile).ok();
}

absl::StatusOr<Folder> Folder::Open(const std::string& path, bool detached) {
  std::error_code error;
  const std::string whole = fs::weakly_canonical(fs::absolute(path), error);
  if (!Exists(whole)) {
    if (!Files(whole).empty()) {
      return absl::FailedPreconditionError(
          whole + " is not empty and not a sandbox: name another folder");
    }
    if (fs::create_directories(whole, error); !error)
      fs::permissions(whole, fs::perms::owner_all, error);
    if (error) return absl::ErrnoToStatus(error.value(), whole);
    absl::BitGen random;
    const auto byte = [&] { return absl::Uniform(random, 1, 255); };
    ABSL_RETURN_IF_ERROR(
        os::WriteFile(whole + kHostFile,
                      absl::StrCat("127.", byte(), ".", byte(), ".", byte())));
  }
  for (const char* part : {"/addresses", "/logs", "/processes"})
    fs::create_directory(whole + part, error);
  ABSL_ASSIGN_OR_RETURN(std::string host, os::ReadFile(whole + kHostFile));
  return Folder(whole, std::move(host), detached);
}

absl::StatusOr<std::string> Folder::Address(const std::string& name) const {
  const std::string file = Path("addresses/" + name);
  if (auto known = os::ReadFile(file); known.ok()) return known;
  std::set<std::string> taken;
  for (const fs::path& other : Files(Path("addresses")))
    taken.insert(os::ReadFile(other).value_or(""));
  std::string address;
  do {
    ABSL_ASSIGN_OR_RETURN(const int port, FreePort(host_));
    address = absl::StrCat(host_, ":", port);
  } while (taken.contains(address));
  ABSL_RETURN_IF_ERROR(os::WriteFile(file, address));
  return address;
}

absl::Status Folder::Start(const std::string& name, os::Command command) const {
  Stop(name);
  const std::string path = Path("logs/" + name + ".log");
  const os::Descriptor log(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log.valid()) return absl::ErrnoToStatus(errno, path);
  command.directory = path_;
  ABSL_ASSIGN_OR_RETURN(
      const os::Process process,
      os::Process::Start(command, {.output = log.get(), .error = log.get()},
                         detached_));
  return os::WriteFile(Path("processes/" + name),
                       absl::StrCat(process.id, " ", process.started));
}

absl::Status Folder::Await(const std::string& name,
                           absl::FunctionRef<absl::Status()> ready) const {
  const os::Process process = Find(name);
  absl::Status status = os::Eventually(absl::Minutes(2), [&] {
    return process.Running() ? ready() : absl::OkStatus();
  });
  if (!process.Running()) status = absl::UnavailableError("it has exited");
  if (status.ok()) return status;
  const std::string log = Log(name);
  return absl::UnavailableError(absl::StrCat(
      name, " did not start: ", status.message(), "\nThe end of ",
      Path("logs/" + name + ".log"), ":\n",
      log.substr(log.size() - std::min<size_t>(log.size(), 2000))));
}

os::Process Folder::Find(const std::string& name) const {
  os::Process process;
  std::istringstream(os::ReadFile(Path("processes/" + name)).value_or("")) >>
      process.id >> process.started;
  return process;
}

void Folder::Stop(const std::string& name, absl::Duration grace) const {
  Find(name).Stop(grace);
}

std::string Folder::Log(const std::string& name) const {
  return os::ReadFile(Path("logs/" + name + ".log")).value_or("");
}

std::vector<std::string> Folder::InnerNames() const {
  std::set<std::string> names;
  for (const fs::path& path : Files(Path("inner")))
    names.insert(path.filename());
  return {names.begin(), names.end()};
}

absl::Status Folder::Destroy() const {
  for (const std::string& name : InnerNames()) {
    ABSL_ASSIGN_OR_RETURN(const Folder inner, Inner(name));
    ABSL_RETURN_IF_ERROR(inner.Destroy());
  }
  // Their data goes next, so they have nothing to save.
  for (const fs::path& record : Files(Path("processes")))
    Stop(record.filename(), absl::ZeroDuration());
  std::error_code error;
  fs::remove_all(path_, error);
  return error ? absl::ErrnoToStatus(error.value(), path_) : absl::OkStatus();
}

}  // namespace trimtab::sandbox
