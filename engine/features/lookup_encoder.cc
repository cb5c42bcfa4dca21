#include "engine/features/lookup_encoder.h"

#include <algorithm>

#include "engine/table/spelling.h"

namespace fitd {
namespace {

class LookupEncoder : public ColumnEncoder {
 public:
  explicit LookupEncoder(LookupRule rule)
      : rule_(std::move(rule)), index_(rule_.categories.Index()) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    for (const auto [center, scale] : rule_.scalings) {
      features.push_back({.name = column_name + rule_.suffixes[features.size()],
                          .center = center,
                          .scale = scale});
    }
    if (rule_.indicator) features.push_back(MissingIndicator(column_name));
    return features;
  }

  const CategoryIndex* categories() const override { return &index_; }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    const size_t width = rule_.scalings.size();
    if (feature == width) return MarkMissing(*bound.column, cells.rows, out);
    if (bound.worked_out.empty()) {
      cells.rows.ForEach([&, id_of = rule_.categories.Reader(bound)](size_t i, size_t row) {
        out[i] =
            id_of(row) < 0 ? rule_.neutral[feature] : rule_.values[id_of(row) * width + feature];
      });
    } else {
      cells.positions.ForEach(
          [&](size_t i, size_t position) { out[i] = bound.worked_out[feature][position]; });
    }
    const auto [center, scale] = rule_.scalings[feature];
    for (size_t i = 0; i < cells.rows.size(); ++i) out[i] = (out[i] - center) / scale;
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "lookup");
    rule_.categories.Save(out);
    out.PutStrings("suffixes", rule_.suffixes);
    SaveScalings(rule_.scalings, out);
    out.Put("neutral", rule_.neutral);
    out.Put("values", rule_.values);
    out.PutScalar<uint8_t>("indicator", rule_.indicator);
  }

 private:
  LookupRule rule_;
  CategoryIndex index_;
};

}  // namespace

std::unique_ptr<const ColumnEncoder> MakeLookupEncoder(LookupRule rule) {
  return std::make_unique<LookupEncoder>(std::move(rule));
}

absl::StatusOr<LookupRule> LoadLookupRule(const ArchiveReader& in) {
  LookupRule rule;
  FITD_ASSIGN_OR_RETURN(rule.scalings, LoadScalings(in));
  const size_t width = rule.scalings.size();
  FITD_ASSIGN_OR_RETURN(rule.suffixes, in.GetStrings("suffixes"));
  if (rule.suffixes.size() != width ||
      !std::all_of(rule.suffixes.begin(), rule.suffixes.end(), IsValidText)) {
    return in.Damaged("suffixes", "does not hold valid text for each feature");
  }
  FITD_ASSIGN_OR_RETURN(const auto neutral, in.Get<double>("neutral", width));
  rule.neutral.assign(neutral.begin(), neutral.end());
  FITD_ASSIGN_OR_RETURN(const auto values, in.Get<double>("values"));
  FITD_ASSIGN_OR_RETURN(rule.values, in.GetFinite("values", values.size() / width * width));
  FITD_ASSIGN_OR_RETURN(rule.categories, CategoryIds::Load(in, values.size() / width));
  FITD_ASSIGN_OR_RETURN(rule.indicator, in.GetScalar<uint8_t>("indicator"));
  return rule;
}

LoadedEncoder LoadLookupEncoder(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(LookupRule rule, LoadLookupRule(in));
  return MakeLookupEncoder(std::move(rule));
}

}  // namespace fitd
