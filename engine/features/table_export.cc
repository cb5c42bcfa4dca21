// TableEncoder as tensor operations.
#include <absl/strings/ascii.h>

#include <map>
#include <set>

#include "engine/base/wording.h"
#include "engine/features/category_index.h"
#include "engine/features/regression_imputer.h"
#include "engine/features/table_encoder.h"
#include "engine/features/target_statistics/statistic_features.h"
#include "engine/math/tensor.h"
#include "engine/table/cells.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// ONNX compares strings only byte for byte. So each spelling of training also gets its usual
// variants, which the index then looks up as it would any cell.
std::set<std::string> UsualSpellings(std::vector<std::string> known) {
  known.insert(known.end(), {"", "true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"});
  std::set<std::string> spellings;
  for (const std::string& spelling : known) {
    const std::string lower = absl::AsciiStrToLower(spelling);
    std::string capitalized = lower;
    if (!lower.empty()) capitalized[0] = absl::ascii_toupper(lower[0]);
    spellings.insert({spelling, " " + spelling, spelling + " ", lower, capitalized,
                      absl::AsciiStrToUpper(spelling), FoldSpelling(spelling)});
    if (const std::optional<double> value = ParseNumber(spelling))
      spellings.insert({FormatNumber(*value), FormatNumber(*value) + ".0"});
  }
  return spellings;
}

Tensor CategoryIdsOf(const Tensor& strings, const CategoryIndex& index,
                     const ColumnFormat& format) {
  std::vector<std::string> known = index.Spellings();
  known.insert(known.end(), format.missing.begin(), format.missing.end());
  std::vector<std::string> keys;
  std::vector<int64_t> ids;
  for (const std::string& spelling : UsualSpellings(std::move(known))) {
    const std::string_view cell = Trim(spelling);
    const bool is_missing = cell.empty() || std::ranges::count(format.missing, cell) > 0;
    const int32_t id = is_missing ? kMissingCode : index.Find(cell);
    if (id == kUnseenCode) continue;
    keys.push_back(spelling);
    ids.push_back(id);
  }
  return LookUpKeys(strings, std::move(keys), std::move(ids), kUnseenCode);
}

Tensor WithDeclaredMissing(Tensor numbers, ColumnFormat format) {
  for (const std::string& marker : std::exchange(format.missing, {})) {
    const std::optional<double> value = IsInfinity(marker)
                                            ? (marker.starts_with('-') ? -HUGE_VAL : HUGE_VAL)
                                            : ParseCell(marker, ColumnType::kNumber, format);
    if (value && !std::isnan(*value)) numbers = Where(IsEqual(numbers, *value), kMissing, numbers);
  }
  return numbers;
}

// Some features, in any order, until they are put in the encoder's.
class FeatureBlocks {
 public:
  void Add(const Tensor& block, std::span<const size_t> features) {
    blocks_.push_back(block);
    for (const size_t feature : features) places_.emplace(feature, places_.size());
  }

  Tensor InOrder() const {
    std::vector<int64_t> order;
    for (const auto& [feature, place] : places_) order.push_back(place);
    const Tensor joined = JoinColumns(blocks_);
    return std::ranges::is_sorted(order) ? joined : SelectColumns(joined, order);
  }

 private:
  std::vector<Tensor> blocks_;
  std::map<size_t, int64_t> places_;
};

}  // namespace

absl::StatusOr<Tensor> TableEncoder::ExportCells(const Field& field, size_t column,
                                                 const Tensor& input) const {
  if (field.type == ColumnType::kNumber) return WithDeclaredMissing(input, field.format);
  if (field.type == ColumnType::kCategory)
    return CategoryIdsOf(input, *encoders_[column]->categories(), field.format);
  return Error(reason::kNotExportable,
               "the column {} has the type {}; train with it in `spec.ignored_columns`, or with "
               "numbers or categories derived from it",
               Quote(field.name), NameOf(field.type));
}

absl::StatusOr<Tensor> TableEncoder::Export(std::span<const Field> fields,
                                            std::span<const Tensor> columns) const {
  std::vector<Tensor> cells;
  for (size_t i = 0; i < fields.size(); ++i) {
    FITD_ASSIGN_OR_RETURN(const Tensor own, ExportCells(fields[i], i, columns[i]));
    cells.push_back(own);
  }
  std::vector<Tensor> imputed = cells;
  if (regression_) FITD_RETURN_IF_ERROR(regression_->Export(fields, columns, imputed));

  // The last are the target statistics'.
  std::vector<std::vector<size_t>> features_of(fields.size() + 1);
  for (size_t i = 0; i < features_.size(); ++i)
    features_of[i < origins_.size() ? origins_[i].column : features_[i].column].push_back(i);
  FeatureBlocks blocks;
  // Plain numbers go through the same few operations together.
  std::vector<Tensor> plain;
  std::vector<size_t> plain_features;
  std::vector<double> fills;
  std::vector<double> centers;
  std::vector<double> scales;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (const std::optional<PlainNumber>& number = plain_numbers_[i]) {
      plain.push_back(imputed[i]);
      plain_features.push_back(features_of[i][0]);
      fills.push_back(number->fill);
      centers.push_back(number->center);
      scales.push_back(number->scale);
    } else if (!features_of[i].empty()) {
      const std::optional<Tensor> block =
          encoders_[i]->Export({fields[i].type == ColumnType::kCategory, cells[i], imputed[i]});
      if (!block)
        return Error(reason::kNotExportable, "the encoding of {} has no counterpart",
                     Quote(fields[i].name));
      blocks.Add(*block, features_of[i]);
    }
  }
  if (!plain.empty())
    blocks.Add((Imputed(JoinColumns(plain), fills) - centers) / scales, plain_features);
  if (statistics_) {
    FITD_ASSIGN_OR_RETURN(const Tensor block, statistics_->Export(fields, cells));
    blocks.Add(block, features_of.back());
  }
  if (features_.empty()) return Error(reason::kNotExportable, "the model uses none of the columns");
  return blocks.InOrder();
}

}  // namespace fitd
