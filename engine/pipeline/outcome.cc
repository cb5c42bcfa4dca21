#include "engine/pipeline/outcome.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"

namespace fitd {

Warning RowsDroppedWarning(const Outcome& outcome, size_t rows) {
  return {"ROWS_WITHOUT_TARGET",
          fmt::format("left out {} with no value for the target {}", Count(rows, "row"),
                      QuoteAll(outcome.targets)),
          outcome.targets[0]};
}

int32_t Outcome::Decide(std::span<const double> scores) const {
  if (threshold) return scores[positive] >= *threshold ? positive : 1 - positive;
  return static_cast<int32_t>(std::ranges::max_element(scores) - scores.begin());
}

bool Truth::IsKnown(size_t row) const {
  if (targets.empty()) return classes[row] >= 0;
  return std::none_of(targets.begin(), targets.end(),
                      [row](const std::vector<double>& target) { return std::isnan(target[row]); });
}

void Truth::Append(const Truth& other, Rows rows) {
  const auto append = [&](auto& to, const auto& from) {
    const size_t start = to.size();
    to.resize(start + rows.size());
    rows.ForEach([&](size_t i, size_t row) { to[start + i] = from[row]; });
  };
  if (!other.classes.empty()) append(classes, other.classes);
  targets.resize(other.targets.size());
  for (size_t k = 0; k < targets.size(); ++k) append(targets[k], other.targets[k]);
}

}  // namespace fitd
