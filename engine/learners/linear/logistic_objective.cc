#include "engine/learners/linear/logistic_objective.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/math/decompositions.h"
#include "engine/math/eigen_views.h"
#include "engine/math/ordered_sum.h"

namespace fitd {
namespace {

// Keeps the estimates of curvature positive where every row's has vanished.
constexpr double kMinCurvature = 1e-20;

}  // namespace

size_t SampleStride(size_t rows, size_t variables) {
  // A Hessian from m rows cuts the error of v variables by about sqrt(v / m) in each step.
  return std::clamp<size_t>(rows / std::max<size_t>(4096, 32 * variables), 1, 16);
}

// One task's walk over its tiles, with the class probabilities of the current tile's rows.
template <typename T>
class LogisticObjective<T>::Pass {
 public:
  using Column = Eigen::Array<T, Eigen::Dynamic, 1>;

  Pass(const LogisticObjective& objective, const T* coefficients)
      : tiles_(objective.tiles_),
        problem_(objective.problem_),
        coefficients_(coefficients),
        first_scored_(problem_.reference_class ? 1 : 0),
        by_class_(tiles_.height(), first_scored_ + problem_.scores),
        weights_(tiles_.height()),
        scratch_(tiles_.terms()) {}

  // Moves to `tile`, and returns its rows' weighted loss.
  double Load(size_t tile, size_t next) {
    tile_ = tile;
    next_ = next;
    if (problem_.reference_class) by_class_.col(0).setZero();
    for (size_t k = 0; k < problem_.scores; ++k) {
      tiles_.Multiply(tile, coefficients_ + k * tiles_.terms(), probabilities(k).data(),
                      scratch_.data());
    }
    const size_t first = tile * tiles_.height();
    classes_ = problem_.classes.subspan(first, std::min(tiles_.height(), tiles_.rows() - first));
    weights_.setZero();
    for (size_t i = 0; i < classes_.size(); ++i) {
      weights_[i] = static_cast<T>(problem_.weights.relative(first + i));
    }

    // loss = log sum_k exp(s_k - top) + top - s_class, where `top` is the largest score.
    losses_ = by_class_.col(0);
    for (Eigen::Index k = 1; k < by_class_.cols(); ++k) losses_ = losses_.max(by_class_.col(k));
    for (Eigen::Index k = 0; k < by_class_.cols(); ++k) by_class_.col(k) -= losses_;
    for (size_t i = 0; i < classes_.size(); ++i) losses_[i] = -by_class_(i, classes_[i]);
    // Smaller probabilities count for nothing, and their products would be slow subnormal numbers.
    constexpr T kLeastScore = sizeof(T) == sizeof(float) ? -25 : -100;
    by_class_ = by_class_.max(kLeastScore).exp();
    row_values_ = by_class_.col(0);
    for (Eigen::Index k = 1; k < by_class_.cols(); ++k) row_values_ += by_class_.col(k);
    for (Eigen::Index k = 0; k < by_class_.cols(); ++k) by_class_.col(k) /= row_values_;
    return ((losses_ + row_values_.log()) * weights_).sum();
  }

  double weight() const { return weights_.sum(); }

  // Score k's gradient is X' w (p_k - [class = k]). This uses up the probabilities.
  void AddGradient(double* sums) {
    for (size_t i = 0; i < classes_.size(); ++i) by_class_(i, classes_[i]) -= 1;
    for (size_t k = 0; k < problem_.scores; ++k) {
      row_values_ = probabilities(k) * weights_;
      tiles_.AddTransposed(tile_, row_values_.data(), sums + k * tiles_.terms(),
                           k == 0 ? next_ : tile_, scratch_.data());
    }
  }

  // X' c and (X^2)' c, for the curvatures c = w p_k (1 - p_k).
  void AddMoments(size_t k, double* sums, double* square_sums) {
    row_values_ = curvatures(k);
    tiles_.AddTransposed(tile_, row_values_.data(), sums, tile_, scratch_.data());
    tiles_.AddSquaresTransposed(tile_, row_values_.data(), square_sums);
  }

  // The Hessian's block of score k with itself: X' diag(w p_k (1 - p_k)) X.
  void AddOwnBlock(size_t k, double* gram) {
    row_values_ = curvatures(k).sqrt();
    tiles_.CopyScaled(tile_, row_values_.data(), scaled(0));
    AddGram(Tile<T>{scaled(0), tiles_.height(), tiles_.terms()}, gram);
  }

  // All blocks X' diag(w p_k p_l) X. Off the diagonal, the Hessian's are their negatives.
  void AddCrossBlocks(double* gram) {
    for (size_t k = 0; k < problem_.scores; ++k) {
      row_values_ = probabilities(k) * weights_.sqrt();
      tiles_.CopyScaled(tile_, row_values_.data(), scaled(k));
    }
    AddGram(Tile<T>{scaled(0), tiles_.height(), problem_.scores * tiles_.terms()}, gram);
  }

