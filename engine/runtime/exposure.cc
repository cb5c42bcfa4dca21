#include "engine/runtime/exposure.h"

#include <cmath>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"

namespace fitd {

absl::Status CheckExposures(const std::string& column, std::span<const double> exposures, Rows rows,
                            std::string_view place) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const double exposure = exposures[rows[i]];
    if (exposure > 0) continue;
    return Error(reason::kMalformedValue,
                 "row {}{}, column {}: an exposure must be above 0, not {}", rows[i] + 1, place,
                 Quote(column), std::isnan(exposure) ? "a missing value" : FormatNumber(exposure));
  }
  return absl::OkStatus();
}

void ApplyExposures(std::span<const double> exposures, Rows rows, std::span<double> rates) {
  const size_t width = rates.size() / std::max<size_t>(rows.size(), 1);
  rows.ForEach([&](size_t i, size_t row) {
    for (double& rate : rates.subspan(i * width, width)) rate *= exposures[row];
  });
}

}  // namespace fitd
