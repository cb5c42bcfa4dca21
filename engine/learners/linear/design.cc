#include "engine/learners/linear/design.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/math/eigen_views.h"

namespace fitd {
namespace {

// Half the distance, which unlike the whole cannot overflow.
double HalfDistance(double a, double b) { return std::abs(a / 2 - b / 2); }

double Median(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// One row from each of some equal stretches, at a place that no period in the data can match.
std::vector<RowIndex> SpreadSample(size_t rows) {
  const size_t size = std::min<size_t>(rows, 127);
  std::vector<RowIndex> sample(size);
  Random random(0);
  for (size_t i = 0; i < size; ++i) {
    sample[i] = static_cast<RowIndex>(i * rows / size + random.Below(rows / size));
  }
  return sample;
}

double LargestHalfDistance(size_t rows, absl::FunctionRef<void(Rows, double*)> read, double from) {
  std::array<double, 2048> block;
  double largest = 0;
  for (size_t begin = 0; begin < rows; begin += block.size()) {
    const size_t count = std::min(block.size(), rows - begin);
    read(Rows::Range(begin, begin + count), block.data());
    largest =
        std::max(largest, (View(block.data(), count).array() / 2 - from / 2).abs().maxCoeff());
  }
  return largest;
}

}  // namespace

Frame MeasureFrame(size_t rows, absl::FunctionRef<void(Rows, double*)> read,
                   const FrameOptions& options) {
  const std::vector<RowIndex> sample = SpreadSample(rows);
  std::vector<double> values(sample.size());
  read(Rows::List(sample), values.data());
  Frame frame{.shift = Median(values)};

  for (double& value : values) value = HalfDistance(value, frame.shift);
  std::erase(values, 0.0);
  frame.sparse = values.size() * 16 < sample.size();
  double half_spread = values.empty() ? 0 : Median(values);
  if (options.bounded) {
    const double largest = LargestHalfDistance(rows, read, frame.shift);
    half_spread = values.empty() ? largest : std::max(half_spread, largest * 0x1p-30);
  }
  const int exponent = half_spread > 0 ? -std::ilogb(half_spread) - 1 : 0;
  frame.factor = std::ldexp(1, std::clamp(exponent, -1022, std::ilogb(options.max_factor)));
  return frame;
}

Frame MeasureFrame(std::span<const double> values) {
  return MeasureFrame(values.size(), [&](Rows rows, double* out) {
    rows.ForEach([&](size_t i, size_t row) { out[i] = values[row]; });
  });
}

Design::Design(const FeatureSource& source, const FrameOptions& options)
    : source_(&source),
      features_(source.features().size()),
      frames_(features_.size() + 1),
      sparse_terms_(features_.size() - CountDense(source.features())) {
  std::iota(features_.begin(), features_.end(), 0);
  if (options.identity) return;
  ParallelFor(dense_terms() - 1, [&](size_t feature) {
    frames_[feature + 1] = MeasureFrame(
        rows(), [&](Rows chosen, double* out) { source.Read(feature, chosen, out); }, options);
  });
}

Design Design::Select(std::span<const size_t> terms) const {
  Design selected = *this;
  selected.features_.clear();
  selected.frames_.resize(1);
  selected.sparse_terms_ = 0;
  for (const size_t term : terms.subspan(1)) {
    selected.features_.push_back(feature_of(term));
    selected.frames_.push_back(frames_[term]);
  }
  return selected;
}

std::string_view Design::name(size_t term) const {
  return term == 0 ? std::string_view("intercept") : features()[feature_of(term)].name;
}

void Design::ReadUnframed(size_t term, Rows rows, double* out) const {
  if (term == 0) {
    std::fill_n(out, rows.size(), 1.0);
  } else {
    source_->Read(feature_of(term), rows, out);
  }
}

void Design::Read(size_t term, Rows rows, double* out) const {
  ReadUnframed(term, rows, out);
  const Frame frame = frames_[term];
  for (size_t i = 0; i < rows.size(); ++i) out[i] = frame.Apply(out[i]);
}

std::vector<double> Design::Origin() const {
  std::vector<double> origin = {1};
  for (size_t term = 1; term < terms(); ++term) {
    const FeatureInfo& info = features()[feature_of(term)];
    origin.push_back(frames_[term].Apply(-info.center / info.scale));
  }
  return origin;
}

}  // namespace fitd
