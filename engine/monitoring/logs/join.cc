#include "engine/monitoring/logs/join.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/base/hash.h"
#include "engine/table/category_builder.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

uint32_t SecondsOf(int64_t milliseconds) { return static_cast<uint32_t>(milliseconds / 1000); }

// Arrays are no other type's cells.
std::optional<size_t> PositionOf(const Field& field, const SegmentLayout& layout) {
  const auto own = std::ranges::find(layout.fields, field.name, &Field::name);
  if (own == layout.fields.end() ||
      (own->type == ColumnType::kArray) != (field.type == ColumnType::kArray))
    return std::nullopt;
  return own - layout.fields.begin();
}

// Gives each entry the time at which its cells first arrived without changing since. Else an
// outcome that is sent again would admit predictions that were made when it was already known. A
// key's entries run from the latest back.
void KeepFirstArrivals(const SegmentRows& rows, std::span<KeyIndex::Entry> entries) {
  const auto repeats = [&](size_t i) {
    return i > 0 && i < entries.size() && entries[i].hash == entries[i - 1].hash;
  };
  SpillVector<RowIndex> repeated;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (repeats(i) || repeats(i + 1)) repeated.push_back(entries[i].row);
  }
  SpillVector<uint32_t> cells(repeated.size());
  rows.Visit(repeated, [&](const Segment& segment, size_t row, size_t i) {
    uint64_t hash = 0;
    for (size_t position = 0; position < segment.layout.fields.size(); ++position) {
      const auto [number, text] = segment.CellAt(position, row);
      hash =
          MixBits(hash + (std::isnan(number) ? HashText(text) : std::bit_cast<uint64_t>(number)));
    }
    cells[i] = static_cast<uint32_t>(hash);
  });
  for (size_t i = entries.size(), at = cells.size(); i-- > 0;) {
    at -= repeats(i) || repeats(i + 1) ? 1 : 0;
    if (repeats(i) && cells[at] == cells[at - 1]) entries[i - 1].seconds = entries[i].seconds;
  }
}

}  // namespace

SegmentRows::SegmentRows(std::span<const StoredSegment> all,
                         absl::FunctionRef<bool(const StoredSegment&)> wanted) {
  for (const StoredSegment& segment : all) {
    if (!wanted(segment)) continue;
    segments_.push_back(&segment.rows);
    starts_.push_back(size() + segment.rows.rows());
  }
}

void SegmentRows::Visit(std::span<const RowIndex> rows,
                        absl::FunctionRef<void(const Segment&, size_t, size_t)> visit) const {
  SpillVector<uint64_t> order(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) order[i] = uint64_t{rows[i]} << 32 | i;
  if (!std::ranges::is_sorted(order)) std::ranges::sort(order);
  for (size_t at = 0; at < order.size();) {
    const size_t i = std::ranges::upper_bound(starts_, order[at] >> 32) - starts_.begin() - 1;
    for (; at < order.size() && order[at] >> 32 < starts_[i + 1]; ++at)
      visit(*segments_[i], (order[at] >> 32) - starts_[i], static_cast<uint32_t>(order[at]));
    segments_[i]->Evict();
  }
}

Column SegmentRows::Gather(std::span<const RowIndex> rows, const Field& field) const {
  const bool as_numbers = HoldsNumbers(field.type);
  SpillVector<double> numbers(as_numbers ? rows.size() : 0, kMissing);
  SpillVector<int32_t> codes(as_numbers ? 0 : rows.size(), kMissingCode);
  CategoryBuilder categories;
  const Segment* last = nullptr;
  std::optional<size_t> position;
  Visit(rows, [&](const Segment& segment, size_t row, size_t i) {
    if (std::exchange(last, &segment) != &segment) position = PositionOf(field, segment.layout);
    const auto [number, text] = position ? segment.CellAt(*position, row) : LogCell();
    if (as_numbers) {
      numbers[i] = text.empty() ? number : ParseNumber(text).value_or(kMissing);
    } else {
      codes[i] =
          std::isnan(number) ? categories.Intern(text) : categories.Intern(FormatNumber(number));
    }
  });
  if (as_numbers) return NumberColumn(std::move(numbers));
  Column column = std::move(categories).Build(std::move(codes));
  if (field.type == ColumnType::kArray) column.type = field.type;
  return column;
}

