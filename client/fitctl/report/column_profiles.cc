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

std::string FormatText(const v1::ColumnProfile& profile) {
  std::vector<std::string> parts;
  if (!profile.unit().empty()) parts.push_back("in " + profile.unit());
  if (profile.notation().find(':') != std::string::npos)
    parts.push_back("seconds, from " + profile.notation());
  if (profile.notation() == "date_digits") parts.emplace_back("written as digits");
  if (profile.notation() == "unix_milliseconds") parts.emplace_back("Unix milliseconds");
  if (profile.decimal_mark() == ",") parts.emplace_back("decimal comma");
  if (!profile.date_order().empty())
    parts.emplace_back(profile.date_order() == "dmy" ? "day first" : "month first");
  if (profile.last_year() != 0)
    parts.push_back(fmt::format("two-digit years up to {}", profile.last_year()));
  if (!profile.missing_markers().empty())
    parts.push_back(fmt::format("missing: {}", fmt::join(profile.missing_markers(), "|")));
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "));
}

std::string TypeText(const v1::ColumnProfile& profile) {
  return EnumText(v1::ColumnType_Name(profile.type()), "COLUMN_TYPE_");
}

std::string MissingText(const v1::ColumnProfile& profile) {
  return profile.gaps() > 0 ? Grouped(profile.gaps()) : "";
}

std::string ContentsText(const v1::ColumnProfile& profile) {
  constexpr int kShownCategories = 3;
  if (profile.has_numbers() && profile.type() == v1::COLUMN_TYPE_DATETIME) {
    return fmt::format("{} to {}{}", DateText(profile.numbers().min()),
                       DateText(profile.numbers().max()), FormatText(profile));
  }
  if (profile.has_numbers()) {
    const v1::NumberProfile& numbers = profile.numbers();
    return fmt::format("{:.10g} to {:.10g}, mean {}{}", numbers.min(), numbers.max(),
                       Figure(numbers.mean()), FormatText(profile));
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
