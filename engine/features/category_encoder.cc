// Turns a category into level codes for trees, or into one indicator for each level.
#include <algorithm>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/features/column_encoder.h"
#include "engine/features/level_index.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// In a set of more than kLargeSet levels, those with fewer than kRareRows rows share one.
constexpr size_t kLargeSet = 64;
constexpr size_t kRareRows = 5;
constexpr char kPooledName[] = "(rare)";

// Stored by number.
enum class Encoding : uint8_t { kCodes = 1, kOneHot = 2, kOneHotWithoutFirst = 3 };

struct CategoryRule {
  std::vector<std::string> names;  // Of the levels, sorted; the pool of rare ones comes last.
  std::vector<double> shares;      // Each level's share of the training rows that have one.
  std::vector<std::string> spellings;
  std::vector<int32_t> ids;  // The level of each spelling.
  int32_t gap_id = kGapCode;
  Encoding encoding = Encoding::kCodes;
  bool keep_case = false;
  bool indicator = false;
};

class CategoryEncoder : public ColumnEncoder {
 public:
  explicit CategoryEncoder(CategoryRule rule)
      : rule_(std::move(rule)), index_(rule_.spellings, rule_.ids, rule_.keep_case) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    if (rule_.encoding == Encoding::kCodes) {
      const int levels = std::max(1, static_cast<int>(rule_.names.size()));
      features.push_back({.name = column_name,
                          .kind = FeatureKind::kCategory,
                          .levels = levels,
                          .level_names = rule_.names});
    } else {
      for (size_t id = FirstLevel(); id < rule_.names.size(); ++id) {
        features.push_back({column_name + "=" + rule_.names[id], FeatureKind::kIndicator});
      }
    }
    if (rule_.indicator) features.push_back(GapIndicator(column_name));
    return features;
  }

  BoundColumn Bind(const Column& column) const override {
    return {&column, index_.FindAll(column)};
  }

  void Encode(const BoundColumn& bound, size_t feature, Rows rows, double* out) const override {
    const int32_t* codes = bound.column->codes.data();
    const auto id_of = [codes, ids = bound.ids.data(), gap_id = rule_.gap_id](size_t row) {
      return codes[row] == kGapCode ? gap_id : ids[codes[row]];
    };
    const size_t level = feature + FirstLevel();
    if (rule_.encoding == Encoding::kCodes && feature == 0) {
      rows.ForEach([&](size_t i, size_t row) { out[i] = id_of(row) < 0 ? kGap : id_of(row); });
    } else if (rule_.encoding != Encoding::kCodes && level < rule_.names.size()) {
      // Not knowing the level is neutral: the indicator takes its training mean.
      rows.ForEach([&, share = rule_.shares[level]](size_t i, size_t row) {
        const int32_t id = id_of(row);
        out[i] = id < 0 ? share : static_cast<size_t>(id) == level;
      });
    } else {
      rows.ForEach([&](size_t i, size_t row) { out[i] = codes[row] == kGapCode; });
    }
  }

  void Save(ArchiveWriter out) const override {
    out.PutStrings("names", rule_.names);
    out.Put("shares", rule_.shares);
    out.PutStrings("spellings", rule_.spellings);
    out.Put("ids", rule_.ids);
    out.PutScalar("gap_id", rule_.gap_id);
    out.PutScalar("encoding", static_cast<uint8_t>(rule_.encoding));
    out.PutScalar<uint8_t>("keep_case", rule_.keep_case);
    out.PutScalar<uint8_t>("indicator", rule_.indicator);
  }

 private:
  size_t FirstLevel() const { return rule_.encoding == Encoding::kOneHotWithoutFirst; }

  CategoryRule rule_;
  LevelIndex index_;
};

// The spellings that mean one level, the commonest first.
struct Level {
  std::vector<std::string> spellings;
  size_t rows = 0;
  bool fills_gaps = false;

  const std::string& name() const { return spellings.front(); }
};

