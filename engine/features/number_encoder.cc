// Imputes a number's missing values, raises it to its powers, and scales each.
#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/base/wording.h"
#include "engine/features/fill_and_scale.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

struct NumberRule {
  double fill = kMissing;         // kMissing leaves missing values to the learner.
  std::vector<Scaling> scalings;  // One for each power.
  // A count is cut off at 0, and an indicator says whether the number is above 0.
  FeatureKind kind = FeatureKind::kNumber;
  bool indicator = false;
};

class NumberEncoder : public ColumnEncoder {
 public:
  explicit NumberEncoder(NumberRule rule) : rule_(std::move(rule)) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    for (const auto [center, scale] : rule_.scalings) {
      const size_t power = features.size() + 1;
      features.push_back(
          {.name = power == 1 ? column_name : fmt::format("{}^{}", column_name, power),
           .kind = rule_.kind,
           .center = center,
           .scale = scale});
    }
    if (rule_.indicator) features.push_back(MissingIndicator(column_name));
    return features;
  }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    if (feature == rule_.scalings.size()) return MarkMissing(*bound.column, cells.rows, out);
    const bool regressed = !bound.worked_out.empty();
    const double* numbers = regressed ? bound.worked_out[0].data() : bound.column->numbers.data();
    const Rows rows = regressed ? cells.positions : cells.rows;
    const auto write = [&, fill = rule_.fill](auto transform) {
      rows.ForEach([&](size_t i, size_t row) {
        out[i] = transform(std::isnan(numbers[row]) ? fill : numbers[row]);
      });
    };
    const Scaling scaling = rule_.scalings[feature];
    if (rule_.kind == FeatureKind::kCount) {
      write([](double x) { return x < 0 ? 0 : x; });
    } else if (rule_.kind == FeatureKind::kIndicator) {
      write([](double x) { return x > 0; });
    } else if (feature > 0) {
      write([=](double x) { return (std::pow(x, feature + 1) - scaling.center) / scaling.scale; });
    } else if (scaling.center == 0 && scaling.scale == 1) {
      write([](double x) { return x; });
    } else {
      write([=](double x) { return (x - scaling.center) / scaling.scale; });
    }
  }

  std::optional<PlainNumber> AsPlainNumber() const override {
    if (rule_.kind != FeatureKind::kNumber || rule_.scalings.size() != 1 || rule_.indicator)
      return std::nullopt;
    return PlainNumber{rule_.fill, rule_.scalings[0].center, rule_.scalings[0].scale};
  }

  std::optional<Tensor> Export(const ExportedColumn& column) const override {
    const Tensor x = Imputed(column.imputed, rule_.fill);
    std::vector<Tensor> parts;
    for (const auto [center, scale] : rule_.scalings) {
      const auto power = static_cast<double>(parts.size() + 1);
      parts.push_back(rule_.kind == FeatureKind::kCount ? Where(IsBelow(x, 0.0), 0.0, x)
                      : rule_.kind == FeatureKind::kIndicator
                          ? AsDoubles(IsBelow(0.0, x))
                          : ((power == 1 ? x : Op("Pow", {x, power})) - center) / scale);
    }
    if (rule_.indicator) parts.push_back(AsDoubles(IsNan(column.cells)));
    return JoinColumns(parts);
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "number");
    out.PutScalar("fill", rule_.fill);
    SaveScalings(rule_.scalings, out);
    out.PutScalar("kind", static_cast<uint8_t>(rule_.kind));
    out.PutScalar<uint8_t>("indicator", rule_.indicator);
  }

 private:
  NumberRule rule_;
};

// Empty if the power overflows.
std::optional<NumberSummary> SummarizePower(const EncoderInput& input, double fill, int64_t power) {
  if (power == 1) return AfterFilling(input.summary.numbers, fill);
  std::vector<double> powers(input.rows.size());
  input.rows.ForEach([&](size_t i, size_t row) {
    const double number = input.column.numbers[row];
    powers[i] = std::pow(std::isnan(number) ? fill : number, power);
  });
  if (std::any_of(powers.begin(), powers.end(), [](double x) { return std::isinf(x); })) return {};
  return SummarizeNumbers(powers, Rows::All(powers.size()));
}

