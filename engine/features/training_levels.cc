#include "engine/features/training_levels.h"

#include <algorithm>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/features/fill_and_scale.h"
#include "engine/table/spelling.h"

namespace fitd {

std::vector<Level> GatherLevels(const EncoderInput& input) {
  const bool keep_case = input.spec.options.Choice("case") == "keep";
  const std::span<const size_t> counts = input.summary.levels.counts;
  const StringList& written = input.column.levels;
  std::vector<size_t> codes(counts.size());
  std::iota(codes.begin(), codes.end(), 0);
  std::erase_if(codes, [&](size_t code) { return counts[code] == 0; });
  std::sort(codes.begin(), codes.end(), [&](size_t a, size_t b) {
    return counts[a] != counts[b] ? counts[a] > counts[b] : written[a] < written[b];
  });

  std::vector<Level> levels;
  absl::flat_hash_map<std::string, size_t> positions;
  const auto level_of = [&](std::string_view spelling) -> Level& {
    const auto [entry, added] = positions.emplace(FoldSpelling(spelling, keep_case), levels.size());
    return added ? levels.emplace_back() : levels[entry->second];
  };
  for (const size_t code : codes) {
    Level& level = level_of(written[code]);
    level.spellings.emplace_back(written[code]);
    level.rows += counts[code];
  }
  const auto commoner = [](const Level& a, const Level& b) { return a.rows > b.rows; };

  const std::string_view impute = FillMethod(input);
  if (impute != "auto" && (impute != "mode" || !levels.empty())) {
    Level& fill = impute == "mode" ? *std::min_element(levels.begin(), levels.end(), commoner)
                                   : level_of(impute);
    if (fill.spellings.empty()) fill.spellings.emplace_back(impute);
    fill.rows += input.summary.levels.gaps;
    fill.fills_gaps = true;
  }
  std::erase_if(levels, [](const Level& level) { return level.rows == 0; });
  std::stable_sort(levels.begin(), levels.end(), commoner);
  return levels;
}

std::vector<Warning> SpellingWarnings(const std::string& column, std::span<const Level> levels) {
  const auto merged = std::find_if(levels.begin(), levels.end(),
                                   [](const Level& level) { return level.spellings.size() > 1; });
  if (merged == levels.end()) return {};
  return {{"SPELLINGS_MERGED",
           fmt::format("in the column {}, spellings such as {} were taken as one level; its option "
                       "case=keep keeps letter case apart",
                       Quote(column), QuoteAll(merged->spellings)),
           column}};
}

std::vector<Warning> PoolingWarnings(const std::string& column, std::span<const Level> levels,
                                     size_t kept) {
  std::vector<Warning> warnings = SpellingWarnings(column, levels);
  const auto rows_of = [](std::span<const Level> some) {
    return std::accumulate(some.begin(), some.end(), size_t{0},
                           [](size_t sum, const Level& level) { return sum + level.rows; });
  };
  // Pooling a few rare levels loses nothing worth a warning.
  if (kept < levels.size() && (levels[kept].rows >= kRareRows ||
                               rows_of(levels.subspan(kept)) > rows_of(levels.first(kept)))) {
    warnings.push_back(
        {"LEVELS_POOLED",
         fmt::format("the column {} has {} levels; the {} rarest were pooled into one",
                     Quote(column), levels.size(), levels.size() - kept),
         column});
  }
  return warnings;
}

void LevelIds::Add(const Level& level, int32_t id) {
  if (level.fills_gaps) gap_id = id;
  spellings.insert(spellings.end(), level.spellings.begin(), level.spellings.end());
  ids.resize(spellings.size(), id);
}

void LevelIds::Save(ArchiveWriter out) const {
  out.PutStrings("spellings", spellings);
  out.Put("ids", ids);
  out.PutScalar("gap_id", gap_id);
  out.PutScalar<uint8_t>("keep_case", keep_case);
}

absl::StatusOr<LevelIds> LevelIds::Load(const ArchiveReader& in, size_t id_count) {
  LevelIds levels;
  FITD_ASSIGN_OR_RETURN(levels.spellings, in.GetStrings("spellings"));
  FITD_ASSIGN_OR_RETURN(const auto ids, in.Get<int32_t>("ids", levels.spellings.size()));
  FITD_ASSIGN_OR_RETURN(levels.gap_id, in.GetScalar<int32_t>("gap_id"));
  FITD_ASSIGN_OR_RETURN(levels.keep_case, in.GetScalar<uint8_t>("keep_case"));
  levels.ids.assign(ids.begin(), ids.end());
  const auto is_level = [&](int32_t id) { return static_cast<size_t>(id) < id_count; };
  if (!std::all_of(ids.begin(), ids.end(), is_level)) return in.Damaged("ids", "is out of range");
  if (levels.gap_id != kGapCode && !is_level(levels.gap_id)) {
    return in.Damaged("gap_id", "is out of range");
  }
  return levels;
}

}  // namespace fitd
