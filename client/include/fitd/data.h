// Builds what calls take, and reads what Predict returns.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "fitd/v1/data.pb.h"
#include "fitd/v1/model_service.pb.h"
#include "fitd/v1/spec.pb.h"

namespace fitd::client {

// An image or a sequence, with the last dimension running fastest. With no shape it is a plain
// list.
//   Array{{28, 28}, pixels}
struct Array {
  std::vector<uint32_t> shape;
  std::vector<float> values;
};

// A cell or a parameter's value. Strings must be UTF-8.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string, Array>;
using NamedValues = std::vector<std::pair<std::string, Value>>;

// A missing value.
inline constexpr std::monostate kGap;

// Rows, one at a time:
//   RowBuilder().Add({{"island", "Biscoe"}, {"body_mass_g", 5200}, {"sex", kGap}}).Build()
class RowBuilder {
 public:
  RowBuilder& Add(const NamedValues& cells);
  // Leaves the builder empty.
  v1::Data Build() { return std::exchange(data_, {}); }

 private:
  v1::Data data_;
};

// Columns of equal length, which are faster than rows. NaN and "" are missing values.
// TableBuilder().AddNumbers("age", {31, 58}).AddStrings("plan", {"basic", "pro"}).Build()
class TableBuilder {
 public:
  TableBuilder& AddNumbers(const std::string& name, const std::vector<double>& numbers);
  TableBuilder& AddStrings(const std::string& name, const std::vector<std::string>& strings);
  TableBuilder& AddArrays(const std::string& name, const std::vector<Array>& arrays);
  // Leaves the builder empty.
  v1::Data Build() { return std::exchange(data_, {}); }

 private:
  v1::Column& AddColumn(const std::string& name);

  v1::Data data_;
};

// Numbers, row after row. For Predict, no names means the version's inputs, in their order.
v1::Data MatrixData(std::span<const double> values, const std::vector<std::string>& names = {});
v1::Data MatrixData(std::span<const float> values, const std::vector<std::string>& names = {});

// An uploaded dataset.
v1::Data DatasetData(const std::string& name);

// The bytes of a small file.
v1::Data FileData(std::string content, const v1::ReadOptions& options = {});

// The API's numbers do not tell 1.0 from 1, but for a hyperparameter such as max_features they are
// a fraction and a count. So 1.0 is sent as this string, which the server takes for any number.
inline constexpr char kDecimalOne[] = "1.0";

// A spec with its most common fields; no learner means the server's default.
//   MakeSpec("churn", "logistic_regression", {{"C", 0.5}})
v1::Spec MakeSpec(const std::string& target, const std::string& learner = "",
                  const NamedValues& params = {});

// Predictions, in the order of the rows. The views that it returns last as long as it does.
class Predictions {
 public:
  explicit Predictions(v1::PredictResponse response) : response_(std::move(response)) {}

  // The version that made the predictions, as in "churn:3".
  const std::string& model() const { return response_.model(); }
  // Its id, which no other model ever has.
  const std::string& model_id() const { return response_.model_id(); }
  int rows() const;

  // A classifier's prediction for each row; empty for other models.
  const google::protobuf::RepeatedPtrField<std::string>& labels() const;
  // The prediction for each row of a model that predicts one number; empty for other models.
  std::span<const double> values() const;
  // Each row's probability of `label`, if OUTPUT_PROBABILITIES was asked for.
  absl::StatusOr<std::span<const double>> Probabilities(const std::string& label) const;
  // Any column of numbers, such as "prediction_price" or an encoded feature.
  absl::StatusOr<std::span<const double>> Numbers(const std::string& column) const;

  // Any column of strings, such as one that was kept.
  absl::StatusOr<std::vector<std::string>> Strings(const std::string& column) const;

  // All of it, with the counts of missing values and unseen categories.
  const v1::PredictResponse& response() const { return response_; }

 private:
  // An empty column if there is none of that name.
  const v1::Column& Find(const std::string& name) const;

  v1::PredictResponse response_;
};

}  // namespace fitd::client
