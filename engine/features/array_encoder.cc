// An array as a feature for each of its numbers, or as a sequence of steps.
#include <algorithm>

#include "engine/base/wording.h"
#include "engine/features/fill_and_scale.h"
#include "engine/table/arrays.h"

namespace fitd {
namespace {

constexpr size_t kMaxArrayFeatures = size_t{1} << 18;
constexpr size_t kMaxSteps = 10'000;
constexpr size_t kSampleValues = size_t{1} << 22;

absl::Status CheckFixed(const ArrayShape& expected, const Column& column, Rows rows,
                        const std::string& name) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const ArrayShape shape = ArrayAt(column, rows[i]).shape;
    if (shape.rank == 0 || shape == expected) continue;
    return Error(reason::kMalformedValue,
                 "row {}, column {}: the array has {}, but must have {}; only rnn takes arrays of "
                 "any length",
                 rows[i] + 1, Quote(name), shape.Text(), expected.Text());
  }
  return absl::OkStatus();
}

absl::Status CheckSteps(size_t step_size, const Column& column, Rows rows,
                        const std::string& name) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto [shape, values] = ArrayAt(column, rows[i]);
    std::string fault;
    if (values.empty()) {
      fault = "the sequence is empty; give it a step, or leave the row out";
    } else if (shape.step_size() != step_size) {
      fault = fmt::format("each step has {}, but must have {}", Count(shape.step_size(), "number"),
                          step_size);
    } else if (shape.sides[0] > kMaxSteps) {
      fault = fmt::format("the sequence has {} steps, and at most {} are allowed", shape.sides[0],
                          kMaxSteps);
    }
    if (!fault.empty())
      return Error(reason::kMalformedValue, "row {}, column {}: {}", rows[i] + 1, Quote(name),
                   fault);
  }
  return absl::OkStatus();
}

// Of the rank 0 if no array has a number.
ArrayShape FirstShape(const Column& column, Rows rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const ArrayCell cell = ArrayAt(column, rows[i]); !cell.values.empty()) return cell.shape;
  }
  return {};
}

// A list's places may be unlike measurements, but an image's pixels are alike within a channel.
size_t ChannelsOf(const ArrayShape& shape) {
  return shape.rank == 1 ? shape.sides[0] : shape.sides[2];
}

class ArrayEncoder final : public ColumnEncoder {
 public:
  ArrayEncoder(ArrayShape shape, std::vector<double> fills, std::vector<Scaling> scalings,
               bool indicator)
      : shape_(shape),
        fills_(std::move(fills)),
        scalings_(std::move(scalings)),
        indicator_(indicator) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    const auto [first, second, third] = shape_.sides;
    std::vector<FeatureInfo> features;
    for (size_t i = 0; i < shape_.size(); ++i) {
      std::string name = fmt::format("{}[{}]", column_name, i / shape_.step_size());
      if (shape_.rank > 1) name += fmt::format("[{}]", i / third % second);
      if (shape_.rank > 2) name += fmt::format("[{}]", i % third);
      const auto [center, scale] = scalings_[i % scalings_.size()];
      features.push_back(
          {.name = std::move(name),
           .center = center,
           .scale = scale,
           .image = shape_.rank == 1 ? std::array<uint32_t, 3>{1, first, 1} : shape_.sides});
    }
    if (indicator_) features.push_back(MissingIndicator(column_name));
    return features;
  }

  absl::Status Check(const Column& column, Rows rows, const std::string& name) const override {
    return CheckFixed(shape_, column, rows, name);
  }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    if (feature == shape_.size()) return MarkMissing(*bound.column, cells.rows, out);
    const Scaling scaling = scalings_[feature % scalings_.size()];
    const double fill = fills_[feature % fills_.size()];
    cells.rows.ForEach([&](size_t i, size_t row) {
      const std::span<const float> values = ArrayAt(*bound.column, row).values;
      out[i] =
          ((feature < values.size() ? values[feature] : fill) - scaling.center) / scaling.scale;
    });
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "array");
    out.Put("shape", std::span(shape_.sides).first(shape_.rank));
    out.Put("fills", fills_);
    SaveScalings(scalings_, out);
    out.PutScalar<uint8_t>("indicator", indicator_ ? 1 : 0);
  }

 private:
  ArrayShape shape_;
  std::vector<double> fills_;  // These two have one for each channel.
  std::vector<Scaling> scalings_;
  bool indicator_;
};

