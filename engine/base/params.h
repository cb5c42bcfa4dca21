// Named parameters, checked against a table that declares them. Learners' parameters and columns'
// options both use it; validation, help and the reference pages all read the same table.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <optional>
#include "engine/base/status.h"

namespace fitd {

using NamedNumbers = std::map<std::string, double>;
using ParamValue = std::variant<bool, double, std::string, NamedNumbers, std::vector<std::string>,
                                std::vector<double>>;
using ParamMap = std::map<std::string, ParamValue, std::less<>>;

enum class ParamType {
  kBoolean,
  kInteger,
  kNumber,
  kChoice,
  kText,
  kNamedNumbers,
  kTexts,
  kIntegers
};

struct ParamRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;
};

struct SearchRange {
  double low;
  double high;
  // If set, both ends are multiples of this function of a numeric target's standard deviation.
  double (*unit)(double target_deviation) = nullptr;
};

struct ParamSpec {
  std::string name;
  ParamType type;
  ParamValue default_value;  // Write numbers as doubles, such as 31.0.
  ParamRange range;          // Of an integer or number, or of each named number.
  // All values of a choice; for the other types, words that are also allowed, such as "auto".
  std::vector<std::string> choices;
  bool log_scale = false;             // Whether ratios, not differences, of its values matter.
  std::string help;                   // One sentence.
  std::optional<SearchRange> search;  // Set if a search varies it by default.
};

// `table`, with a default search range for some of its entries.
std::vector<ParamSpec> WithSearchRanges(std::vector<ParamSpec> table,
                                        const std::map<std::string, SearchRange>& ranges);

// The API's numbers do not tell 1.0 from 1, which in scikit-learn are a fraction and a count. So a
// client that can tell them apart sends 1.0 as this string.
inline constexpr char kDecimalOne[] = "1.0";

// Whether a number below 1 is a fraction and any other a count, so that the whole is the word
// "all".
bool IsCountOrFraction(const ParamSpec& spec);

// Turns kDecimalOne into "all" for a count or fraction, and into 1 for anything else but a text.
ParamValue ReadDecimalOne(const ParamSpec& spec, const ParamValue& value);

bool Allows(const ParamSpec& spec, const ParamValue& value);

// As it would be typed after "KEY=".
std::string Spell(const ParamValue& value);

// The values that `spec` allows, as in `an integer from 2 to 255, or "auto"`.
std::string DescribeAllowed(const ParamSpec& spec);

// A value for every entry of a table. Asking for another name or type is a bug.
class Params {
 public:
  // Checks `given` and adds the defaults. Messages call the names "`noun`s of `owner`".
  static absl::StatusOr<Params> Resolve(std::span<const ParamSpec> table, const ParamMap& given,
                                        std::string_view noun, std::string_view owner);

  bool Boolean(std::string_view name) const { return std::get<bool>(At(name)); }
  double Number(std::string_view name) const { return std::get<double>(At(name)); }
  int64_t Integer(std::string_view name) const { return static_cast<int64_t>(Number(name)); }
  // The chosen word or the text, or "" if the value is not a word.
  std::string_view Choice(std::string_view name) const;

  // The list; or one string, split at each `separator` if that is not 0.
  std::vector<std::string> Texts(std::string_view name, char separator = 0) const;

  // The list, or the one number.
  std::vector<double> Integers(std::string_view name) const;

  // Whether the entry differs from its default.
  bool IsSet(std::string_view name) const { return At(name) != Default(name); }
  const ParamValue& Default(std::string_view name) const {
    const auto replaced = replaced_defaults_.find(name);
    return replaced == replaced_defaults_.end() ? At(name) : replaced->second;
  }

  // With another value, which must be allowed, for one entry.
  Params With(const std::string& name, ParamValue value) const {
    Params changed = *this;
    changed.replaced_defaults_.try_emplace(name, At(name));
    changed.values_.at(name) = std::move(value);
    return changed;
  }

  const ParamMap& values() const { return values_; }

 private:
  const ParamValue& At(std::string_view name) const { return values_.at(std::string(name)); }

  ParamMap values_;
  ParamMap replaced_defaults_;
};

}  // namespace fitd