// The levels of the training rows, the commonest first.
std::vector<Level> GatherLevels(const EncoderInput& input, bool keep_case) {
  const std::vector<size_t>& counts = input.summary.levels.counts;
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

  const std::string_view impute = input.spec.options.Choice("impute");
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

// How many of the commonest levels keep a code of their own.
size_t CountKept(std::span<const Level> levels) {
  if (levels.size() <= kLargeSet) return levels.size();
  const size_t common = std::count_if(levels.begin(), levels.end(),
                                      [](const Level& level) { return level.rows >= kRareRows; });
  return common == levels.size() && common <= kMaxLevels ? common
                                                         : std::min<size_t>(common, kMaxLevels - 1);
}

void NumberLevels(std::span<const Level> levels, size_t kept, CategoryRule& rule) {
  for (const Level& level : levels.first(kept)) rule.names.push_back(level.name());
  SortLabels(rule.names);
  absl::flat_hash_map<std::string, int32_t> id_of_name;
  for (const std::string& name : rule.names) id_of_name.emplace(name, id_of_name.size());
  if (kept < levels.size()) rule.names.emplace_back(kPooledName);

  double total = 0;
  rule.shares.resize(rule.names.size());
  for (size_t i = 0; i < levels.size(); ++i) {
    const int32_t id = i < kept ? id_of_name[levels[i].name()] : static_cast<int32_t>(kept);
    rule.shares[id] += levels[i].rows;
    total += levels[i].rows;
    if (levels[i].fills_gaps) rule.gap_id = id;
    for (const std::string& spelling : levels[i].spellings) {
      rule.spellings.push_back(spelling);
      rule.ids.push_back(id);
    }
  }
  for (double& share : rule.shares) share /= total;
}

std::vector<Warning> LevelWarnings(const std::string& column, std::span<const Level> levels,
                                   size_t kept) {
  std::vector<Warning> warnings;
  const auto merged = std::find_if(levels.begin(), levels.end(),
                                   [](const Level& level) { return level.spellings.size() > 1; });
  if (merged != levels.end()) {
    warnings.push_back({"SPELLINGS_MERGED",
                        fmt::format("in the column {}, spellings such as {} were taken as one "
                                    "level; its option case=keep keeps letter case apart",
                                    Quote(column), QuoteAll(merged->spellings)),
                        column});
  }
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

std::string Describe(const CategoryRule& rule, size_t levels, size_t kept) {
  std::string text = Count(levels, "level");
  if (kept < levels) text += fmt::format(" ({} rare ones pooled)", levels - kept);
  if (rule.encoding != Encoding::kCodes) text += ", one-hot";
  if (rule.encoding == Encoding::kOneHotWithoutFirst && !rule.names.empty()) {
    text += " against " + Quote(rule.names.front());
  }
  if (rule.gap_id != kGapCode) text += ", gaps become " + Quote(rule.names[rule.gap_id]);
  if (rule.indicator) text += ", with a gap indicator";
  return text;
}

}  // namespace

absl::StatusOr<FittedEncoder> FitCategoryEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  CategoryRule rule{.keep_case = options.Choice("case") == "keep",
                    .indicator = options.Boolean("indicator")};
  if (!input.needs.native_categories || options.Choice("encode") == "one_hot") {
    rule.encoding =
        input.needs.drop_first_level ? Encoding::kOneHotWithoutFirst : Encoding::kOneHot;
  }
  const std::vector<Level> levels = GatherLevels(input, rule.keep_case);
  const size_t kept = CountKept(levels);
  NumberLevels(levels, kept, rule);
  std::string treatment = Describe(rule, levels.size(), kept);
  return FittedEncoder{std::make_unique<CategoryEncoder>(std::move(rule)), std::move(treatment),
                       LevelWarnings(input.spec.field.name, levels, kept)};
}

absl::StatusOr<std::unique_ptr<const ColumnEncoder>> LoadCategoryEncoder(const ArchiveReader& in) {
  CategoryRule rule;
  FITD_ASSIGN_OR_RETURN(rule.names, in.GetStrings("names"));
  FITD_ASSIGN_OR_RETURN(rule.shares, in.GetFinite("shares", rule.names.size()));
  FITD_ASSIGN_OR_RETURN(rule.spellings, in.GetStrings("spellings"));
  FITD_ASSIGN_OR_RETURN(const auto ids, in.Get<int32_t>("ids", rule.spellings.size()));
  FITD_ASSIGN_OR_RETURN(rule.gap_id, in.GetScalar<int32_t>("gap_id"));
  FITD_ASSIGN_OR_RETURN(const uint8_t encoding, in.GetScalar<uint8_t>("encoding"));
  FITD_ASSIGN_OR_RETURN(rule.keep_case, in.GetScalar<uint8_t>("keep_case"));
  FITD_ASSIGN_OR_RETURN(rule.indicator, in.GetScalar<uint8_t>("indicator"));
  rule.ids.assign(ids.begin(), ids.end());
  rule.encoding = static_cast<Encoding>(encoding);

  const auto is_level = [&](int32_t id) { return static_cast<size_t>(id) < rule.names.size(); };
  if (rule.names.size() > kMaxLevels) return in.Damaged("names", "is too long");
  if (!std::all_of(rule.names.begin(), rule.names.end(), IsValidText)) {
    return in.Damaged("names", "is no text");
  }
  if (!std::all_of(ids.begin(), ids.end(), is_level)) return in.Damaged("ids", "is out of range");
  if (rule.gap_id != kGapCode && !is_level(rule.gap_id)) {
    return in.Damaged("gap_id", "is out of range");
  }
  if (rule.encoding < Encoding::kCodes || rule.encoding > Encoding::kOneHotWithoutFirst) {
    return in.Damaged("encoding", "is out of range");
  }
  return std::make_unique<CategoryEncoder>(std::move(rule));
}

}  // namespace fitd
