#include "engine/interop/pandas_categories.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>

#include "engine/table/number_text.h"

namespace fitd {
namespace {

// The trees saw the codes, from 0 to one less than the number of categories.
bool MayHoldCodes(const RecordedRange& range, size_t categories) {
  return !range.is_known ||
         (range.min >= 0 && range.max < static_cast<double>(categories) &&
          range.min == std::floor(range.min) && range.max == std::floor(range.max));
}

// In the wrong column, such a list would change predictions without a sign. Words would be refused
// as no numbers, and the categories 0, 1, 2 are their own codes.
bool AreOtherNumbers(const std::vector<std::string>& categories) {
  bool are_codes = true;
  for (size_t code = 0; code < categories.size(); ++code) {
    const std::optional<double> number = ParseNumber(categories[code]);
    if (!number) return false;
    are_codes &= *number == static_cast<double>(code);
  }
  return !are_codes;
}

// Every way to give the lists ascending columns lies between the one that takes the first column
// that fits and the one that takes the last, so there is just one if those two are the same.
std::optional<std::vector<size_t>> OnlyMatch(size_t lists, size_t columns,
                                             absl::FunctionRef<bool(size_t, size_t)> fits) {
  std::vector<size_t> earliest;
  for (size_t column = 0; column < columns && earliest.size() < lists; ++column) {
    if (fits(earliest.size(), column)) earliest.push_back(column);
  }
  if (earliest.size() < lists) return std::nullopt;
  for (size_t column = columns; lists > 0;) {
    if (fits(lists - 1, --column) && earliest[--lists] != column) return std::nullopt;
  }
  return earliest;
}

}  // namespace

std::optional<std::vector<size_t>> MatchCategories(std::span<const std::vector<std::string>> lists,
                                                   std::span<const RecordedRange> features) {
  const auto may_fit = [&](size_t list, size_t column) {
    return MayHoldCodes(features[column], lists[list].size());
  };
  const auto fits_categorical = [&](size_t list, size_t column) {
    return features[column].is_categorical && may_fit(list, column);
  };
  const auto has_all_codes = [&](size_t list, size_t column) {
    const RecordedRange& range = features[column];
    return range.is_known && range.min == 0 &&
           range.max + 1 == static_cast<double>(lists[list].size());
  };
  std::vector<bool> is_risky(lists.size());
  std::transform(lists.begin(), lists.end(), is_risky.begin(), AreOtherNumbers);

  // In the usual model, the lists are just those of the categorical features. Any column of 0 and 1
  // may hold codes too, so only a range of exactly a list's codes casts doubt on that.
  if (std::ranges::count(features, true, &RecordedRange::is_categorical) == std::ssize(lists) &&
      OnlyMatch(lists.size(), features.size(), fits_categorical)) {
    return OnlyMatch(lists.size(), features.size(), [&](size_t list, size_t column) {
      return fits_categorical(list, column) || (is_risky[list] && has_all_codes(list, column));
    });
  }
  if (auto only = OnlyMatch(lists.size(), features.size(), may_fit)) return only;
  // Training most often sees the first and the last category, but need not.
  return OnlyMatch(lists.size(), features.size(), [&](size_t list, size_t column) {
    return is_risky[list] ? may_fit(list, column)
                          : fits_categorical(list, column) || has_all_codes(list, column);
  });
}

}  // namespace fitd
