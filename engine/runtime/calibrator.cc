#include "engine/runtime/calibrator.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cmath>

#include "engine/math/softmax.h"
#include "engine/math/tensor.h"

namespace fitd {

double Calibrator::Evidence(std::span<const double> probabilities, size_t label) const {
  if (probabilities.size() > 2) return std::max(std::log(probabilities[label]), -limit);
  if (label == 0) return 0;
  return std::clamp(std::log(probabilities[1]) - std::log(probabilities[0]), -limit, limit);
}

double Calibrator::Reach(size_t piece, double evidence) const {
  const double low = piece == 0 ? -HUGE_VAL : knots[piece - 1];
  const double high = piece == knots.size() ? HUGE_VAL : knots[piece];
  return std::clamp(evidence, low, high) - std::clamp(0.0, low, high);
}

double Calibrator::Score(size_t label, double evidence) const {
  double score = biases[label];
  for (size_t piece = 0; piece < slopes.size(); ++piece)
    score += slopes[piece] * Reach(piece, evidence);
  return score;
}

void Calibrator::Apply(std::span<double> probabilities) const {
  absl::InlinedVector<double, 32> scores(biases.size());
  for (size_t first = 0; first < probabilities.size(); first += scores.size()) {
    const std::span<double> own = probabilities.subspan(first, scores.size());
    for (size_t k = 0; k < scores.size(); ++k) scores[k] = Score(k, Evidence(own, k));
    Softmax({scores.data(), scores.size()});
    std::ranges::copy(scores, own.begin());
  }
}

double Calibrator::LogOdds(size_t label, double log_odds) const {
  const double sign = label == 1 ? 1 : -1;
  return sign * (Score(1, std::clamp(sign * log_odds, -limit, limit)) - biases[0]);
}

Tensor Calibrator::Export(const Tensor& probabilities) const {
  Tensor evidence = Op("Log", {probabilities});
  if (biases.size() == 2) {
    const Tensor log_odds = ColumnRange(evidence, 1, 1) - ColumnRange(evidence, 0, 1);
    evidence = Clamped(log_odds, -limit, limit) * std::vector{0.0, 1.0};
  } else {
    evidence = Clamped(evidence, -limit, HUGE_VAL);
  }
  Tensor scores = RepeatForRows(probabilities, biases);
  for (size_t piece = 0; piece < slopes.size(); ++piece) {
    const double low = piece == 0 ? -HUGE_VAL : knots[piece - 1];
    const double high = piece == knots.size() ? HUGE_VAL : knots[piece];
    scores = scores + (Clamped(evidence, low, high) - std::clamp(0.0, low, high)) * slopes[piece];
  }
  return RowSoftmax(scores);
}

void Calibrator::Save(ArchiveWriter out) const {
  out.PutScalar("limit", limit);
  out.Put("knots", knots);
  out.Put("slopes", slopes);
  out.Put("biases", biases);
}

absl::StatusOr<Calibrator> Calibrator::Load(const ArchiveReader& in, size_t classes) {
  Calibrator calibrator;
  FITD_ASSIGN_OR_RETURN(const auto stored, in.Get<double>("knots"));
  FITD_ASSIGN_OR_RETURN(calibrator.knots, in.GetFinite("knots", stored.size()));
  FITD_ASSIGN_OR_RETURN(calibrator.slopes, in.GetFinite("slopes", stored.size() + 1));
  FITD_ASSIGN_OR_RETURN(calibrator.biases, in.GetFinite("biases", classes));
  FITD_ASSIGN_OR_RETURN(calibrator.limit, in.GetScalar<double>("limit"));
  if (!std::ranges::is_sorted(calibrator.knots)) return in.Damaged("knots", "is out of order");
  if (!(calibrator.limit > 0 && calibrator.limit < 1000))
    return in.Damaged("limit", "is out of range");
  return calibrator;
}

}  // namespace fitd
