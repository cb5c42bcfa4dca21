#include "engine/learners/linear/elastic_net_solver.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/linear/design_columns.h"

namespace fitd {
namespace {

std::unique_ptr<Quadratic> LossFromGram(const Matrix& gram, size_t terms, size_t target,
                                        double rows) {
  Matrix hessian(terms, terms);
  std::vector<double> gradient(terms);
  for (size_t j = 0; j < terms; ++j) {
    for (size_t i = 0; i <= j; ++i) hessian(i, j) = gram(i, j) / rows;
    gradient[j] = -gram(j, terms + target) / rows;
  }
  return std::make_unique<DenseQuadratic>(std::move(hessian), std::move(gradient));
}

// The quadratic of each target's loss at 0, from a Gram matrix or from columns that all share.
class Losses {
 public:
  Losses(const WeightedRows& rows, std::span<const double> targets, const RowWeights& weights)
      : rows_(rows), targets_(targets), weights_(weights) {
    const Design& design = rows.design();
    if (SuitsGram(design.rows(), design.features())) {
      gram_ = GramMatrix(rows);
    } else {
      columns_.emplace(design);
    }
  }

  std::unique_ptr<Quadratic> Of(size_t target) const {
    const size_t terms = rows_.design().terms();
    const size_t count = rows_.design().rows();
    if (!columns_) return LossFromGram(gram_, terms, target, static_cast<double>(count));
    std::vector<double> pulls(count);
    for (size_t row = 0; row < count; ++row) {
      pulls[row] = -weights_.relative(row) * Framed(target, row) / static_cast<double>(count);
    }
    std::vector<double> gradient(terms);
    for (size_t term = 0; term < terms; ++term) gradient[term] = columns_->Dot(term, pulls.data());
    return std::make_unique<ColumnQuadratic>(*columns_, weights_, Matrix(), std::move(gradient));
  }

  // The root of the framed target's weighted mean square, which is about its deviation.
  double Spread(size_t target) const {
    const size_t count = rows_.design().rows();
    double sum = 0;
    for (size_t row = 0; row < count; ++row) {
      sum += weights_.relative(row) * std::pow(Framed(target, row), 2);
    }
    return std::sqrt(sum / static_cast<double>(count));
  }

 private:
  double Framed(size_t target, size_t row) const {
    return rows_.target_frame(target).Apply(targets_[target * rows_.design().rows() + row]);
  }

