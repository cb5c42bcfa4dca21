#include "engine/wire/profile.h"

#include <algorithm>

#include "engine/table/arrays.h"
#include "engine/table/date_text.h"

namespace fitd {
namespace {

constexpr size_t kQuantileSampleRows = 4096;
constexpr size_t kMaxSampledRows = size_t{1} << 20;
constexpr int kQuantileSteps = 20;
constexpr size_t kCommonestCategories = 32;
// Free text would otherwise make a profile as large as its column.
constexpr size_t kMaxCategoryBytes = 256;

void ProfileNumbers(const Column& column, Rows rows, const NumberSummary& summary,
                    v1::NumberProfile& out) {
  out.set_min(summary.min);
  out.set_max(summary.max);
  out.set_mean(summary.mean);
  out.set_std_deviation(summary.std_deviation);
  // The fewer rows have a value, the more must be looked at; and all of them cost less memory than
  // a list of most.
  const size_t needed = kQuantileSampleRows * rows.size() / summary.values;
  const std::vector<double> sorted =
      SortedValues(column.numbers, rows, needed > kMaxSampledRows ? rows.size() : needed);
  for (int step = 1; step < kQuantileSteps && !sorted.empty(); ++step) {
    out.add_quantiles(Quantile(sorted, static_cast<double>(step) / kQuantileSteps));
  }
}

void ProfileCategories(const Column& column, std::span<const size_t> counts,
                       v1::CategoryProfile& out) {
  SpillVector<size_t> codes;
  for (size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] > 0) codes.push_back(code);
  }
  out.set_levels(codes.size());
  std::erase_if(codes,
                [&](size_t code) { return column.categories[code].size() > kMaxCategoryBytes; });
  const auto shown = codes.begin() + std::min(codes.size(), kCommonestCategories);
  std::partial_sort(codes.begin(), shown, codes.end(), [&](size_t a, size_t b) {
    return counts[a] != counts[b] ? counts[a] > counts[b]
                                  : column.categories[a] < column.categories[b];
  });
  for (auto code = codes.begin(); code != shown; ++code) {
    v1::LevelCount& category = *out.add_commonest();
    category.set_level(std::string(column.categories[*code]));
    category.set_rows(counts[*code]);
  }
}

void ProfileArrays(const Column& column, Rows rows, v1::ArrayProfile& out) {
  ArrayShape smallest;
  ArrayShape largest;
  rows.ForEach([&](size_t, size_t row) {
    if (column.IsMissing(row)) return;
    const ArrayShape shape = ArrayAt(column, row).shape;
    if (smallest.rank == 0 || shape.size() < smallest.size()) smallest = shape;
    if (largest.rank == 0 || shape.size() > largest.size()) largest = shape;
  });
  out.mutable_smallest_shape()->Assign(smallest.sides.begin(),
                                       smallest.sides.begin() + smallest.rank);
  out.mutable_largest_shape()->Assign(largest.sides.begin(), largest.sides.begin() + largest.rank);
}

}  // namespace

v1::ColumnProfile ProfileColumn(const Field& field, const Column& column, Rows rows,
                                const ColumnSummary& summary) {
  v1::ColumnProfile profile;
  profile.set_name(field.name);
  profile.set_type(static_cast<v1::ColumnType>(field.type));
  const ColumnFormat& format = field.format;
  if (field.type == ColumnType::kDatetime && format.date_order != DateOrder::kUnknown)
    profile.set_date_order(std::string(NameOf(format.date_order)));
  if (field.type == ColumnType::kNumber && format.decimal_mark != 0) {
    profile.set_decimal_mark(std::string(1, format.decimal_mark));
    profile.set_digit_grouping(format.digit_grouping);
  }
  if (HoldsNumbers(field.type))
    profile.set_notation(std::string(kNotationNames[static_cast<size_t>(format.notation)]));
  if (field.type == ColumnType::kNumber) profile.set_unit(format.unit);
  profile.mutable_missing_markers()->Assign(format.missing.begin(), format.missing.end());
  profile.set_booleans(format.booleans);
  profile.set_last_year(format.last_year);
  profile.set_gaps(summary.numbers.missing + summary.categories.missing);
  if (column.type == ColumnType::kArray) {
    ProfileArrays(column, rows, *profile.mutable_arrays());
  } else if (column.type == ColumnType::kCategory) {
    ProfileCategories(column, summary.categories.counts, *profile.mutable_categories());
  } else if (summary.numbers.values > 0) {
    ProfileNumbers(column, rows, summary.numbers, *profile.mutable_numbers());
  }
  return profile;
}

Field FieldOf(const v1::ColumnProfile& profile) {
  static_assert(static_cast<int>(ColumnType::kNumber) == v1::COLUMN_TYPE_NUMBER &&
                static_cast<int>(ColumnType::kCategory) == v1::COLUMN_TYPE_CATEGORY &&
                static_cast<int>(ColumnType::kText) == v1::COLUMN_TYPE_TEXT &&
                static_cast<int>(ColumnType::kDatetime) == v1::COLUMN_TYPE_DATETIME &&
                static_cast<int>(ColumnType::kArray) == v1::COLUMN_TYPE_ARRAY);
  const std::string& mark = profile.decimal_mark();
  const auto notation = std::ranges::find(kNotationNames, profile.notation()) - kNotationNames;
  return {profile.name(),
          static_cast<ColumnType>(profile.type()),
          {DateOrderNamed(profile.date_order()),
           mark == "." || mark == "," ? mark[0] : '\0',
           profile.digit_grouping(),
           profile.booleans(),
           static_cast<Notation>(notation % std::ssize(kNotationNames)),
           static_cast<int16_t>(std::clamp(profile.last_year(), 0, 9999)),
           profile.unit(),
           {profile.missing_markers().begin(), profile.missing_markers().end()}}};
}

}  // namespace fitd
