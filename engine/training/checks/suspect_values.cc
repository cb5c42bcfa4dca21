#include "engine/training/checks/suspect_values.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/wording.h"
#include "engine/table/cells.h"
#include "engine/table/spelling.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr size_t kInspectedRows = 2048;
constexpr size_t kMostClassCodes = 10;

// A placeholder recurs, and lies farther from all other values than those do from each other.
void WarnOfPlaceholder(const Field& field, std::span<const double> values,
                       std::span<const RowIndex> rows, std::vector<Warning>& warnings) {
  static constexpr std::string_view kNumbers[] = {
      "-99",    "-999",    "-9999",       "-99999",    "-999999", "-99.9",  "-99.99",
      "-999.9", "-999.99", "-999.25",     "-9999.9",   "999",     "9999",   "99999",
      "999999", "9999999", "99999999",    "999999999", "999.9",   "9999.9", "-32768",
      "32767",  "65535",   "-2147483648", "2147483647"};
  static constexpr std::string_view kDates[] = {
      "9999-12-31", "9999-01-01", "2999-12-31", "2099-12-31", "1970-01-01",
      "1900-01-01", "1899-12-30", "1899-12-31", "1753-01-01", "0001-01-01"};
  std::vector<double> sample;
  for (const RowIndex row : rows) {
    if (!std::isnan(values[row])) sample.push_back(values[row]);
  }
  if (sample.empty()) return;
  const bool is_date = field.type == ColumnType::kDatetime;
  const auto [least, most] = std::ranges::minmax(sample);
  for (const std::string_view written :
       is_date ? std::span<const std::string_view>(kDates) : kNumbers) {
    const double start = ParseCell(written, field.type, {}).value_or(0);
    // A date may come with any time of that day.
    const auto matches = [&](double value) {
      return is_date ? value >= start && value < start + 86400 : value == start;
    };
    if (!matches(least) && !matches(most)) continue;
    std::vector<double> others = sample;
    if (std::erase_if(others, matches) < 2 || others.empty()) continue;
    const auto [low, high] = std::ranges::minmax(others);
    if (low == high || std::max(low - start, start - high) <= high - low) continue;
    warnings.push_back({"LIKELY_PLACEHOLDER",
                        fmt::format("the column {} has {} in several rows, far from all its other "
                                    "values; if that stands for a missing value, "
                                    "give the column the option missing={}",
                                    Quote(field.name), written, written),
                        field.name});
  }
}

// They may differ on purpose, so they are not merged.
void WarnOfSimilarCategories(const Field& field, const StringList& categories,
                             std::vector<Warning>& warnings) {
  constexpr size_t kMostCompared = 1000;
  std::map<std::string, std::string_view> first_spelling;
  for (size_t code = 0; code < categories.size() && categories.size() <= kMostCompared; ++code) {
    const std::string_view first =
        first_spelling.emplace(LooseSpelling(categories[code]), categories[code]).first->second;
    if (FoldSpelling(first) == FoldSpelling(categories[code])) continue;
    return warnings.push_back(
        {"SIMILAR_CATEGORIES",
         fmt::format("the column {} has both {} and {}, which count as two categories; spell them "
                     "alike if they are one",
                     Quote(field.name), Quote(first), Quote(categories[code])),
         field.name});
  }
}

bool MayBeClassCodes(std::span<const double> values, std::span<const RowIndex> rows) {
  std::map<double, size_t> counts;
  for (const RowIndex row : rows) {
    ++counts[values[row]];
    if (values[row] != std::floor(values[row]) || counts.size() > kMostClassCodes) return false;
  }
  return counts.size() > 2 && rows.size() >= 5 * counts.size() &&
         counts.rbegin()->first - counts.begin()->first < 2 * static_cast<double>(counts.size());
}

}  // namespace

void WarnOfSuspectValues(TrainingPlan& plan, bool task_was_given) {
  const std::vector<RowIndex> rows = Thin(plan.rows, kInspectedRows);
  for (size_t i = 0; i < plan.resolved.inputs.size(); ++i) {
    const Field& field = plan.resolved.inputs[i].field;
    if (field.type == ColumnType::kCategory)
      WarnOfSimilarCategories(field, plan.table.columns[i].categories, plan.warnings);
    if (HoldsNumbers(field.type))
      WarnOfPlaceholder(field, plan.table.columns[i].numbers, rows, plan.warnings);
  }
  const auto& targets = plan.ground_truth.targets;
  for (size_t k = 0; k < targets.size(); ++k)
    WarnOfPlaceholder(plan.resolved.targets[k], targets[k], rows, plan.warnings);
  if (task_was_given || targets.size() != 1 || plan.resolved.learner.traits.tasks.size() == 1 ||
      !MayBeClassCodes(targets[0], rows))
    return;
  const std::string& name = plan.output_spec.targets[0];
  plan.warnings.push_back({"POSSIBLE_CLASS_CODES",
                           fmt::format("the target {} has only a few whole numbers, which were "
                                       "taken as amounts; say which they are with "
                                       "`spec.task`: classification or regression",
                                       Quote(name)),
                           name});
}

}  // namespace fitd
