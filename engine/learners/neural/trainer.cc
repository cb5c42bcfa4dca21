#include "engine/learners/neural/trainer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/learners/early_stopping.h"
#include "engine/learners/row_weights.h"
#include "engine/learners/row_windows.h"
#include "engine/math/float_kernels.h"

namespace fitd {
namespace {

// A batch is cut into shards by its size alone, so the sums are the same on any number of cores.
constexpr size_t kMaxShards = 8;
constexpr size_t kFewestShardRows = 16;
constexpr double kLeastShardWork = 3e5;
constexpr double kRateCut = 0.3;
// An epoch yields the mean of the weights at up to so many points of its last quarter. That cancels
// much of the noise of single batches (Polyak and Juditsky, 1992).
constexpr size_t kSnapshots = 16;

// Of the mean exp(result), where the variance goes as a `power` of the mean. Sets its `slope`.
float HalfDeviance(double result, double target, double power, float& slope) {
  const auto log_likelihood = [&](double log_mean) {
    const auto integral = [&](double exponent) {
      return exponent == 0 ? log_mean : std::exp(exponent * log_mean) / exponent;
    };
    return target * integral(1 - power) - integral(2 - power);
  };
  result = std::clamp<double>(result, -kMaxExponent, kMaxExponent);
  slope = static_cast<float>((std::exp(result) - target) * std::exp((1 - power) * result));
  return static_cast<float>((target > 0 ? log_likelihood(std::log(target)) : 0) -
                            log_likelihood(result));
}

// The dense features of some rows, as the network takes them.
class PackedRows {
 public:
  PackedRows(const InputScaler& scaler, const FeatureSource& source, size_t most_rows)
      : scaler_(scaler), source_(source), values_(most_rows * scaler.dense() + 1) {}

  void Load(std::vector<RowIndex> rows) {
    constexpr size_t kStretch = 64;
    rows_ = std::move(rows);
    ParallelBlocks(rows_.size(), kStretch, [&](size_t begin, size_t end) {
      double values[kStretch];
      const Rows own = Rows::Ascending(std::span(rows_).subspan(begin, end - begin));
      for (size_t j = 0; j < scaler_.dense(); ++j) {
        source_.Read(j, own, values);
        scaler_.Pack(j, values, own.size(), &values_[begin * scaler_.dense()]);
      }
    });
  }

  std::span<const RowIndex> rows() const { return rows_; }
  InputScaler::Row At(size_t place) const {
    return {&values_[place * scaler_.dense()], source_.sparse()[rows_[place]]};
  }

 private:
  const InputScaler& scaler_;
  const FeatureSource& source_;
  Buffer<float> values_;
  std::vector<RowIndex> rows_;
};

class ShardedTrainer final : public Trainer {
 public:
  ShardedTrainer(const NetworkDesign& design, std::vector<float> weights, const TrainingData& data,
                 const TrainerPlan& plan, const FitContext& context)
      : design_(design),
        data_(data),
        plan_(plan),
        seed_(context.seed),
        row_weights_(data.weights, data.rows()),
        optimizer_(design.network, std::move(weights), plan.optimizer),
        windows_(data.rows(), design.scaler.dense() * sizeof(float) + 3 * sizeof(RowIndex),
                 context.memory_bytes),
        packed_(design.scaler, data.features, windows_.most_rows()),
        is_validation_(data.rows()),
        random_(context.seed, 1) {
    for (const RowIndex row : plan.validation) is_validation_[row] = true;
    const SparseRows sparse = data.features.sparse();
    const double steps = sparse.starts == nullptr
                             ? 1
                             : static_cast<double>(design.scaler.StepsOf(
                                   {sparse.entries, sparse.starts[data.rows()]})) /
                                   static_cast<double>(data.rows());
    // A shard's slopes cost a pass over all weights, which its rows' work must dwarf.
    const double work = design.network.Work(steps) * static_cast<double>(plan.batch_rows);
    const auto affordable = static_cast<size_t>(
        work / std::max(kLeastShardWork, 64 * static_cast<double>(design.network.weight_count())));
    const size_t shards = std::bit_floor(
        std::clamp(std::min(std::max<size_t>(affordable, work > 2 * kLeastShardWork ? 2 : 1),
                            plan.batch_rows / kFewestShardRows),
                   size_t{1}, kMaxShards));
    shards_.resize(shards);
    slopes_.assign(shards, std::vector<float>(design.network.weight_count()));
  }

  const std::vector<float>& weights() const override { return mean_weights_; }

