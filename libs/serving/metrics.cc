#include "libs/serving/metrics.h"

#include <prometheus/text_serializer.h>

namespace trimtab::serving {

void Samples::Gauge(const std::string& name, const std::string& help,
                    const prometheus::Labels& labels, double value) {
  families_.try_emplace(name, Family{help, prometheus::MetricType::Gauge})
      .first->second.values[labels] += value;
}

void Samples::Counter(const std::string& name, const std::string& help,
                      const prometheus::Labels& labels, double value) {
  Gauge(name, help, labels, value);
  families_[name].type = prometheus::MetricType::Counter;
}

std::vector<prometheus::MetricFamily> Samples::Families() const {
  std::vector<prometheus::MetricFamily> families;
  for (const auto& [name, family] : families_) {
    families.push_back({name, family.help, family.type, {}});
    for (const auto& [labels, value] : family.values) {
      prometheus::ClientMetric& metric = families.back().metric.emplace_back();
      for (const auto& [key, text] : labels)
        metric.label.push_back({key, text});
      metric.gauge.value = metric.counter.value = value;
    }
  }
  return families;
}

prometheus::Family<prometheus::Counter>& Metrics::Counters(
    const std::string& name, const std::string& help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
}

prometheus::Family<prometheus::Histogram>& Metrics::Histograms(
    const std::string& name, const std::string& help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry_);
}

void Metrics::Add(Collector collector) {
  const absl::MutexLock lock(mutex_);
  collectors_.push_back(std::move(collector));
}

std::string Metrics::Render() {
  Samples samples;
  {
    const absl::MutexLock lock(mutex_);
    for (const Collector& collect : collectors_) collect(samples);
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(registry_.Collect()) +
         serializer.Serialize(samples.Families());
}

}  // namespace trimtab::serving
