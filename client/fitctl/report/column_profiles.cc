#include "client/fitctl/report/column_profiles.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

std::string DateText(double seconds) {
  return absl::FormatTime(std::fmod(seconds, 86400) == 0 ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S UTC",
                          absl::UnixEpoch() + absl::Seconds(seconds), absl::UTCTimeZone());
}

}  // namespace

std::string TypeText(const v1::ColumnProfile& profile) {
  return EnumText(v1::ColumnType_Name(profile.type()), "COLUMN_TYPE_");
}

std::string MissingText(const v1::ColumnProfile& profile) {
  return profile.gaps() > 0 ? Grouped(profile.gaps()) : "";
}

std::string ContentsText(const v1::ColumnProfile& profile) {
  constexpr int kShownCategories = 3;
  if (profile.has_numbers() && profile.type() == v1::COLUMN_TYPE_DATETIME) {
    const std::string order = profile.date_order() == "dmy"   ? " (day first)"
                              : profile.date_order() == "mdy" ? " (month first)"
                                                              : "";
    return fmt::format("{} to {}{}", DateText(profile.numbers().min()),
                       DateText(profile.numbers().max()), order);
  }
  if (profile.has_numbers()) {
    const v1::NumberProfile& numbers = profile.numbers();
    return fmt::format("{:.10g} to {:.10g}, mean {}{}", numbers.min(), numbers.max(),
                       Figure(numbers.mean()),
                       profile.decimal_mark() == "," ? " (decimal comma)" : "");
  }
  if (profile.has_arrays()) {
    const std::string smallest =
        fmt::format("{}", fmt::join(profile.arrays().smallest_shape(), " by "));
    const std::string largest =
        fmt::format("{}", fmt::join(profile.arrays().largest_shape(), " by "));
    return smallest == largest ? smallest : smallest + " to " + largest;
  }
  if (profile.type() == v1::COLUMN_TYPE_ARRAY) return "some cannot be read";
  const v1::CategoryProfile& categories = profile.categories();
  if (categories.levels() == 0) return "empty";
  if (profile.type() == v1::COLUMN_TYPE_TEXT) return Count(categories.levels(), "different text");
  std::string text = Count(categories.levels(), "category");
  for (int i = 0; i < std::min(kShownCategories, categories.commonest_size()); ++i) {
    text += (i == 0 ? ": " : ", ") + categories.commonest(i).level();
  }
  if (categories.levels() > kShownCategories) text += ", ...";
  if (!profile.stray_value().empty()) {
    text += fmt::format(" (mostly {}, but also \"{}\")",
                        profile.type() == v1::COLUMN_TYPE_DATETIME ? "dates" : "numbers",
                        profile.stray_value());
  } else if (profile.type() == v1::COLUMN_TYPE_DATETIME) {
    text += " (day or month first? See --date-order)";
  }
  return text;
}

}  // namespace fitd::fitctl
