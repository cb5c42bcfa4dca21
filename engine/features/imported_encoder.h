// Gives a column to trees that LightGBM or XGBoost grew, as those would read it.
#pragma once

#include "engine/features/column_encoder.h"

namespace fitd {

// LightGBM takes a number no further from 0 than this for 0.
inline constexpr double kLightGbmZero = 1e-35F;

// Sorts a column's category codes into at most kMaxCategories classes.
struct CodeClasses {
  std::vector<int32_t> codes;  // Ascending. Any other code is of class 0.
  std::vector<uint8_t> classes;
};

// The features are the number; then, if `has_zero_as_missing`, the number with 0 as missing; and
// then a categorical feature for each of `tables`.
struct ImportedRule {
  // For a categorical column: the category that each code stands for. Its number is that code.
  std::vector<std::string> categories;
  bool keep_case = true;
  bool has_zero_as_missing = false;
  bool is_float32 = false;  // A number is rounded to a float before it is cut to a code.
  std::vector<CodeClasses> tables;
  std::vector<float> missing_values;  // A number or code that rounds to one of these is missing.
};

std::unique_ptr<const ColumnEncoder> MakeImportedEncoder(ImportedRule rule);
LoadedEncoder LoadImportedEncoder(const ArchiveReader& in);

}  // namespace fitd
