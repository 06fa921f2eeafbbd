#include "benchmarks/report.h"

#include <algorithm>
#include <cmath>

#include "absl/container/linked_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace trimtab::bench {
namespace {

std::string Number(double value) {
  if (std::isnan(value)) return "-";
  return std::abs(value) >= 1000 ? absl::StrFormat("%.0f", value)
                                 : absl::StrFormat("%.3g", value);
}

json::Value JsonNumber(double value) {
  return std::isfinite(value) ? json::Value(value) : nullptr;
}

}  // namespace

void Report::Add(const std::string& work, const std::string& side,
                 const std::string& figure, double value) {
  for (Series& series : series_) {
    if (series.work == work && series.side == side && series.figure == figure) {
      series.values.push_back(value);
      return;
    }
  }
  series_.push_back({work, side, figure, {value}});
}

double Report::Median(const std::string& work, const std::string& side,
                      const std::string& figure) const {
  for (const Series& series : series_) {
    if (series.work != work || series.side != side || series.figure != figure)
      continue;
    std::vector<double> values = series.values;
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  }
  return std::nan("");
}

void Report::Target(const std::string& work, const std::string& what,
                    double value, Bound bound, double limit) {
  verdicts_.push_back({work, what, value, bound, limit});
}

void Report::Ratio(const std::string& work, const std::string& figure,
                   const std::string& side, const std::string& other,
                   Bound bound, double limit) {
  Target(work, absl::StrCat(figure, ": ", side, " / ", other),
         Median(work, side, figure) / Median(work, other, figure), bound,
         limit);
}

bool Report::AllMet() const {
  return std::ranges::all_of(verdicts_, &Verdict::met);
}

std::string Report::Text() const {
  absl::linked_hash_set<std::string> works;
  for (const Series& series : series_) works.insert(series.work);
  std::string text;
  for (const std::string& work : works) {
    absl::linked_hash_set<std::string> sides;
    absl::linked_hash_set<std::string> figures;
    for (const Series& series : series_) {
      if (series.work != work) continue;
      sides.insert(series.side);
      figures.insert(series.figure);
    }
    absl::StrAppendFormat(&text, "\n%-44s", work);
    for (const std::string& side : sides)
      absl::StrAppendFormat(&text, "%14s", side);
    for (const std::string& figure : figures) {
      absl::StrAppendFormat(&text, "\n  %-42s", figure);
      for (const std::string& side : sides)
        absl::StrAppendFormat(&text, "%14s",
                              Number(Median(work, side, figure)));
    }
    text += "\n";
    for (const Verdict& verdict : verdicts_) {
      if (verdict.work != work) continue;
      absl::StrAppendFormat(&text, "  %-6s %s = %s (target %s %s)\n",
                            verdict.met() ? "met" : "MISSED", verdict.what,
                            Number(verdict.value),
                            verdict.bound == Bound::kAtLeast ? ">=" : "<=",
                            Number(verdict.limit));
    }
  }
  return text;
}

json::Value Report::Json() const {
  json::Array figures;
  for (const auto& [work, side, figure, values] : series_) {
    figures.push_back({{"work", work},
                       {"side", side},
                       {"figure", figure},
                       {"median", JsonNumber(Median(work, side, figure))},
                       {"runs", json::Array(values.begin(), values.end())}});
  }
  json::Array targets;
  for (const Verdict& verdict : verdicts_) {
    targets.push_back({{"work", verdict.work},
                       {"what", verdict.what},
                       {"value", JsonNumber(verdict.value)},
                       {verdict.bound == Bound::kAtLeast ? "atLeast" : "atMost",
                        verdict.limit},
                       {"met", verdict.met()}});
  }
  return {{"figures", figures}, {"targets", targets}};
}

}  // namespace trimtab::bench