absl::Status FitScalings(const EncoderInput& input, std::string_view method, NumberRule& rule) {
  for (int64_t power = 1; power <= input.spec.options.Integer("degree"); ++power) {
    const std::optional<NumberSummary> summary = SummarizePower(input, rule.fill, power);
    if (!summary || std::isinf(rule.fill) ||
        (method != "none" && !std::isfinite(summary->max - summary->min))) {
      return Error(reason::kUnsuitableData,
                   "the column {} spans {} to {}, which is too wide to compute with; rescale it",
                   Quote(input.spec.field.name), input.summary.numbers.min,
                   input.summary.numbers.max);
    }
    rule.scalings.push_back(ChooseScaling(method, *summary));
  }
  return absl::OkStatus();
}

absl::StatusOr<FeatureKind> ChooseKind(const EncoderInput& input) {
  const std::string_view distribution = input.spec.options.Choice("distribution");
  if (distribution == "gaussian") return FeatureKind::kNumber;
  if (distribution == "bernoulli") return FeatureKind::kIndicator;
  if (input.summary.numbers.min >= 0) return FeatureKind::kCount;
  return Error(reason::kUnsuitableData,
               "a multinomial column holds counts of 0 or more, but {} has {}; make it gaussian",
               Quote(input.spec.field.name), input.summary.numbers.min);
}

}  // namespace

absl::StatusOr<FittedEncoder> FitNumberEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  NumberRule rule{.indicator = options.Boolean("indicator")};
  FITD_ASSIGN_OR_RETURN(rule.kind, ChooseKind(input));
  std::string treatment = rule.kind == FeatureKind::kNumber  ? "number"
                          : rule.kind == FeatureKind::kCount ? "count"
                                                             : "whether it is above 0";

  std::string_view impute = FillMethod(input);
  if (impute != "auto" || !input.needs.native_missing || rule.kind != FeatureKind::kNumber) {
    if (impute == "auto") impute = rule.kind == FeatureKind::kNumber ? "mean" : "median";
    rule.fill = ChooseFill(input, impute);
    if (options.Choice("impute") != "regression") treatment += DescribeFill(rule.fill, impute);
  }

  const std::string_view scale = rule.kind == FeatureKind::kNumber ? ScaleMethod(input) : "none";
  FITD_RETURN_IF_ERROR(FitScalings(input, scale, rule));
  if (rule.scalings.size() > 1) treatment += fmt::format(", powers up to {}", rule.scalings.size());
  treatment += DescribeScaling(scale);
  return FittedEncoder{std::make_unique<NumberEncoder>(rule), std::move(treatment)};
}

LoadedEncoder LoadNumberEncoder(const ArchiveReader& in) {
  NumberRule rule;
  FITD_ASSIGN_OR_RETURN(rule.fill, in.GetScalar<double>("fill"));
  FITD_ASSIGN_OR_RETURN(rule.scalings, LoadScalings(in));
  FITD_ASSIGN_OR_RETURN(const uint8_t kind, in.GetScalar<uint8_t>("kind"));
  FITD_ASSIGN_OR_RETURN(rule.indicator, in.GetScalar<uint8_t>("indicator"));
  rule.kind = static_cast<FeatureKind>(kind);
  if (std::isinf(rule.fill)) return in.Damaged("fill", "is infinite");
  if (rule.scalings.size() > kMaxPower) return in.Damaged("scales", "has the wrong size");
  if (rule.kind == FeatureKind::kCategory || rule.kind > FeatureKind::kCount) {
    return in.Damaged("kind", "is out of range");
  }
  return std::make_unique<NumberEncoder>(rule);
}

}  // namespace fitd
