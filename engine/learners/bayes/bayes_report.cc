#include "engine/learners/bayes/bayes_report.h"

#include <algorithm>
#include <cmath>
#include "engine/learners/fractions.h"

namespace fitd {
namespace {

constexpr size_t kMaxClasses = 50;
constexpr size_t kWordsPerClass = 20;

LearnedTable WithClassColumns(const TrainingData& data, std::string title,
                              std::vector<LearnedTable::Column> first_columns) {
  if (data.outputs > kMaxClasses) title += ", for the first classes";
  LearnedTable table{std::move(title), std::move(first_columns)};
  for (size_t k = 0; k < std::min(data.outputs, kMaxClasses); ++k) {
    table.columns.push_back({data.OutputName(k)});
  }
  return table;
}

LearnedTable Distributions(const TrainingData& data, const BayesModel& model) {
  const BayesTables& tables = model.tables();
  std::vector<double> fractions = model.sums().tables.biases;
  ScaleToFractions(fractions);
  LearnedTable table =
      WithClassColumns(data, "The classes' distributions", {{"feature"}, {"figure"}});
  const auto add = [&](const std::string& name, const char* figure, std::span<const double> values,
                       auto convert) {
    table.columns[0].strings.push_back(name);
    table.columns[1].strings.emplace_back(figure);
    for (size_t k = 0; k + 2 < table.columns.size(); ++k)
      table.columns[k + 2].numbers.push_back(convert(values[k]));
  };
  const auto exponential = [](double log) { return std::exp(log); };
  add("", "share of rows", fractions, [](double fraction) { return fraction; });
  const std::span<const FeatureInfo> features = data.features.features();
  for (size_t j = 0; j < CountDense(features); ++j) {
    const FeatureInfo& info = features[j];
    if (table.columns[0].strings.size() >= kMaxReportLines) {
      table.title += " of the first features";
      break;
    }
    if (info.kind == FeatureKind::kCategory) {
      if (info.category_names.size() > kMaxReportLines) {
        table.title +=
            fmt::format(", with the first {} categories of {}", kMaxReportLines, info.name);
      }
      for (size_t category = 0; category < std::min(info.category_names.size(), kMaxReportLines);
           ++category) {
        add(info.name + "=" + info.category_names[category], "probability",
            tables.entry(j, category), exponential);
      }
    } else if (info.kind == FeatureKind::kIndicator) {
      add(info.name, "probability", tables.entry(j),
          [](double odds) { return 1 / (1 + std::exp(-odds)); });
    } else if (info.kind == FeatureKind::kCount) {
      add(info.name, "share of counts", tables.entry(j), exponential);
    } else if (tables.entry(j, 1)[0] > 0) {
      add(info.name, "mean", tables.entry(j),
          [&](double x) { return x * info.scale + info.center; });
      add(info.name, "std deviation", tables.entry(j, 1), [&](double x) { return x * info.scale; });
    }
  }
  return table;
}

// By how far a word's log likelihood in a class exceeds its mean over all classes.
LearnedTable TellingWords(const TrainingData& data, const BayesTables& tables) {
  const std::span<const FeatureInfo> features = data.features.features();
  const size_t dense = CountDense(features);
  const size_t shown = std::min(kWordsPerClass, features.size() - dense);
  std::vector<double> means(features.size());
  for (size_t j = dense; j < features.size(); ++j) {
    for (const double value : tables.entry(j))
      means[j] += value / static_cast<double>(data.outputs);
  }
  LearnedTable table = WithClassColumns(data, "The words that speak most for each class", {});
  std::vector<std::pair<double, size_t>> ranked(features.size() - dense);
  for (size_t k = 0; k < table.columns.size(); ++k) {
    for (size_t j = dense; j < features.size(); ++j)
      ranked[j - dense] = {means[j] - tables.entry(j)[k], j};
    std::partial_sort(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(shown), ranked.end());
    for (size_t i = 0; i < shown; ++i)
      table.columns[k].strings.push_back(features[ranked[i].second].name);
  }
  return table;
}

}  // namespace

std::vector<LearnedTable> DescribeBayes(const TrainingData& data, const BayesModel& model) {
  const BayesTables& tables = model.tables();
  std::vector<LearnedTable> learned = {Distributions(data, model)};
  if (data.features.features().back().sparse) learned.push_back(TellingWords(data, tables));
  return learned;
}

}  // namespace fitd
