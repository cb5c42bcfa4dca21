#include "engine/features/training_categories.h"

#include <algorithm>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/features/fill_and_scale.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {

namespace {

// Trees send missing values their own way, an ordinal scale has no place for them, and an indicator
// already tells them apart.
bool MissingIsCategory(const EncoderInput& input) {
  const Params& options = input.spec.options;
  return !(input.needs.native_categories && options.Choice("encode") == "auto") &&
         options.Texts("order").empty() && !options.Boolean("indicator");
}

}  // namespace

// As with the genotypes TT, Tt and tt, which merging would make one constant.
bool KeepsCase(const EncoderInput& input) {
  const std::string_view choice = input.spec.options.Choice("case");
  if (choice != "auto") return choice == "keep";
  const std::span<const size_t> counts = input.summary.categories.counts;
  std::vector<std::string_view> common;
  for (size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] < kRareRows) continue;
    common.push_back(input.column.categories[code]);
    if (FoldSpelling(common.back()) != FoldSpelling(common.front())) return false;
  }
  return common.size() > 1;
}

std::vector<Category> GatherCategories(const EncoderInput& input) {
  const bool keep_case = KeepsCase(input);
  const bool are_booleans = AreBooleans(input.column.categories);
  const std::span<const size_t> counts = input.summary.categories.counts;
  const StringList& written = input.column.categories;
  std::vector<size_t> codes(counts.size());
  std::iota(codes.begin(), codes.end(), 0);
  std::erase_if(codes, [&](size_t code) { return counts[code] == 0; });
  std::sort(codes.begin(), codes.end(), [&](size_t a, size_t b) {
    return counts[a] != counts[b] ? counts[a] > counts[b] : written[a] < written[b];
  });

  std::vector<Category> categories;
  absl::flat_hash_map<std::string, size_t> positions;
  const auto category_of = [&](std::string_view spelling) -> Category& {
    const std::optional<bool> truth = are_booleans ? ParseBoolean(spelling) : std::nullopt;
    const auto [entry, added] = positions.emplace(
        truth ? std::to_string(*truth ? 1 : 0) : FoldSpelling(spelling, keep_case),
        categories.size());
    return added ? categories.emplace_back() : categories[entry->second];
  };
  for (const size_t code : codes) {
    Category& category = category_of(written[code]);
    category.spellings.emplace_back(written[code]);
    category.rows += counts[code];
  }
  const auto commoner = [](const Category& a, const Category& b) { return a.rows > b.rows; };

  std::string_view impute = FillMethod(input);
  if (impute == "auto" && input.summary.categories.missing > 0 && MissingIsCategory(input))
    impute = kMissingCategory;
  if (impute != "auto" && (impute != "mode" || !categories.empty())) {
    Category& fill = impute == "mode"
                         ? *std::min_element(categories.begin(), categories.end(), commoner)
                         : category_of(impute);
    if (fill.spellings.empty()) fill.spellings.emplace_back(impute);
    fill.rows += input.summary.categories.missing;
    fill.imputes = true;
  }
  std::erase_if(categories, [](const Category& category) { return category.rows == 0; });
  std::stable_sort(categories.begin(), categories.end(), commoner);
  return categories;
}

std::vector<Warning> SpellingWarnings(const std::string& column,
                                      std::span<const Category> categories) {
  const auto merged =
      std::find_if(categories.begin(), categories.end(),
                   [](const Category& category) { return category.spellings.size() > 1; });
  if (merged == categories.end()) return {};
  return {{"SPELLINGS_MERGED",
           fmt::format("in the column {}, spellings such as {} were merged into one category; its "
                       "option case=keep keeps letter case apart",
                       Quote(column), QuoteAll(merged->spellings)),
           column}};
}

std::vector<Warning> PoolingWarnings(const std::string& column,
                                     std::span<const Category> categories, size_t kept) {
  std::vector<Warning> warnings = SpellingWarnings(column, categories);
  const auto rows_of = [](std::span<const Category> some) {
    return std::accumulate(
        some.begin(), some.end(), size_t{0},
        [](size_t sum, const Category& category) { return sum + category.rows; });
  };
  // Pooling a few rare categories loses nothing worth a warning.
  if (kept < categories.size() &&
      (categories[kept].rows >= kRareRows ||
       rows_of(categories.subspan(kept)) > rows_of(categories.first(kept)))) {
    warnings.push_back(
        {"LEVELS_POOLED",
         fmt::format("the column {} has {} categories; the {} rarest were pooled into one",
                     Quote(column), categories.size(), categories.size() - kept),
         column});
  }
  return warnings;
}

void CategoryIds::Add(const Category& category, int32_t id) {
  if (category.imputes) missing_id = id;
  spellings.insert(spellings.end(), category.spellings.begin(), category.spellings.end());
  ids.resize(spellings.size(), id);
}

void CategoryIds::Save(ArchiveWriter out) const {
  out.PutStrings("spellings", spellings);
  out.Put("ids", ids);
  out.PutScalar("gap_id", missing_id);
  out.PutScalar<uint8_t>("keep_case", keep_case);
}

absl::StatusOr<CategoryIds> CategoryIds::Load(const ArchiveReader& in, size_t id_count) {
  CategoryIds categories;
  FITD_ASSIGN_OR_RETURN(categories.spellings, in.GetStrings("spellings"));
  FITD_ASSIGN_OR_RETURN(const auto ids, in.Get<int32_t>("ids", categories.spellings.size()));
  FITD_ASSIGN_OR_RETURN(categories.missing_id, in.GetScalar<int32_t>("gap_id"));
  FITD_ASSIGN_OR_RETURN(categories.keep_case, in.GetScalar<uint8_t>("keep_case"));
  categories.ids.assign(ids.begin(), ids.end());
  const auto is_category = [&](int32_t id) { return static_cast<size_t>(id) < id_count; };
  if (!std::all_of(ids.begin(), ids.end(), is_category))
    return in.Damaged("ids", "is out of range");
  if (categories.missing_id != kMissingCode && !is_category(categories.missing_id)) {
    return in.Damaged("gap_id", "is out of range");
  }
  return categories;
}

}  // namespace fitd
