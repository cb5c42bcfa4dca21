// Cuts a number's range into bins, with an indicator for each.
#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/features/fill_and_scale.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

// Enough to place a quantile within about 0.1% of the rows.
constexpr size_t kQuantileRows = 200'000;

struct BinRule {
  std::vector<double> edges;      // Ascending. A value on an edge belongs to the bin above it.
  std::vector<double> fractions;  // Each bin's fraction of the training rows, which is what an
                                  // unimputed missing value gets.
  double fill = kMissing;
  bool indicator = false;

  size_t BinOf(double value) const {
    return std::upper_bound(edges.begin(), edges.end(), value) - edges.begin();
  }
};

// With the fewest digits, from 6, that tell the edges apart.
std::vector<std::string> SpellEdges(std::span<const double> edges) {
  for (int digits = 6;; ++digits) {
    std::vector<std::string> texts;
    for (const double edge : edges) texts.push_back(fmt::format("{:.{}g}", edge, digits));
    if (std::adjacent_find(texts.begin(), texts.end()) == texts.end()) return texts;
  }
}

class BinEncoder : public ColumnEncoder {
 public:
  explicit BinEncoder(BinRule rule) : rule_(std::move(rule)) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<std::string> bounds = SpellEdges(rule_.edges);
    bounds.emplace(bounds.begin());
    bounds.emplace_back();
    std::vector<FeatureInfo> features;
    for (size_t bin = 0; bin < rule_.fractions.size(); ++bin) {
      features.push_back({fmt::format("{}={}..{}", column_name, bounds[bin], bounds[bin + 1]),
                          FeatureKind::kIndicator});
    }
    if (rule_.indicator) features.push_back(MissingIndicator(column_name));
    return features;
  }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    if (feature == rule_.fractions.size()) return MarkMissing(*bound.column, cells.rows, out);
    const double low = feature == 0 ? -HUGE_VAL : rule_.edges[feature - 1];
    const double high = feature == rule_.edges.size() ? HUGE_VAL : rule_.edges[feature];
    const auto holds = [=](double value) { return value >= low && value < high; };
    const double of_missing = std::isnan(rule_.fill) ? rule_.fractions[feature] : holds(rule_.fill);
    const bool regressed = !bound.worked_out.empty();
    const double* numbers = regressed ? bound.worked_out[0].data() : bound.column->numbers.data();
    (regressed ? cells.positions : cells.rows).ForEach([&](size_t i, size_t row) {
      out[i] = std::isnan(numbers[row]) ? of_missing : holds(numbers[row]);
    });
  }

  std::optional<Tensor> Export(const ExportedColumn& column) const override {
    const Tensor x = Imputed(column.imputed, rule_.fill);
    std::vector<double> lows = rule_.edges;
    std::vector<double> highs = rule_.edges;
    lows.insert(lows.begin(), -HUGE_VAL);
    highs.push_back(HUGE_VAL);
    const Tensor holds = AsDoubles(Op("And", {IsAtLeast(x, lows), IsBelow(x, highs)}));
    std::vector parts = {Where(IsNan(x), rule_.fractions, holds)};
    if (rule_.indicator) parts.push_back(AsDoubles(IsNan(column.cells)));
    return JoinColumns(parts);
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "bins");
    out.Put("edges", rule_.edges);
    out.Put("shares", rule_.fractions);
    out.PutScalar("fill", rule_.fill);
    out.PutScalar<uint8_t>("indicator", rule_.indicator);
  }

 private:
  BinRule rule_;
};

// Ties can leave fewer bins than were asked for.
std::vector<double> ChooseEdges(const EncoderInput& input, bool uniform) {
  const NumberSummary& summary = input.summary.numbers;
  const int64_t bins = input.spec.options.Integer("bins");
  const std::vector<double> sorted =
      uniform || summary.values == 0
          ? std::vector{summary.min, summary.max}
          : SortedValues(input.column.numbers, input.rows,
                         kQuantileRows * input.rows.size() / summary.values);
  std::vector<double> edges;
  for (int64_t bin = 1; bin < bins; ++bin) {
    double edge = Quantile(sorted, static_cast<double>(bin) / bins);
    // Nothing lies below the least value, so where that is common it gets a bin of its own.
    if (edge <= sorted.front()) {
      const auto next = std::upper_bound(sorted.begin(), sorted.end(), edge);
      if (next == sorted.end()) break;
      edge = *next;
    }
    if (edges.empty() || edge > edges.back()) edges.push_back(edge);
  }
  return edges;
}

}  // namespace

absl::StatusOr<FittedEncoder> FitBinEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  const std::string_view binning = options.Choice("binning");
  BinRule rule{.edges = ChooseEdges(input, binning == "uniform"),
               .indicator = options.Boolean("indicator")};
  rule.fractions.resize(rule.edges.size() + 1);
  input.rows.ForEach([&](size_t, size_t row) {
    if (!input.column.IsMissing(row)) ++rule.fractions[rule.BinOf(input.column.numbers[row])];
  });
  for (double& fraction : rule.fractions)
    fraction /= std::max<size_t>(input.summary.numbers.values, 1);

  std::string treatment = Count(rule.fractions.size(), fmt::format("{} bin", binning));
  if (const std::string_view method = FillMethod(input); method != "auto") {
    rule.fill = ChooseFill(input, method);
    treatment += DescribeFill(rule.fill, method);
  }
  return FittedEncoder{std::make_unique<BinEncoder>(std::move(rule)), std::move(treatment)};
}

LoadedEncoder LoadBinEncoder(const ArchiveReader& in) {
  BinRule rule;
  FITD_ASSIGN_OR_RETURN(const auto edges, in.Get<double>("edges"));
  FITD_ASSIGN_OR_RETURN(rule.edges, in.GetFinite("edges", edges.size()));
  FITD_ASSIGN_OR_RETURN(rule.fractions, in.GetFinite("shares", edges.size() + 1));
  FITD_ASSIGN_OR_RETURN(rule.fill, in.GetScalar<double>("fill"));
  FITD_ASSIGN_OR_RETURN(rule.indicator, in.GetScalar<uint8_t>("indicator"));
  if (std::adjacent_find(edges.begin(), edges.end(), std::greater_equal()) != edges.end()) {
    return in.Damaged("edges", "does not ascend");
  }
  return std::make_unique<BinEncoder>(std::move(rule));
}

}  // namespace fitd
