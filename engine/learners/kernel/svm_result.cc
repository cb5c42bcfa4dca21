#include "engine/learners/kernel/svm_result.h"

#include <algorithm>
#include <numeric>

namespace fitd {
namespace {

bool Classifies(const TrainingData& data) { return data.task == Task::kClassification; }

// The rows that support any machine, by class and then by row.
std::vector<RowIndex> SharedSupport(const TrainingData& data, std::span<const double> influence) {
  std::vector<RowIndex> support;
  for (RowIndex row = 0; row < data.rows(); ++row) {
    if (influence[row] > 0) support.push_back(row);
  }
  if (Classifies(data)) {
    std::ranges::stable_sort(support, {}, [&](RowIndex row) { return data.classes[row]; });
  }
  return support;
}

void DescribeSupport(const TrainingData& data, std::vector<RowIndex> support,
                     std::span<const double> influence, FitReport& report) {
  const size_t count = support.size();
  report.statistics.emplace_back("support_vectors", count);
  if (Classifies(data)) {
    std::vector<double> counts(data.outputs);
    for (const RowIndex row : support) ++counts[data.classes[row]];
    for (size_t k = 0; k < data.outputs; ++k) {
      report.statistics.emplace_back("support_vectors_" + data.OutputName(k), counts[k]);
    }
  }
  const size_t shown = std::min(count, kMaxReportLines);
  std::ranges::partial_sort(support, support.begin() + static_cast<ptrdiff_t>(shown), {},
                            [&](RowIndex row) { return std::pair(-influence[row], row); });
  LearnedTable table{shown == count
                         ? "Support vectors"
                         : fmt::format("Support vectors: the {} heaviest of {}", shown, count),
                     {{"row"}, {Classifies(data) ? "class" : "target"}, {"weight"}}};
  for (const RowIndex row : std::span(support).first(shown)) {
    table.columns[0].strings.push_back(std::to_string(data.RowNumber(row)));
    if (Classifies(data)) {
      table.columns[1].strings.push_back(data.OutputName(data.classes[row]));
    } else {
      table.columns[1].numbers.push_back(data.targets[row]);
    }
    table.columns[2].numbers.push_back(influence[row]);
  }
  if (shown > 0) report.learned.push_back(std::move(table));
}

// Of more than two classes, each is given the mean of its scores against the others.
void DescribeSlopes(const TrainingData& data, const Matrix& slopes,
                    std::span<const double> intercepts, FitReport& report) {
  const std::span<const FeatureInfo> features = data.features.features();
  for (size_t output = data.outputs == 2 ? 1 : 0; output < data.outputs; ++output) {
    double intercept = 0;
    std::vector<double> own(features.size());
    const auto add = [&](size_t score, double fraction) {
      intercept += fraction * intercepts[score];
      for (size_t j = 0; j < own.size(); ++j) own[j] += fraction * slopes(j, score);
    };
    if (!Classifies(data)) add(0, 1);
    for (size_t incumbent = 0; incumbent < data.outputs; ++incumbent) {
      if (incumbent == output) continue;
      add(PairNumber(incumbent, output),
          (incumbent < output ? 1 : -1) / static_cast<double>(data.outputs - 1));
    }
    for (size_t j = 0; j < own.size(); ++j) {
      own[j] /= features[j].scale;
      intercept -= own[j] * features[j].center;
    }
    report.coefficients.push_back({"intercept", output, intercept});
    for (size_t j = 0; j < own.size(); ++j) {
      report.coefficients.push_back({features[j].name, output, own[j]});
    }
  }
}

KernelExpansion Expand(const TrainingData& data, const Points& points, const Kernel& kernel,
                       std::span<const RowIndex> support, std::span<const Machine> machines) {
  KernelExpansion terms{kernel, points.Pick(support)};
  if (!Classifies(data)) {
    terms.coefficients = Matrix(support.size(), 1, machines[0].coefficients);
    return terms;
  }
  std::vector<RowIndex> places(data.rows());
  terms.class_ends.resize(data.outputs);
  for (RowIndex i = 0; i < support.size(); ++i) {
    places[support[i]] = i;
    ++terms.class_ends[data.classes[support[i]]];
  }
  std::partial_sum(terms.class_ends.begin(), terms.class_ends.end(), terms.class_ends.begin());
  terms.coefficients = Matrix(support.size(), data.outputs - 1);
  for (size_t b = 0; b < data.outputs; ++b) {
    for (size_t a = 0; a < b; ++a) {
      const Machine& machine = machines[PairNumber(a, b)];
      for (size_t i = 0; i < machine.support.size(); ++i) {
        const double coefficient = machine.coefficients[i];  // Above 0 for the rows of b.
        terms.coefficients(places[machine.support[i]], coefficient > 0 ? a : b - 1) = coefficient;
      }
    }
  }
  return terms;
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Scorer>> JoinMachines(
    const TrainingData& data, const Points& points, const Kernel& kernel,
    std::span<const double> center, std::span<const Machine> machines, FitReport& report) {
  std::vector<double> influence(data.rows());
  std::vector<double> intercepts;
  for (const Machine& machine : machines) {
    for (size_t i = 0; i < machine.support.size(); ++i) {
      influence[machine.support[i]] += std::abs(machine.coefficients[i]);
    }
    intercepts.push_back(machine.result.intercept - Point{center}.Dot(machine.slopes));
  }
  FITD_RETURN_IF_ERROR(CheckFinite(influence));
  FITD_RETURN_IF_ERROR(CheckFinite(intercepts));
  const std::vector<RowIndex> support = SharedSupport(data, influence);
  DescribeSupport(data, support, influence, report);
  if (kernel.kind != Kernel::Kind::kLinear) {
    KernelExpansion terms = Expand(data, points, kernel, support, machines);
    terms.intercepts = std::move(intercepts);
    return MakeKernelScorer(std::move(terms));
  }
  Matrix slopes(machines[0].slopes.size(), machines.size());
  for (size_t k = 0; k < machines.size(); ++k) {
    std::ranges::copy(machines[k].slopes, slopes.column(k).begin());
  }
  FITD_RETURN_IF_ERROR(CheckFinite(Entries(slopes)));
  DescribeSlopes(data, slopes, intercepts, report);
  return MakeLinearScorer(std::move(slopes), std::move(intercepts));
}

}  // namespace fitd