  double RunEpoch(absl::FunctionRef<double(double)> rate,
                  absl::FunctionRef<void(double)> progress) override {
    windows_.Shuffle(random_);
    double loss = 0;
    double weight = 0;
    size_t done = 0;
    size_t snapshots = 0;
    const size_t rows = data_.rows() - plan_.validation.size();
    const size_t spacing = std::max(rows / (4 * kSnapshots), 4 * plan_.batch_rows);
    for (size_t window = 0; window < windows_.count() && std::isfinite(loss); ++window) {
      if (windows_.count() > 1 || packed_.rows().empty()) packed_.Load(windows_.Window(window));
      std::vector<RowIndex> places = PlacesOf(/*validation=*/false, weight);
      random_.Shuffle(std::span(places));
      // Even batches, so that no last few rows make a step of their own.
      const size_t batches = BlockCount(places.size(), plan_.batch_rows);
      for (size_t batch = 0; batch < batches && std::isfinite(loss); ++batch) {
        const size_t begin = batch * places.size() / batches;
        const std::span<const RowIndex> own =
            std::span(places).subspan(begin, (batch + 1) * places.size() / batches - begin);
        loss += RunBatch(own, /*learns=*/true);
        optimizer_.Step(slopes_, rate(static_cast<double>(done) / static_cast<double>(rows)));
        // The points lie `spacing` rows apart, counted back from the epoch's end.
        const size_t points_ahead = BlockCount(rows - done, spacing);
        done += own.size();
        if (BlockCount(rows - done, spacing) < points_ahead && 4 * (rows - done) < rows)
          AddSnapshot(++snapshots);
        if (batch % 32 == 31)
          progress(static_cast<double>(done) / static_cast<double>(data_.rows()));
      }
    }
    return loss / weight;
  }

  double Validate() override {
    double loss = 0;
    double weight = 0;
    const std::span<const RowIndex> rows = plan_.validation;
    const size_t stretch = windows_.count() > 1 ? windows_.most_rows() : rows.size();
    for (size_t first = 0; first < rows.size(); first += stretch) {
      const std::span<const RowIndex> part =
          rows.subspan(first, std::min(stretch, rows.size() - first));
      if (windows_.count() > 1) packed_.Load({part.begin(), part.end()});
      const std::vector<RowIndex> places = PlacesOf(/*validation=*/true, weight);
      for (size_t begin = 0; begin < places.size(); begin += plan_.batch_rows) {
        loss += RunBatch(
            std::span(places).subspan(begin, std::min(plan_.batch_rows, places.size() - begin)),
            /*learns=*/false);
      }
    }
    return loss / weight;
  }

 private:
  struct alignas(64) Shard {
    Workspace room;
    std::vector<InputScaler::Row> rows;
    double loss = 0;
  };

  void AddSnapshot(size_t count) {
    const std::vector<float>& latest = optimizer_.weights();
    if (count == 1) mean_weights_ = latest;
    const float fraction = 1 / static_cast<float>(count);
    for (size_t i = 0; count > 1 && i < latest.size(); ++i)
      mean_weights_[i] += fraction * (latest[i] - mean_weights_[i]);
  }

  // Among the packed rows. Adds their weights to `weight`.
  std::vector<RowIndex> PlacesOf(bool validation, double& weight) const {
    std::vector<RowIndex> places;
    for (RowIndex place = 0; place < packed_.rows().size(); ++place) {
      const RowIndex row = packed_.rows()[place];
      if (is_validation_[row] != validation) continue;
      places.push_back(place);
      weight += row_weights_.relative(row);
    }
    return places;
  }

  // Returns the summed loss. If it learns, it leaves the slopes of the mean in `slopes_`.
  double RunBatch(std::span<const RowIndex> places, bool learns) {
    const size_t count = std::min(shards_.size(), places.size());
    const uint64_t stream = ++batches_ * kMaxShards;
    ParallelFor(count, [&](size_t i) {
      const FlushSubnormals flush;
      const size_t begin = i * places.size() / count;
      const std::span<const RowIndex> own =
          places.subspan(begin, (i + 1) * places.size() / count - begin);
      Shard& shard = shards_[i];
      shard.rows.clear();
      for (const RowIndex place : own)
        __builtin_prefetch(shard.rows.emplace_back(packed_.At(place)).dense);
      design_.scaler.Feed(shard.rows, shard.room);
      Random random(seed_, stream + i);
      const std::span<const float> results = design_.network.Forward(
          learns ? optimizer_.weights() : mean_weights_, shard.room, learns ? &random : nullptr);
      const std::span<float> slopes = design_.network.OutputSlopes(shard.room);
      shard.loss = 0;
      for (size_t at = 0; at < own.size(); ++at) {
        const RowIndex row = packed_.rows()[own[at]];
        const double weight = row_weights_.relative(row);
        const std::span<float> own_slopes = slopes.subspan(at * data_.outputs, data_.outputs);
        shard.loss +=
            weight *
            Differentiate(row, results.subspan(at * data_.outputs, data_.outputs), own_slopes);
        for (float& slope : own_slopes)
          slope *= static_cast<float>(weight / static_cast<double>(places.size()));
      }
      if (learns)
        design_.network.Backward(optimizer_.weights(), optimizer_.transposed(), shard.room,
                                 slopes_[i]);
    });
    double loss = 0;
    for (size_t i = 0; i < count; ++i) loss += shards_[i].loss;
    return loss;
  }

