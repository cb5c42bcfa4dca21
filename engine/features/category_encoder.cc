// Turns a categorical column into category codes for trees, or into one indicator for each
// category.
#include <algorithm>

#include "engine/base/wording.h"
#include "engine/features/paged_encoder.h"
#include "engine/features/target_encoder.h"
#include "engine/math/tensor.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr char kPooledName[] = "(rare)";

// Stored by number.
enum class Encoding : uint8_t {
  kCodes = 1,
  kOneHot = 2,
  kOneHotWithoutFirst = 3,
  kSparseOneHot = 4
};

struct CategoryRule {
  std::vector<std::string> names;  // Of the categories, sorted; the pool of rare ones comes last.
  std::vector<double>
      fractions;  // Each category's fraction of the training rows that have a value.
  CategoryIds categories;
  Encoding encoding = Encoding::kCodes;
  bool indicator = false;
};

class CategoryEncoder : public ColumnEncoder {
 public:
  explicit CategoryEncoder(CategoryRule rule)
      : rule_(std::move(rule)), index_(rule_.categories.Index()) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    if (rule_.encoding == Encoding::kCodes) {
      const int categories = std::max(1, static_cast<int>(rule_.names.size()));
      features.push_back({.name = column_name,
                          .kind = FeatureKind::kCategory,
                          .categories = categories,
                          .category_names = rule_.names});
    } else {
      for (size_t id = FirstCategory(); id < rule_.names.size(); ++id) {
        features.push_back({.name = column_name + "=" + rule_.names[id],
                            .kind = FeatureKind::kIndicator,
                            .sparse = is_sparse()});
      }
    }
    if (rule_.indicator)
      features.insert(is_sparse() ? features.begin() : features.end(),
                      MissingIndicator(column_name));
    return features;
  }

  const CategoryIndex* categories() const override { return &index_; }

  void Prepare(Rows rows, BoundColumn& bound) const override {
    if (!is_sparse()) return;
    // An unknown category sets no indicator, since their training means would fill its row.
    SparseMatrix& indicators = bound.terms;
    indicators.starts.reserve(rows.size() + 1);
    indicators.entries.reserve(rows.size());
    indicators.starts.push_back(0);
    rows.ForEach([&, id_of = rule_.categories.Reader(bound)](size_t, size_t row) {
      if (id_of(row) >= 0) indicators.entries.push_back({static_cast<uint32_t>(id_of(row)), 1});
      indicators.starts.push_back(indicators.entries.size());
    });
  }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    const Rows rows = cells.rows;
    const auto id_of = rule_.categories.Reader(bound);
    const size_t category = feature + FirstCategory();
    if (rule_.encoding == Encoding::kCodes && feature == 0) {
      rows.ForEach([&](size_t i, size_t row) { out[i] = id_of(row) < 0 ? kMissing : id_of(row); });
    } else if (rule_.encoding != Encoding::kCodes && !is_sparse() &&
               category < rule_.names.size()) {
      // Not knowing the category is neutral: the indicator takes its training mean.
      rows.ForEach([&, fraction = rule_.fractions[category]](size_t i, size_t row) {
        const int32_t id = id_of(row);
        out[i] = id < 0 ? fraction : static_cast<size_t>(id) == category;
      });
    } else {
      MarkMissing(*bound.column, rows, out);
    }
  }

  // A table of indicators would have the square of the categories.
  std::optional<Tensor> Export(const ExportedColumn& column) const override {
    if (rule_.encoding == Encoding::kCodes) return ColumnEncoder::Export(column);
    const Tensor is_missing = IsEqual(column.cells, double{kMissingCode});
    const Tensor id =
        Where(is_missing, static_cast<double>(rule_.categories.missing_id), column.cells);
    std::vector<Tensor> parts;
    if (FirstCategory() < rule_.names.size()) {
      const std::vector<double> fractions(
          rule_.fractions.begin() + static_cast<ptrdiff_t>(FirstCategory()), rule_.fractions.end());
      const Tensor indicators =
          AsDoubles(IsEqual(id, Counting(fractions.size(), static_cast<double>(FirstCategory()))));
      parts.push_back(is_sparse() ? indicators : Where(IsBelow(id, 0.0), fractions, indicators));
    }
    if (rule_.indicator)
      parts.insert(is_sparse() ? parts.begin() : parts.end(), AsDoubles(is_missing));
    return JoinColumns(parts);
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "category");
    out.PutStrings("names", rule_.names);
    out.Put("shares", rule_.fractions);
    rule_.categories.Save(out);
    out.PutScalar("encoding", static_cast<uint8_t>(rule_.encoding));
    out.PutScalar<uint8_t>("indicator", rule_.indicator);
  }

 private:
  bool is_sparse() const { return rule_.encoding == Encoding::kSparseOneHot; }
  size_t FirstCategory() const { return rule_.encoding == Encoding::kOneHotWithoutFirst; }

  CategoryRule rule_;
  CategoryIndex index_;
};

