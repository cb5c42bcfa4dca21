#include "engine/runtime/training_summary/column_bins.h"

#include <algorithm>
#include <numeric>

#include "engine/table/arrays.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kMaxBins = 64;

}  // namespace

ColumnBins::ColumnBins(ColumnType type, std::vector<double> edges,
                       std::vector<std::string> categories)
    : type_(type), edges_(std::move(edges)), categories_(std::move(categories)) {
  if (type_ == ColumnType::kCategory) index_.emplace(categories_);
}

ColumnBins ColumnBins::Between(ColumnType type, std::span<const double> quantiles) {
  std::vector<double> edges;
  for (size_t i = 0; i < quantiles.size() && type != ColumnType::kDatetime; ++i) {
    const bool repeats = i + 1 < quantiles.size() && quantiles[i + 1] == quantiles[i];
    for (const double edge :
         {repeats ? std::nextafter(quantiles[i], -HUGE_VAL) : kMissing, quantiles[i]}) {
      if (std::isfinite(edge) && (edges.empty() || edge > edges.back())) edges.push_back(edge);
    }
  }
  return {type, std::move(edges), {}};
}

ColumnBins ColumnBins::Among(std::vector<std::string> categories) {
  categories.resize(std::min(categories.size(), kMaxBins));
  return {ColumnType::kCategory, {}, std::move(categories)};
}

absl::StatusOr<ColumnBins> ColumnBins::Load(const ArchiveReader& in, ColumnType type) {
  if (type == ColumnType::kCategory) {
    FITD_ASSIGN_OR_RETURN(std::vector<std::string> categories, in.GetStrings("levels"));
    if (categories.size() > kMaxBins || !std::ranges::all_of(categories, IsValidText))
      return in.Damaged("levels", "is out of range");
    return Among(std::move(categories));
  }
  FITD_ASSIGN_OR_RETURN(const auto stored, in.Get<double>("edges"));
  FITD_ASSIGN_OR_RETURN(std::vector<double> edges,
                        in.GetFinite("edges", std::min(stored.size(), kMaxBins)));
  return ColumnBins(type, std::move(edges), {});
}

void ColumnBins::Save(ArchiveWriter out) const {
  has_categories() ? out.PutStrings("levels", categories_) : out.Put("edges", edges_);
}

double ColumnBins::Measure(ColumnType type, const Column& column, size_t row) {
  if (HoldsNumbers(type)) return column.numbers[row];
  if (type == ColumnType::kText)
    return static_cast<double>(column.categories[column.codes[row]].size());
  const std::span<const float> values = ArrayAt(column, row).values;
  return std::accumulate(values.begin(), values.end(), 0.0) /
         static_cast<double>(std::max<size_t>(values.size(), 1));
}

size_t ColumnBins::BinOf(const Column& column, size_t row) const {
  if (column.IsMissing(row)) return size() - 1;
  if (!index_) return BinOfValue(Measure(type_, column, row));
  const int32_t category =
      index_->Find(column.categories[column.codes[row]], column.spelled_by_fitd);
  return category < 0 ? categories_.size() : category;
}

size_t ColumnBins::BinOfValue(double value) const {
  // Without a branch, which would be a coin toss.
  size_t bin = 0;
  for (const double edge : edges_) bin += static_cast<size_t>(value > edge);
  return bin;
}

std::string ColumnBins::NameOf(size_t bin) const {
  if (bin + 1 == size()) return "(missing)";
  if (index_) return bin < categories_.size() ? categories_[bin] : "(other)";
  if (edges_.empty()) return "(present)";
  const std::string_view measure = type_ == ColumnType::kText    ? "length "
                                   : type_ == ColumnType::kArray ? "mean "
                                                                 : "";
  const auto is_single = [&](size_t at) {
    return at > 0 && at < edges_.size() && std::nextafter(edges_[at - 1], HUGE_VAL) == edges_[at];
  };
  if (bin == edges_.size()) return fmt::format("{}above {:.4g}", measure, edges_.back());
  if (is_single(bin)) return fmt::format("{}{:.4g}", measure, edges_[bin]);
  const double upper = edges_[is_single(bin + 1) ? bin + 1 : bin];
  if (bin == 0) return fmt::format("{}{} {:.4g}", measure, is_single(1) ? "below" : "up to", upper);
  return fmt::format("{}{:.4g} to {:.4g}", measure, edges_[bin - 1], upper);
}

}  // namespace fitd