  // Returns a row's loss, and sets its slopes in the network's results.
  float Differentiate(RowIndex row, std::span<const float> results, std::span<float> slopes) const {
    float sum = 0;
    if (data_.task == Task::kRegression) {
      for (size_t k = 0; k < results.size(); ++k) {
        const float target = design_.targets[k].Apply(data_.targets[k * data_.rows() + row]);
        slopes[k] = results[k] - target;
        sum += design_.log_link ? HalfDeviance(results[k], target, plan_.variance_power, slopes[k])
                                : slopes[k] * slopes[k] / 2;
      }
      return sum;
    }
    const float largest = std::ranges::max(results);
    for (size_t k = 0; k < results.size(); ++k) sum += slopes[k] = std::exp(results[k] - largest);
    for (float& slope : slopes) slope /= sum;
    slopes[data_.classes[row]] -= 1;
    return std::log(sum) + largest - results[data_.classes[row]];
  }

  const NetworkDesign& design_;
  const TrainingData& data_;
  const TrainerPlan& plan_;
  const uint64_t seed_;
  const RowWeights row_weights_;
  Optimizer optimizer_;
  std::vector<float> mean_weights_;
  RowWindows windows_;
  PackedRows packed_;
  std::vector<bool> is_validation_;
  Random random_;
  std::vector<Shard> shards_;
  std::vector<std::vector<float>> slopes_;
  uint64_t batches_ = 0;
};

}  // namespace

bool AreSound(std::span<const float> weights) {
  return std::ranges::all_of(weights, [](float weight) { return std::abs(weight) < 1e6F; });
}

std::unique_ptr<Trainer> Trainer::Create(const NetworkDesign& design, std::vector<float> weights,
                                         const TrainingData& data, const TrainerPlan& plan,
                                         const FitContext& context) {
  return std::make_unique<ShardedTrainer>(design, std::move(weights), data, plan, context);
}

absl::StatusOr<FitResult> TrainNetwork(const std::shared_ptr<const NetworkDesign>& design,
                                       std::vector<float> weights, const TrainingData& data,
                                       const TrainerPlan& plan, const FitContext& context) {
  // Guessing costs ln(classes), or a half for each standardized target.
  const double hopeless = 100 * (data.task == Task::kRegression ? static_cast<double>(data.outputs)
                                                                : std::log(data.outputs));
  const bool validates = !plan.validation.empty();
  const auto trainer = Trainer::Create(*design, std::move(weights), data, plan, context);
  FitReport report{.stop_reason = StopReason::kIterationLimit};
  std::vector<float> kept;
  double rate = plan.rate;
  EarlyStopping stopping({.patience = plan.patience, .absolute_tolerance = plan.tolerance});
  for (int64_t epoch = 1; epoch <= plan.max_epochs && !stopping.should_stop(); ++epoch) {
    const auto report_progress = [&](double fraction) {
      // Most fits stop after some tens of epochs, however many they are allowed.
      const double epochs = static_cast<double>(epoch - 1) + fraction;
      context.Checkpoint(std::max(epochs / static_cast<double>(plan.max_epochs),
                                  epochs / (epochs + 10 + 2 * static_cast<double>(plan.patience))));
    };
    const double training = trainer->RunEpoch([&](double) { return rate; }, report_progress);
    const double loss = validates ? trainer->Validate() : training;
    const bool may_recover =
        context.parent != nullptr && (epoch == 1 || training < report.training_losses.back());
    if (!std::isfinite(training + loss) || !AreSound(trainer->weights()) ||
        (training > hopeless && !may_recover)) {
      return Error(
          reason::kUnsuitableData,
          "the loss diverged in epoch {}; lower learning_rate_init from {}, or set clip_norm",
          epoch, plan.rate);
    }
    report.training_losses.push_back(training);
    if (validates) report.validation_losses.push_back(loss);
    if (stopping.Add(loss) || !validates) {
      report.iterations = epoch;
      kept = trainer->weights();
    }
    const int64_t stale = stopping.rounds_without_improvement();
    if (plan.adapts_rate && stale > 0 && stale % ((plan.patience + 1) / 2) == 0) rate *= kRateCut;
    context.note(fmt::format("epoch {}, loss {:.4g}{}", epoch, training,
                             validates ? fmt::format(", validation loss {:.4g}", loss) : ""));
    report_progress(1);
  }
  if (stopping.should_stop())
    report.stop_reason = validates ? StopReason::kEarlyStopping : StopReason::kConverged;
  return FitResult{std::make_unique<NetworkModel>(design, std::move(kept)), std::move(report)};
}

}  // namespace fitd
