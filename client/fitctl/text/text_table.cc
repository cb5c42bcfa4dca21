#include "client/fitctl/text/text_table.h"

#include <algorithm>

#include "client/fitctl/text/unicode.h"

namespace fitd::fitctl {

TextTable::TextTable(const std::vector<std::string>& headings) {
  for (const std::string& heading : headings) {
    const bool right = heading.starts_with('>');
    columns_.push_back({heading.substr(right || heading.starts_with('<') ? 1 : 0), right});
  }
}

void TextTable::AddRow(Row cells) {
  cells.resize(columns_.size());
  rows_.push_back(std::move(cells));
}

size_t TextTable::KeepFirst(size_t rows) {
  const size_t dropped = rows_.size() - std::min(rows, rows_.size());
  rows_.resize(rows_.size() - dropped);
  return dropped;
}

std::vector<size_t> TextTable::FilledColumns() const {
  std::vector<size_t> filled;
  for (size_t column = 0; column < columns_.size(); ++column) {
    const auto has_text = [column](const Row& row) { return !row[column].empty(); };
    if (std::any_of(rows_.begin(), rows_.end(), has_text)) filled.push_back(column);
  }
  return filled;
}

std::vector<std::string> TextTable::Lines() const {
  // One very long cell sticks out, rather than pushing the whole column aside.
  constexpr size_t kWidestColumn = 48;
  std::vector<std::string> lines(1 + rows_.size());
  for (const size_t column : FilledColumns()) {
    std::vector<std::string> cells = {Printable(columns_[column].heading)};
    for (const Row& row : rows_) cells.push_back(Printable(row[column]));
    size_t width = 0;
    for (const std::string& cell : cells) width = std::clamp(Width(cell), width, kWidestColumn);
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - std::min(width, Width(cells[i])), ' ');
      lines[i] += "  " + (columns_[column].right_aligned ? padding + cells[i] : cells[i] + padding);
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  std::erase(lines, "");
  return lines;
}

}  // namespace fitd::fitctl
