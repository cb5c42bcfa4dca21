#include "engine/learners/kernel/pair_model.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/fractions.h"

namespace fitd {
namespace {

// Each class gets 1 / (1 + sum of its rivals' odds against it), which rises with each of its
// scores. Twice the score, taken as the log-odds, is about what calibration tends to find.
void RankByVotes(std::span<const double> scores, std::span<double> out) {
  std::vector<int> votes(out.size());
  std::ranges::fill(out, 1);
  for (size_t b = 0; b < out.size(); ++b) {
    for (size_t a = 0; a < b; ++a) {
      const double score = scores[PairNumber(a, b)];
      const double odds = std::exp(std::clamp(2 * score, -600.0, 600.0));
      out[a] += odds;
      out[b] += 1 / odds;
      ++votes[score > 0 ? b : a];
    }
  }
  for (double& fraction : out) fraction = 1 / fraction;
  ScaleToFractions(out);
  Favor(out, std::ranges::max_element(votes) - votes.begin());
}

class PairModel : public Model {
 public:
  PairModel(std::unique_ptr<const Scorer> scorer, size_t dims, std::vector<Sigmoid> sigmoids)
      : scorer_(std::move(scorer)), dims_(dims), sigmoids_(std::move(sigmoids)) {}

  bool gives_probabilities() const override { return !sigmoids_.empty(); }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    const size_t classes = out.size() / rows.rows;
    const size_t pairs = PairCount(classes);
    std::vector<double> all(rows.rows * pairs);
    scorer_->Score(Points::Of(rows, dims_), Rows::All(rows.rows), all);
    for (size_t row = 0; row < rows.rows; ++row) {
      const std::span<double> scores = std::span(all).subspan(row * pairs, pairs);
      const std::span<double> prediction = out.subspan(row * classes, classes);
      if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) {
        std::ranges::fill(prediction, NAN);
      } else if (gives_probabilities()) {
        for (size_t pair = 0; pair < pairs; ++pair) scores[pair] = sigmoids_[pair](scores[pair]);
        CouplePairs(scores, prediction);
      } else {
        RankByVotes(scores, prediction);
      }
    }
  }

  bool holds_training_rows() const override { return scorer_->holds_training_rows(); }

  void Save(ArchiveWriter out) const override {
    scorer_->Save(out);
    std::vector<double> numbers;
    for (const auto [slope, intercept] : sigmoids_)
      numbers.insert(numbers.end(), {slope, intercept});
    if (gives_probabilities()) out.Put("sigmoids", numbers);
  }

 private:
  std::unique_ptr<const Scorer> scorer_;
  size_t dims_;
  std::vector<Sigmoid> sigmoids_;
};

}  // namespace

std::unique_ptr<const Model> MakePairModel(std::unique_ptr<const Scorer> scorer, size_t dims,
                                           std::vector<Sigmoid> sigmoids) {
  return std::make_unique<PairModel>(std::move(scorer), dims, std::move(sigmoids));
}

absl::StatusOr<std::unique_ptr<const Model>> LoadPairModel(const ArchiveReader& in,
                                                           const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(auto scorer, LoadScorer(in, shape));
  std::vector<Sigmoid> sigmoids;
  if (in.Has("sigmoids")) {
    FITD_ASSIGN_OR_RETURN(const auto numbers,
                          in.GetFinite("sigmoids", 2 * PairCount(shape.outputs)));
    for (size_t i = 0; i < numbers.size(); i += 2) sigmoids.push_back({numbers[i], numbers[i + 1]});
  }
  return MakePairModel(std::move(scorer), CountDense(shape.features), std::move(sigmoids));
}

}  // namespace fitd
