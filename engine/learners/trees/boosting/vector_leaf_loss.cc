// Searching splits for K classes at once would cost K histograms. Instead each round draws a sign
// r_k for each class, and the tree is grown for the loss along that one direction of the scores. A
// row with the probabilities p and the class y has there the derivatives
//
//   g = r.p - r_y   and   h = 1 - (r.p)^2.
//
// The mean of a leaf's G^2 over all directions is the squared length of its full gradient, so a
// split that helps some classes shows in most of them. Each leaf then takes a Newton step for every
// class. A round costs one tree and a few passes over rows x classes.
#include "engine/learners/trees/boosting/vector_leaf_loss.h"

#include <hwy/highway.h>
// Must come after highway.h.
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <cmath>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/base/random.h"

namespace fitd {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kFloatLanes = 8;
constexpr size_t kValuesPerTask = 1 << 16;

// Writes the softmax of `scores`, and returns the logarithm of its denominator. `out` is longer, up
// to a multiple of kFloatLanes; what stands there is next to 0.
double SoftmaxInFloats(std::span<const double> scores, std::span<float> out) {
  constexpr float kLeastExponent = -40;  // Products of such probabilities are still normal floats.
  const hn::CappedTag<float, kFloatLanes> d;
  const size_t lanes = hn::Lanes(d);
  std::ranges::transform(scores, out.begin(), [](double x) { return static_cast<float>(x); });
  std::ranges::fill(out.subspan(scores.size()), -1e30F);
  auto largest = hn::LoadU(d, out.data());
  for (size_t k = lanes; k < out.size(); k += lanes)
    largest = hn::Max(largest, hn::LoadU(d, &out[k]));
  largest = hn::MaxOfLanes(d, largest);
  auto total = hn::Zero(d);
  for (size_t k = 0; k < out.size(); k += lanes) {
    const auto term =
        hn::Exp(d, hn::Max(hn::Sub(hn::LoadU(d, &out[k]), largest), hn::Set(d, kLeastExponent)));
    total = hn::Add(total, term);
    hn::StoreU(term, d, &out[k]);
  }
  const float sum = hn::GetLane(hn::SumOfLanes(d, total));
  for (float& term : out) term *= 1 / sum;
  return double{hn::GetLane(largest)} + std::log(sum);
}

double DotOfFloats(std::span<const float> a, std::span<const float> b) {
  const hn::CappedTag<float, kFloatLanes> d;
  auto sum = hn::Zero(d);
  for (size_t k = 0; k < a.size(); k += hn::Lanes(d))
    sum = hn::MulAdd(hn::LoadU(d, &a[k]), hn::LoadU(d, &b[k]), sum);
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

class VectorLeafLoss : public BoostingLoss {
 public:
  VectorLeafLoss(const TrainingData& data, const SplitRules& rules, uint64_t seed)
      : data_(data),
        rules_(rules),
        classes_(data.outputs),
        stride_(BlockCount(classes_, kFloatLanes) * kFloatLanes),
        total_weight_(TotalWeight(data)),
        random_(seed, 1),
        signs_(stride_),
        probabilities_(data.rows() * stride_) {
    for (size_t k = 0; k < classes_; ++k) signs_[k] = k % 2 == 0 ? 1 : -1;
  }

  std::vector<double> BaseScores() const override { return LogPriors(data_); }
  size_t leaf_width() const override { return classes_; }

  GradientScale Differentiate(Scores scores, size_t /*output*/, Gradients& out) override {
    random_.Shuffle(std::span(signs_).first(classes_));
    const GradientScale scale(out.rows(), 2 * total_weight_, total_weight_);
    out.PrepareFor(scale);
    ParallelBlocks(out.rows(), BlockCount(kValuesPerTask, stride_), [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        const std::span<float> p = probabilities_.span().subspan(row * stride_, stride_);
        SoftmaxInFloats(scores.subspan(row * classes_, classes_), p);
        const double mean = std::clamp(DotOfFloats(p, signs_), -1.0, 1.0);
        const double weight = data_.weight(row);
        out.wide()[row] =
            scale.Encode(weight * (mean - signs_[data_.classes[row]]), weight * (1 - mean * mean));
      }
    });
    return scale;
  }

  void RefitLeaves(Scores /*scores*/, const RowPartition& rows, Tree& tree) const override {
    tree.leaf_values.assign(tree.leaves() * classes_, 0);
    ParallelFor(tree.leaves(), [&](size_t leaf) {
      std::vector<double> gradients(classes_);
      std::vector<double> hessians(classes_);
      rows.ForEachSampled(leaf, [&](size_t row) {
        const float* p = &probabilities_[row * stride_];
        const double weight = data_.weight(row);
        for (size_t k = 0; k < classes_; ++k) {
          gradients[k] += weight * p[k];
          hessians[k] += weight * (p[k] * (1 - p[k]));
        }
        gradients[data_.classes[row]] -= weight;
      });
      for (size_t k = 0; k < classes_; ++k)
        tree.leaf_values[leaf * classes_ + k] = Step(gradients[k], hessians[k]);
    });
  }

  double RowLoss(Scores scores, size_t row) const override {
    thread_local std::vector<float> unused;
    unused.resize(stride_);
    const Scores own = scores.subspan(row * classes_, classes_);
    return SoftmaxInFloats(own, unused) - own[data_.classes[row]];
  }

 private:
  // As SplitFinder::LeafValue() gives it for a tree of this class alone.
  double Step(double gradient, double hessian) const {
    constexpr double kLeastHessian = 1e-12;  // Of the total weight; a float p may round to 1.
    const auto classes = static_cast<double>(classes_);
    const double curvature =
        std::max(hessian * classes / (classes - 1), kLeastHessian * total_weight_);
    const double size =
        std::max(std::abs(gradient) - rules_.reg_alpha, 0.0) / (curvature + rules_.reg_lambda);
    return std::copysign(rules_.max_delta_step > 0 ? std::min(size, rules_.max_delta_step) : size,
                         -gradient);
  }

  TrainingData data_;
  SplitRules rules_;
  size_t classes_;
  size_t stride_;
  double total_weight_;
  Random random_;
  std::vector<float> signs_;     // This round's direction.
  Buffer<float> probabilities_;  // At this round's start, row after row.
};

}  // namespace

std::unique_ptr<BoostingLoss> MakeVectorLeafLoss(const TrainingData& data, const SplitRules& rules,
                                                 uint64_t seed) {
  return std::make_unique<VectorLeafLoss>(data, rules, seed);
}

}  // namespace fitd
