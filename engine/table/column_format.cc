#include "engine/table/column_format.h"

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
  return visit("booleans", &ColumnFormat::booleans, Allowed{0, 1});
}

}  // namespace

void SaveFormats(std::span<const ColumnFormat> formats, const std::string& prefix,
                 ArchiveWriter out) {
  ForEachPart([&](const char* name, auto member, auto /*allowed*/) {
    std::vector<uint8_t> values;
    for (const ColumnFormat& format : formats)
      values.push_back(static_cast<uint8_t>(format.*member));
    out.Put(prefix + name, values);
    return absl::OkStatus();
  }).IgnoreError();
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
  return formats;
}

}  // namespace fitd