class StepsEncoder final : public ColumnEncoder {
 public:
  explicit StepsEncoder(uint32_t step_size) : step_size_(step_size) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    for (size_t j = 0; j < step_size_; ++j) {
      features.push_back({.name = fmt::format("{}[][{}]", column_name, j),
                          .kind = FeatureKind::kChannel,
                          .sparse = true});
    }
    return features;
  }

  absl::Status Check(const Column& column, Rows rows, const std::string& name) const override {
    return CheckSteps(step_size_, column, rows, name);
  }

  void Prepare(Rows rows, BoundColumn& bound) const override {
    const Column& column = *bound.column;
    auto& [starts, entries] = bound.terms;
    starts.push_back(0);
    rows.ForEach([&](size_t, size_t row) {
      starts.push_back(starts.back() + ArrayAt(column, row).values.size());
    });
    entries.reserve(starts.back());
    rows.ForEach([&](size_t, size_t row) {
      uint32_t channel = 0;
      for (const float value : ArrayAt(column, row).values) {
        entries.push_back({channel, value});
        channel = channel + 1 == step_size_ ? 0 : channel + 1;
      }
    });
  }

  // It has no dense feature.
  void Encode(const BoundColumn& /*bound*/, size_t /*feature*/, CellPlaces /*cells*/,
              double* /*out*/) const override {}

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "steps");
    out.PutScalar("step_size", step_size_);
  }

 private:
  uint32_t step_size_;
};

// Over evenly spread rows, enough for kSampleValues numbers.
std::vector<NumberSummary> SummarizeChannels(const EncoderInput& input, const ArrayShape& shape) {
  std::vector<std::vector<double>> channels(ChannelsOf(shape));
  const size_t sample = std::min(input.rows.size(), kSampleValues / shape.size());
  for (size_t i = 0; i < sample; ++i) {
    const std::span<const float> values =
        ArrayAt(input.column, input.rows[i * input.rows.size() / sample]).values;
    for (size_t j = 0; j < values.size(); ++j) channels[j % channels.size()].push_back(values[j]);
  }
  std::vector<NumberSummary> summaries;
  summaries.reserve(channels.size());
  for (const std::vector<double>& values : channels)
    summaries.push_back(SummarizeNumbers(values, Rows::All(values.size())));
  return summaries;
}

}  // namespace

absl::Status CheckArrayShapes(const Column& column, Rows rows, const std::string& name,
                              bool as_sequences) {
  const ArrayShape shape = FirstShape(column, rows);
  if (shape.rank == 0)
    return Error(reason::kUnsuitableData, "no array in the column {} holds a number", Quote(name));
  if (const size_t width = as_sequences ? shape.step_size() : shape.size();
      width > kMaxArrayFeatures) {
    return Error(
        reason::kLimitExceeded,
        "the arrays of the column {} give {} features, and at most {} are allowed; scale them down",
        Quote(name), width, kMaxArrayFeatures);
  }
  return as_sequences ? CheckSteps(shape.step_size(), column, rows, name)
                      : CheckFixed(shape, column, rows, name);
}

absl::StatusOr<FittedEncoder> FitArrayEncoder(const EncoderInput& input) {
  FITD_RETURN_IF_ERROR(
      CheckArrayShapes(input.column, input.rows, input.spec.field.name, input.needs.sequences));
  const ArrayShape shape = FirstShape(input.column, input.rows);
  if (input.needs.sequences) {
    return FittedEncoder{
        std::make_unique<StepsEncoder>(shape.step_size()),
        fmt::format("sequence, {} in each step", Count(shape.step_size(), "number"))};
  }
  std::vector<double> fills;
  std::vector<Scaling> scalings;
  for (const NumberSummary& summary : SummarizeChannels(input, shape)) {
    fills.push_back(summary.mean);
    scalings.push_back(ChooseScaling(ScaleMethod(input), summary));
  }
  return FittedEncoder{
      std::make_unique<ArrayEncoder>(shape, std::move(fills), std::move(scalings),
                                     input.spec.options.Boolean("indicator")),
      fmt::format("array of {}{}", shape.Text(), DescribeScaling(ScaleMethod(input)))};
}

LoadedEncoder LoadArrayEncoder(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const auto sides, in.Get<uint32_t>("shape"));
  ArrayShape shape{static_cast<uint32_t>(sides.size())};
  std::copy_n(sides.begin(), std::min(sides.size(), kMaxArrayRank), shape.sides.begin());
  if (!shape.IsValid() || shape.size() == 0 || shape.size() > kMaxArrayFeatures)
    return in.Damaged("shape", "is out of range");
  FITD_ASSIGN_OR_RETURN(std::vector<double> fills, in.GetFinite("fills", ChannelsOf(shape)));
  FITD_ASSIGN_OR_RETURN(std::vector<Scaling> scalings, LoadScalings(in));
  FITD_ASSIGN_OR_RETURN(const uint8_t indicator, in.GetScalar<uint8_t>("indicator"));
  if (scalings.size() != fills.size()) return in.Damaged("scales", "has the wrong size");
  return std::make_unique<ArrayEncoder>(shape, std::move(fills), std::move(scalings),
                                        indicator != 0);
}

LoadedEncoder LoadStepsEncoder(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const uint32_t step_size, in.GetScalar<uint32_t>("step_size"));
  if (step_size == 0 || step_size > kMaxArrayFeatures)
    return in.Damaged("step_size", "is out of range");
  return std::make_unique<StepsEncoder>(step_size);
}

}  // namespace fitd
