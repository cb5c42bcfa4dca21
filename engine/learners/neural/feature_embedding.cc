// The first layer of a network for tables, after RealMLP (Holzmüller, Grinsztajn and Steinwart,
// 2024). It turns each feature into a few numbers, and multiplies those by a learned gain:
//
// - A number x stays, beside three learned mixtures of waves wave(frequency * x + phase). These let
//   the layers above fit steps and wiggles in x, which they learn only slowly from x itself.
// - A category becomes indicators, or a learned vector if it has many codes.
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "engine/learners/neural/layer.h"

namespace fitd {
namespace {

constexpr size_t kWaves = 16;
constexpr size_t kMixtures = 3;
constexpr size_t kCategorySize = 8;
// A gain is 1 plus so many times its weight, so it learns that much faster than the rest.
constexpr float kGainRate = 10;

using Waves = Eigen::Array<float, kWaves, 1>;

// Where a number's weights start.
constexpr size_t kFrequencies = 0;
constexpr size_t kPhases = kWaves;
constexpr size_t kMixing = 2 * kWaves;
constexpr size_t kForMissing = kMixing + kMixtures * kWaves;
constexpr size_t kNumberWeights = kForMissing + 1 + kMixtures;

Eigen::Map<const Waves> WavesAt(const float* weights) { return Eigen::Map<const Waves>(weights); }
Eigen::Map<Waves> WavesAt(float* weights) { return Eigen::Map<Waves>(weights); }

// How far each wave is from its nearest crest, from -1/2 to 1/2.
Waves Offsets(const float* weights, float x) {
  const Waves turns = WavesAt(weights + kFrequencies) * x + WavesAt(weights + kPhases);
  return turns - turns.rint();
}

// A cubic spline within 0.02 of cos(2 pi r), and its derivative.
Waves Wave(const Waves& r) { return 1 + r.square() * (32 * r.abs() - 24); }
Waves WaveSlope(const Waves& r) { return r * (96 * r.abs() - 48); }

struct EmbeddedFeature {
  enum Kind : uint8_t { kNumber, kIndicator, kFewCodes, kManyCodes } kind;
  size_t codes;
  size_t first_weight;
  size_t first_out;
  size_t size;

  // A code out of range is a missing value.
  size_t CodeOf(float x) const {
    return x >= 0 && x < static_cast<float>(codes) ? static_cast<size_t>(x) : codes - 1;
  }
};

// The weights are the gains, then those of the numbers, then one table for all categories.
struct EmbeddingLayout {
  explicit EmbeddingLayout(const Shape& in) : table(in.size()) {
    using enum EmbeddedFeature::Kind;
    for (size_t j = 0; j < in.size(); ++j) {
      const size_t codes = in.codes.empty() ? 0 : in.codes[j];
      if (codes == 0) {
        features.push_back({kNumber, 0, table, outputs, 1 + kMixtures});
        table += kNumberWeights;
      } else if (codes <= kCategorySize) {
        features.push_back({codes == 1 ? kIndicator : kFewCodes, codes, 0, outputs, codes});
      } else {
        features.push_back({kManyCodes, codes, table_rows * kCategorySize, outputs, kCategorySize});
        table_rows += codes;
      }
      outputs += features.back().size;
    }
    for (EmbeddedFeature& feature : features)
      feature.first_weight += feature.kind == kManyCodes ? table : 0;
  }

  std::vector<EmbeddedFeature> features;
  size_t table;
  size_t table_rows = 0;
  size_t outputs = 0;
};

class FeatureEmbedding final : public Layer {
 public:
  FeatureEmbedding(const Shape& in, EmbeddingLayout layout, double frequency)
      : Layer(in, {Shape::kFlat, layout.outputs}),
        layout_(std::move(layout)),
        frequency_(frequency) {}

  size_t weight_count() const override {
    return layout_.table + layout_.table_rows * kCategorySize;
  }
  std::vector<WeightMatrix> matrices() const override {
    return {{layout_.table, layout_.table_rows, kCategorySize}};
  }
  size_t work() const override { return 4 * layout_.table; }

  void Initialize(std::span<float> weights, double /*gain*/, Random& random) const override {
    for (const EmbeddedFeature& feature : layout_.features) {
      if (feature.kind != EmbeddedFeature::kNumber) continue;
      float* own = &weights[feature.first_weight];
      for (size_t i = 0; i < kWaves; ++i) {
        own[kFrequencies + i] = static_cast<float>(frequency_ * random.Normal());
        own[kPhases + i] = static_cast<float>(random.Uniform());
      }
      for (size_t i = kMixing; i < kForMissing; ++i)
        own[i] = static_cast<float>((2 * random.Uniform() - 1) / std::sqrt(kWaves));
    }
    for (float& weight : weights.subspan(layout_.table))
      weight = static_cast<float>(0.1 * random.Normal());
  }

  // The scratch keeps the results before their gains.
  void Forward(const ForwardPass& pass) const override {
    const size_t inputs = in().size();
    const size_t outputs = out().size();
    float* plain = Reserve(pass.scratch, pass.layout.rows * outputs);
    for (size_t j = 0; j < inputs; ++j) {
      const EmbeddedFeature& feature = layout_.features[j];
      const float gain = 1 + kGainRate * pass.weights[j];
      for (size_t row = 0; row < pass.layout.rows; ++row) {
        const size_t at = row * outputs + feature.first_out;
        Embed(feature, pass.weights + feature.first_weight, pass.in[row * inputs + j], plain + at);
        for (size_t k = at; k < at + feature.size; ++k) pass.out[k] = gain * plain[k];
      }
    }
  }

