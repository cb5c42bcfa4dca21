// The columns that say what followed each of a policy's logged actions.
#pragma once

#include "engine/base/params.h"
#include "engine/runtime/output_spec.h"
#include "engine/table/table.h"

namespace fitd {

LogLayout LogLayoutOf(const ParamMap& params);

// The reward, any terminal column, and then any next state, whose columns are typed as `inputs`
// are.
std::vector<Field> LogFields(const LogLayout& layout, std::span<const Field> inputs);

// For every row of a table.
struct TransitionLog {
  std::vector<double> rewards;
  std::vector<uint8_t> ends;
  Table next;  // Without a next state it is the state itself, and every row ends.
};

// `columns` are those of LogFields(), and `states` the table of the inputs. Only `rows` are
// checked, and messages count them from `first_row`.
absl::StatusOr<TransitionLog> ParseLog(const LogLayout& layout, std::span<const Column> columns,
                                       Table states, std::span<const RowIndex> rows,
                                       size_t first_row = 1);

}  // namespace fitd
