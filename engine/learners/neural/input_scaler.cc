#include "engine/learners/neural/input_scaler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

constexpr size_t kSampleRows = 10'000;
constexpr size_t kSampleValues = 200'000;  // For one channel.

std::vector<RowIndex> SpreadRows(size_t rows, size_t most) {
  std::vector<RowIndex> spread(std::clamp<size_t>(most, 1, rows));
  for (size_t i = 0; i < spread.size(); ++i) spread[i] = i * rows / spread.size();
  return spread;
}

// Where the middle half of the values are equal, half their range stands in for its width.
Standard RobustStandard(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto quartile = [&](size_t i) { return values[i * (values.size() - 1) / 4]; };
  const double width = std::min(quartile(3) - quartile(1), std::numeric_limits<double>::max());
  const double scale = width > 0 ? width : quartile(4) / 2 - quartile(0) / 2;
  return {quartile(2), std::isnormal(scale) ? scale : 1};
}

}  // namespace

Standard Standard::Of(std::span<double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  if (low == high) return {low, 1};
  const double unit = std::max(std::abs(low), std::abs(high));
  for (double& value : values) value /= unit;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean * unit,
          std::max(std::sqrt(squares / count) * unit, std::numeric_limits<double>::min())};
}

std::vector<Standard> TargetStandards(const TrainingData& data) {
  std::vector<Standard> standards;
  for (size_t first = 0; first < data.targets.size(); first += data.rows()) {
    const std::span<const double> own = data.targets.subspan(first, data.rows());
    std::vector<double> copy(own.begin(), own.end());
    standards.push_back(Standard::Of(copy));
  }
  return standards;
}

std::array<std::vector<double>, 2> CentersAndScales(std::span<const Standard> standards) {
  std::array<std::vector<double>, 2> lists;
  for (const auto [center, scale] : standards) {
    lists[0].push_back(center);
    lists[1].push_back(scale);
  }
  return lists;
}

void SaveStandards(std::span<const Standard> standards, ArchiveWriter out) {
  std::vector<double> pairs;
  for (const auto [center, scale] : standards) pairs.insert(pairs.end(), {center, scale});
  out.Put("standards", pairs);
}

absl::StatusOr<std::vector<Standard>> LoadStandards(const ArchiveReader& in, size_t count) {
  FITD_ASSIGN_OR_RETURN(const std::vector<double> pairs, in.GetFinite("standards", 2 * count));
  std::vector<Standard> standards;
  for (size_t i = 0; i < count; ++i) {
    if (pairs[2 * i + 1] <= 0) return in.Damaged("standards", "is out of range");
    standards.push_back({pairs[2 * i], pairs[2 * i + 1]});
  }
  return standards;
}

InputScaler InputScaler::Fit(const FeatureSource& rows, Shape main, size_t first) {
  InputScaler scaler;
  scaler.main_ = main;
  scaler.first_ = first;
  const size_t dense = scaler.dense_ = CountDense(rows.features());
  scaler.standards_.resize(dense + (main.kind == Shape::kSequence ? main.channels : 0));
  const size_t image_end = first + (main.kind == Shape::kImage ? main.size() : 0);
  const std::vector<RowIndex> sample = SpreadRows(rows.rows(), kSampleRows);
  ParallelFor(scaler.standards_.size(), [&](size_t j) {
    std::vector<double> values;
    if (j >= dense) {
      for (size_t i = 0; i < sample.size() && values.size() < 10 * kSampleValues; ++i) {
        const std::span<const SparseEntry> sequence = rows.sparse()[sample[i]];
        for (size_t at = j - dense; at < sequence.size(); at += main.channels)
          values.push_back(sequence[at].value);
      }
    } else if (j < first || j >= image_end) {
      if (rows.features()[j].kind != FeatureKind::kNumber) return;
      values.resize(sample.size());
      rows.Read(j, Rows::List(sample), values.data());
    } else if (j < first + main.channels) {
      // A filter sees every pixel alike, so a channel has one standard.
      const std::vector<RowIndex> few =
          SpreadRows(rows.rows(), kSampleValues / (main.height * main.width));
      for (size_t pixel = j; pixel < image_end; pixel += main.channels) {
        values.resize(values.size() + few.size());
        rows.Read(pixel, Rows::List(few), &values[values.size() - few.size()]);
      }
    }
    if (!values.empty()) scaler.standards_[j] = Standard::Of(values);
  });
  for (size_t j = first + main.channels; j < image_end; ++j)
    scaler.standards_[j] = scaler.standards_[j - main.channels];
  return scaler;
}

InputScaler InputScaler::FitRobust(const FeatureSource& rows) {
  InputScaler scaler;
  scaler.main_.channels = scaler.dense_ = rows.features().size();
  scaler.ListCodes(rows.features());
  scaler.standards_.resize(scaler.dense_);
  const std::vector<RowIndex> sample = SpreadRows(rows.rows(), kSampleRows);
  ParallelFor(scaler.dense_, [&](size_t j) {
    if (scaler.main_.codes[j] != 0) return;
    std::vector<double> values(sample.size());
    rows.Read(j, Rows::List(sample), values.data());
    scaler.standards_[j] = RobustStandard(std::move(values));
  });
  return scaler;
}

void InputScaler::ListCodes(std::span<const FeatureInfo> features) {
  for (const FeatureInfo& feature : features) {
    main_.codes.push_back(feature.kind == FeatureKind::kCategory
                              ? feature.categories + 1
                              : feature.kind != FeatureKind::kNumber);
  }
}

