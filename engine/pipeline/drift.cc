#include "engine/pipeline/drift.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/math/distributions.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

// A row that is looked at stands for those that are passed over, so it has a weight.
enum Sum : size_t { kRows, kWeights, kSquaredWeights, kFirstColumn };

constexpr uint64_t kRowsLookedAt = 2048;  // Of a tally's first rows, all.
constexpr uint64_t kLongestStride = 1024;
constexpr double kFewestRows = 200;
constexpr double kLeastScore = 0.1;
constexpr double kFalseAlarmRate = 0.001;  // For all columns together.

std::vector<double> Quantiles(std::vector<double> values) {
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
    // Among many rare levels, the commonest are so by luck, and would seem to fade.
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
  return ColumnBins::Between(field.type, Quantiles(std::move(values)));
}

bool PredictsLabels(const OutputSpec& output_spec) {
  return output_spec.classifies() || output_spec.task == Task::kPolicy;
}

// Of several numbers, a regression's first, and else the last: a distance, a density or a score.
double NumberOf(const OutputSpec& output_spec, std::span<const double> scores) {
  return output_spec.task == Task::kRegression || output_spec.task == Task::kProjection
             ? scores.front()
             : scores.back();
}

size_t BinOfPrediction(const ColumnBins& bins, const OutputSpec& output_spec,
                       std::span<const double> scores) {
  return PredictsLabels(output_spec) ? std::min<size_t>(output_spec.Decide(scores), bins.size() - 2)
                                     : bins.BinOfValue(NumberOf(output_spec, scores));
}

