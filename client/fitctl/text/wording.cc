#include "client/fitctl/text/wording.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>

namespace fitd::fitctl {

std::string Figure(double number) {
  if (number == 0) return "0";
  const bool whole_digits = std::abs(number) >= 999.95 && std::abs(number) < 1e15;
  return whole_digits ? fmt::format("{:.0f}", number) : fmt::format("{:#.4g}", number);
}

std::string FigureIf(bool present, double number) { return present ? Figure(number) : ""; }

bool IsWhole(double number) { return std::abs(number) < 1e15 && number == std::floor(number); }

std::string Percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

std::string Grouped(size_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", Grouped(count / 1000), count % 1000);
}

std::string Count(size_t count, std::string_view noun) {
  if (count != 1 && noun.ends_with("ry"))
    return fmt::format("{} {}ies", Grouped(count), noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

std::string ByteSize(double bytes) {
  if (bytes < 1e3) return fmt::format("{:.0f} B", bytes);
  if (bytes < 1e6) return fmt::format("{:.1f} kB", bytes / 1e3);
  if (bytes < 1e9) return fmt::format("{:.1f} MB", bytes / 1e6);
  return fmt::format("{:.1f} GB", bytes / 1e9);
}

std::string TimeText(const google::protobuf::Timestamp& time) {
  if (time.seconds() == 0) return "";
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(time.seconds()),
                          absl::LocalTimeZone());
}

std::string EnumText(const std::string& name, std::string_view prefix) {
  // A value that a newer server added has no name here.
  if (!name.starts_with(prefix)) return "unknown";
  std::string text = absl::AsciiStrToLower(name.substr(prefix.size()));
  std::replace(text.begin(), text.end(), '_', ' ');
  return text;
}

std::string ValueText(const google::protobuf::Value& value) {
  if (value.has_string_value()) return value.string_value();
  std::string json;
  return google::protobuf::util::MessageToJsonString(value, &json).ok() ? json : "";
}

std::string ShortValueText(const google::protobuf::Value& value) {
  constexpr size_t kShortEnough = 8;
  std::string exact = ValueText(value);
  const double number = value.number_value();
  if (exact.size() <= kShortEnough || IsWhole(number)) return exact;
  return std::abs(number) < 999.95 ? fmt::format("{:.4g}", number) : Figure(number);
}

std::string CommaList(const google::protobuf::RepeatedPtrField<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list;
}

}  // namespace fitd::fitctl
