#include "engine/features/regression_imputer.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/math/decompositions.h"
#include "engine/math/eigen_views.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

constexpr size_t kMaxPredictors = 1000;
// More rows would hardly change a fill.
constexpr size_t kSampleRows = 20'000;

std::vector<RowIndex> PositionsWhere(bool missing_value, const Column& column, Rows rows) {
  std::vector<RowIndex> positions;
  rows.ForEach([&](size_t i, size_t row) {
    if (column.IsMissing(row) == missing_value) positions.push_back(i);
  });
  return positions;
}

// Ridge regression of `column` on the features of all columns but number `own`. The penalty,
// features / rows, keeps a wide table in hand and vanishes in a long one.
void Regress(const EncodedRows& source, size_t own, const Column& column, Rows rows,
             std::span<double> coefficients) {
  std::vector<RowIndex> known = PositionsWhere(/*gap=*/false, column, rows);
  if (known.empty()) return;
  if (known.size() > kSampleRows) {
    Random(0).Shuffle(std::span(known));
    known.resize(kSampleRows);
    std::sort(known.begin(), known.end());
  }
  const size_t width = source.features().size();
  Eigen::MatrixXd x = Eigen::MatrixXd::Zero(known.size(), width);
  Eigen::VectorXd y(known.size());
  for (size_t j = 0; j < width; ++j) {
    if (source.features()[j].column != own) source.Read(j, Rows::List(known), x.col(j).data());
  }
  for (size_t i = 0; i < known.size(); ++i) y[i] = column.numbers[rows[known[i]]];
  const Eigen::RowVectorXd means = x.colwise().mean();
  x.rowwise() -= means;

  Matrix gram(width, width);
  View(gram).selfadjointView<Eigen::Upper>().rankUpdate(x.transpose());
  View(gram).diagonal().array() += static_cast<double>(width) / known.size();
  Eigen::Map<Eigen::VectorXd> slopes(coefficients.data() + 1, width);
  slopes = x.transpose() * (y.array() - y.mean()).matrix();
  SolveFactored(DampedCholeskyFactor(gram), coefficients.subspan(1));
  coefficients[0] = y.mean() - means.dot(slopes);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const RegressionImputer>> RegressionImputer::Fit(
    std::span<const ResolvedColumn> specs, const Table& table, Rows rows) {
  const auto asks = [](const ResolvedColumn& spec) {
    return spec.field.type == ColumnType::kNumber && spec.options.Choice("impute") == "regression";
  };
  if (std::none_of(specs.begin(), specs.end(), asks)) return nullptr;
  auto model = std::make_shared<RegressionImputer>();
  std::vector<ResolvedColumn> plain;
  std::vector<size_t> own_places;
  for (size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].field.type == ColumnType::kText || specs[i].field.type == ColumnType::kArray)
      continue;
    if (asks(specs[i])) {
      model->filled_columns_.push_back(i);
      own_places.push_back(plain.size());
    }
    model->predictor_columns_.push_back(i);
    FITD_ASSIGN_OR_RETURN(plain.emplace_back(), ResolveColumn(specs[i].field, {}, {}));
  }
  const Table predictors = model->PredictorsOf(table);
  FITD_ASSIGN_OR_RETURN(FittedTable fitted, TableEncoder::Fit(plain, predictors, rows, {}, {}));
  model->predictors_ = std::move(fitted.encoder);
  const size_t width = model->predictors_.features().size();
  if (width > kMaxPredictors) {
    return Error(reason::kLimitExceeded,
                 "impute=regression takes at most {} numbers and categories to predict from, not "
                 "{}; use impute=median, or fewer columns",
                 kMaxPredictors, width);
  }

  const EncodedRows source(model->predictors_, predictors, rows);
  model->coefficients_.resize(own_places.size() * (width + 1));
  ParallelFor(own_places.size(), [&](size_t i) {
    Regress(source, own_places[i], predictors.columns[own_places[i]], rows,
            std::span(model->coefficients_).subspan(i * (width + 1), width + 1));
  });
  if (!std::all_of(model->coefficients_.begin(), model->coefficients_.end(),
                   [](double value) { return std::isfinite(value); })) {
    return Error(reason::kUnsuitableData,
                 "the numbers are too large for impute=regression; rescale them");
  }
  return model;
}

