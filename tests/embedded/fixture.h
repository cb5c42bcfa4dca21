// The embedded runtime beside the engine that the server runs.
#pragma once

#include <sstream>

#include "fitd/runtime.hpp"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {

inline runtime::Model Embedded(const TrainedModel& model) {
  return runtime::Model::Load(BytesOf(model));
}

// The reason of the error that `work` throws, or "".
template <typename Work>
std::string ReasonFrom(Work work) {
  try {
    work();
  } catch (const runtime::Error& error) {
    return error.reason();
  }
  return "";
}

// Appends the rows of `result`.
inline void AddRows(const runtime::Result& result, v1::Table& table) {
  for (size_t i = 0; i < result.columns().size(); ++i) {
    const std::string name(result.columns()[i]);
    if (std::cmp_equal(table.columns_size(), i)) table.add_columns()->set_name(name);
    v1::Column& column = *table.mutable_columns(static_cast<int>(i));
    for (size_t row = 0; row < result.rows(); ++row) {
      fitd_result_numbers(result.get(), i) != nullptr
          ? column.add_numbers(result.Numbers(name)[row])
          : column.add_strings(std::string(result.Text(name, row)));
    }
  }
}

inline v1::Table PredictText(const runtime::Model& model, const std::string& csv,
                             const fitd_options& options = {}) {
  v1::Table table;
  std::istringstream file(csv);
  model.PredictFile(file, [&](const runtime::Result& result) { AddRows(result, table); }, options);
  return table;
}

// The cells of a CSV text without quotes, as a record batch of strings and as rows.
class TextBatch {
 public:
  explicit TextBatch(const std::string& csv) {
    std::istringstream lines(csv);
    for (std::string line; std::getline(lines, line); ++batch.length) {
      std::istringstream cells(line + ',');
      size_t i = 0;
      for (std::string cell; std::getline(cells, cell, ',');) {
        if (batch.length < 0) columns_.emplace_back().name = cell;
        if (batch.length >= 0)
          columns_[i].offsets.push_back(static_cast<int32_t>((columns_[i].text += cell).size()));
        ++i;
      }
    }
    for (Strings& column : columns_) {
      column.buffers = {nullptr, column.offsets.data(), column.text.data()};
      column.schema = {.format = "u", .name = column.name.c_str()};
      column.array = {.length = batch.length, .n_buffers = 3, .buffers = column.buffers.data()};
      schemas_.push_back(&column.schema);
      arrays_.push_back(&column.array);
    }
    schema.n_children = batch.n_children = std::ssize(columns_);
    schema.children = schemas_.data();
    batch.children = arrays_.data();
  }

  std::vector<fitd_cell> Row(const runtime::Model& model, size_t row) const {
    std::vector<fitd_cell> cells;
    for (const runtime::Model::Input& input : model.inputs()) {
      const Strings& column = *std::ranges::find(columns_, input.name, &Strings::name);
      cells.push_back(runtime::Cell(
          std::string_view(column.text)
              .substr(column.offsets[row], column.offsets[row + 1] - column.offsets[row])));
    }
    return cells;
  }

  ArrowSchema schema{.format = "+s", .release = [](ArrowSchema*) {}};
  ArrowArray batch{.length = -1, .release = [](ArrowArray*) {}};

 private:
  struct Strings {
    std::string name;
    std::vector<int32_t> offsets = {0};
    std::string text;
    std::array<const void*, 3> buffers{};
    ArrowSchema schema{};
    ArrowArray array{};
  };

  std::vector<Strings> columns_;
  std::vector<ArrowSchema*> schemas_;
  std::vector<ArrowArray*> arrays_;
};

}  // namespace fitd
