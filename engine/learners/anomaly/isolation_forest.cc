// Random splits isolate an anomalous row sooner than a normal one (Liu, Ting and Zhou, 2008).
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/learners/blocks.h"
#include "engine/learners/learner.h"
#include "engine/learners/neighbors/points.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/stored_features.h"

namespace fitd {
namespace {

constexpr size_t kRowsForContamination = 100'000;

// The mean depth at which further random splits would set one of `rows` rows apart.
double ExpectedDepth(size_t rows) {
  const auto n = static_cast<double>(rows);
  if (rows <= 2) return rows == 2 ? 1 : 0;
  return 2 * (std::log(n - 1) + std::numbers::egamma) - 2 * (n - 1) / n;
}

// Nodes in preorder, so the left child follows its parent.
struct Trees {
  std::vector<uint32_t> roots;
  std::vector<uint32_t> features;
  std::vector<uint32_t> skips;  // From a node to its right child; 0 in a leaf.
  // The most that goes left; in a leaf, the depth as a fraction of the expected.
  std::vector<double> values;
};

class Grower {
 public:
  Grower(const FeatureSource& source, size_t sample, Random random)
      : random_(random), order_(source.features().size()) {
    // Floyd's way to draw without replacement takes no time for the rows that it passes over.
    std::set<RowIndex> drawn;
    for (size_t last = source.rows() - sample; last < source.rows(); ++last) {
      if (!drawn.insert(random_.Below(last + 1)).second) drawn.insert(last);
    }
    const std::vector<RowIndex> rows(drawn.begin(), drawn.end());
    columns_.assign(order_.size(), std::vector<double>(sample));
    for (size_t j = 0; j < columns_.size(); ++j)
      source.Read(j, Rows::List(rows), columns_[j].data());
    std::iota(order_.begin(), order_.end(), 0);
    std::vector<RowIndex> positions(sample);
    std::iota(positions.begin(), positions.end(), 0);
    Grow(positions, 0);
  }

  Trees Take() && { return std::move(tree_); }

 private:
  void Grow(std::span<RowIndex> rows, size_t depth) {
    const size_t sample = columns_[0].size();
    const size_t node = tree_.values.size();
    tree_.features.push_back(0);
    tree_.skips.push_back(0);
    tree_.values.push_back(sample < 2 ? 1
                                      : (static_cast<double>(depth) + ExpectedDepth(rows.size())) /
                                            ExpectedDepth(sample));
    if (rows.size() < 2 || depth == std::bit_width(sample - 1)) return;
    for (size_t tried = 0; tried < order_.size(); ++tried) {
      std::swap(order_[tried], order_[tried + random_.Below(order_.size() - tried)]);
      const auto value_of = [&column = columns_[order_[tried]]](RowIndex row) {
        return column[row];
      };
      const auto [lowest, highest] = std::ranges::minmax(rows, {}, value_of);
      if (value_of(lowest) == value_of(highest)) continue;
      const double drawn = std::lerp(value_of(lowest), value_of(highest), random_.Uniform());
      const double threshold = drawn < value_of(highest) ? drawn : value_of(lowest);
      const size_t left =
          std::ranges::partition(rows, [&](RowIndex row) { return value_of(row) <= threshold; })
              .begin() -
          rows.begin();
      tree_.features[node] = order_[tried];
      tree_.values[node] = threshold;
      Grow(rows.first(left), depth + 1);
      tree_.skips[node] = tree_.values.size() - node;
      Grow(rows.subspan(left), depth + 1);
      return;
    }
  }

  Random random_;
  std::vector<uint32_t> order_;
  std::vector<std::vector<double>> columns_;
  Trees tree_;
};

class IsolationModel final : public Model {
 public:
  explicit IsolationModel(Trees trees, double threshold)
      : trees_(std::move(trees)), threshold_(threshold) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape) {
    FITD_ASSIGN_OR_RETURN(const auto roots, in.Get<uint32_t>("roots"));
    FITD_ASSIGN_OR_RETURN(const auto skips, in.Get<uint32_t>("skips"));
    FITD_ASSIGN_OR_RETURN(const auto features, in.Get<uint32_t>("features", skips.size()));
    FITD_ASSIGN_OR_RETURN(std::vector<double> values, in.GetFinite("values", skips.size()));
    FITD_ASSIGN_OR_RETURN(const std::vector<double> threshold, in.GetFinite("threshold", 1));
    if (roots.empty() || std::ranges::max(roots) >= skips.size())
      return in.Damaged("roots", "is out of range");
    for (size_t node = 0; node < skips.size(); ++node) {
      if (node + skips[node] >= skips.size() || features[node] >= shape.features.size())
        return in.Damaged("skips", "is out of range");
    }
    return std::make_unique<IsolationModel>(Trees{{roots.begin(), roots.end()},
                                                  {features.begin(), features.end()},
                                                  {skips.begin(), skips.end()},
                                                  std::move(values)},
                                            threshold[0]);
  }