  const WeightedRows& rows_;
  std::span<const double> targets_;
  const RowWeights& weights_;
  Matrix gram_;
  std::optional<DesignColumns> columns_;
};

// Each term's factor; the intercept's is 0, which leaves it free.
std::vector<double> FactorsOf(const Design& design) {
  std::vector<double> factors(design.terms());
  for (size_t term = 1; term < factors.size(); ++term) factors[term] = design.frame(term).factor;
  return factors;
}

// A slope is c * factor / target factor for a framed coefficient c, and the framed loss is the loss
// times the target factor squared.
std::vector<Penalty> FramePenalties(std::span<const double> factors, const Quadratic& loss,
                                    double target_factor, double spread,
                                    const ElasticNetSettings& settings) {
  // A slope of the loss is at most spread * sqrt(curvature), and is rounded in proportion.
  constexpr double kFractionOfLargestSlope = 1e-3;
  constexpr double kRounding = 1e-13;
  std::vector<Penalty> penalties(factors.size());
  for (size_t term = 0; term < factors.size(); ++term) {
    Penalty& penalty = penalties[term];
    const double factor = factors[term];
    if (settings.l1 > 0 && term > 0)
      penalty.l1 = std::min(settings.l1 * factor * target_factor, 1e300);
    penalty.l2 = std::pow(std::sqrt(settings.l2) * factor, 2);
    const double largest = spread * std::sqrt(loss.Curvature(term));
    // Relative to the L1 penalty too, since that ratio bounds the duality gap.
    const double scale = penalty.l1 > 0 ? std::min(kFractionOfLargestSlope * largest, penalty.l1)
                                        : kFractionOfLargestSlope * largest;
    penalty.tolerance = std::max(settings.tolerance * scale, kRounding * largest);
  }
  return penalties;
}

DescentResult FollowPath(Quadratic& loss, std::span<const Penalty> penalties, int64_t max_rounds,
                         std::span<double> x, absl::FunctionRef<void(double)> progress) {
  constexpr double kRatio = 0.25;
  constexpr int kMaxStops = 10;
  // On the way only the support matters.
  constexpr DescentOptions kRough{.max_rounds = 2, .slack = 1e4};
  x[0] = -loss.Slope(0) / loss.Curvature(0);
  loss.Move(0, x[0]);
  double multiple = 1;  // Of the L1 penalties, that would keep every slope at 0.
  for (size_t j = 0; j < x.size(); ++j) {
    if (penalties[j].l1 > 0)
      multiple = std::max(multiple, std::abs(loss.Slope(j)) / penalties[j].l1);
  }
  std::vector<Penalty> stronger(penalties.begin(), penalties.end());
  for (int stop = 1; stop <= kMaxStops && (multiple *= kRatio) > 1 && std::isfinite(multiple);
       ++stop) {
    for (size_t j = 0; j < x.size(); ++j)
      stronger[j].l1 = std::min(multiple * penalties[j].l1, 1e300);
    MinimizeWithPenalty(loss, stronger, x, kRough);
    progress(0.5 * stop / kMaxStops);
  }
  return MinimizeWithPenalty(loss, penalties, x, {.max_rounds = max_rounds});
}

// Goes down from the strongest penalty, each solution starting the next. `scores` has `stride`
// places from one hyperparameter value's score to the next.
void SolveTarget(Quadratic& loss, std::span<const double> factors, const Frame& frame,
                 double spread, std::span<const ElasticNetSettings> path,
                 std::span<LinearScore> scores, size_t stride) {
  std::vector<double> x(factors.size());
  for (size_t i = path.size(); i-- > 0;) {
    const std::vector<Penalty> penalties =
        FramePenalties(factors, loss, frame.factor, spread, path[i]);
    if (i + 1 == path.size()) {
      FollowPath(loss, penalties, path[i].max_rounds, x, [](double) {});
    } else {
      MinimizeWithPenalty(loss, penalties, x, {.max_rounds = path[i].max_rounds});
    }
    scores[i * stride] = UnframeTarget(x, frame);
  }
}

}  // namespace

bool SuitsGram(size_t rows, std::span<const FeatureInfo> features) {
  constexpr size_t kAlwaysSmall = 200;
  constexpr size_t kLargest = 2000;
  return CountDense(features) == features.size() &&
         features.size() <= std::clamp(rows, kAlwaysSmall, kLargest);
}

FrameOptions FramesForPenalty(double l2) {
  return {.max_factor = std::clamp(1 / std::sqrt(l2), 0x1p-1000, 0x1p1000)};
}

ElasticNetSolution SolveElasticNet(const Design& design, std::span<const double> targets,
                                   const RowWeights& weights, const ElasticNetSettings& settings,
                                   const FitContext& context) {
  const WeightedRows rows(design, targets, weights);
  const Losses losses(rows, targets, weights);
  const size_t count = targets.size() / design.rows();
  ElasticNetSolution solution;
  for (size_t target = 0; target < count; ++target) {
    const Frame& frame = rows.target_frame(target);
    const std::unique_ptr<Quadratic> loss = losses.Of(target);
    std::vector<double> x(design.terms());
    const DescentResult result = FollowPath(
        *loss,
        FramePenalties(FactorsOf(design), *loss, frame.factor, losses.Spread(target), settings),
        settings.max_rounds, x, [&](double done) { context.Checkpoint((target + done) / count); });
    solution.scores.push_back(UnframeTarget(std::move(x), frame));
    solution.rounds = std::max(solution.rounds, result.rounds);
    solution.converged &= result.converged;
  }
  return solution;
}

std::vector<LinearScore> SolvePath(const Design& design, std::span<const double> targets,
                                   const RowWeights& weights,
                                   std::span<const ElasticNetSettings> path) {
  const WeightedRows rows(design, targets, weights);
  const Losses losses(rows, targets, weights);
  const size_t count = targets.size() / design.rows();
  std::vector<LinearScore> scores(path.size() * count);
  for (size_t target = 0; target < count; ++target) {
    SolveTarget(*losses.Of(target), FactorsOf(design), rows.target_frame(target),
                losses.Spread(target), path, std::span(scores).subspan(target), count);
  }
  return scores;
}

std::vector<LinearScore> SolvePath(const WeightedRows& rows, const Matrix& gram,
                                   const std::vector<bool>& standardized,
                                   std::span<const ElasticNetSettings> path) {
  const size_t terms = rows.design().terms();
  const double row_count = gram(0, 0);
  // The slope of a standardized feature is its framed coefficient times the framed deviation.
  std::vector<double> factors = FactorsOf(rows.design());
  for (size_t term = 1; term < terms; ++term) {
    if (!standardized[term - 1]) continue;
    const double square = gram(term, term) / row_count;
    const double variance = square - std::pow(gram(0, term) / row_count, 2);
    // Of a constant only rounding is left, and any penalty keeps its slope at 0.
    factors[term] = variance > 1e-12 * square ? std::sqrt(variance) : 1;
  }
  const size_t count = rows.columns() - terms;
  std::vector<LinearScore> scores(path.size() * count);
  for (size_t target = 0; target < count; ++target) {
    const double spread = std::sqrt(gram(terms + target, terms + target) / row_count);
    SolveTarget(*LossFromGram(gram, terms, target, row_count), factors, rows.target_frame(target),
                spread, path, std::span(scores).subspan(target), count);
  }
  return scores;
}

double BytesToSolveElasticNet(size_t rows, std::span<const FeatureInfo> features) {
  const auto numbers =
      static_cast<double>(std::ranges::count(features, FeatureKind::kNumber, &FeatureInfo::kind));
  const auto height = static_cast<double>(SuitsGram(rows, features) ? features.size() : rows);
  return sizeof(double) * (numbers + 1) * height;
}

}  // namespace fitd
