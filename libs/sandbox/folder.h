#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "libs/os/process.h"

namespace trimtab::sandbox {

// The folder that holds all of one sandbox: its data, its addresses, and a log
// and a record for each process. Any later program can open it and go on.
class Folder {
 public:
  // Makes it if need be. A folder that holds anything else is refused, since
  // Destroy would delete that too. `detached` processes outlive the terminal.
  static absl::StatusOr<Folder> Open(const std::string& path, bool detached);
  static bool Exists(const std::string& path);

  std::string Path(const std::string& name) const { return path_ + "/" + name; }

  // A loopback address of its own, where no other sandbox or outgoing
  // connection can take a port between our choosing and using it.
  const std::string& host() const { return host_; }
  // "HOST:PORT", always the same for one name.
  absl::StatusOr<std::string> Address(const std::string& name) const;

  // Starts a process, in this folder, in place of any of that name.
  absl::Status Start(const std::string& name, os::Command command) const;
  // Waits until `ready` succeeds. An error quotes the end of the process's log.
  absl::Status Await(const std::string& name,
                     absl::FunctionRef<absl::Status()> ready) const;
  // A process that is not Running if there is none.
  os::Process Find(const std::string& name) const;
  void Stop(const std::string& name,
            absl::Duration grace = absl::Seconds(15)) const;
  std::string Log(const std::string& name) const;

  // A sandbox inside this one, with an address and processes of its own.
  absl::StatusOr<Folder> Inner(const std::string& name) const {
    return Open(Path("inner/" + name), detached_);
  }
  std::vector<std::string> InnerNames() const;

  // Ends every process, and deletes the folder, inner ones included.
  absl::Status Destroy() const;

 private:
  Folder(std::string path, std::string host, bool detached)
      : path_(std::move(path)), host_(std::move(host)), detached_(detached) {}

  std::string path_;
  std::string host_;
  bool detached_;
};

}  // namespace trimtab::sandbox
