#include "engine/training/training_summary.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/runtime/explanations/explanation.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

constexpr size_t kMaxRememberedFits = 32;

std::vector<double> BinQuantiles(std::vector<double> values) {
  std::ranges::sort(values);
  std::vector<double> quantiles;
  for (int step = 1; step < 20 && !values.empty(); ++step)
    quantiles.push_back(Quantile(values, step / 20.0));
  return quantiles;
}

ColumnBins BinsFor(const Field& field, const v1::ColumnProfile& profile, const Column& column,
                   Rows sample) {
  if (HoldsNumbers(field.type)) {
    const auto& quantiles = profile.numbers().quantiles();
    return ColumnBins::Between(field.type,
                               {quantiles.data(), static_cast<size_t>(quantiles.size())});
  }
  if (field.type == ColumnType::kCategory) {
    // Among many rare categories, the commonest are so by luck, and would seem to fade.
    const bool has_many = profile.categories().levels() > 10;
    std::vector<std::string> categories;
    for (const v1::LevelCount& category : profile.categories().commonest()) {
      if (!has_many || category.rows() >= 10) categories.push_back(category.level());
    }
    return ColumnBins::Among(std::move(categories));
  }
  std::vector<double> values;
  sample.ForEach([&](size_t, size_t row) {
    if (!column.IsMissing(row)) values.push_back(ColumnBins::Measure(field.type, column, row));
  });
  return ColumnBins::Between(field.type, BinQuantiles(std::move(values)));
}

DriftBaseline::Histogram EmptyHistogram(ColumnBins bins) {
  const size_t size = bins.size();
  return {std::move(bins), std::vector<double>(size)};
}

DriftBaseline::Histogram HistogramOfPredictions(const OutputSpec& spec,
                                                std::span<const double> scores) {
  const size_t width = spec.outputs();
  const std::optional<size_t> monitored = spec.definition().MonitoredScore(spec);
  std::vector<double> numbers;
  for (size_t at = 0; monitored && at < scores.size(); at += width)
    numbers.push_back(scores[at + *monitored]);
  DriftBaseline::Histogram histogram = EmptyHistogram(
      monitored ? ColumnBins::Between(ColumnType::kNumber, BinQuantiles(std::move(numbers)))
                : ColumnBins::Among(spec.labels));
  for (size_t at = 0; at < scores.size(); at += width)
    ++histogram.counts[BinOfPrediction(histogram.bins, spec, scores.subspan(at, width))];
  return histogram;
}

}  // namespace

DriftBaseline DriftBaselineOf(const TrainedModel& model, const Table& table, Rows sample,
                              std::span<const double> held_out_scores) {
  const std::vector<Field>& inputs = model.pipeline.inputs;
  DriftBaseline baseline;
  for (size_t i = 0; i < inputs.size(); ++i) {
    baseline.histograms.push_back(EmptyHistogram(BinsFor(
        inputs[i], model.record.inputs(static_cast<int>(i)).profile(), table.columns[i], sample)));
  }
  ParallelFor(inputs.size(), [&](size_t i) {
    DriftBaseline::Histogram& own = baseline.histograms[i];
    const Column& column = table.columns[i];
    sample.ForEach([&](size_t at, size_t row) {
      if (!column.numbers.empty() && at + 16 < sample.size())
        __builtin_prefetch(&column.numbers[sample[at + 16]]);
      ++own.counts[own.bins.BinOf(column, row)];
    });
  });
  if (!held_out_scores.empty())
    baseline.histograms.push_back(
        HistogramOfPredictions(model.pipeline.output_spec, held_out_scores));
  return baseline;
}

void SummarizeTraining(const TrainingPlan& plan, std::span<const RowIndex> rows, Rows sample,
                       std::span<const double> held_out_scores, TrainedModel& model) {
  Pipeline& pipeline = model.pipeline;
  model.record.set_holds_training_rows(pipeline.graph.holds_training_rows());
  AddBackgrounds(plan.table, sample, pipeline);
  pipeline.drift = DriftBaselineOf(model, plan.table, sample, held_out_scores);
  if (plan.row_keys.empty()) return;
  pipeline.seen_rows = {
      SeenRows::Of({plan.table, plan.ground_truth, plan.output_spec.is_supervised(),
                    plan.hashed_inputs, plan.key_inputs, plan.row_keys, plan.rows},
                   rows)};
  if (plan.parent == nullptr) return;
  const std::vector<SeenRows>& earlier = plan.parent->pipeline.seen_rows;
  std::copy_n(earlier.begin(), std::min(earlier.size(), kMaxRememberedFits - 1),
              std::back_inserter(pipeline.seen_rows));
}

}  // namespace fitd
