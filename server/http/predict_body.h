#pragma once

#include <simdjson.h>

#include "engine/runtime/predictor.h"
#include "engine/table/table_source.h"

namespace fitd {

// The JSON body of a request to predict. It is indexed once, and its rows are read where they
// stand, once the options have decided which version reads them. It is not thread-safe.
class PredictBody final : public TableSource {
 public:
  explicit PredictBody(std::string text);

  // Whether the body is well formed, apart from its rows.
  const absl::Status& status() const { return status_; }
  const PredictOptions& options() const { return options_; }
  const std::string& routing_key() const { return routing_key_; }
  bool skips_drift() const { return skips_drift_; }

  absl::StatusOr<Table> Read(std::span<const Field> fields, RowPolicy policy,
                             std::vector<Warning>& warnings) const override;
  size_t bytes() const override { return text_.size(); }
  std::shared_ptr<const TableSource> Copy() const override;

 private:
  absl::Status ReadOptions();
  absl::Status ReadOption(std::string_view name, simdjson::ondemand::value value);

  std::string text_;
  simdjson::ondemand::parser parser_;
  mutable simdjson::ondemand::document document_;  // Reading moves its cursor.
  PredictOptions options_;
  std::string routing_key_;
  bool skips_drift_ = false;
  bool has_rows_ = false;
  absl::Status status_;
};

}  // namespace fitd
