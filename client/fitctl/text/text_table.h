// A table of text for people, which a terminal or a page can show.
#pragma once

#include <string>
#include <vector>

namespace fitd::fitctl {

class TextTable {
 public:
  struct Column {
    std::string heading;
    bool right_aligned = false;
  };
  struct Row {
    std::vector<std::string> cells;  // One for each column.
    bool stressed = false;           // Only a page shows this.
  };

  // A heading that starts with ">" aligns its column to the right; "<" is the default.
  explicit TextTable(const std::vector<std::string>& headings);

  void AddRow(std::vector<std::string> cells, bool stressed = false);
  // Drops all but the first `rows` rows, and returns how many it dropped.
  size_t KeepFirst(size_t rows);

  bool empty() const { return rows_.empty(); }
  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Row>& rows() const { return rows_; }
  // The columns to show: those with a cell that is not empty.
  std::vector<size_t> FilledColumns() const;
  // Printable, indented and aligned.
  std::vector<std::string> Lines() const;

 private:
  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace fitd::fitctl