// `recent` are shares, of a sample that is as good as `rows` rows.
void Compare(std::span<const double> training, std::span<const double> recent, double rows,
             v1::ColumnDrift& out) {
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

DriftBaseline::DriftBaseline(const Pipeline& pipeline, const v1::ModelVersion& record,
                             const Table& table, Rows sample,
                             std::span<const double> held_out_scores) {
  for (size_t i = 0; i < pipeline.inputs.size(); ++i) {
    Add(BinsFor(pipeline.inputs[i], record.inputs(static_cast<int>(i)).profile(), table.columns[i],
                sample),
        {});
  }
  ParallelFor(watched_.size(), [&](size_t i) {
    Watched& own = watched_[i];
    const Column& column = table.columns[i];
    sample.ForEach([&](size_t at, size_t row) {
      if (!column.numbers.empty() && at + 16 < sample.size())
        __builtin_prefetch(&column.numbers[sample[at + 16]]);
      ++own.counts[own.bins.BinOf(column, row)];
    });
  });
  if (held_out_scores.empty()) return;
  const OutputSpec& output_spec = pipeline.output_spec;
  const size_t width = output_spec.outputs();
  std::vector<double> numbers;
  for (size_t at = 0; at < held_out_scores.size() && !PredictsLabels(output_spec); at += width) {
    numbers.push_back(NumberOf(output_spec, held_out_scores.subspan(at, width)));
  }
  Add(PredictsLabels(output_spec)
          ? ColumnBins::Among(output_spec.labels)
          : ColumnBins::Between(ColumnType::kNumber, Quantiles(std::move(numbers))),
      {});
  Watched& prediction = watched_.back();
  for (size_t at = 0; at < held_out_scores.size(); at += width) {
    ++prediction.counts[BinOfPrediction(prediction.bins, output_spec,
                                        held_out_scores.subspan(at, width))];
  }
}

void DriftBaseline::Add(ColumnBins bins, std::vector<double> counts) {
  counts.resize(bins.size());
  watched_.push_back({std::move(bins), std::move(counts), sum_count()});
}

size_t DriftBaseline::sum_count() const {
  return watched_.empty() ? kFirstColumn
                          : watched_.back().first_sum + watched_.back().bins.size() + 1;
}

absl::StatusOr<std::shared_ptr<const DriftBaseline>> DriftBaseline::Load(const ArchiveReader& in,
                                                                         const Pipeline& pipeline) {
  if (!in.Has("columns")) return nullptr;
  FITD_ASSIGN_OR_RETURN(const uint64_t columns, in.GetScalar<uint64_t>("columns"));
  std::vector<ColumnType> types;
  for (const Field& input : pipeline.inputs) types.push_back(input.type);
  if (columns > types.size())
    types.push_back(PredictsLabels(pipeline.output_spec) ? ColumnType::kCategory
                                                         : ColumnType::kNumber);
  DriftBaseline baseline;
  for (const ColumnType type : types) {
    const ArchiveReader section = in.Section(std::to_string(baseline.watched_.size()));
    FITD_ASSIGN_OR_RETURN(ColumnBins bins, ColumnBins::Load(section, type));
    FITD_ASSIGN_OR_RETURN(const auto counts, section.Get<uint32_t>("counts", bins.size()));
    baseline.Add(std::move(bins), {counts.begin(), counts.end()});
  }
  return std::make_shared<const DriftBaseline>(std::move(baseline));
}

void DriftBaseline::Save(ArchiveWriter out) const {
  out.PutScalar<uint64_t>("columns", watched_.size());
  for (size_t i = 0; i < watched_.size(); ++i) {
    ArchiveWriter section = out.Section(std::to_string(i));
    watched_[i].bins.Save(section);
    section.Put("counts",
                std::vector<uint32_t>(watched_[i].counts.begin(), watched_[i].counts.end()));
  }
}

void DriftBaseline::Observe(const OutputSpec& output_spec, const Table& table, Rows rows,
                            std::span<const double> scores, std::span<const CellCounts> cells,
                            SumAccumulator& accumulator) const {
  thread_local Random random(std::random_device{}());
  const size_t stride =
      std::clamp<uint64_t>(accumulator.Count(rows.size()) / kRowsLookedAt, 1, kLongestStride);
  // One row at random from each run of `stride`; a run that is cut short may give none.
  size_t position = random.Below(stride);
  if (position >= rows.size() && std::ranges::none_of(cells, &CellCounts::unseen)) return;
  accumulator.Update(sum_count(), [&](std::span<double> sums) {
    for (size_t i = 0; i < cells.size(); ++i) {
      sums[watched_[i].first_sum + watched_[i].bins.size()] += static_cast<double>(cells[i].unseen);
    }
    const auto weight = static_cast<double>(stride);
    for (; position < rows.size();
         position = (position / stride + 1) * stride + random.Below(stride)) {
      sums[kWeights] += weight;
      sums[kSquaredWeights] += weight * weight;
      for (size_t i = 0; i < watched_.size(); ++i) {
        const Watched& own = watched_[i];
        const size_t bin = i < cells.size()
                               ? own.bins.BinOf(table.columns[i], rows[position])
                               : BinOfPrediction(own.bins, output_spec,
                                                 scores.subspan(position * output_spec.outputs(),
                                                                output_spec.outputs()));
        sums[own.first_sum + bin] += weight;
      }
    }
  });
}

v1::Drift DriftBaseline::Detect(std::span<const Field> inputs, std::vector<double> sums) const {
  sums.resize(sum_count());
  // Kish's effective size of a weighted sample.
  const double rows =
      sums[kWeights] > 0 ? sums[kWeights] * sums[kWeights] / sums[kSquaredWeights] : 0;
  v1::Drift drift;
  drift.set_rows(static_cast<uint64_t>(sums[kRows]));
  drift.set_has_verdict(rows >= kFewestRows);
  for (size_t i = 0; i < watched_.size(); ++i) {
    const Watched& own = watched_[i];
    v1::ColumnDrift& column =
        i < inputs.size() ? *drift.add_columns() : *drift.mutable_prediction();
    column.set_name(i < inputs.size() ? inputs[i].name : "prediction");
    std::vector<double> fractions(own.bins.size());
    for (size_t bin = 0; bin < fractions.size(); ++bin) {
      column.add_bins()->set_name(own.bins.NameOf(bin));
      fractions[bin] = sums[own.first_sum + bin] / std::max(sums[kWeights], 1.0);
    }
    Compare(own.counts, fractions, rows, column);
    column.set_unseen_fraction(sums[own.first_sum + fractions.size()] / std::max(sums[kRows], 1.0));
    column.set_drifted(drift.has_verdict() && column.score() >= kLeastScore &&
                       column.p_value() * static_cast<double>(watched_.size()) < kFalseAlarmRate);
  }
  return drift;
}

}  // namespace fitd
