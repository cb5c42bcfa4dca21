// A date as its instant, and as parts of the calendar in UTC.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "engine/base/wording.h"
#include "engine/features/column_encoder.h"

namespace fitd {
namespace {

constexpr double kDay = 86400;
// About 28,500 years from 1970, which std::chrono's calendar still holds.
constexpr double kFarthestInstant = 9e11;
// Fewer rows than this for each indicator of a part would mostly fit noise.
constexpr size_t kRowsPerIndicator = 5;

// Stored by number.
enum class Part : uint8_t { kMonth, kDayOfMonth, kWeekday, kHour };
constexpr std::array<std::string_view, 4> kPartNames = {"month", "day", "weekday", "hour"};
constexpr std::array<double, 4> kCycles = {365 * kDay, 30 * kDay, 7 * kDay, kDay};
constexpr size_t kMostValues = 32;

// The month and the day count from 1, the weekday from 1 for Monday, and the hour from 0.
unsigned PartOf(Part part, double instant) {
  instant = std::clamp(instant, -kFarthestInstant, kFarthestInstant);
  const double days = std::floor(instant / kDay);
  const std::chrono::sys_days day{std::chrono::days(static_cast<int64_t>(days))};
  switch (part) {
    case Part::kMonth:
      return static_cast<unsigned>(std::chrono::year_month_day(day).month());
    case Part::kDayOfMonth:
      return static_cast<unsigned>(std::chrono::year_month_day(day).day());
    case Part::kWeekday:
      return std::chrono::weekday(day).iso_encoding();
    case Part::kHour:
      break;
  }
  return std::min(23U, static_cast<unsigned>((instant - days * kDay) / 3600));
}

// A part as a number, or the indicator of one of its values.
struct CalendarFeature {
  Part part;
  int32_t value = -1;         // -1 for the number.
  double neutral = kMissing;  // For a missing value, or for a value that no training row had.
  uint32_t seen = ~0U;        // A bit for each value that some training row had.
};

class DateEncoder : public ColumnEncoder {
 public:
  DateEncoder(std::unique_ptr<const ColumnEncoder> instant, std::vector<CalendarFeature> calendar)
      : instant_(std::move(instant)),
        instant_features_(instant_ ? instant_->Features("").size() : 0),
        calendar_(std::move(calendar)) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    if (instant_) features = instant_->Features(column_name);
    for (const CalendarFeature& feature : calendar_) {
      const std::string name =
          fmt::format("{}:{}", column_name, kPartNames[static_cast<size_t>(feature.part)]);
      features.push_back(feature.value < 0 ? FeatureInfo{name}
                                           : FeatureInfo{fmt::format("{}={}", name, feature.value),
                                                         FeatureKind::kIndicator});
    }
    return features;
  }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    if (feature < instant_features_) return instant_->Encode(bound, feature, cells, out);
    const CalendarFeature& own = calendar_[feature - instant_features_];
    cells.rows.ForEach([&](size_t i, size_t row) {
      out[i] = own.neutral;
      if (bound.column->IsMissing(row)) return;
      const unsigned value = PartOf(own.part, bound.column->numbers[row]);
      if ((own.seen >> value & 1) != 0)
        out[i] = own.value < 0 ? value : std::cmp_equal(value, own.value);
    });
  }

  void Save(ArchiveWriter out) const override {
    std::vector<uint8_t> parts;
    std::vector<int32_t> values;
    std::vector<double> neutral;
    std::vector<uint32_t> seen;
    for (const CalendarFeature& feature : calendar_) {
      parts.push_back(static_cast<uint8_t>(feature.part));
      values.push_back(feature.value);
      neutral.push_back(feature.neutral);
      seen.push_back(feature.seen);
    }
    out.PutText("encoder", "date");
    if (instant_) instant_->Save(out.Section("instant"));
    out.Put("parts", parts);
    out.Put("values", values);
    out.Put("neutral", neutral);
    out.Put("seen", seen);
  }

 private:
  std::unique_ptr<const ColumnEncoder> instant_;  // Null if only the calendar counts.
  size_t instant_features_;
  std::vector<CalendarFeature> calendar_;
};

// An indicator for each value of the part that a training row has.
std::vector<CalendarFeature> IndicatorsOf(Part part, const EncoderInput& input) {
  std::array<double, kMostValues> counts{};
  uint32_t seen = 0;
  input.rows.ForEach([&](size_t, size_t row) {
    if (input.column.IsMissing(row)) return;
    const unsigned value = PartOf(part, input.column.numbers[row]);
    ++counts[value];
    seen |= 1U << value;
  });
  std::vector<CalendarFeature> indicators;
  for (size_t value = 0; value < kMostValues; ++value) {
    if (counts[value] > 0)
      indicators.push_back(
          {part, static_cast<int32_t>(value), counts[value] / input.summary.numbers.values, seen});
  }
  return indicators;
}

