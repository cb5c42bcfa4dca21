#pragma once

#include "engine/table/summary.h"
#include "fitd/v1/profile.pb.h"

namespace fitd {

// Describes `rows` of a column, given their summary.
v1::ColumnProfile ProfileColumn(const Field& field, const Column& column, Rows rows,
                                const ColumnSummary& summary);

Field FieldOf(const v1::ColumnProfile& profile);

}  // namespace fitd
