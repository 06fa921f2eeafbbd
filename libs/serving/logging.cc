#include "libs/serving/logging.h"

#include <cstdio>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"

namespace trimtab::serving {
namespace {

class JsonSink : public absl::LogSink {
 public:
  explicit JsonSink(std::string service) : service_(std::move(service)) {}

  void Send(const absl::LogEntry& entry) override {
    const json::Value record = {
        {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", entry.timestamp(),
                                  absl::UTCTimeZone())},
        {"level",
         absl::AsciiStrToLower(absl::LogSeverityName(entry.log_severity()))},
        {"service", service_},
        {"source",
         absl::StrCat(entry.source_basename(), ":", entry.source_line())},
        {"message", entry.text_message()}};
    const std::string line = json::Serialize(record) + "\n";
    std::fwrite(line.data(), 1, line.size(), stderr);
  }

 private:
  const std::string service_;
};

}  // namespace

void StartJsonLogs(const std::string& service, bool verbose) {
  static auto* const sink = new JsonSink(service);
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(sink);
  absl::SetGlobalVLogLevel(verbose ? 1 : 0);
}

}  // namespace trimtab::serving
