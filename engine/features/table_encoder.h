// Turns a table into features, with one encoder for each column.
#pragma once

#include "engine/features/column_encoder.h"

namespace fitd {

class RegressionImputer;
class StatisticFeatures;
struct FittedTable;

class TableEncoder {
 public:
  // `specs` describes the first columns of `table`. Only `rows` are looked at. `summaries` are
  // the columns' over those rows, if they are known already.
  static absl::StatusOr<FittedTable> Fit(std::span<const ResolvedColumn> specs, const Table& table,
                                         Rows rows, const FeatureNeeds& needs,
                                         const EncoderTargets& targets,
                                         std::vector<ColumnSummary> summaries = {});
  static TableEncoder Of(std::vector<std::unique_ptr<const ColumnEncoder>> encoders,
                         std::span<const Field> fields);
  static absl::StatusOr<TableEncoder> Load(const ArchiveReader& in, std::span<const Field> fields);
  void Save(ArchiveWriter out) const;

  std::span<const FeatureInfo> features() const { return features_; }

  // Refuses an array of the wrong shape.
  absl::Status Check(std::span<const Field> fields, const Table& table, Rows rows) const;

  // Adds to `values` the categories of a column that training never saw, in the order of `rows`,
  // until it has five. Long ones are cut.
  void NameUnseen(size_t column, const Table& table, Rows rows,
                  std::vector<std::string>& values) const;

  // The features as tensor operations on a tensor for each column, of numbers or strings. Refuses
  // by name what they cannot say.
  absl::StatusOr<Tensor> Export(std::span<const Field> fields,
                                std::span<const Tensor> columns) const;

 private:
  friend class EncodedRows;
  friend class RegressionImputer;

  struct Origin {
    size_t column;   // One past the last for a target statistic.
    size_t feature;  // Among that column's.
  };
  struct SparseColumn {
    size_t column;
    uint32_t first;  // Among the sparse features.
  };

  static absl::StatusOr<TableEncoder> LoadColumns(const ArchiveReader& in,
                                                  std::span<const Field> fields);
  void ListFeatures(std::span<const Field> fields);
  std::vector<BoundColumn> Bind(const Table& table, Rows rows,
                                std::vector<BoundColumn> spare) const;

  absl::StatusOr<Tensor> ExportCells(const Field& field, size_t column, const Tensor& input) const;

  std::vector<std::unique_ptr<const ColumnEncoder>> encoders_;
  std::vector<std::optional<PlainNumber>> plain_numbers_;  // By column.
  std::shared_ptr<const RegressionImputer> regression_;    // Usually null.
  std::shared_ptr<const StatisticFeatures> statistics_;    // Usually null.
  std::vector<FeatureInfo> features_;
  std::vector<Origin> origins_;  // Of the dense features.
  std::vector<SparseColumn> sparse_columns_;
  bool are_all_plain_ = false;
};

// What fitting found out about one column.
struct ColumnReport {
  ColumnSummary summary;
  std::string treatment;
  std::vector<Warning> warnings;
};

struct FittedTable {
  TableEncoder encoder;
  std::vector<ColumnReport> reports;
  // The training rows as the learner must see them, which for encode=target is not as new rows.
  // Any target statistics follow the columns.
  std::vector<BoundColumn> training;
};

// Cells that were accepted although they tell a model nothing.
struct CellCounts {
  size_t missing = 0;
  size_t unseen = 0;
};

// Some rows of a table, seen through an encoder. It views all three.
class EncodedRows final : public FeatureSource {
 public:
  // It reuses the memory of `spare`, which is from an earlier Release().
  EncodedRows(const TableEncoder& encoder, const Table& table, Rows rows,
              std::vector<BoundColumn> spare = {});
  // The training rows, from FittedTable::training.
  EncodedRows(const TableEncoder& encoder, std::vector<BoundColumn> columns, Rows rows);

  size_t rows() const override { return rows_.size(); }
  std::span<const FeatureInfo> features() const override { return encoder_.features(); }
  void Read(size_t feature, Rows positions, double* out) const override;
  void ReadRow(size_t position, std::span<double> out) const override;
  SparseRows sparse() const override { return sparse_.view(); }

  const TableEncoder& encoder() const { return encoder_; }
  // Of training rows: what they were made from.
  std::span<const BoundColumn> bound() const { return columns_; }

  // By column.
  std::vector<CellCounts> Counts() const;

  std::vector<BoundColumn> Release() && { return std::move(columns_); }

 private:
  void JoinSparseColumns();
  const Column& ColumnAt(size_t column) const {
    return plain_table_ != nullptr ? plain_table_->columns[column] : *columns_[column].column;
  }

  const TableEncoder& encoder_;
  Rows rows_;
  // Plain numbers need no binding, so where all columns are such, there is only the table.
  const Table* plain_table_ = nullptr;
  std::vector<BoundColumn> columns_;
  SparseMatrix sparse_;
};

}  // namespace fitd
