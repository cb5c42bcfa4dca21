#include "engine/runtime/outputs/error_scale.h"

#include <algorithm>
#include <cfloat>

#include "engine/table/gather.h"

namespace fitd {

std::vector<Field> ErrorScale::FieldsFrom(std::span<const Field> all_inputs) const {
  std::vector<Field> fields;
  for (const uint32_t input : inputs) fields.push_back(all_inputs[input]);
  fields.push_back({"prediction", ColumnType::kNumber});
  return fields;
}

Table ErrorScale::TableFrom(const Table& table, Rows rows, std::span<const double> scores,
                            size_t target) const {
  std::vector<RowIndex> list(rows.size());
  std::vector<double> predictions(rows.size());
  rows.ForEach([&](size_t i, size_t row) {
    list[i] = row;
    predictions[i] = scores[i * (scores.size() / rows.size()) + target];
  });
  Table own{rows.size()};
  for (const uint32_t input : inputs) {
    own.columns.push_back(Gather(table.columns[input], list));
    own.columns.back().spelled_by_fitd = table.columns[input].spelled_by_fitd;
  }
  own.columns.push_back(NumberColumn(std::move(predictions)));
  return own;
}

absl::StatusOr<std::vector<double>> ErrorScale::Of(std::span<const Field> all_inputs,
                                                   const Table& table, Rows rows,
                                                   std::span<const double> scores,
                                                   Deadline deadline) const {
  std::vector<double> scales(scores.size(), 1);
  for (size_t k = 0; k < targets.size(); ++k) {
    std::vector<double> rest(rows.size());
    FITD_RETURN_IF_ERROR(targets[k].graph.Score(FieldsFrom(all_inputs),
                                                TableFrom(table, rows, scores, k),
                                                Rows::All(rows.size()), rest, nullptr, deadline));
    for (size_t i = 0; i < rest.size(); ++i) {
      const size_t at = i * targets.size() + k;
      const double scale = rest[i] * targets[k].trend(scores[at]);
      scales[at] = scale > DBL_MIN ? std::min(scale, DBL_MAX) : DBL_MIN;
    }
  }
  return scales;
}

void ErrorScale::Save(ArchiveWriter out) const {
  if (!targets.empty()) out.Put("inputs", inputs);
  for (size_t k = 0; k < targets.size(); ++k) {
    ArchiveWriter section = out.Section(std::to_string(k));
    section.Put("trend", std::vector{targets[k].trend.power, targets[k].trend.least});
    targets[k].graph.Save(section);
  }
}

absl::StatusOr<ErrorScale> ErrorScale::Load(const ArchiveReader& in,
                                            std::span<const Field> all_inputs, size_t count) {
  if (!in.Has("inputs")) return ErrorScale();
  FITD_ASSIGN_OR_RETURN(const auto stored, in.Get<uint32_t>("inputs"));
  if (count > kMaxTargets || stored.size() > all_inputs.size() ||
      std::ranges::any_of(stored, [&](uint32_t input) { return input >= all_inputs.size(); }))
    return in.Damaged("inputs", "is out of range");
  ErrorScale scale{{stored.begin(), stored.end()}};
  for (size_t k = 0; k < count; ++k) {
    const ArchiveReader section = in.Section(std::to_string(k));
    FITD_ASSIGN_OR_RETURN(const std::vector<double> trend, section.GetFinite("trend", 2));
    FITD_ASSIGN_OR_RETURN(ModelGraph graph, ModelGraph::Load(section, scale.FieldsFrom(all_inputs),
                                                             Task::kRegression, 1));
    scale.targets.push_back({{trend[0], trend[1]}, std::move(graph)});
  }
  return scale;
}

}  // namespace fitd
