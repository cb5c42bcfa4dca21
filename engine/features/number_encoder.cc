// Fills a number's gaps, then scales it.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/features/column_encoder.h"

namespace fitd {
namespace {

struct NumberRule {
  double fill = kGap;  // kGap leaves gaps to the learner.
  double center = 0;
  double scale = 1;
  bool indicator = false;
};

class NumberEncoder : public ColumnEncoder {
 public:
  explicit NumberEncoder(const NumberRule& rule) : rule_(rule) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features = {
        {.name = column_name, .center = rule_.center, .scale = rule_.scale}};
    if (rule_.indicator) features.push_back(GapIndicator(column_name));
    return features;
  }

  void Encode(const BoundColumn& bound, size_t feature, Rows rows, double* out) const override {
    const double* numbers = bound.column->numbers.data();
    const auto filled = [numbers, fill = rule_.fill](size_t row) {
      return std::isnan(numbers[row]) ? fill : numbers[row];
    };
    if (feature == 1) {
      rows.ForEach([&](size_t i, size_t row) { out[i] = std::isnan(numbers[row]); });
    } else if (rule_.center == 0 && rule_.scale == 1) {
      rows.ForEach([&](size_t i, size_t row) { out[i] = filled(row); });
    } else {
      rows.ForEach([&, center = rule_.center, scale = rule_.scale](size_t i, size_t row) {
        out[i] = (filled(row) - center) / scale;
      });
    }
  }

  void Save(ArchiveWriter out) const override {
    out.PutScalar("fill", rule_.fill);
    out.Put("scaling", std::vector{rule_.center, rule_.scale});
    out.PutScalar<uint8_t>("indicator", rule_.indicator);
  }

 private:
  NumberRule rule_;
};

// The commonest value; of several, the smallest.
double Mode(std::span<const double> sorted) {
  double mode = 0;
  ptrdiff_t longest = 0;
  for (auto run = sorted.begin(); run != sorted.end();) {
    const auto next = std::find_if(run, sorted.end(), [&](double value) { return value != *run; });
    if (next - run > longest) {
      longest = next - run;
      mode = *run;
    }
    run = next;
  }
  return mode;
}

double ChooseFill(const EncoderInput& input, std::string_view method) {
  const NumberSummary& summary = input.summary.numbers;
  if (method.empty()) return input.spec.options.Number("impute");
  if (method == "mean" || summary.values == 0) return summary.mean;
  if (method == "midrange") return std::midpoint(summary.min, summary.max);
  if (method == "out_of_range") {
    return summary.min - (summary.max > summary.min ? summary.max - summary.min
                                                    : std::max(1.0, std::abs(summary.min)));
  }
  const std::vector<double> sorted = SortedValues(input.column.numbers, input.rows);
  return method == "median" ? Quantile(sorted, 0.5) : Mode(sorted);
}

// The summary of the column once `fill` stands in its gaps.
NumberSummary AfterFilling(NumberSummary summary, double fill) {
  if (summary.gaps == 0 || std::isnan(fill)) return summary;
  if (summary.values == 0) return {.min = fill, .max = fill, .mean = fill};
  // The variance of a mixture: (1 - g) s^2 + g (1 - g) (fill - mean)^2 for a share g of gaps.
  const double share = static_cast<double>(summary.gaps) / (summary.gaps + summary.values);
  const double shift = fill - summary.mean;
  summary.std_deviation =
      std::sqrt(1 - share) * std::hypot(summary.std_deviation, std::sqrt(share) * shift);
  summary.mean += share * shift;
  summary.min = std::min(summary.min, fill);
  summary.max = std::max(summary.max, fill);
  return summary;
}

// Sets the rule's center and scale, and says what they do.
std::string_view ChooseScaling(std::string_view method, const NumberSummary& summary,
                               NumberRule& rule) {
  if (method == "standard") {
    rule.center = summary.mean;
    rule.scale = summary.std_deviation;
    return ", standardized";
  }
  if (method == "minmax") {
    rule.center = summary.min;
    rule.scale = summary.max - summary.min;
    return ", scaled to [0, 1]";
  }
  if (method == "symmetric") {
    rule.center = std::midpoint(summary.min, summary.max);
    rule.scale = (summary.max - summary.min) / 2;
    return ", scaled to [-1, 1]";
  }
  return "";
}

}  // namespace

absl::StatusOr<FittedEncoder> FitNumberEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  NumberRule rule{.indicator = options.Boolean("indicator")};
  std::string treatment = "number";

  std::string_view impute = options.Choice("impute");
  if (impute != "auto" || !input.needs.native_gaps) {
    if (impute == "auto") impute = "mean";
    rule.fill = ChooseFill(input, impute);
    treatment += fmt::format(", gaps become {:.6g}", rule.fill);
    if (!impute.empty()) treatment += fmt::format(" ({})", impute);
  }

  std::string_view scale = options.Choice("scale");
  if (scale == "auto") scale = input.needs.standardized ? "standard" : "none";
  const NumberSummary filled = AfterFilling(input.summary.numbers, rule.fill);
  treatment += ChooseScaling(scale, filled, rule);
  if (rule.scale == 0) rule.scale = 1;  // A constant column.
  if (std::isinf(rule.fill) || (scale != "none" && !std::isfinite(filled.max - filled.min))) {
    return Error(reason::kUnsuitableData,
                 "the column {} spans {} to {}, which is too wide to compute with; rescale it",
                 Quote(input.spec.field.name), input.summary.numbers.min,
                 input.summary.numbers.max);
  }
  if (rule.indicator) treatment += ", with a gap indicator";
  return FittedEncoder{std::make_unique<NumberEncoder>(rule), std::move(treatment)};
}

absl::StatusOr<std::unique_ptr<const ColumnEncoder>> LoadNumberEncoder(const ArchiveReader& in) {
  NumberRule rule;
  FITD_ASSIGN_OR_RETURN(rule.fill, in.GetScalar<double>("fill"));
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scaling, in.GetFinite("scaling", 2));
  FITD_ASSIGN_OR_RETURN(rule.indicator, in.GetScalar<uint8_t>("indicator"));
  rule.center = scaling[0];
  rule.scale = scaling[1];
  if (std::isinf(rule.fill)) return in.Damaged("fill", "is infinite");
  if (rule.scale <= 0) return in.Damaged("scaling", "is not positive");
  return std::make_unique<NumberEncoder>(rule);
}

}  // namespace fitd