 private:
  auto probabilities(size_t score) { return by_class_.col(first_scored_ + score); }
  auto curvatures(size_t score) {
    return weights_ * probabilities(score) * (1 - probabilities(score));
  }
  // Room for a copy of the tile for each score.
  T* scaled(size_t score) {
    const size_t size = tiles_.height() * tiles_.terms();
    if (scaled_.size() == 0) scaled_ = Buffer<T>(problem_.scores * size);
    return &scaled_[score * size];
  }

  const DesignTiles<T>& tiles_;
  const LogisticProblem& problem_;
  const T* coefficients_;
  size_t first_scored_;
  size_t tile_ = 0;
  size_t next_ = 0;
  std::span<const int32_t> classes_;
  Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic> by_class_;  // Scores, and then probabilities.
  Column weights_;                                            // 0 in the padding.
  Column losses_;
  Column row_values_;
  std::vector<T> scratch_;
  Buffer<T> scaled_;
};

template <typename T>
LogisticObjective<T>::LogisticObjective(const DesignTiles<T>& tiles, const LogisticProblem& problem,
                                        size_t stride)
    : tiles_(tiles), problem_(problem), stride_(stride) {}

template <typename T>
template <typename Visit>
std::vector<double> LogisticObjective<T>::MeanOverTiles(std::span<const double> x, size_t stride,
                                                        size_t width, Visit visit) const {
  const std::vector<T> coefficients(x.begin(), x.end());
  const auto add_tiles = [&](size_t begin, size_t end, std::span<double> sums) {
    Pass pass(*this, coefficients.data());
    for (size_t i = begin; i < end; ++i) {
      sums[width] += pass.Load(i * stride, std::min(i + 1, end - 1) * stride);
      sums[width + 1] += pass.weight();
      visit(pass, sums.data());
    }
  };
  std::vector<double> sums = OrderedSum(BlockCount(tiles_.tiles(), stride), width + 2, add_tiles);
  const double weight = std::max(sums.back(), kMinCurvature);
  sums.pop_back();
  View(sums) /= weight;
  return sums;
}

template <typename T>
double LogisticObjective<T>::Evaluate(std::span<const double> x, std::span<double> gradient) {
  const std::vector<double> means = MeanOverTiles(
      x, stride_, variables(), [](Pass& pass, double* sums) { pass.AddGradient(sums); });
  ++evaluations_;
  double value = means.back();
  for (size_t i = 0; i < variables(); ++i) {
    const double pull = problem_.penalties[i % tiles_.terms()] * x[i];
    gradient[i] = means[i] + pull;
    value += pull * x[i] / 2;
  }
  return value;
}

template <typename T>
std::vector<Matrix> LogisticObjective<T>::OwnBlocks(std::span<const double> x,
                                                    size_t stride) const {
  const size_t terms = tiles_.terms();
  const size_t size = terms * terms;
  const std::vector<double> means =
      MeanOverTiles(x, stride, problem_.scores * size, [&](Pass& pass, double* sums) {
        for (size_t k = 0; k < problem_.scores; ++k) pass.AddOwnBlock(k, sums + k * size);
      });
  std::vector<Matrix> blocks;
  for (size_t k = 0; k < problem_.scores; ++k) {
    Matrix& block = blocks.emplace_back(terms, terms);
    std::copy_n(&means[k * size], size, block.data());
    for (size_t j = 0; j < terms; ++j) block(j, j) += problem_.penalties[j] + kMinCurvature;
  }
  return blocks;
}

template <typename T>
Matrix LogisticObjective<T>::Hessian(std::span<const double> x, size_t stride) const {
  std::vector<Matrix> blocks = OwnBlocks(x, stride);
  if (blocks.size() == 1) return std::move(blocks.front());
  std::vector<double> cross =
      MeanOverTiles(x, stride, variables() * variables(),
                    [](Pass& pass, double* sums) { pass.AddCrossBlocks(sums); });
  cross.pop_back();
  View(cross) *= -1;
  Matrix hessian(variables(), variables(), std::move(cross));
  for (size_t j = 0; j < variables(); ++j) {
    const size_t term = j % tiles_.terms();
    std::ranges::copy(blocks[j / tiles_.terms()].column(term), &hessian(j - term, j));
  }
  return hessian;
}

template <typename T>
void LogisticObjective<T>::EstimateDiagonal(std::span<const double> x) {
  const size_t terms = tiles_.terms();
  const std::vector<double> moments =
      MeanOverTiles(x, stride_, 2 * variables(), [&](Pass& pass, double* sums) {
        for (size_t k = 0; k < problem_.scores; ++k) {
          pass.AddMoments(k, sums + k * terms, sums + variables() + k * terms);
        }
      });
  means_.resize(variables());
  diagonal_.resize(variables());
  for (size_t i = 0; i < variables(); ++i) {
    const size_t term = i % terms;
    const double square = moments[variables() + i];
    means_[i] = term == 0 ? 0 : moments[i] / (moments[i - term] + kMinCurvature);
    diagonal_[i] = std::max(square - means_[i] * moments[i], 1e-6 * square) +
                   problem_.penalties[term] + kMinCurvature;
  }
}

template <typename T>
ConvexObjective::Curvature LogisticObjective<T>::EstimateCurvature(std::span<const double> x) {
  // Costs, in the time of one multiply-add of a Gram matrix. A pass waits on memory, so it spends
  // about ten of those on each value, and more on each row's exponentials.
  const auto rows = static_cast<double>(tiles_.rows());
  const double pass_cost = (10 * static_cast<double>(tiles_.stored_values()) + 100 * rows) *
                           static_cast<double>(problem_.scores) / static_cast<double>(stride_);
  // Of forming and factoring blocks of `order` variables along the diagonal.
  const auto cost = [&](size_t order, size_t stride) {
    return static_cast<double>(variables() * order) *
           (rows / static_cast<double>(stride) + static_cast<double>(order)) / 2;
  };
  const auto sample_stride = [&](size_t order, size_t doublings) {
    return std::max(stride_, SampleStride(tiles_.rows(), order) >> std::min<size_t>(doublings, 32));
  };
  const auto affordable = [&](size_t order, size_t passes) {
    constexpr double kNegligibleCost = 1e9;
    return cost(order, sample_stride(order, 0)) <=
           std::max(kNegligibleCost, static_cast<double>(passes) * pass_cost);
  };

  // Blocks can save all the steps that the diagonal would take. The whole Hessian saves little over
  // its blocks in most problems, so it may cost only as much as the steps taken so far.
  constexpr int64_t kMaxStepsToKeep = 10;
  constexpr size_t kStepsWithDiagonal = 100;
  // Without a penalty the standard errors need the whole Hessian anyway.
  const bool whole = std::ranges::all_of(problem_.penalties, [](double p) { return p == 0; }) ||
                     affordable(variables(), evaluations_);
  factors_.clear();
  if (!whole && !affordable(tiles_.terms(), kStepsWithDiagonal)) {
    EstimateDiagonal(x);
    return {.complete = false, .steps_to_keep = kMaxStepsToKeep};
  }
  const bool complete = whole || problem_.scores == 1;
  const size_t order = complete ? variables() : tiles_.terms();
  const size_t stride = sample_stride(order, complete ? whole_estimates_++ : block_estimates_++);
  if (complete) {
    factors_.push_back(Hessian(x, stride));
  } else {
    factors_ = OwnBlocks(x, stride);
  }
  ParallelFor(factors_.size(), [&](size_t k) { factors_[k] = DampedCholeskyFactor(factors_[k]); });
  // Slow progress is usual with blocks, and no reason to renew them at once.
  return {complete, std::clamp<int64_t>(std::llround(cost(order, stride) / pass_cost),
                                        complete ? 1 : kMaxStepsToKeep / 2, kMaxStepsToKeep)};
}

template <typename T>
void LogisticObjective<T>::RemoveCommonScore(std::span<double> v) const {
  if (problem_.reference_class) return;
  const size_t terms = tiles_.terms();
  Eigen::VectorXd common = Eigen::VectorXd::Zero(static_cast<Eigen::Index>(terms));
  for (size_t begin = 0; begin < v.size(); begin += terms) common += View(&v[begin], terms);
  common /= static_cast<double>(problem_.scores);
  for (size_t begin = 0; begin < v.size(); begin += terms) View(&v[begin], terms) -= common;
}

template <typename T>
void LogisticObjective<T>::Precondition(std::span<double> v) const {
  RemoveCommonScore(v);
  for (size_t k = 0; k < factors_.size(); ++k) {
    SolveFactored(factors_[k], v.subspan(k * factors_[k].rows(), factors_[k].rows()));
  }
  if (factors_.empty()) {
    const size_t terms = tiles_.terms();
    for (size_t begin = 0; begin < v.size(); begin += terms) {
      auto score = View(&v[begin], terms);
      const auto means = View(&means_[begin], terms);
      const double intercept = score[0];
      score = (score - intercept * means).cwiseQuotient(View(&diagonal_[begin], terms));
      score[0] -= means.dot(score);
    }
  }
  RemoveCommonScore(v);
}

template <typename T>
double LogisticObjective<T>::LargestChange(std::span<const double> step) const {
  const std::vector<T> coefficients(step.begin(), step.end());
  std::vector<T> largest(tiles_.tiles());
  ParallelFor(tiles_.tiles(), [&](size_t tile) {
    std::vector<T> changes(tiles_.height());
    std::vector<T> scratch(tiles_.terms());
    for (size_t begin = 0; begin < variables(); begin += tiles_.terms()) {
      tiles_.Multiply(tile, &coefficients[begin], changes.data(), scratch.data());
      largest[tile] = std::max(largest[tile], View(changes).cwiseAbs().maxCoeff());
    }
  });
  return View(largest).maxCoeff();
}

template class LogisticObjective<float>;
template class LogisticObjective<double>;

}  // namespace fitd
