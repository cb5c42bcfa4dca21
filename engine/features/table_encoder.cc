#include "engine/features/table_encoder.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/features/category_index.h"
#include "engine/features/imported_encoder.h"
#include "engine/features/regression_imputer.h"
#include "engine/features/target_statistics/statistic_features.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// For an input that the pipeline uses, but no learner sees.
class EmptyEncoder : public ColumnEncoder {
 public:
  static LoadedEncoder Load(const ArchiveReader& /*in*/) {
    return std::make_unique<EmptyEncoder>();
  }

  std::vector<FeatureInfo> Features(const std::string& /*column_name*/) const override {
    return {};
  }
  void Encode(const BoundColumn& /*bound*/, size_t /*feature*/, CellPlaces /*cells*/,
              double* /*out*/) const override {}
  void Save(ArchiveWriter out) const override { out.PutText("encoder", "empty"); }
};

absl::StatusOr<FittedEncoder> FitEncoder(const EncoderInput& input) {
  if (input.spec.is_exposure)
    return FittedEncoder{std::make_unique<EmptyEncoder>(), "exposure: multiplies the prediction"};
  const Params& options = input.spec.options;
  switch (input.spec.field.type) {
    case ColumnType::kNumber:
      return options.Choice("bins") == "none" ? FitNumberEncoder(input) : FitBinEncoder(input);
    case ColumnType::kText:
      return input.needs.sequences ? FitWordsEncoder(input) : FitTextEncoder(input);
    case ColumnType::kArray:
      return FitArrayEncoder(input);
    case ColumnType::kDatetime:
      return FitDateEncoder(input);
    case ColumnType::kCategory:
      break;
  }
  if (!options.Texts("order").empty()) return FitOrdinalEncoder(input);
  return options.Choice("encode") == "target" ? FitTargetEncoder(input) : FitCategoryEncoder(input);
}

// Scaling and bins follow imputation, so they are fitted on the numbers with their missing values
// imputed.
absl::StatusOr<FittedEncoder> FitOnFilled(const EncoderInput& input, SpillVector<double> filled) {
  const Column column{.numbers = filled};
  const Rows rows = Rows::All(filled.size());
  const ColumnSummary summary = Summarize(column, rows);
  FITD_ASSIGN_OR_RETURN(FittedEncoder fit,
                        FitEncoder({input.spec, column, rows, summary, input.needs}));
  fit.training.emplace(BoundColumn{&input.column}).worked_out.push_back(std::move(filled));
  return fit;
}

std::string DescribeImputation(const ResolvedColumn& spec) {
  const std::string_view impute = spec.options.Choice("impute");
  return fmt::format(
      "{}{}{}",
      impute == "regression" ? ", missing values are predicted from the other columns" : "",
      impute == "drop" ? ", training rows with a missing value dropped" : "",
      spec.options.Boolean("indicator") ? ", with a missing-value indicator" : "");
}

void DescribeStatistics(std::span<const FeatureInfo> features, std::span<ColumnReport> reports) {
  for (const FeatureInfo& feature : features) {
    const std::string_view kind =
        feature.is_cross() ? ", crossed with other columns" : ", with character n-grams";
    feature.ForEachColumn([&](size_t column, double) {
      std::string& treatment = reports[column].treatment;
      if (treatment.find(kind) == std::string::npos) treatment += kind;
    });
  }
}

LoadedEncoder LoadEncoder(const ArchiveReader& in, ColumnType type) {
  static constexpr struct {
    std::string_view name;
    ColumnType type;
    LoadedEncoder (*load)(const ArchiveReader&);
  } kLoaders[] = {{"number", ColumnType::kNumber, LoadNumberEncoder},
                  {"bins", ColumnType::kNumber, LoadBinEncoder},
                  {"empty", ColumnType::kNumber, EmptyEncoder::Load},
                  {"category", ColumnType::kCategory, LoadCategoryEncoder},
                  {"paged", ColumnType::kCategory, LoadPagedEncoder},
                  {"lookup", ColumnType::kCategory, LoadLookupEncoder},
                  {"date", ColumnType::kDatetime, LoadDateEncoder},
                  {"text", ColumnType::kText, LoadTextEncoder},
                  {"words", ColumnType::kText, LoadWordsEncoder},
                  {"array", ColumnType::kArray, LoadArrayEncoder},
                  {"steps", ColumnType::kArray, LoadStepsEncoder},
                  {"imported", ColumnType::kNumber, LoadImportedEncoder},
                  {"imported", ColumnType::kCategory, LoadImportedEncoder}};
  FITD_ASSIGN_OR_RETURN(const std::string_view name, in.GetText("encoder"));
  for (const auto& loader : kLoaders) {
    if (loader.name == name && loader.type == type) return loader.load(in);
  }
  if (std::ranges::any_of(kLoaders, [&](const auto& loader) { return loader.name == name; })) {
    return in.Damaged("encoder", "does not suit the column");
  }
  return Error(reason::kNewerFormat, "the model needs a newer fitd: it has the encoder {}",
               Quote(name));
}

}  // namespace

