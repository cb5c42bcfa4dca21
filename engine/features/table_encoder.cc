#include "engine/features/table_encoder.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/features/level_index.h"

namespace fitd {

absl::StatusOr<TableEncoder> TableEncoder::Fit(std::span<const ResolvedColumn> specs,
                                               const Table& table, Rows rows,
                                               const FeatureNeeds& needs,
                                               std::vector<ColumnReport>& reports) {
  reports.assign(specs.size(), {});
  std::vector<absl::StatusOr<FittedEncoder>> fits(specs.size());
  ParallelFor(specs.size(), [&](size_t i) {
    reports[i].summary = Summarize(table.columns[i], rows);
    const EncoderInput input{specs[i], table.columns[i], rows, reports[i].summary, needs};
    fits[i] = specs[i].field.type == ColumnType::kNumber ? FitNumberEncoder(input)
                                                         : FitCategoryEncoder(input);
  });
  TableEncoder encoder;
  for (size_t i = 0; i < specs.size(); ++i) {
    FITD_ASSIGN_OR_RETURN(FittedEncoder fit, std::move(fits[i]));
    encoder.Add(specs[i].field, std::move(fit.encoder), specs[i].options.Number("weight"));
    reports[i].treatment = std::move(fit.treatment);
    reports[i].warnings = std::move(fit.warnings);
  }
  return encoder;
}

absl::StatusOr<TableEncoder> TableEncoder::Load(const ArchiveReader& in,
                                                std::span<const Field> fields) {
  TableEncoder encoder;
  for (size_t i = 0; i < fields.size(); ++i) {
    const ArchiveReader section = in.Section(std::to_string(i));
    FITD_ASSIGN_OR_RETURN(auto column, fields[i].type == ColumnType::kNumber
                                           ? LoadNumberEncoder(section)
                                           : LoadCategoryEncoder(section));
    encoder.Add(fields[i], std::move(column), /*weight=*/1);
  }
  return encoder;
}

void TableEncoder::Save(ArchiveWriter out) const {
  for (size_t i = 0; i < encoders_.size(); ++i) encoders_[i]->Save(out.Section(std::to_string(i)));
}

void TableEncoder::Add(const Field& field, std::unique_ptr<const ColumnEncoder> encoder,
                       double weight) {
  size_t own = 0;
  for (FeatureInfo& feature : encoder->Features(field.name)) {
    feature.column = encoders_.size();
    feature.weight = weight;
    features_.push_back(std::move(feature));
    origins_.push_back({encoders_.size(), own++});
  }
  encoders_.push_back(std::move(encoder));
}

EncodedRows::EncodedRows(const TableEncoder& encoder, const Table& table, Rows rows)
    : encoder_(encoder), rows_(rows) {
  columns_.reserve(encoder.encoders_.size());
  for (const auto& column : encoder.encoders_) {
    columns_.push_back(column->Bind(table.columns[columns_.size()]));
  }
}

void EncodedRows::Read(size_t feature, Rows positions, double* out) const {
  const auto [column, own] = encoder_.origins_[feature];
  const ColumnEncoder& encoder = *encoder_.encoders_[column];
  if (positions.is_range()) {
    const Rows rows = rows_.Slice(positions[0], positions[0] + positions.size());
    return encoder.Encode(columns_[column], own, rows, out);
  }
  RowIndex rows[512];
  for (size_t begin = 0; begin < positions.size(); begin += std::size(rows)) {
    const size_t count = std::min(std::size(rows), positions.size() - begin);
    for (size_t i = 0; i < count; ++i) rows[i] = rows_[positions[begin + i]];
    encoder.Encode(columns_[column], own, Rows::List({rows, count}), out + begin);
  }
}

CellCounts EncodedRows::Count(size_t column) const {
  const BoundColumn& bound = columns_[column];
  CellCounts counts;
  if (bound.column->type == ColumnType::kNumber) {
    rows_.ForEach(
        [&](size_t, size_t row) { counts.gaps += std::isnan(bound.column->numbers[row]); });
  } else {
    rows_.ForEach([&](size_t, size_t row) {
      const int32_t code = bound.column->codes[row];
      counts.gaps += code == kGapCode;
      counts.unseen += code != kGapCode && bound.ids[code] == kUnseenCode;
    });
  }
  return counts;
}

}  // namespace fitd
