#include "engine/features/column_encoder.h"

#include "engine/features/category_index.h"
#include "engine/math/tensor.h"

namespace fitd {

BoundColumn ColumnEncoder::Bind(const Column& column, Rows rows) const {
  BoundColumn bound{};
  Rebind(column, rows, bound);
  return bound;
}

void ColumnEncoder::Rebind(const Column& column, Rows rows, BoundColumn& bound) const {
  bound.column = &column;
  bound.ids.clear();
  bound.worked_out.clear();
  bound.terms.starts.clear();
  bound.terms.entries.clear();
  if (const CategoryIndex* index = categories()) index->FindAll(column, rows, bound.ids);
  Prepare(rows, bound);
}

// Encodes a column with one cell of each kind: unseen, missing, and then each id.
std::optional<Tensor> ColumnEncoder::Export(const ExportedColumn& column) const {
  if (!column.is_category) return std::nullopt;
  const size_t cells = categories()->id_count() - kUnseenCode;
  std::vector<int32_t> codes = Counting<int32_t>(cells);
  codes[kMissingCode - kUnseenCode] = kMissingCode;
  const Column kinds{.type = ColumnType::kCategory, .codes = codes};
  const BoundColumn bound{&kinds, Counting(cells, kUnseenCode)};
  const size_t width = Features("").size();
  std::vector<double> table(cells * width);
  std::vector<double> values(cells);
  for (size_t feature = 0; feature < width; ++feature) {
    Encode(bound, feature, {Rows::All(cells), Rows::All(cells)}, values.data());
    for (size_t cell = 0; cell < cells; ++cell) table[cell * width + feature] = values[cell];
  }
  return LookUpRows(column.cells - double{kUnseenCode}, std::move(table), width);
}

}  // namespace fitd
