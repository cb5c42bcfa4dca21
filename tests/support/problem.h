// A learning problem in memory, for testing and timing learners without a pipeline.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "engine/base/random.h"
#include "engine/learners/all_learners.h"

namespace fitd {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

struct Problem : FeatureSource {
  Task task = Task::kRegression;
  size_t outputs = 1;
  std::vector<FeatureInfo> infos;
  std::vector<std::vector<double>> columns;
  std::vector<int32_t> classes;
  std::vector<double> targets;
  std::vector<double> weights;
  std::vector<uint64_t> starts;
  std::vector<SparseEntry> entries;

  void Add(FeatureInfo info, std::vector<double> values) {
    info.column = infos.size();
    infos.push_back(std::move(info));
    columns.push_back(std::move(values));
  }

  size_t rows() const override { return columns.front().size(); }
  std::span<const FeatureInfo> features() const override { return infos; }
  void Read(size_t feature, Rows chosen, double* out) const override {
    if (infos[feature].sparse) std::abort();
    const double* values = columns[feature].data();
    chosen.ForEach([&](size_t i, size_t row) { out[i] = values[row]; });
  }

  // The columns whose info says `sparse`, as they stood at the last Compress().
  SparseRows sparse() const override {
    return starts.empty() ? SparseRows{} : SparseRows{starts.data(), entries.data()};
  }
  void Compress() {
    const size_t dense = CountDense(infos);
    starts.assign(dense < infos.size() ? 1 : 0, 0);
    entries.clear();
    for (size_t row = 0; row < rows() && !starts.empty(); ++row) {
      for (uint32_t index = 0; dense + index < infos.size(); ++index) {
        const auto value = static_cast<float>(columns[dense + index][row]);
        if (value != 0) entries.push_back({index, value});
      }
      starts.push_back(entries.size());
    }
  }

  ModelShape shape() const { return {task, infos, outputs}; }

  TrainingData data() const {
    TrainingData data{
        *this, task, outputs, classes, targets, weights, [this](double fraction) {
          RowSplit split;
          Random random(1);
          for (RowIndex row = 0; row < rows(); ++row) {
            (row > 0 && random.Uniform() < fraction ? split.held_out : split.train).push_back(row);
          }
          return split;
        }};
    data.inner_folds = [this](size_t count) {
      std::vector<std::vector<RowIndex>> folds(rows() < count ? 0 : count);
      for (RowIndex row = 0; row < rows() && !folds.empty(); ++row)
        folds[(row + Random(row / count).Below(count)) % count].push_back(row);
      return folds;
    };
    return data;
  }
};

// Whether the learner, by default, refuses negative targets.
inline bool HasLogLink(std::string_view name) {
  return CreateLearner(name, {}).value().learner->LossFor(Task::kRegression).is_deviance();
}

// The problem, with targets that the learner takes.
inline Problem SuitedTo(std::string_view name, Problem problem) {
  if (!HasLogLink(name)) return problem;
  for (double& target : problem.targets) target = std::exp(target / 4);
  return problem;
}

inline absl::StatusOr<FitResult> FitLearner(std::string_view name, const Problem& problem,
                                            const ParamMap& given = {}, uint64_t seed = 0) {
  FITD_ASSIGN_OR_RETURN(const ConfiguredLearner configured, CreateLearner(name, given));
  return configured.learner->Fit(problem.data(), {.seed = seed});
}

// The model's outputs for every row of `problem`, predicted `block_rows` at a time.
inline std::vector<double> PredictAll(const Model& model, const Problem& problem,
                                      size_t block_rows = FeatureBlock::kMaxRows) {
  std::vector<double> out(problem.rows() * problem.outputs);
  std::vector<double> values(block_rows * problem.columns.size());
  for (size_t begin = 0; begin < problem.rows(); begin += block_rows) {
    const size_t rows = std::min(block_rows, problem.rows() - begin);
    for (size_t feature = 0; feature < CountDense(problem.infos); ++feature) {
      problem.Read(feature, Rows::Range(begin, begin + rows), &values[feature * rows]);
    }
    model.Predict({values.data(), rows, problem.sparse().From(begin)},
                  std::span(out).subspan(begin * problem.outputs, rows * problem.outputs));
  }
  return out;
}

inline std::string Bytes(const Model& model) {
  const ArchiveWriter out;
  model.Save(out);
  return out.Bytes();
}

inline std::vector<std::string> Reasons(const FitReport& report) {
  std::vector<std::string> reasons;
  for (const Warning& warning : report.warnings) reasons.push_back(warning.reason);
  return reasons;
}

}  // namespace fitd
