#include "engine/table/column_format.h"
#include "engine/table/spelling.h"

#include <algorithm>

namespace fitd {
namespace {

// Calls visit(name, member, allowed values) for each stored part, until one fails.
template <typename Visit>
absl::Status ForEachPart(Visit visit) {
  using Allowed = std::initializer_list<uint8_t>;
  FITD_RETURN_IF_ERROR(visit("date_orders", &ColumnFormat::date_order, Allowed{0, 1, 2}));
  FITD_RETURN_IF_ERROR(visit("decimal_marks", &ColumnFormat::decimal_mark, Allowed{0, '.', ','}));
  FITD_RETURN_IF_ERROR(visit("digit_grouping", &ColumnFormat::digit_grouping, Allowed{0, 1}));
  FITD_RETURN_IF_ERROR(visit("notations", &ColumnFormat::notation, Allowed{0, 1, 2, 3, 4}));
  return visit("booleans", &ColumnFormat::booleans, Allowed{0, 1});
}

}  // namespace

ColumnFormat ColumnFormat::Or(const ColumnFormat& fallback) const {
  const ColumnFormat& numbers = decimal_mark != 0 ? *this : fallback;
  return {date_order != DateOrder::kUnknown ? date_order : fallback.date_order,
          numbers.decimal_mark,
          numbers.digit_grouping,
          booleans || fallback.booleans,
          notation != Notation::kPlain ? notation : fallback.notation,
          last_year != 0 ? last_year : fallback.last_year,
          unit.empty() ? fallback.unit : unit,
          missing.empty() ? fallback.missing : missing};
}

void SaveFormats(std::span<const ColumnFormat> formats, const std::string& prefix,
                 ArchiveWriter out) {
  ForEachPart([&](const char* name, auto member, auto /*allowed*/) {
    std::vector<uint8_t> values;
    for (const ColumnFormat& format : formats)
      values.push_back(static_cast<uint8_t>(format.*member));
    out.Put(prefix + name, values);
    return absl::OkStatus();
  }).IgnoreError();
  std::vector<int32_t> last_years;
  std::vector<std::string> units;
  std::vector<uint32_t> missing_counts;
  std::vector<std::string> missing;
  for (const ColumnFormat& format : formats) {
    last_years.push_back(format.last_year);
    units.push_back(format.unit);
    missing_counts.push_back(format.missing.size());
    missing.insert(missing.end(), format.missing.begin(), format.missing.end());
  }
  out.Put(prefix + "missing_counts", missing_counts);
  out.PutStrings(prefix + "missing", missing);
  out.Put(prefix + "last_years", last_years);
  out.PutStrings(prefix + "units", units);
}

absl::StatusOr<std::vector<ColumnFormat>> LoadFormats(const ArchiveReader& in,
                                                      const std::string& prefix, size_t count) {
  std::vector<ColumnFormat> formats(count);
  FITD_RETURN_IF_ERROR(
      ForEachPart([&]<typename Part>(const char* name, Part ColumnFormat::* member, auto allowed) {
        if (!in.Has(prefix + name)) return absl::OkStatus();
        FITD_ASSIGN_OR_RETURN(const auto values, in.Get<uint8_t>(prefix + name, count));
        for (size_t i = 0; i < count; ++i) {
          if (std::ranges::count(allowed, values[i]) == 0)
            return in.Damaged(prefix + name, "is out of range");
          formats[i].*member = static_cast<Part>(values[i]);
        }
        return absl::OkStatus();
      }));
  if (!in.Has(prefix + "last_years")) return formats;
  FITD_ASSIGN_OR_RETURN(const auto last_years, in.Get<int32_t>(prefix + "last_years", count));
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> units, in.GetStrings(prefix + "units"));
  FITD_ASSIGN_OR_RETURN(const auto markers, in.Get<uint32_t>(prefix + "missing_counts", count));
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> missing, in.GetStrings(prefix + "missing"));
  if (units.size() != count || !std::ranges::all_of(units, IsValidText))
    return in.Damaged(prefix + "units", "is out of range");
  std::span<const std::string> rest = missing;
  for (size_t i = 0; i < count; ++i) {
    if (last_years[i] < 0 || last_years[i] > 9999)
      return in.Damaged(prefix + "last_years", "is out of range");
    if (markers[i] > rest.size()) return in.Damaged(prefix + "missing_counts", "is out of range");
    formats[i].last_year = static_cast<int16_t>(last_years[i]);
    formats[i].unit = units[i];
    formats[i].missing.assign(rest.begin(), rest.begin() + markers[i]);
    rest = rest.subspan(markers[i]);
  }
  return formats;
}

}  // namespace fitd
