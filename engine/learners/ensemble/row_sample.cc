#include "engine/learners/ensemble/row_sample.h"

#include <algorithm>
#include <array>
#include <limits>

namespace fitd {
namespace {

std::vector<RowIndex> ListRows(std::span<const double> counts, bool once) {
  std::vector<RowIndex> rows;
  for (RowIndex row = 0; row < counts.size(); ++row) {
    if (counts[row] > 0) rows.insert(rows.end(), once ? 1 : static_cast<size_t>(counts[row]), row);
  }
  return rows;
}

}  // namespace

RowSample::RowSample(const TrainingData& all, std::span<const double> counts, bool as_weights,
                     std::mutex& split_mutex)
    : all_(all),
      split_mutex_(split_mutex),
      rows_(ListRows(counts, as_weights)),
      sparse_(all.features.sparse(), Rows::List(rows_)) {
  // A row that was drawn twice has a copy too.
  std::vector<RowIndex> firsts(all.rows(), rows_.size());
  for (const RowIndex row : rows_) {
    RowIndex& first = firsts[all.FirstCopy(row)];
    first = std::min<RowIndex>(first, first_copies_.size());
    first_copies_.push_back(first);
    table_rows_.push_back(all.RowNumber(row) - 1);
    if (!all.classes.empty()) classes_.push_back(all.classes[row]);
    if (!as_weights) continue;
    weights_.push_back(std::min(counts[row] * all.weight(row), std::numeric_limits<double>::max()));
  }
  if (std::ranges::all_of(weights_, [](double weight) { return weight == 1; })) weights_.clear();
  for (size_t first = 0; first < all.targets.size(); first += all.rows()) {
    for (const RowIndex row : rows_) targets_.push_back(all.targets[first + row]);
  }
}

TrainingData RowSample::data() const {
  return {.features = *this,
          .task = all_.task,
          .outputs = all_.outputs,
          .classes = classes_,
          .targets = targets_,
          .weights = weights_,
          .inner_split = [this](double fraction) { return InnerSplit(fraction); },
          .output_names = all_.output_names,
          .table_rows = table_rows_,
          .first_copies = first_copies_};
}

void RowSample::Read(size_t feature, Rows rows, double* out) const {
  std::array<RowIndex, 512> mapped;
  for (size_t begin = 0; begin < rows.size(); begin += mapped.size()) {
    const Rows part = rows.Slice(begin, std::min(rows.size(), begin + mapped.size()));
    part.ForEach([&](size_t i, size_t row) { mapped[i] = rows_[row]; });
    all_.features.Read(feature, Rows::List({mapped.data(), part.size()}), out + begin);
  }
}

// Follows the split of all the rows, so groups, times and a row's repeats stay on one side.
RowSplit RowSample::InnerSplit(double fraction) const {
  const std::lock_guard lock(split_mutex_);
  const std::vector<RowIndex> held_out = all_.inner_split(fraction).held_out;
  RowSplit split;
  for (RowIndex i = 0; i < rows_.size(); ++i) {
    (std::ranges::binary_search(held_out, rows_[i]) ? split.held_out : split.train).push_back(i);
  }
  if (split.train.empty()) std::swap(split.train, split.held_out);
  return split;
}

}  // namespace fitd
