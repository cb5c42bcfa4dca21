#pragma once

#include <optional>

#include "engine/base/rows.h"
#include "engine/table/table.h"
#include "fitd/v1/data.pb.h"

namespace fitd {

// Columns of a request, such as its rows' ids, that the answer repeats.
class KeptColumns {
 public:
  static absl::StatusOr<KeptColumns> Find(std::span<const Field> inputs,
                                          std::span<const std::string* const> names);

  size_t size() const { return kept_.size(); }
  // What must be read: the inputs, and then as text each kept column that they do not hold as it
  // was written.
  std::span<const Field> fields() const { return fields_; }
  bool are_all_inputs() const;

  // Adds them to `answer` as strings. `table` has the fields(); or just the inputs, if all kept
  // columns are among them and arrived as numbers, which have no spelling.
  absl::Status Add(const Table& table, Rows rows, v1::Table& answer) const;
  // Refuses an `answer` in which a later column has the name of a kept one.
  absl::Status CheckDistinct(const v1::Table& answer) const;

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