  std::optional<Tensor> Export(const float* weights, const Tensor& x) const override {
    std::vector<Tensor> parts;
    std::vector<double> gains;
    for (size_t j = 0; j < layout_.features.size(); ++j) {
      const EmbeddedFeature& feature = layout_.features[j];
      parts.push_back(Embed(feature, weights + feature.first_weight, ColumnRange(x, j, 1)));
      gains.resize(gains.size() + feature.size, 1 + kGainRate * weights[j]);
    }
    return JoinColumns(parts) * gains;
  }

  // It comes first, so nobody needs the slopes of its input.
  void Backward(const BackwardPass& pass) const override {
    const ForwardPass& forward = pass.forward;
    const size_t inputs = in().size();
    for (size_t j = 0; j < inputs; ++j) {
      const EmbeddedFeature& feature = layout_.features[j];
      const float gain = 1 + kGainRate * forward.weights[j];
      float gain_slope = 0;
      for (size_t row = 0; row < forward.layout.rows; ++row) {
        const size_t at = row * out().size() + feature.first_out;
        for (size_t k = at; k < at + feature.size; ++k) {
          gain_slope += pass.out_slopes[k] * forward.scratch[k];
          pass.out_slopes[k] *= gain;
        }
        AddSlopes(feature, forward.weights + feature.first_weight, forward.in[row * inputs + j],
                  pass.out_slopes + at, pass.weight_slopes + feature.first_weight);
      }
      pass.weight_slopes[j] += kGainRate * gain_slope;
    }
  }

 private:
  static void Embed(const EmbeddedFeature& feature, const float* weights, float x, float* out) {
    if (feature.kind == EmbeddedFeature::kIndicator) {
      out[0] = x;
    } else if (feature.kind == EmbeddedFeature::kFewCodes) {
      std::fill_n(out, feature.size, 0);
      out[feature.CodeOf(x)] = 1;
    } else if (feature.kind == EmbeddedFeature::kManyCodes) {
      std::copy_n(weights + feature.CodeOf(x) * kCategorySize, kCategorySize, out);
    } else if (std::isnan(x)) {
      std::copy_n(weights + kForMissing, 1 + kMixtures, out);
    } else {
      const Waves waves = Wave(Offsets(weights, x));
      out[0] = x;
      for (size_t k = 0; k < kMixtures; ++k)
        out[1 + k] = (WavesAt(weights + kMixing + k * kWaves) * waves).sum();
    }
  }

  static Tensor Embed(const EmbeddedFeature& feature, const float* weights, const Tensor& x) {
    const auto run = [&](size_t first, size_t count) {
      return std::vector<double>(weights + first, weights + first + count);
    };
    if (feature.kind == EmbeddedFeature::kIndicator) return x;
    if (feature.kind != EmbeddedFeature::kNumber) {
      const Tensor code = Imputed(x, static_cast<double>(feature.codes - 1));
      return feature.kind == EmbeddedFeature::kFewCodes
                 ? AsDoubles(IsEqual(code, Counting<double>(feature.codes)))
                 : LookUpRows(code, run(0, feature.codes * kCategorySize), kCategorySize);
    }
    const Tensor turns = Op("Mul", {x, run(kFrequencies, kWaves)}) + run(kPhases, kWaves);
    const Tensor r = turns - Op("Round", {turns});
    const Tensor waves = r * r * (Op("Abs", {r}) * 32.0 - 24.0) + 1.0;
    std::vector<double> mixing;
    for (size_t i = 0; i < kWaves * kMixtures; ++i)
      mixing.push_back(weights[kMixing + i % kMixtures * kWaves + i / kMixtures]);
    return Where(IsNan(x), run(kForMissing, 1 + kMixtures),
                 JoinColumns({x, TimesMatrix(waves, std::move(mixing), kMixtures)}));
  }

  static void AddSlopes(const EmbeddedFeature& feature, const float* weights, float x,
                        const float* out_slopes, float* slopes) {
    const auto add_to = [&](float* vector) {
      for (size_t k = 0; k < feature.size; ++k) vector[k] += out_slopes[k];
    };
    if (feature.kind == EmbeddedFeature::kManyCodes)
      add_to(slopes + feature.CodeOf(x) * kCategorySize);
    if (feature.kind != EmbeddedFeature::kNumber) return;
    if (std::isnan(x)) return add_to(slopes + kForMissing);
    const Waves offsets = Offsets(weights, x);
    const Waves waves = Wave(offsets);
    Waves wave_slopes = Waves::Zero();
    for (size_t k = 0; k < kMixtures; ++k) {
      WavesAt(slopes + kMixing + k * kWaves) += out_slopes[1 + k] * waves;
      wave_slopes += out_slopes[1 + k] * WavesAt(weights + kMixing + k * kWaves);
    }
    wave_slopes *= WaveSlope(offsets);
    WavesAt(slopes + kPhases) += wave_slopes;
    WavesAt(slopes + kFrequencies) += x * wave_slopes;
  }

  EmbeddingLayout layout_;
  double frequency_;
};

}  // namespace

LayerPointer MakeFeatureEmbedding(const Shape& in, double frequency) {
  return std::make_unique<FeatureEmbedding>(in, EmbeddingLayout(in), frequency);
}

}  // namespace fitd
