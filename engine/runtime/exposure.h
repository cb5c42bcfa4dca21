// An exposure is how much of something a row stands for, such as years insured. A model with one
// predicts a rate.
#pragma once

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

// Refuses a value that is missing or not above 0. `place` follows the row's number in the message.
absl::Status CheckExposures(const std::string& column, std::span<const double> exposures, Rows rows,
                            std::string_view place = "");

// Multiplies the `rates` of `rows`, which have equally many each, by their exposures.
void ApplyExposures(std::span<const double> exposures, Rows rows, std::span<double> rates);

}  // namespace fitd
