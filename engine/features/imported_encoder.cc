#include "engine/features/imported_encoder.h"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "engine/features/category_index.h"
#include "engine/math/tensor.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

CategoryIndex IndexOf(const ImportedRule& rule) {
  std::vector<int32_t> codes(rule.categories.size());
  std::iota(codes.begin(), codes.end(), 0);
  return {rule.categories, codes, rule.keep_case};
}

class ImportedEncoder final : public ColumnEncoder {
 public:
  explicit ImportedEncoder(ImportedRule rule) : rule_(std::move(rule)), index_(IndexOf(rule_)) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features = {{column_name}};
    if (rule_.has_zero_as_missing) features.push_back({column_name + " (0 as missing)"});
    for (size_t table = 1; table <= rule_.tables.size(); ++table) {
      features.push_back({fmt::format("{} (grouping {})", column_name, table),
                          FeatureKind::kCategory, kMaxCategories});
    }
    return features;
  }

  const CategoryIndex* categories() const override { return &index_; }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    const Column& column = *bound.column;
    if (column.type == ColumnType::kNumber) {
      cells.rows.ForEach([&](size_t i, size_t row) { out[i] = column.numbers[row]; });
    } else {
      cells.rows.ForEach([&](size_t i, size_t row) {
        out[i] = column.IsMissing(row) || bound.ids[column.codes[row]] < 0
                     ? kMissing
                     : bound.ids[column.codes[row]];
      });
    }
    for (const float missing : rule_.missing_values) {
      for (double& value : std::span(out, cells.rows.size()))
        value =
            std::abs(value) <= FLT_MAX && static_cast<float>(value) == missing ? kMissing : value;
    }
    if (feature == 0) return;
    const size_t first_table = rule_.has_zero_as_missing ? 2 : 1;
    for (double& value : std::span(out, cells.rows.size())) {
      if (feature < first_table) {
        value = std::abs(value) <= kLightGbmZero ? kMissing : value;
      } else if (!std::isnan(value)) {
        value = ClassOf(rule_.tables[feature - first_table], value);
      }
    }
  }

  std::optional<Tensor> Export(const ExportedColumn& column) const override {
    if (column.is_category) return ColumnEncoder::Export(column);
    Tensor x = column.cells;
    for (const double missing : rule_.missing_values)
      x = Where(IsEqual(RoundedToFloat(x), missing), kMissing, x);
    const Tensor size = Op("Abs", {x});
    std::vector parts = {x};
    if (rule_.has_zero_as_missing)
      parts.push_back(Where(IsAtLeast(kLightGbmZero, size), kMissing, x));
    // A cast drops the fraction. No code is as low as the stand-in for a number out of range.
    const Tensor code =
        AsIntegers(Where(IsAtLeast(double{INT32_MAX}, size),
                         rule_.is_float32 ? Op("Floor", {RoundedToFloat(x)}) : x, -0x1p40));
    for (const auto& [codes, classes] : rule_.tables) {
      parts.push_back(Where(IsNan(x), kMissing,
                            LookUpKeys(code, std::vector<int64_t>(codes.begin(), codes.end()),
                                       {classes.begin(), classes.end()}, 0)));
    }
    return JoinColumns(parts);
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "imported");
    out.PutStrings("levels", rule_.categories);
    out.Put("flags",
            std::vector<uint8_t>{rule_.keep_case, rule_.has_zero_as_missing, rule_.is_float32});
    std::vector<uint64_t> sizes;
    CodeClasses all;
    for (const CodeClasses& table : rule_.tables) {
      sizes.push_back(table.codes.size());
      all.codes.insert(all.codes.end(), table.codes.begin(), table.codes.end());
      all.classes.insert(all.classes.end(), table.classes.begin(), table.classes.end());
    }
    out.Put("table_sizes", sizes);
    out.Put("codes", all.codes);
    out.Put("classes", all.classes);
    if (!rule_.missing_values.empty()) out.Put("missing_values", rule_.missing_values);
  }

 private:
  // Both drop a fraction. LightGBM does so first, and so takes -0.5 for the code 0.
  uint8_t ClassOf(const CodeClasses& table, double value) const {
    if (std::abs(value) > INT32_MAX) return 0;
    const double code =
        rule_.is_float32 ? std::floor(static_cast<float>(value)) : std::trunc(value);
    const auto found = std::ranges::lower_bound(table.codes, code, {},
                                                [](int32_t each) -> double { return each; });
    return found != table.codes.end() && *found == code ? table.classes[found - table.codes.begin()]
                                                        : 0;
  }

  ImportedRule rule_;
  CategoryIndex index_;
};

}  // namespace

std::unique_ptr<const ColumnEncoder> MakeImportedEncoder(ImportedRule rule) {
  return std::make_unique<ImportedEncoder>(std::move(rule));
}

LoadedEncoder LoadImportedEncoder(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> categories, in.GetStrings("levels"));
  if (!std::ranges::all_of(categories, IsValidText))
    return in.Damaged("levels", "is not valid text");
  FITD_ASSIGN_OR_RETURN(const auto flags, in.Get<uint8_t>("flags", 3));
  ImportedRule rule{std::move(categories), flags[0] != 0, flags[1] != 0, flags[2] != 0};
  if (in.Has("missing_values")) {
    FITD_ASSIGN_OR_RETURN(const auto missing, in.Get<float>("missing_values"));
    if (missing.size() > 2) return in.Damaged("missing_values", "has the wrong size");
    rule.missing_values.assign(missing.begin(), missing.end());
  }
  FITD_ASSIGN_OR_RETURN(const auto sizes, in.Get<uint64_t>("table_sizes"));
  FITD_ASSIGN_OR_RETURN(auto codes, in.Get<int32_t>("codes"));
  FITD_ASSIGN_OR_RETURN(auto classes, in.Get<uint8_t>("classes", codes.size()));
  if (std::ranges::count(classes, kMaxCategories) > 0)
    return in.Damaged("classes", "is out of range");
  for (const uint64_t size : sizes) {
    if (size > codes.size() || !std::ranges::is_sorted(codes.first(size)))
      return in.Damaged("table_sizes", "is out of range");
    rule.tables.push_back(
        {{codes.begin(), codes.first(size).end()}, {classes.begin(), classes.first(size).end()}});
    codes = codes.subspan(size);
    classes = classes.subspan(size);
  }
  return MakeImportedEncoder(std::move(rule));
}

}  // namespace fitd
