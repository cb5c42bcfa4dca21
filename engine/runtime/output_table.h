// What a prediction returns. gRPC, HTTP, the Open Inference Protocol and the shadow only serialize
// or compare it.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fitd {

struct OutputColumn {
  std::string name;
  // Neighbouring columns that form one tensor have the same, such as "probabilities". It is empty
  // for a column that stands alone.
  std::string_view group;
  bool is_text = false;
  std::vector<double> numbers;
  std::vector<std::string> texts;

  std::string_view tensor_name() const { return group.empty() ? name : group; }
};

struct OutputTable {
  // These add a column of zeros or of empty texts. Its values stay in place as others are added.
  std::span<double> AddNumbers(std::string name, std::string_view group = {}) {
    OutputColumn& column = columns.emplace_back(OutputColumn{std::move(name), group});
    column.numbers.resize(rows);
    return column.numbers;
  }
  std::span<std::string> AddTexts(std::string name) {
    OutputColumn& column =
        columns.emplace_back(OutputColumn{.name = std::move(name), .is_text = true});
    column.texts.resize(rows);
    return column.texts;
  }
  // Adds a column for each of `names`, with `prefix` before it. `values` are row after row.
  void AddMatrix(std::string_view group, std::string_view prefix,
                 std::span<const std::string> names, std::span<const double> values) {
    columns.reserve(columns.size() + names.size());
    for (size_t k = 0; k < names.size(); ++k) {
      const std::span<double> column = AddNumbers(std::string(prefix) + names[k], group);
      for (size_t row = 0; row < rows; ++row) column[row] = values[row * names.size() + k];
    }
  }

  // Adds the columns of `part`, whose rows go to `places`. The other rows get NaN or empty texts.
  void AddSpread(OutputTable part, std::span<const size_t> places) {
    for (OutputColumn& own : part.columns) {
      OutputColumn& column =
          columns.emplace_back(OutputColumn{std::move(own.name), own.group, own.is_text});
      own.is_text ? column.texts.resize(rows) : column.numbers.resize(rows, NAN);
      for (size_t i = 0; i < own.texts.size(); ++i)
        column.texts[places[i]] = std::move(own.texts[i]);
      for (size_t i = 0; i < own.numbers.size(); ++i) column.numbers[places[i]] = own.numbers[i];
    }
  }

  size_t rows = 0;
  std::vector<OutputColumn> columns;
};

}  // namespace fitd
