// `impute=regression`: imputes a number's missing values with a linear model of the other columns.
#pragma once

#include "engine/features/table_encoder.h"

namespace fitd {

class RegressionImputer {
 public:
  // Null if no column asks for it. Its predictors are the columns as a linear model gets them by
  // default, so their own missing values are imputed with their means. Text is left out.
  static absl::StatusOr<std::shared_ptr<const RegressionImputer>> Fit(
      std::span<const ResolvedColumn> specs, const Table& table, Rows rows);
  static absl::StatusOr<std::shared_ptr<const RegressionImputer>> Load(
      const ArchiveReader& in, std::span<const Field> fields);
  void Save(ArchiveWriter out) const;

  // For each column that it imputes, and that has a missing value in `rows`: its place, and those
  // rows' numbers.
  std::vector<std::pair<size_t, SpillVector<double>>> Fill(const Table& table, Rows rows) const;
  // The same for TableEncoder::Export(), on its `columns` and their `cells`.
  absl::Status Export(std::span<const Field> fields, std::span<const Tensor> columns,
                      std::span<Tensor> cells) const;

 private:
  Table PredictorsOf(const Table& table) const;

  std::vector<uint32_t> predictor_columns_;
  TableEncoder predictors_;
  std::vector<uint32_t> filled_columns_;
  std::vector<double>
      coefficients_;  // For each imputed column: the intercept, then each feature's.
};

}  // namespace fitd
