// A table of text for a terminal.
#pragma once

#include <string>
#include <vector>

namespace fitd::fitctl {

class TextTable {
 public:
  using Row = std::vector<std::string>;  // One cell for each column.

  // A heading that starts with ">" aligns its column to the right; "<" is the default.
  explicit TextTable(const std::vector<std::string>& headings);

  void AddRow(Row cells);
  // Drops all but the first `rows` rows, and returns how many it dropped.
  size_t KeepFirst(size_t rows);

  bool empty() const { return rows_.empty(); }
  const std::vector<Row>& rows() const { return rows_; }
  // Printable, indented and aligned.
  std::vector<std::string> Lines() const;

 private:
  struct Column {
    std::string heading;
    bool right_aligned = false;
  };

  // The columns to show: those with a cell that is not empty.
  std::vector<size_t> FilledColumns() const;

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace fitd::fitctl