absl::StatusOr<InputScaler> InputScaler::Load(const ArchiveReader& in,
                                              std::span<const FeatureInfo> features) {
  FITD_ASSIGN_OR_RETURN(const auto numbers, in.Get<uint32_t>("shape", 5));
  if (numbers[0] > Shape::kWords) return in.Damaged("shape", "is out of range");
  InputScaler scaler;
  const Shape& main =
      scaler.main_ = {static_cast<Shape::Kind>(numbers[0]), numbers[1], numbers[2], numbers[3]};
  scaler.first_ = numbers[4];
  scaler.dense_ = CountDense(features);
  const double size = static_cast<double>(main.channels) * static_cast<double>(main.height) *
                      static_cast<double>(main.width);
  const FeatureKind step_kind =
      main.kind == Shape::kWords ? FeatureKind::kWord : FeatureKind::kChannel;
  const std::span<const FeatureInfo> sparse = features.subspan(scaler.dense_);
  const bool fits =
      main.has_steps()
          ? main.channels == sparse.size() && scaler.first_ == 0 &&
                std::ranges::all_of(
                    sparse, [&](const FeatureInfo& feature) { return feature.kind == step_kind; })
          : sparse.empty() &&
                static_cast<double>(scaler.first_) + size <= static_cast<double>(scaler.dense_);
  if (!fits || size == 0 || (main.kind != Shape::kImage && main.height * main.width != 1))
    return in.Damaged("shape", "does not suit the features");
  if (in.Has("robust")) {
    if (main != Shape{Shape::kFlat, features.size()})
      return in.Damaged("robust", "does not suit the features");
    scaler.ListCodes(features);
  }
  FITD_ASSIGN_OR_RETURN(
      scaler.standards_,
      LoadStandards(in, scaler.dense_ + (main.kind == Shape::kSequence ? main.channels : 0)));
  return scaler;
}

void InputScaler::Save(ArchiveWriter out) const {
  std::vector<uint32_t> numbers;
  for (const size_t number :
       {size_t{main_.kind}, main_.channels, main_.height, main_.width, first_})
    numbers.push_back(number);
  out.Put("shape", numbers);
  if (!main_.codes.empty()) out.PutScalar<uint8_t>("robust", 1);
  SaveStandards(standards_, out);
}

// The main part comes first, and then the others in their order.
void InputScaler::Pack(size_t feature, const double* values, size_t count, float* rows) const {
  const size_t own = dense_ - side();
  const size_t place = feature < first_         ? own + feature
                       : feature < first_ + own ? feature - first_
                                                : feature;
  const Standard standard = standards_[feature];
  for (size_t row = 0; row < count; ++row) rows[row * dense_ + place] = standard.Apply(values[row]);
  if (main_.codes.empty() || main_.codes[feature] != 0) return;
  for (size_t row = 0; row < count; ++row) {
    float& x = rows[row * dense_ + place];
    x /= std::sqrt(1 + x * x / 9);
  }
}

std::optional<Tensor> InputScaler::Export(const Tensor& features) const {
  if (main_.kind != Shape::kFlat || side() > 0) return std::nullopt;
  const auto [centers, scales] = CentersAndScales(standards_);
  const Tensor x = Clamped((features - centers) / scales, -Standard::kLimit, Standard::kLimit);
  if (main_.codes.empty()) return x;
  std::vector<double> bends;
  for (const uint32_t codes : main_.codes) bends.push_back(codes == 0 ? 1.0 / 9 : 0);
  return x / Op("Sqrt", {x * x * bends + 1.0});
}

void InputScaler::Feed(std::span<const Row> rows, Workspace& room) const {
  room.layout.rows = rows.size();
  const size_t own = dense_ - side();
  float* main = Reserve(room.main, rows.size() * own);
  float* others = Reserve(room.side, rows.size() * side());
  for (const Row& row : rows) {
    main = std::copy_n(row.dense, own, main);
    others = std::copy_n(row.dense + own, side(), others);
  }
  if (main_.has_steps()) FeedSequences(rows, room);
}

void InputScaler::FeedSequences(std::span<const Row> rows, Workspace& room) const {
  BatchLayout& layout = room.layout;
  const auto steps_of = [&](size_t row) { return StepsOf(rows[row].sequence); };
  layout.row_of_rank.resize(rows.size());
  std::iota(layout.row_of_rank.begin(), layout.row_of_rank.end(), 0);
  std::ranges::sort(layout.row_of_rank, {},
                    [&](size_t row) { return std::pair(~steps_of(row), row); });
  layout.step_starts.assign(1, 0);
  for (size_t active = rows.size(); active > 0; --active) {
    while (layout.steps() < steps_of(layout.row_of_rank[active - 1]))
      layout.step_starts.push_back(layout.step_starts.back() + active);
  }
  const size_t width = main_.size();
  float* main = Reserve(room.main, layout.step_starts.back() * width);
  for (size_t rank = 0; rank < rows.size(); ++rank) {
    const std::span<const SparseEntry> sequence = rows[layout.row_of_rank[rank]].sequence;
    std::fill_n(main + rank * width, width, 0.0F);
    for (size_t step = 0; step < sequence.size() / width; ++step) {
      float* out = main + (layout.step_starts[step] + rank) * width;
      for (size_t j = 0; j < width; ++j) {
        const SparseEntry entry = sequence[step * width + j];
        out[j] = main_.kind == Shape::kWords ? static_cast<float>(entry.index)
                                             : standards_[dense_ + j].Apply(entry.value);
      }
    }
  }
}

}  // namespace fitd