absl::StatusOr<KeyIndex> KeyIndex::Of(const SegmentRows& rows, int64_t since, Deadline deadline) {
  KeyIndex index;
  SpillVector<Entry>& entries = index.entries_;
  entries.reserve(std::min(rows.size(), kMaxRows));
  FITD_RETURN_IF_ERROR(
      rows.ForEach(since, deadline, [&](const Segment& segment, size_t row, RowIndex position) {
        entries.push_back({HashText(segment.keys[row]), position, SecondsOf(segment.times[row])});
      }));
  std::ranges::sort(entries, {}, [](const Entry& own) { return std::pair(own.hash, ~own.row); });
  KeepFirstArrivals(rows, entries);
  entries.erase(std::ranges::unique(entries, {}, &Entry::hash).begin(), entries.end());

  const auto bits = static_cast<int>(std::bit_width(entries.size() / 8 + 1));
  index.shift_ = 64 - bits;
  index.starts_.resize((size_t{1} << bits) + 1);
  for (const Entry& entry : entries) ++index.starts_[(entry.hash >> index.shift_) + 1];
  std::partial_sum(index.starts_.begin(), index.starts_.end(), index.starts_.begin());
  return index;
}

std::optional<uint32_t> KeyIndex::Find(std::string_view key) const {
  const uint64_t hash = HashText(key);
  const auto end = entries_.begin() + starts_[(hash >> shift_) + 1];
  const auto found = std::ranges::lower_bound(entries_.begin() + starts_[hash >> shift_], end, hash,
                                              {}, &Entry::hash);
  if (found == end || found->hash != hash) return std::nullopt;
  return found - entries_.begin();
}

absl::StatusOr<Matches> MatchOutcomes(const SegmentRows& predictions, const KeyIndex& outcomes,
                                      int64_t since, Deadline deadline) {
  Matches matches;
  SpillVector<Match>& rows = matches.rows;
  rows.reserve(std::min(predictions.size(), outcomes.size()));
  FITD_RETURN_IF_ERROR(predictions.ForEach(
      since, deadline, [&](const Segment& segment, size_t row, RowIndex position) {
        ++matches.predictions;
        if (const std::optional<uint32_t> slot = outcomes.Find(segment.keys[row]))
          rows.push_back({*slot, SecondsOf(segment.times[row]), position});
      }));
  std::ranges::sort(rows);
  size_t kept = 0;
  for (const Match match : rows) {
    if (kept == 0 || rows[kept - 1].slot != match.slot) {
      rows[kept++] = match;
    } else if (match.seconds <= outcomes[match.slot].seconds) {
      rows[kept - 1] = match;
    }
  }
  rows.resize(kept);
  outcomes.Evict();
  return matches;
}

absl::StatusOr<std::unique_ptr<const OpenLog>> OpenLog::Open(Store& store, const StoredLog& log,
                                                             std::optional<double> days,
                                                             Deadline deadline) {
  if (days && !(*days > 0)) return Error(reason::kInvalidRequest, "`days` must be above 0");
  const int64_t now = NowMilliseconds();
  const int64_t kept_since = now - log.keep_milliseconds();
  const double window = std::min(days.value_or(HUGE_VAL), log.settings().keep_days());
  const int64_t start = now - std::llround(window * kDayMilliseconds);
  FITD_ASSIGN_OR_RETURN(
      auto all, OpenSegments(store, log.record.model(), [&](const SegmentRecord& record) {
        return record.last_time >= (record.source.is_outcomes() ? kept_since : start);
      }));
  // Its rows view its segments, so it must stay in place.
  auto opened = std::make_unique<OpenLog>(start, std::move(all));
  FITD_ASSIGN_OR_RETURN(opened->index, KeyIndex::Of(opened->outcomes, kept_since, deadline));
  return opened;
}

std::vector<RowIndex> OpenLog::PredictionsOf(std::span<const Match> matches) {
  std::vector<RowIndex> rows(matches.size());
  std::ranges::transform(matches, rows.begin(), &Match::row);
  return rows;
}

std::vector<RowIndex> OpenLog::OutcomesOf(std::span<const Match> matches) const {
  std::vector<RowIndex> rows(matches.size());
  std::ranges::transform(matches, rows.begin(),
                         [&](const Match& own) { return index[own.slot].row; });
  index.Evict();
  return rows;
}

}  // namespace fitd
