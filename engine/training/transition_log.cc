#include "engine/training/transition_log.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"

namespace fitd {

LogLayout LogLayoutOf(const ParamMap& params) {
  const auto text = [&](const char* name) { return std::get<std::string>(params.at(name)); };
  return {text("reward"), text("terminal"), text("next_prefix"),
          std::get<double>(params.at("discount"))};
}

std::vector<Field> LogFields(const LogLayout& layout, std::span<const Field> inputs) {
  std::vector<Field> fields = {{layout.reward, ColumnType::kNumber}};
  if (!layout.terminal.empty()) fields.push_back({layout.terminal, ColumnType::kCategory});
  if (layout.discount == 0) return fields;
  for (const Field& input : inputs)
    fields.push_back({layout.next_prefix + input.name, input.type, input.format});
  return fields;
}

absl::StatusOr<TransitionLog> ParseLog(const LogLayout& layout, std::span<const Column> columns,
                                       Table states, std::span<const RowIndex> rows,
                                       size_t first_row) {
  const bool has_terminal = !layout.terminal.empty();
  const std::span<const Column> next = columns.subspan(has_terminal ? 2 : 1);
  TransitionLog log{{columns[0].numbers.begin(), columns[0].numbers.end()},
                    std::vector<uint8_t>(states.rows, next.empty() ? 1 : 0),
                    std::move(states)};
  if (!next.empty()) log.next.columns.assign(next.begin(), next.end());
  std::vector<std::optional<bool>> flags;
  for (size_t code = 0; has_terminal && code < columns[1].categories.size(); ++code)
    flags.push_back(ParseBoolean(columns[1].categories[code]));
  for (const RowIndex row : rows) {
    if (columns[0].IsMissing(row)) {
      return Error(reason::kMalformedValue,
                   "row {}, column {}: every action needs a reward; write 0 for none",
                   first_row + row, Quote(layout.reward));
    }
    if (has_terminal) {
      const int32_t code = columns[1].codes[row];
      const std::optional<bool> ends = code == kMissingCode ? std::nullopt : flags[code];
      if (!ends) {
        return Error(reason::kMalformedValue,
                     "row {}, column {}: write 1 or 0, true or false, or yes or no, not {}",
                     first_row + row, Quote(layout.terminal),
                     code == kMissingCode ? "a missing value" : Quote(columns[1].categories[code]));
      }
      if (*ends) log.ends[row] = 1;
    }
    if (log.ends[row] == 0 &&
        std::ranges::all_of(next, [&](const Column& column) { return column.IsMissing(row); })) {
      return Error(
          reason::kMalformedValue,
          "row {} has no next state; mark it in a column that the parameter terminal names",
          first_row + row);
    }
  }
  return log;
}

}  // namespace fitd
