// Trees train and predict on a byte for each feature, which holds at most kMaxCategories codes. A
// column with more categories becomes several features:
//
// - Pages of codes, the most frequent categories first. A page has a code for each of its own
//   categories, and one for all others. Splits on them find what a category adds to the other
//   columns, and where.
// - Each category's cross-fitted target encoding and its count. One split on these moves any number
//   of categories, and they also tell apart those that are on no page.
#include "engine/features/paged_encoder.h"

#include <algorithm>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/features/target_encoder.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kPageCategories = kMaxCategories - 1;
// A page costs as much as a column, so it must hold at least one in this many rows. That bounds the
// pages, however many categories there are.
constexpr size_t kMaxPages = 40;

class PagedEncoder : public ColumnEncoder {
 public:
  // The category with the id i is names[i], if it is on a page.
  PagedEncoder(std::vector<std::string> names, LookupRule statistics)
      : names_(std::move(names)),
        pages_(BlockCount(names_.size(), kPageCategories)),
        categories_{.missing_id = statistics.categories.missing_id},
        statistics_(MakeLookupEncoder(std::move(statistics))) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    for (size_t page = 0; page < pages_; ++page) {
      const auto own = std::span(names_).subspan(page * kPageCategories, CategoriesOn(page));
      FeatureInfo& feature = features.emplace_back(
          FeatureInfo{.name = fmt::format("{}:page_{}", column_name, page + 1),
                      .kind = FeatureKind::kCategory,
                      .categories = static_cast<int>(own.size() + 1),
                      .category_names = {own.begin(), own.end()}});
      feature.category_names.emplace_back("(other)");
    }
    std::ranges::move(statistics_->Features(column_name), std::back_inserter(features));
    return features;
  }

  const CategoryIndex* categories() const override { return statistics_->categories(); }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    if (feature >= pages_) return statistics_->Encode(bound, feature - pages_, cells, out);
    const size_t other = CategoriesOn(feature);
    cells.rows.ForEach([&, id_of = categories_.Reader(bound)](size_t i, size_t row) {
      // The categories of earlier pages wrap around, and so are past this one too.
      const size_t code = static_cast<size_t>(id_of(row)) - feature * kPageCategories;
      out[i] = id_of(row) < 0 ? kMissing : static_cast<double>(std::min(code, other));
    });
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "paged");
    out.PutStrings("names", names_);
    statistics_->Save(out.Section("statistics"));
  }

 private:
  size_t CategoriesOn(size_t page) const {
    return std::min(kPageCategories, names_.size() - page * kPageCategories);
  }

  std::vector<std::string> names_;
  size_t pages_;
  CategoryIds categories_;  // Only to read the ids that `statistics_` has bound.
  std::unique_ptr<const ColumnEncoder> statistics_;
};

// How many of the most frequent categories get a code.
size_t CountPaged(std::span<const Category> categories, size_t rows) {
  const size_t common = std::ranges::count_if(
      categories, [](const Category& category) { return category.rows >= kRareRows; });
  size_t paged = 0;
  while (paged < common) {
    const auto page = categories.subspan(paged, std::min(kPageCategories, common - paged));
    const size_t covered =
        std::transform_reduce(page.begin(), page.end(), size_t{0}, std::plus(),
                              [](const Category& category) { return category.rows; });
    // A short last page counts as if it were full, so that it goes with those before it.
    if (covered * kPageCategories * kMaxPages < rows * page.size()) break;
    paged += page.size();
  }
  return paged;
}

// Adds each category's number of training rows as a last feature. An unseen category has none, and
// so goes with the rarest.
void AddCounts(std::span<const Category> categories, Rows rows, TargetEncoding& statistics) {
  LookupRule& rule = statistics.rule;
  const size_t width = rule.suffixes.size();
  std::vector<double> values;
  values.reserve(categories.size() * (width + 1));
  for (size_t id = 0; id < categories.size(); ++id) {
    std::copy_n(rule.values.data() + id * width, width, std::back_inserter(values));
    values.push_back(static_cast<double>(categories[id].rows));
  }
  rule.values = std::move(values);
  rule.suffixes.emplace_back(":count");
  rule.scalings.emplace_back();
  rule.neutral.push_back(0);
  SpillVector<double>& counts = statistics.training.worked_out.emplace_back(rows.size());
  rows.ForEach([&, id_of = rule.categories.Reader(statistics.training)](size_t i, size_t row) {
    if (id_of(row) >= 0) counts[i] = static_cast<double>(categories[id_of(row)].rows);
  });
}

}  // namespace

absl::StatusOr<FittedEncoder> FitPagedEncoder(const EncoderInput& input,
                                              std::span<const Category> categories) {
  FITD_ASSIGN_OR_RETURN(TargetEncoding statistics, FitTargetEncoding(input, categories));
  const bool has_means = !statistics.rule.suffixes.empty();
  for (std::string& suffix : statistics.rule.suffixes) suffix.insert(0, ":mean_target");
  AddCounts(categories, input.rows, statistics);
  const size_t paged = CountPaged(categories, input.rows.size());
  std::vector<std::string> names;
  for (const Category& category : categories.first(paged)) names.push_back(category.name());
  return FittedEncoder{
      std::make_unique<PagedEncoder>(std::move(names), std::move(statistics.rule)),
      fmt::format("{}, each as its count{}{}", Count(categories.size(), "category"),
                  has_means ? " and target encoding (cross-fitted)" : "",
                  paged == 0 ? "" : fmt::format(", and the {} most frequent by name", paged)),
      PoolingWarnings(input.spec.field.name, categories, has_means ? categories.size() : paged),
      std::move(statistics.training)};
}

LoadedEncoder LoadPagedEncoder(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> names, in.GetStrings("names"));
  if (!std::ranges::all_of(names, IsValidText)) return in.Damaged("names", "is not valid text");
  FITD_ASSIGN_OR_RETURN(LookupRule statistics, LoadLookupRule(in.Section("statistics")));
  return std::make_unique<PagedEncoder>(std::move(names), std::move(statistics));
}

}  // namespace fitd