// How many of the most frequent categories stay apart.
size_t CountKept(std::span<const Category> categories) {
  if (categories.size() <= kMaxUnpooledCategories) return categories.size();
  return std::ranges::count_if(categories,
                               [](const Category& category) { return category.rows >= kRareRows; });
}

void NumberCategories(std::span<const Category> categories, size_t kept, CategoryRule& rule) {
  for (const Category& category : categories.first(kept)) rule.names.push_back(category.name());
  SortLabels(rule.names);
  absl::flat_hash_map<std::string, int32_t> id_of_name;
  for (const std::string& name : rule.names) id_of_name.emplace(name, id_of_name.size());
  if (kept < categories.size()) rule.names.emplace_back(kPooledName);

  double total = 0;
  rule.fractions.resize(rule.names.size());
  for (size_t i = 0; i < categories.size(); ++i) {
    const int32_t id = i < kept ? id_of_name[categories[i].name()] : static_cast<int32_t>(kept);
    rule.fractions[id] += categories[i].rows;
    total += categories[i].rows;
    rule.categories.Add(categories[i], id);
  }
  for (double& fraction : rule.fractions) fraction /= total;
}

std::string Describe(const CategoryRule& rule, size_t categories, size_t kept) {
  std::string text = Count(categories, "category");
  if (kept < categories) text += fmt::format(" ({} rare categories pooled)", categories - kept);
  if (rule.encoding != Encoding::kCodes) text += ", one-hot";
  if (rule.encoding == Encoding::kOneHotWithoutFirst && !rule.names.empty()) {
    text += " against " + Quote(rule.names.front());
  }
  if (rule.categories.missing_id != kMissingCode)
    text += ", missing values become " + Quote(rule.names[rule.categories.missing_id]);
  return text;
}

}  // namespace

absl::StatusOr<FittedEncoder> FitCategoryEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  CategoryRule rule{.categories = {.keep_case = KeepsCase(input)},
                    .indicator = options.Boolean("indicator")};
  const FeatureNeeds& needs = input.needs;
  const bool automatic = options.Choice("encode") == "auto";
  const std::vector<Category> categories = GatherCategories(input);
  size_t kept = CountKept(categories);
  const bool is_wide = std::min(kept + 1, categories.size()) > kMaxCategories;
  if (needs.native_categories && automatic) {
    if (categories.size() > kMaxCategories && !needs.wide_categories)
      return FitPagedEncoder(input, categories);
  } else if (is_wide && needs.sparse) {
    rule.encoding = Encoding::kSparseOneHot;
  } else {
    rule.encoding = needs.drop_first_category ? Encoding::kOneHotWithoutFirst : Encoding::kOneHot;
    // Dense indicators would take rows times categories.
    if (is_wide && automatic) {
      if (HasTargets(input.targets)) return FitTargetEncoder(input);
      kept = kMaxCategories - 1;
    }
  }
  NumberCategories(categories, kept, rule);
  std::string treatment = Describe(rule, categories.size(), kept);
  return FittedEncoder{std::make_unique<CategoryEncoder>(std::move(rule)), std::move(treatment),
                       PoolingWarnings(input.spec.field.name, categories, kept)};
}

LoadedEncoder LoadCategoryEncoder(const ArchiveReader& in) {
  CategoryRule rule;
  FITD_ASSIGN_OR_RETURN(rule.names, in.GetStrings("names"));
  FITD_ASSIGN_OR_RETURN(rule.fractions, in.GetFinite("shares", rule.names.size()));
  FITD_ASSIGN_OR_RETURN(rule.categories, CategoryIds::Load(in, rule.names.size()));
  FITD_ASSIGN_OR_RETURN(const uint8_t encoding, in.GetScalar<uint8_t>("encoding"));
  FITD_ASSIGN_OR_RETURN(rule.indicator, in.GetScalar<uint8_t>("indicator"));
  rule.encoding = static_cast<Encoding>(encoding);
  if (!std::all_of(rule.names.begin(), rule.names.end(), IsValidText)) {
    return in.Damaged("names", "is not valid text");
  }
  if (rule.encoding < Encoding::kCodes || rule.encoding > Encoding::kSparseOneHot) {
    return in.Damaged("encoding", "is out of range");
  }
  return std::make_unique<CategoryEncoder>(std::move(rule));
}

}  // namespace fitd