std::vector<std::pair<size_t, SpillVector<double>>> RegressionImputer::Fill(const Table& table,
                                                                            Rows rows) const {
  const Table predictors = PredictorsOf(table);
  const EncodedRows source(predictors_, predictors, rows);
  const size_t width = source.features().size();
  std::vector<std::pair<size_t, SpillVector<double>>> filled;
  for (size_t i = 0; i < filled_columns_.size(); ++i) {
    const Column& column = table.columns[filled_columns_[i]];
    const std::vector<RowIndex> missing = PositionsWhere(/*gap=*/true, column, rows);
    if (missing.empty()) continue;
    const double* coefficients = &coefficients_[i * (width + 1)];
    SpillVector<double> numbers(rows.size());
    rows.ForEach([&](size_t position, size_t row) {
      numbers[position] = column.IsMissing(row) ? coefficients[0] : column.numbers[row];
    });
    std::vector<double> feature(missing.size());
    for (size_t j = 0; j < width; ++j) {
      source.Read(j, Rows::List(missing), feature.data());
      for (size_t k = 0; k < missing.size(); ++k)
        numbers[missing[k]] += coefficients[j + 1] * feature[k];
    }
    filled.emplace_back(filled_columns_[i], std::move(numbers));
  }
  return filled;
}

absl::Status RegressionImputer::Export(std::span<const Field> fields,
                                       std::span<const Tensor> columns,
                                       std::span<Tensor> cells) const {
  // Every column is a predictor, since the others cannot be exported at all.
  FITD_ASSIGN_OR_RETURN(const Tensor features, predictors_.Export(fields, columns));
  const size_t width = predictors_.features().size();
  for (size_t i = 0; i < filled_columns_.size(); ++i) {
    const auto own = std::span(coefficients_).subspan(i * (width + 1), width + 1);
    Tensor& column = cells[filled_columns_[i]];
    column = Imputed(column, TimesMatrix(features, {own.begin() + 1, own.end()}, 1) + own[0]);
  }
  return absl::OkStatus();
}

Table RegressionImputer::PredictorsOf(const Table& table) const {
  Table predictors{table.rows};
  for (const uint32_t column : predictor_columns_)
    predictors.columns.push_back(table.columns[column]);
  return predictors;
}

void RegressionImputer::Save(ArchiveWriter out) const {
  out.Put("filled_columns", filled_columns_);
  out.Put("coefficients", coefficients_);
  predictors_.Save(out.Section("predictors"));
}

absl::StatusOr<std::shared_ptr<const RegressionImputer>> RegressionImputer::Load(
    const ArchiveReader& in, std::span<const Field> fields) {
  if (!in.Has("filled_columns")) return nullptr;
  auto model = std::make_shared<RegressionImputer>();
  std::vector<Field> predictors;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].type == ColumnType::kText || fields[i].type == ColumnType::kArray) continue;
    model->predictor_columns_.push_back(i);
    predictors.push_back(fields[i]);
  }
  FITD_ASSIGN_OR_RETURN(model->predictors_,
                        TableEncoder::LoadColumns(in.Section("predictors"), predictors));
  FITD_ASSIGN_OR_RETURN(const auto filled, in.Get<uint32_t>("filled_columns"));
  for (const uint32_t column : filled) {
    if (column >= fields.size() || fields[column].type != ColumnType::kNumber) {
      return in.Damaged("filled_columns", "is out of range");
    }
    model->filled_columns_.push_back(column);
  }
  FITD_ASSIGN_OR_RETURN(
      model->coefficients_,
      in.GetFinite("coefficients", filled.size() * (model->predictors_.features().size() + 1)));
  return model;
}

}  // namespace fitd
