#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace trimtab::serving {

// Values that are read when Prometheus scrapes. Those with the same name and
// labels are added up.
class Samples {
 public:
  void Gauge(const std::string& name, const std::string& help,
             const prometheus::Labels& labels, double value);
  void Counter(const std::string& name, const std::string& help,
               const prometheus::Labels& labels, double value);

  std::vector<prometheus::MetricFamily> Families() const;

 private:
  struct Family {
    std::string help;
    prometheus::MetricType type;
    std::map<prometheus::Labels, double> values;
  };

  std::map<std::string, Family> families_;
};

// What /metrics serves. Thread-safe.
class Metrics {
 public:
  using Collector = std::function<void(Samples&)>;

  prometheus::Family<prometheus::Counter>& Counters(const std::string& name,
                                                    const std::string& help);
  prometheus::Family<prometheus::Histogram>& Histograms(
      const std::string& name, const std::string& help);

  // What `collector` uses must stay alive while Render may be called.
  void Add(Collector collector);

  // Prometheus's text format.
  std::string Render();

 private:
  prometheus::Registry registry_;
  absl::Mutex mutex_;
  std::vector<Collector> collectors_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::serving
