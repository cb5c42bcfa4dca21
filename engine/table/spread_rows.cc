#include "engine/table/spread_rows.h"

#include <algorithm>

namespace fitd {

std::vector<RowIndex> Thin(std::span<const RowIndex> rows, size_t count) {
  std::vector<RowIndex> kept(std::min(count, rows.size()));
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = rows[i * rows.size() / kept.size()];
  return kept;
}

std::vector<RowIndex> DrawSpread(Rows rows, size_t count, Random& random) {
  std::vector<RowIndex> drawn(std::min(count, rows.size()));
  for (size_t i = 0, begin = 0; i < drawn.size(); ++i) {
    const size_t end = (i + 1) * rows.size() / drawn.size();
    drawn[i] = rows[begin + random.Below(end - begin)];
    begin = end;
  }
  return drawn;
}

}  // namespace fitd