  void set_threshold(double threshold) { threshold_ = threshold; }
  std::vector<std::string> OutputColumns() const override { return {"prediction", "score"}; }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    std::ranges::fill(out, 0);
    for (const uint32_t root : trees_.roots) {
      for (size_t row = 0; row < rows.rows; ++row) {
        size_t node = root;
        while (trees_.skips[node] != 0)
          node += rows.feature(trees_.features[node])[row] <= trees_.values[node]
                      ? 1
                      : trees_.skips[node];
        out[2 * row + 1] += trees_.values[node];
      }
    }
    for (size_t row = 0; row < rows.rows; ++row) {
      const double score = out[2 * row + 1] =
          std::exp2(-out[2 * row + 1] / static_cast<double>(trees_.roots.size()));
      out[2 * row] = score > threshold_ ? 1 : 0;
    }
  }

  void Save(ArchiveWriter out) const override {
    out.Put("roots", trees_.roots);
    out.Put("features", trees_.features);
    out.Put("skips", trees_.skips);
    out.Put("values", trees_.values);
    out.PutScalar("threshold", threshold_);
  }

 private:
  Trees trees_;
  double threshold_;
};

// The score that `fraction` of the training rows exceed.
double ThresholdFor(double fraction, const Model& model, const TrainingData& data, uint64_t seed) {
  const std::vector<RowIndex> rows = DrawRows(data.rows(), kRowsForContamination, seed);
  const std::vector<double> predictions =
      PredictInBlocks(model, StoredFeatures::Copy(data.features, Rows::List(rows)), 2);
  std::vector<double> scores(rows.size());
  for (size_t i = 0; i < scores.size(); ++i) scores[i] = predictions[2 * i + 1];
  std::ranges::sort(scores, std::greater());
  return scores[std::min<size_t>(std::llround(fraction * static_cast<double>(scores.size())),
                                 scores.size() - 1)];
}

class IsolationForest final : public Learner {
 public:
  explicit IsolationForest(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {.standardized = false}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return static_cast<double>(SampleOf(rows)) *
           (16 * params_.Number("n_estimators") + 8 * static_cast<double>(shape.features.size()));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    std::vector<Trees> grown(params_.Integer("n_estimators"));
    ParallelFor(grown.size(), [&](size_t i) {
      grown[i] = Grower(data.features, SampleOf(data.rows()), Random(context.seed, i)).Take();
    });
    Trees all;
    for (const Trees& tree : grown) {
      all.roots.push_back(all.values.size());
      all.features.insert(all.features.end(), tree.features.begin(), tree.features.end());
      all.skips.insert(all.skips.end(), tree.skips.begin(), tree.skips.end());
      all.values.insert(all.values.end(), tree.values.begin(), tree.values.end());
    }
    // A row that is as easy to set apart as the average scores 1/2, which rounding must not tip
    // over.
    double threshold = 0.5 + 1e-12;
    auto model = std::make_unique<IsolationModel>(std::move(all), threshold);
    if (params_.Choice("contamination") != "auto") {
      threshold = ThresholdFor(params_.Number("contamination"), *model, data, context.seed);
      model->set_threshold(threshold);
    }
    FitReport report{.iterations = std::ssize(grown),
                     .statistics = {{"score_threshold", threshold}}};
    if (params_.Choice("max_samples") == "auto")
      report.chosen["max_samples"] = static_cast<double>(SampleOf(data.rows()));
    return FitResult{std::move(model), std::move(report)};
  }

 private:
  size_t SampleOf(size_t rows) const {
    const double asked =
        params_.Choice("max_samples") == "auto" ? 256 : params_.Number("max_samples");
    const auto all = static_cast<double>(rows);
    return static_cast<size_t>(std::clamp(asked <= 1 ? asked * all : asked, 1.0, all));
  }

  Params params_;
};

}  // namespace

LearnerSpec IsolationForestSpec() {
  using enum ParamType;
  return {
      .name = "isolation_forest",
      .summary = "Anomaly detection: scores a row by how few random splits isolate it.",
      .traits = {.tasks = {Task::kOutliers}},
      .params = {{.name = "n_estimators",
                  .type = kInteger,
                  .default_value = 100.0,
                  .range = {1, 10'000},
                  .log_scale = true,
                  .help = "The number of trees."},
                 {.name = "max_samples",
                  .type = kNumber,
                  .default_value = "auto",
                  .range = kPositive,
                  .choices = {"auto"},
                  .log_scale = true,
                  .help = "The rows sampled for each tree: a fraction if up to 1, and else a "
                          "count; auto is 256.",
                  .search = SearchRange{32, 4096}},
                 {.name = "contamination",
                  .type = kNumber,
                  .default_value = "auto",
                  .range = {.low = 0, .high = 0.5, .excludes_low = true},
                  .choices = {"auto"},
                  .log_scale = true,
                  .help = "The fraction of the training rows that are flagged as outliers; auto "
                          "flags any score above 0.5."}},
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<IsolationForest>(params);
      },
      .load = IsolationModel::Load,
      .leaner_alternative = "a smaller max_samples",
  };
}

}  // namespace fitd
