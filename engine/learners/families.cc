#include "engine/learners/families.h"

#include "engine/base/wording.h"
#include "engine/math/deviance.h"

namespace fitd {

std::optional<TrainingLoss> DevianceNamed(std::string_view family, double tweedie_power) {
  if (family == "poisson") return TrainingLoss{RowLoss::kPoisson};
  if (family == "gamma") return TrainingLoss{RowLoss::kGamma};
  if (family != "tweedie") return std::nullopt;
  return TrainingLoss{.kind = RowLoss::kTweedie, .tweedie_power = tweedie_power};
}

std::string_view FamilyOf(const TrainingLoss& deviance) {
  if (deviance.kind == RowLoss::kPoisson) return "poisson";
  return deviance.kind == RowLoss::kGamma ? "gamma" : "tweedie";
}

absl::Status CheckInSupport(const TrainingLoss& deviance, double value, size_t row,
                            std::string_view column) {
  if (IsInTweedieSupport(value, deviance.variance_power())) return absl::OkStatus();
  return Error(reason::kMalformedValue, "row {}, column {}: {} needs a target {}, not {}{}", row,
               Quote(column), FamilyOf(deviance),
               deviance.kind == RowLoss::kGamma ? "above 0" : "of 0 or more", value,
               value == 0 ? "; tweedie allows zeros" : "");
}

absl::Status CheckInSupport(const TrainingLoss& deviance, const TrainingData& data) {
  const std::string target = data.OutputName(0);
  for (size_t row = 0; row < data.rows(); ++row)
    FITD_RETURN_IF_ERROR(CheckInSupport(deviance, data.targets[row], data.RowNumber(row), target));
  if (BaselinePrediction(data)[0] > 0) return absl::OkStatus();
  return Error(reason::kUnsuitableData, "{} needs a training row whose target {} is above 0",
               FamilyOf(deviance), Quote(target));
}

double RelativeDispersion(const TrainingData& data) {
  const double mean = BaselinePrediction(data)[0];
  double dispersion = 0;
  for (size_t row = 0; row < data.rows(); ++row) {
    const double residual = data.targets[row] / mean - 1;
    dispersion += data.weight(row) / static_cast<double>(data.rows()) * residual * residual;
  }
  return dispersion;
}

}  // namespace fitd
