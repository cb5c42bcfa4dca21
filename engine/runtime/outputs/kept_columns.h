#pragma once

#include <optional>

#include "engine/base/rows.h"
#include "engine/runtime/output_table.h"
#include "engine/table/table.h"

namespace fitd {

// Columns of a request, such as its rows' ids, that the output repeats.
class KeptColumns {
 public:
  static absl::StatusOr<KeptColumns> Find(std::span<const Field> inputs,
                                          std::span<const std::string> names);

  size_t size() const { return kept_.size(); }
  // What must be read: the inputs, and then as text each kept column that they do not hold as it
  // was written.
  std::span<const Field> fields() const { return fields_; }
  bool are_all_inputs() const;

  // Adds them to `out` as text. `table` has the fields(); or just the inputs, if all kept
  // columns are among them and arrived as numbers, which have no spelling.
  absl::Status Add(const Table& table, Rows rows, OutputTable& out) const;
  // Refuses an output in which a later column has the name of a kept one.
  absl::Status CheckDistinct(const OutputTable& out) const;

 private:
  // Positions among the fields.
  struct Kept {
    size_t text;
    std::optional<size_t> input;
  };

  std::vector<Field> fields_;
  std::vector<Kept> kept_;
};

}  // namespace fitd