absl::StatusOr<FittedTable> TableEncoder::Fit(std::span<const ResolvedColumn> specs,
                                              const Table& table, Rows rows,
                                              const FeatureNeeds& needs,
                                              const EncoderTargets& targets,
                                              std::vector<ColumnSummary> summaries) {
  FittedTable fitted{.reports = std::vector<ColumnReport>(specs.size())};
  TableEncoder& encoder = fitted.encoder;
  FITD_ASSIGN_OR_RETURN(encoder.regression_, RegressionImputer::Fit(specs, table, rows));
  FeatureValues filled(specs.size());
  if (encoder.regression_) {
    for (auto& [column, numbers] : encoder.regression_->Fill(table, rows))
      filled[column] = std::move(numbers);
  }
  std::vector<absl::StatusOr<FittedEncoder>> fits(specs.size());
  ParallelFor(specs.size(), [&](size_t i) {
    fitted.reports[i].summary =
        summaries.empty() ? Summarize(table.columns[i], rows) : std::move(summaries[i]);
    const EncoderInput input{specs[i], table.columns[i], rows, fitted.reports[i].summary,
                             needs,    targets};
    fits[i] = filled[i].empty() ? FitEncoder(input) : FitOnFilled(input, std::move(filled[i]));
  });

  std::vector<Field> fields;
  for (size_t i = 0; i < specs.size(); ++i) {
    FITD_ASSIGN_OR_RETURN(FittedEncoder fit, std::move(fits[i]));
    fitted.training.push_back(fit.training ? *std::move(fit.training)
                                           : fit.encoder->Bind(table.columns[i], rows));
    fitted.reports[i].treatment = fit.treatment + DescribeImputation(specs[i]);
    fitted.reports[i].warnings = std::move(fit.warnings);
    encoder.encoders_.push_back(std::move(fit.encoder));
    fields.push_back(specs[i].field);
  }
  FeatureValues statistics;
  encoder.statistics_ =
      StatisticFeatures::Fit({specs, fitted.training, rows, needs, targets}, statistics);
  if (encoder.statistics_) {
    fitted.training.push_back({.worked_out = std::move(statistics)});
    DescribeStatistics(encoder.statistics_->Features(fields), fitted.reports);
  }
  encoder.ListFeatures(fields);
  std::vector<double> weights;
  std::vector<int> directions;
  for (const ResolvedColumn& spec : specs) {
    weights.push_back(spec.options.Number("weight"));
    directions.push_back(targets.positive == 0 ? -spec.direction() : spec.direction());
  }
  for (FeatureInfo& feature : encoder.features_) {
    feature.weight = weights[feature.column];
    if (feature.kind == FeatureKind::kNumber)
      feature.monotonic = static_cast<int8_t>(directions[feature.column]);
  }
  return fitted;
}

TableEncoder TableEncoder::Of(std::vector<std::unique_ptr<const ColumnEncoder>> encoders,
                              std::span<const Field> fields) {
  TableEncoder encoder;
  encoder.encoders_ = std::move(encoders);
  encoder.ListFeatures(fields);
  return encoder;
}

absl::StatusOr<TableEncoder> TableEncoder::LoadColumns(const ArchiveReader& in,
                                                       std::span<const Field> fields) {
  TableEncoder encoder;
  for (size_t i = 0; i < fields.size(); ++i) {
    FITD_ASSIGN_OR_RETURN(encoder.encoders_.emplace_back(),
                          LoadEncoder(in.Section(std::to_string(i)), fields[i].type));
  }
  FITD_ASSIGN_OR_RETURN(encoder.statistics_,
                        StatisticFeatures::Load(in.Section("statistics"), fields));
  encoder.ListFeatures(fields);
  return encoder;
}

