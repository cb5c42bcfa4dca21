// The options `impute` and `scale`, for whatever becomes a number.
#pragma once

#include "engine/features/column_encoder.h"

namespace fitd {

struct Scaling {
  double center = 0;
  double scale = 1;
};

// What imputes the missing values of a column of numbers. An empty `method` means the number given
// as `impute`.
double ChooseFill(const EncoderInput& input, std::string_view method);
std::string DescribeFill(double fill, std::string_view method);

// The option `impute`. Dropping rows and regression leave missing values at prediction time to
// "auto".
std::string_view FillMethod(const EncoderInput& input);

// The summary of the column once `fill` replaces its missing values.
NumberSummary AfterFilling(NumberSummary summary, double fill);

// The option `scale`, with "auto" decided.
std::string_view ScaleMethod(const EncoderInput& input);
Scaling ChooseScaling(std::string_view method, const NumberSummary& summary);
std::string_view DescribeScaling(std::string_view method);

void SaveScalings(std::span<const Scaling> scalings, ArchiveWriter out);
absl::StatusOr<std::vector<Scaling>> LoadScalings(const ArchiveReader& in);

}  // namespace fitd
