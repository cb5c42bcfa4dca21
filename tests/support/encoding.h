// One column, fitted and then encoded as a model would.
#pragma once

#include <absl/strings/str_replace.h>

#include <map>

#include "engine/features/table_encoder.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {

using Numbers = std::vector<double>;
using Features = std::map<std::string, Numbers>;

inline constexpr FeatureNeeds kUnscaled{.standardized = false};
inline constexpr FeatureNeeds kTrees{
    .native_categories = true, .native_missing = true, .standardized = false};

// A file of one column "c", with a second that keeps a gap from being an empty row.
inline std::string FileOf(const Strings& cells) {
  std::string csv = "c,other\n";
  for (const std::string& cell : cells)
    csv += '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + "\",1\n";
  return csv;
}

inline Features FeaturesOf(const FeatureSource& source) {
  Features features;
  const size_t dense = CountDense(source.features());
  for (size_t i = 0; i < source.features().size(); ++i) {
    Numbers& values = features[source.features()[i].name] = Numbers(source.rows());
    if (i < dense) source.Read(i, Rows::All(source.rows()), values.data());
  }
  for (size_t row = 0; row < source.rows(); ++row) {
    for (const SparseEntry entry : source.sparse()[row])
      features[source.features()[dense + entry.index].name][row] = entry.value;
  }
  return features;
}

struct Encoded {
  Features features;
  Features training;  // As the learner sees its rows.
  CellCounts counts;
  Strings warnings;
};

// Fits on `training`, and encodes `unseen` with a saved and reloaded copy.
inline absl::StatusOr<Encoded> TryEncode(const Strings& training, const Strings& unseen,
                                         const ParamMap& options = {},
                                         const FeatureNeeds& needs = {},
                                         const EncoderTargets& targets = {}) {
  const std::string csv = FileOf(training);
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, Infer(csv));
  FITD_ASSIGN_OR_RETURN(const ResolvedColumn spec,
                        ResolveColumn(dataset.columns[0].field(), options, {}));
  const std::span fields(&spec.field, 1);
  FITD_ASSIGN_OR_RETURN(const Table seen, dataset.Read(fields));
  FITD_ASSIGN_OR_RETURN(FittedTable fitted,
                        TableEncoder::Fit({&spec, 1}, seen, Rows::All(seen.rows), needs, targets));
  const ArchiveWriter out;
  fitted.encoder.Save(out);
  const std::string bytes = out.Bytes();
  FITD_ASSIGN_OR_RETURN(const TableEncoder encoder,
                        TableEncoder::Load(ArchiveReader::Open(bytes).value(), fields));

  FITD_ASSIGN_OR_RETURN(const Table table, ReadFile(FileOf(unseen), {}, fields));
  const EncodedRows rows(encoder, table, Rows::All(table.rows));
  return Encoded{
      FeaturesOf(rows),
      FeaturesOf(EncodedRows(fitted.encoder, std::move(fitted.training), Rows::All(seen.rows))),
      rows.Counts()[0], ReasonsOf(fitted.reports[0].warnings)};
}

inline Encoded Encode(const Strings& training, const Strings& unseen, const ParamMap& options = {},
                      const FeatureNeeds& needs = {}, const EncoderTargets& targets = {}) {
  return TryEncode(training, unseen, options, needs, targets).value();
}

inline auto Near(const Numbers& expected, double tolerance = 1e-12) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

}  // namespace fitd