absl::StatusOr<TableEncoder> TableEncoder::Load(const ArchiveReader& in,
                                                std::span<const Field> fields) {
  FITD_ASSIGN_OR_RETURN(TableEncoder encoder, LoadColumns(in, fields));
  FITD_ASSIGN_OR_RETURN(encoder.regression_,
                        RegressionImputer::Load(in.Section("regression"), fields));
  return encoder;
}

absl::Status TableEncoder::Check(std::span<const Field> fields, const Table& table,
                                 Rows rows) const {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].type == ColumnType::kArray)
      FITD_RETURN_IF_ERROR(encoders_[i]->Check(table.columns[i], rows, fields[i].name));
  }
  return absl::OkStatus();
}

void TableEncoder::Save(ArchiveWriter out) const {
  for (size_t i = 0; i < encoders_.size(); ++i) encoders_[i]->Save(out.Section(std::to_string(i)));
  if (regression_) regression_->Save(out.Section("regression"));
  if (statistics_) statistics_->Save(out.Section("statistics"));
}

void TableEncoder::NameUnseen(size_t column, const Table& table, Rows rows,
                              std::vector<std::string>& values) const {
  constexpr size_t kMostValues = 5;
  if (values.size() >= kMostValues) return;
  const Column& cells = table.columns[column];
  std::vector<int32_t> ids = encoders_[column]->Bind(cells, rows).ids;
  for (size_t i = 0; i < rows.size() && !ids.empty() && values.size() < kMostValues; ++i) {
    const int32_t code = cells.codes[rows[i]];
    if (code == kMissingCode || std::exchange(ids[code], kMissingCode) != kUnseenCode) continue;
    std::string value = Shorten(cells.categories[code]);
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
}

void TableEncoder::ListFeatures(std::span<const Field> fields) {
  // A text may give a million features, so each is moved once at most.
  std::vector<std::vector<FeatureInfo>> lists;
  size_t dense = 0;
  size_t sparse = 0;
  for (size_t column = 0; column < fields.size(); ++column) {
    const auto& own = lists.emplace_back(encoders_[column]->Features(fields[column].name));
    plain_numbers_.push_back(encoders_[column]->AsPlainNumber());
    const size_t own_dense = CountDense(own);
    if (own_dense < own.size()) sparse_columns_.push_back({column, static_cast<uint32_t>(sparse)});
    dense += own_dense;
    sparse += own.size() - own_dense;
  }
  are_all_plain_ =
      std::ranges::all_of(plain_numbers_, [](const auto& plain) { return plain.has_value(); });
  if (lists.size() == 1 && dense == 0 && !statistics_) {
    features_ = std::move(lists[0]);
    return;
  }
  features_.reserve(dense + sparse);
  for (const bool is_sparse : {false, true}) {
    for (size_t column = 0; column < lists.size(); ++column) {
      std::vector<FeatureInfo>& own = lists[column];
      const size_t own_dense = CountDense(own);
      for (size_t i = is_sparse ? own_dense : 0; i < (is_sparse ? own.size() : own_dense); ++i) {
        if (!is_sparse) origins_.push_back({column, i});
        features_.emplace_back(std::move(own[i])).column = column;
      }
    }
    if (is_sparse || !statistics_) continue;
    for (FeatureInfo& feature : statistics_->Features(fields)) {
      origins_.push_back({fields.size(), origins_.size() - dense});
      features_.push_back(std::move(feature));
    }
  }
}

std::vector<BoundColumn> TableEncoder::Bind(const Table& table, Rows rows,
                                            std::vector<BoundColumn> spare) const {
  if (are_all_plain_ && !regression_) return {};
  std::vector<BoundColumn> columns = std::move(spare);
  columns.resize(encoders_.size() + (statistics_ ? 1 : 0));
  for (size_t i = 0; i < encoders_.size(); ++i) {
    if (plain_numbers_[i] && columns[i].ids.empty() && columns[i].worked_out.empty()) {
      columns[i].column = &table.columns[i];
    } else {
      encoders_[i]->Rebind(table.columns[i], rows, columns[i]);
    }
  }
  if (regression_) {
    for (auto& [column, numbers] : regression_->Fill(table, rows))
      columns[column].worked_out.push_back(std::move(numbers));
  }
  if (statistics_) {
    columns.back().ids.clear();
    statistics_->Encode(columns, rows, columns.back().worked_out);
  }
  return columns;
}

EncodedRows::EncodedRows(const TableEncoder& encoder, const Table& table, Rows rows,
                         std::vector<BoundColumn> spare)
    : EncodedRows(encoder, encoder.Bind(table, rows, std::move(spare)), rows) {
  if (columns_.empty()) plain_table_ = &table;
}

EncodedRows::EncodedRows(const TableEncoder& encoder, std::vector<BoundColumn> columns, Rows rows)
    : encoder_(encoder), rows_(rows), columns_(std::move(columns)) {
  if (encoder.sparse_columns_.size() == 1) {
    sparse_ = std::move(columns_[encoder.sparse_columns_[0].column].terms);
  } else if (!encoder.sparse_columns_.empty()) {
    JoinSparseColumns();
  }
}

void EncodedRows::JoinSparseColumns() {
  size_t entries = 0;
  for (const auto [column, first] : encoder_.sparse_columns_)
    entries += columns_[column].terms.entries.size();
  sparse_.entries.reserve(entries);
  sparse_.starts.push_back(0);
  for (size_t position = 0; position < rows(); ++position) {
    for (const auto [column, first] : encoder_.sparse_columns_) {
      for (const auto [index, value] : columns_[column].terms.view()[position])
        sparse_.entries.push_back({first + index, value});
    }
    sparse_.starts.push_back(sparse_.entries.size());
  }
  for (const auto [column, first] : encoder_.sparse_columns_) columns_[column].terms = {};
}

void EncodedRows::Read(size_t feature, Rows positions, double* out) const {
  const auto [column, own] = encoder_.origins_[feature];
  if (column == encoder_.encoders_.size()) {
    return positions.ForEach([out, &values = columns_[column].worked_out[own]](
                                 size_t i, size_t position) { out[i] = values[position]; });
  }
  const ColumnEncoder& encoder = *encoder_.encoders_[column];
  const BoundColumn plain{&ColumnAt(column)};
  const BoundColumn& bound = plain_table_ != nullptr ? plain : columns_[column];
  if (positions.is_range()) {
    const Rows rows = rows_.Slice(positions[0], positions[0] + positions.size());
    return encoder.Encode(bound, own, {rows, positions}, out);
  }
  RowIndex rows[512];
  for (size_t begin = 0; begin < positions.size(); begin += std::size(rows)) {
    const size_t count = std::min(std::size(rows), positions.size() - begin);
    for (size_t i = 0; i < count; ++i) rows[i] = rows_[positions[begin + i]];
    encoder.Encode(bound, own, {Rows::List({rows, count}), positions.Slice(begin, begin + count)},
                   out + begin);
  }
}

void EncodedRows::ReadRow(size_t position, std::span<double> out) const {
  const size_t row = rows_[position];
  const CellPlaces cell{Rows::Range(row, row + 1), Rows::Range(position, position + 1)};
  for (size_t feature = 0; feature < out.size(); ++feature) {
    const auto [column, own] = encoder_.origins_[feature];
    if (column == encoder_.encoders_.size()) {
      out[feature] = columns_[column].worked_out[own][position];
      continue;
    }
    const auto& plain = encoder_.plain_numbers_[column];
    if (plain_table_ != nullptr || (plain && columns_[column].worked_out.empty())) {
      out[feature] = (*plain)(ColumnAt(column).numbers[row]);
    } else {
      encoder_.encoders_[column]->Encode(columns_[column], own, cell, &out[feature]);
    }
  }
}

std::vector<CellCounts> EncodedRows::Counts() const {
  std::vector<CellCounts> counts(encoder_.encoders_.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    const Column& cells = ColumnAt(i);
    size_t missing = 0;
    rows_.ForEach([&](size_t, size_t row) { missing += cells.IsMissing(row); });
    counts[i].missing = missing;
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    const BoundColumn& bound = columns_[i];
    if (bound.ids.empty()) continue;
    rows_.ForEach([&](size_t, size_t row) {
      const int32_t code = bound.column->codes[row];
      counts[i].unseen += code != kMissingCode && bound.ids[code] == kUnseenCode;
    });
  }
  return counts;
}

}  // namespace fitd
