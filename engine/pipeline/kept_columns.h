#pragma once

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
  // What must be read: the inputs, and then the kept columns that are not among them.
  std::span<const Field> fields() const { return fields_; }

  // Adds them to `answer` as strings. `table` has the fields().
  absl::Status Add(const Table& table, Rows rows, v1::Table& answer) const;
  // Refuses an `answer` in which a later column has the name of a kept one.
  absl::Status CheckDistinct(const v1::Table& answer) const;

 private:
  std::vector<Field> fields_;
  std::vector<size_t> kept_;  // Positions among the fields.
};

}  // namespace fitd
