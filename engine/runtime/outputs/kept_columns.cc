#include "engine/runtime/outputs/kept_columns.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

constexpr size_t kMaxKeptColumns = 100;
// A dataset holds a repeated text once, but the output would hold it for every row.
constexpr size_t kMaxKeptBytes = size_t{256} << 20;

std::string KeptCell(const Column& column, size_t row) {
  if (column.IsMissing(row)) return "";
  return column.type == ColumnType::kNumber ? FormatNumber(column.numbers[row])
                                            : std::string(column.categories[column.codes[row]]);
}

}  // namespace

absl::StatusOr<KeptColumns> KeptColumns::Find(std::span<const Field> inputs,
                                              std::span<const std::string> names) {
  if (names.size() > kMaxKeptColumns)
    return Error(reason::kLimitExceeded, "at most {} columns can be kept", kMaxKeptColumns);
  KeptColumns columns;
  columns.fields_.assign(inputs.begin(), inputs.end());
  std::vector<std::string> known;
  for (const Field& input : inputs) known.push_back(input.name);
  std::vector<size_t> taken;
  for (const std::string& name : names) {
    const size_t position = FindColumn(known, name).value_or(known.size());
    if (name.empty() || std::ranges::count(taken, position) > 0) {
      return Error(reason::kInvalidRequest,
                   "name each column to keep once; {} is empty or repeated", Quote(name));
    }
    taken.push_back(position);
    if (position == known.size()) known.push_back(name);
    Kept& kept = columns.kept_.emplace_back(Kept{position});
    if (position < inputs.size()) {
      if (inputs[position].type == ColumnType::kArray)
        return Error(reason::kInvalidRequest, "{} holds arrays, which cannot be kept", Quote(name));
      kept.input = position;
      if (!HoldsNumbers(inputs[position].type)) continue;
    }
    kept.text = columns.fields_.size();
    columns.fields_.push_back({known[position], ColumnType::kText});
  }
  return columns;
}

bool KeptColumns::are_all_inputs() const {
  return std::ranges::all_of(kept_, [](const Kept& kept) { return kept.input.has_value(); });
}

absl::Status KeptColumns::Add(const Table& table, Rows rows, OutputTable& out) const {
  size_t bytes = 0;
  for (const auto& [text, input] : kept_) {
    const Column& cells = table.columns[text < table.columns.size() ? text : input.value_or(text)];
    const std::span<std::string> column = out.AddTexts(fields_[text].name);
    for (size_t i = 0; i < rows.size(); ++i) {
      column[i] = KeptCell(cells, rows[i]);
      bytes += column[i].size();
      if (bytes <= kMaxKeptBytes) continue;
      return Error(reason::kLimitExceeded,
                   "the kept columns pass {} MB in one response; keep only short ones, such as ids",
                   kMaxKeptBytes >> 20);
    }
  }
  return absl::OkStatus();
}

absl::Status KeptColumns::CheckDistinct(const OutputTable& out) const {
  for (const Kept& kept : kept_) {
    const std::string& name = fields_[kept.text].name;
    if (std::ranges::count(out.columns, name, &OutputColumn::name) == 1) continue;
    return Error(reason::kInvalidRequest,
                 "the output has a column {} of its own, so the input column cannot be kept",
                 Quote(name));
  }
  return absl::OkStatus();
}

}  // namespace fitd