// Until a part has come round again, its indicators would only take the place of the trend.
bool EarnsIndicators(Part part, size_t values, const NumberSummary& summary) {
  return part != Part::kDayOfMonth && summary.values >= kRowsPerIndicator * values &&
         summary.max - summary.min >= 1.5 * kCycles[static_cast<size_t>(part)];
}

absl::StatusOr<FittedEncoder> FitInstant(const EncoderInput& input) {
  ParamMap shared;
  for (const char* name : {"impute", "scale", "indicator"})
    shared[name] = input.spec.options.values().at(name);
  FITD_ASSIGN_OR_RETURN(const ResolvedColumn spec,
                        ResolveColumn({input.spec.field.name, ColumnType::kNumber}, shared, {}));
  return FitNumberEncoder({spec, input.column, input.rows, input.summary, input.needs});
}

}  // namespace

absl::StatusOr<FittedEncoder> FitDateEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  const bool automatic = options.Choice("parts") == "auto";
  const std::vector<std::string> asked =
      automatic ? std::vector<std::string>{"instant"} : options.Texts("parts", '|');
  std::vector<std::string> known = {"instant"};
  known.insert(known.end(), kPartNames.begin(), kPartNames.end());
  for (const std::string& name : asked) {
    if (std::count(known.begin(), known.end(), name) > 0) continue;
    return Error(reason::kInvalidParameter, "the dates of {} have no part {}; {}",
                 Quote(input.spec.field.name), Quote(name), Suggest(name, known));
  }
  const auto is_asked = [&](std::string_view name) {
    return std::count(asked.begin(), asked.end(), name) > 0;
  };

  FittedEncoder instant;
  std::vector<std::string_view> used;
  if (is_asked("instant")) {
    FITD_ASSIGN_OR_RETURN(instant, FitInstant(input));
    used.emplace_back("instant");
  }
  const bool one_hot = !input.needs.native_categories || !input.needs.native_missing ||
                       options.Choice("encode") == "one_hot";
  std::vector<CalendarFeature> calendar;
  for (size_t i = 0; i < kPartNames.size(); ++i) {
    const auto part = static_cast<Part>(i);
    const std::vector<CalendarFeature> indicators = IndicatorsOf(part, input);
    const bool useful =
        indicators.size() > 1 &&
        (!one_hot || EarnsIndicators(part, indicators.size(), input.summary.numbers));
    if (automatic ? !useful : !is_asked(kPartNames[i])) continue;
    used.push_back(kPartNames[i]);
    if (!one_hot) {
      calendar.push_back({part});
    } else if (!indicators.empty()) {
      calendar.insert(calendar.end(), indicators.begin() + input.needs.drop_first_category,
                      indicators.end());
    }
  }
  std::string treatment = fmt::format("date: {}{}", fmt::join(used, ", "),
                                      one_hot && !calendar.empty() ? " (one-hot)" : "");
  return FittedEncoder{
      std::make_unique<DateEncoder>(std::move(instant.encoder), std::move(calendar)),
      std::move(treatment)};
}

LoadedEncoder LoadDateEncoder(const ArchiveReader& in) {
  std::unique_ptr<const ColumnEncoder> instant;
  if (const ArchiveReader section = in.Section("instant"); section.Has("encoder")) {
    FITD_ASSIGN_OR_RETURN(instant, LoadNumberEncoder(section));
  }
  FITD_ASSIGN_OR_RETURN(const auto parts, in.Get<uint8_t>("parts"));
  FITD_ASSIGN_OR_RETURN(const auto values, in.Get<int32_t>("values", parts.size()));
  FITD_ASSIGN_OR_RETURN(const auto neutral, in.Get<double>("neutral", parts.size()));
  FITD_ASSIGN_OR_RETURN(const auto seen, in.Get<uint32_t>("seen", parts.size()));
  std::vector<CalendarFeature> calendar;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] >= kPartNames.size()) return in.Damaged("parts", "is out of range");
    calendar.push_back({static_cast<Part>(parts[i]), values[i], neutral[i], seen[i]});
  }
  return std::make_unique<DateEncoder>(std::move(instant), std::move(calendar));
}

}  // namespace fitd
