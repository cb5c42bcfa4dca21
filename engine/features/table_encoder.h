// Turns a table into features, with one encoder for each column.
#pragma once

#include "engine/features/column_encoder.h"

namespace fitd {

// What fitting found out about one column.
struct ColumnReport {
  ColumnSummary summary;
  std::string treatment;
  std::vector<Warning> warnings;
};

class TableEncoder {
 public:
  // `specs` describes the first columns of `table`. Only `rows` are looked at.
  static absl::StatusOr<TableEncoder> Fit(std::span<const ResolvedColumn> specs, const Table& table,
                                          Rows rows, const FeatureNeeds& needs,
                                          std::vector<ColumnReport>& reports);
  static absl::StatusOr<TableEncoder> Load(const ArchiveReader& in, std::span<const Field> fields);
  void Save(ArchiveWriter out) const;

  std::span<const FeatureInfo> features() const { return features_; }

 private:
  friend class EncodedRows;

  struct Origin {
    size_t column;
    size_t feature;  // Among that column's.
  };

  void Add(const Field& field, std::unique_ptr<const ColumnEncoder> encoder, double weight);

  std::vector<std::unique_ptr<const ColumnEncoder>> encoders_;
  std::vector<FeatureInfo> features_;
  std::vector<Origin> origins_;
};

// Cells that were accepted although they tell a model nothing.
struct CellCounts {
  size_t gaps = 0;
  size_t unseen = 0;
};

// Some rows of a table, seen through an encoder. It views all three.
class EncodedRows final : public FeatureSource {
 public:
  EncodedRows(const TableEncoder& encoder, const Table& table, Rows rows);

  size_t rows() const override { return rows_.size(); }
  std::span<const FeatureInfo> features() const override { return encoder_.features(); }
  void Read(size_t feature, Rows positions, double* out) const override;

  CellCounts Count(size_t column) const;

 private:
  const TableEncoder& encoder_;
  Rows rows_;
  std::vector<BoundColumn> columns_;
};

}  // namespace fitd
