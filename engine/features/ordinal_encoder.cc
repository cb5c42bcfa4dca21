// Numbers a column's categories from 1, in the order that the user gives.
#include <set>

#include "engine/base/wording.h"
#include "engine/features/lookup_encoder.h"
#include "engine/table/spelling.h"

namespace fitd {

absl::StatusOr<FittedEncoder> FitOrdinalEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  const std::string& name = input.spec.field.name;
  LookupRule rule{.categories = {.keep_case = KeepsCase(input)},
                  .suffixes = {""},
                  .indicator = options.Boolean("indicator")};
  const std::vector<std::string> order = options.Texts("order", '|');
  std::set<std::string> listed;
  for (const std::string& category : order) {
    if (Trim(category).empty() ||
        !listed.insert(FoldSpelling(category, rule.categories.keep_case)).second) {
      return Error(reason::kInvalidParameter, "the order of the column {} has {}", Quote(name),
                   Trim(category).empty() ? "an empty category" : Quote(category) + " twice");
    }
    rule.categories.Add({{std::string(Trim(category))}}, static_cast<int32_t>(rule.values.size()));
    rule.values.push_back(rule.values.size() + 1);
  }

  const CategoryIndex index = rule.categories.Index();
  std::vector<double> codes;
  std::vector<std::string> unlisted;
  std::string filling;
  for (const Category& category : GatherCategories(input)) {
    const int32_t id = index.Find(category.name(), input.column.spelled_by_fitd);
    if (id == kUnseenCode) unlisted.push_back(category.name());
    if (category.imputes) {
      rule.categories.missing_id = id;
      filling = ", missing values become " + Quote(category.name());
    }
    codes.insert(codes.end(), category.rows, id + 1);
  }
  if (!unlisted.empty()) {
    return Error(reason::kInvalidParameter, "the column {} also has {}; add {} to its order",
                 Quote(name), QuoteAll(unlisted), unlisted.size() == 1 ? "that" : "those");
  }

  codes.resize(input.rows.size(), kMissing);
  const NumberSummary summary = SummarizeNumbers(codes, Rows::All(codes.size()));
  rule.neutral = {input.needs.native_missing ? kMissing : summary.mean};
  const std::string_view scale = ScaleMethod(input);
  rule.scalings = {ChooseScaling(scale, AfterFilling(summary, rule.neutral[0]))};
  return FittedEncoder{
      MakeLookupEncoder(std::move(rule)),
      fmt::format("codes from 1 to {}{}{}", order.size(), filling, DescribeScaling(scale))};
}

}  // namespace fitd
