#include "engine/monitoring/drift.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "engine/base/random.h"
#include "engine/math/distributions.h"

namespace fitd {
namespace {

// A row that is looked at stands for those that are passed over, so it has a weight. Each histogram
// then has a sum for each bin, and one for unseen categories.
enum Sum : size_t { kRows, kWeights, kSquaredWeights, kFirstColumn };

constexpr uint64_t kRowsLookedAt = 2048;  // Of an accumulator's first rows, all.
constexpr uint64_t kLongestStride = 1024;
constexpr double kFewestRows = 200;
constexpr double kLeastScore = 0.1;
constexpr double kFalseAlarmRate = 0.001;  // For all columns together.

size_t SumCount(const DriftBaseline& baseline) {
  size_t count = kFirstColumn;
  for (const DriftBaseline::Histogram& histogram : baseline.histograms)
    count += histogram.counts.size() + 1;
  return count;
}

// `recent` are fractions, of a sample that is as good as `rows` rows.
void CompareHistograms(std::span<const double> training, std::span<const double> recent,
                       double rows, v1::ColumnDrift& out) {
  const double training_rows =
      std::max(std::accumulate(training.begin(), training.end(), 0.0), 1.0);
  double score = 0;
  double statistic = 0;  // Pearson's, for two samples.
  double degrees = -1;
  for (size_t bin = 0; bin < training.size(); ++bin) {
    const double before = training[bin] / training_rows;
    v1::DriftBin& listed = *out.mutable_bins(static_cast<int>(bin));
    listed.set_fraction(recent[bin]);
    listed.set_training_fraction(before);
    if (rows == 0 || before + recent[bin] == 0) continue;
    // A bin that is empty on one side may have been missed by chance.
    const double least = 0.5 / std::min(rows, training_rows);
    score +=
        (recent[bin] - before) * std::log(std::max(recent[bin], least) / std::max(before, least));
    const double pooled = (training[bin] + recent[bin] * rows) / (training_rows + rows);
    statistic += std::pow(recent[bin] - before, 2) /
                 (std::max(pooled, 4 * least) * (1 / rows + 1 / training_rows));
    ++degrees;
  }
  out.set_score(score);
  out.set_p_value(ChiSquaredPValue(statistic, degrees));
  out.set_gap_fraction(recent.back());
  out.set_training_gap_fraction(training.back() / training_rows);
}

}  // namespace

void CountForDrift(const Pipeline& pipeline, const Table& table, Rows rows,
                   const PredictResult& result, SumAccumulator& accumulator) {
  if (!pipeline.drift) return;
  if (result.scored_rows) rows = Rows::Ascending(*result.scored_rows);
  thread_local Random random(std::random_device{}());
  const size_t stride =
      std::clamp<uint64_t>(accumulator.Count(rows.size()) / kRowsLookedAt, 1, kLongestStride);
  // One row at random from each run of `stride`; a run that is cut short may give none.
  size_t position = random.Below(stride);
  if (position >= rows.size() && std::ranges::none_of(result.counts, &CellCounts::unseen)) return;
  const std::span<const DriftBaseline::Histogram> histograms = pipeline.drift->histograms;
  const size_t width = pipeline.output_spec.outputs();
  accumulator.Update(SumCount(*pipeline.drift), [&](std::span<double> sums) {
    for (size_t i = 0, end = kFirstColumn; i < result.counts.size(); ++i) {
      end += histograms[i].counts.size() + 1;
      sums[end - 1] += static_cast<double>(result.counts[i].unseen);
    }
    const auto weight = static_cast<double>(stride);
    for (; position < rows.size();
         position = (position / stride + 1) * stride + random.Below(stride)) {
      sums[kWeights] += weight;
      sums[kSquaredWeights] += weight * weight;
      for (size_t i = 0, first = kFirstColumn; i < histograms.size(); ++i) {
        const ColumnBins& bins = histograms[i].bins;
        const size_t bin =
            i < result.counts.size()
                ? bins.BinOf(table.columns[i], rows[position])
                : BinOfPrediction(bins, pipeline.output_spec,
                                  std::span(result.scores).subspan(position * width, width));
        sums[first + bin] += weight;
        first += histograms[i].counts.size() + 1;
      }
    }
  });
}

v1::Drift DetectDrift(const DriftBaseline& baseline, std::span<const Field> inputs,
                      std::vector<double> sums) {
  sums.resize(SumCount(baseline));
  // Kish's effective size of a weighted sample.
  const double rows =
      sums[kWeights] > 0 ? sums[kWeights] * sums[kWeights] / sums[kSquaredWeights] : 0;
  v1::Drift drift;
  drift.set_rows(static_cast<uint64_t>(sums[kRows]));
  drift.set_has_verdict(rows >= kFewestRows);
  const size_t tests = baseline.histograms.size();
  for (size_t i = 0, next = kFirstColumn; i < tests; ++i) {
    const auto& [bins, counts] = baseline.histograms[i];
    v1::ColumnDrift& column =
        i < inputs.size() ? *drift.add_columns() : *drift.mutable_prediction();
    column.set_name(i < inputs.size() ? inputs[i].name : "prediction");
    std::vector<double> fractions(bins.size());
    for (size_t bin = 0; bin < fractions.size(); ++bin) {
      column.add_bins()->set_name(bins.NameOf(bin));
      fractions[bin] = sums[next++] / std::max(sums[kWeights], 1.0);
    }
    CompareHistograms(counts, fractions, rows, column);
    column.set_unseen_fraction(sums[next++] / std::max(sums[kRows], 1.0));
    column.set_drifted(drift.has_verdict() && column.score() >= kLeastScore &&
                       column.p_value() * static_cast<double>(tests) < kFalseAlarmRate);
  }
  return drift;
}

}  // namespace fitd
