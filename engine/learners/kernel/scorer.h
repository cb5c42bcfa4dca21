// What kernel machines learn: a score for each target, or for each pair of classes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/learners/model.h"
#include "engine/learners/neighbors/points.h"
#include "engine/math/kernel_function.h"
#include "engine/math/matrix.h"

namespace fitd {

// Pairs of classes come in the order (0, 1), (0, 2), (1, 2), (0, 3) and so on. A score above 0
// favours the later class.
constexpr size_t PairCount(size_t classes) { return classes * (classes - 1) / 2; }
constexpr size_t PairNumber(size_t a, size_t b) {
  return a < b ? PairCount(b) + a : PairCount(a) + b;
}

class Scorer {
 public:
  virtual ~Scorer() = default;

  // Writes every score of each of `rows`, row after row, on the calling thread.
  virtual void Score(const Points& points, Rows rows, std::span<double> out) const = 0;
  virtual bool holds_training_rows() const { return false; }
  virtual void Save(ArchiveWriter out) const = 0;
};

// `slopes` has a row for each feature and a column for each score.
std::unique_ptr<const Scorer> MakeLinearScorer(Matrix slopes, std::vector<double> intercepts);

// Each score is its intercept plus a sum of coefficient x kernel(row, point).
struct KernelExpansion {
  Kernel kernel;
  Points points;
  // A row for each point. Without `class_ends`, a column for each score.
  Matrix coefficients;
  std::vector<double> intercepts;
  // For pairs of classes: the points are sorted by class, and each class ends here. A point's
  // columns are then for its class against each of the others, in their order.
  std::vector<uint64_t> class_ends;
};
std::unique_ptr<const Scorer> MakeKernelScorer(KernelExpansion expansion);

absl::StatusOr<std::unique_ptr<const Scorer>> LoadScorer(const ArchiveReader& in,
                                                         const ModelShape& shape);

// A regression model whose predictions are the scores.
std::unique_ptr<const Model> MakeScoreModel(std::unique_ptr<const Scorer> scorer, size_t dims);
absl::StatusOr<std::unique_ptr<const Model>> LoadScoreModel(const ArchiveReader& in,
                                                            const ModelShape& shape);

inline std::span<const double> Entries(const Matrix& a) {
  return {a.data(), a.rows() * a.columns()};
}

// Refuses learned numbers that have overflowed.
absl::Status CheckFinite(std::span<const double> learned);

}  // namespace fitd
