#pragma once

#include <string>
#include <vector>

#include "libs/json/json.h"

namespace trimtab::bench {

// What the runs measured, and how that compares with the targets.
class Report {
 public:
  enum class Bound { kAtLeast, kAtMost };

  // `work` names a benchmark and its input, such as "reconcile, 200 parents";
  // `side` is who did it.
  void Add(const std::string& work, const std::string& side,
           const std::string& figure, double value);
  // Of all runs; NaN if there was none.
  double Median(const std::string& work, const std::string& side,
                const std::string& figure) const;

  void Target(const std::string& work, const std::string& what, double value,
              Bound bound, double limit);
  // A target for `side`'s median as a multiple of `other`'s.
  void Ratio(const std::string& work, const std::string& figure,
             const std::string& side, const std::string& other, Bound bound,
             double limit);

  bool AllMet() const;
  std::string Text() const;
  json::Value Json() const;

 private:
  struct Series {
    std::string work, side, figure;
    std::vector<double> values;
  };
  struct Verdict {
    std::string work, what;
    double value;
    Bound bound;
    double limit;

    bool met() const {
      return bound == Bound::kAtLeast ? value >= limit : value <= limit;
    }
  };

  std::vector<Series> series_;
  std::vector<Verdict> verdicts_;
};

}  // namespace trimtab::bench
