#include "engine/base/params.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include "engine/base/wording.h"

namespace fitd {
namespace {

// Past this a double no longer holds every integer.
constexpr double kMaxInteger = 0x1p53;

bool Contains(const ParamRange& range, double value) {
  return std::isfinite(value) && (range.excludes_low ? value > range.low : value >= range.low) &&
         (range.excludes_high ? value < range.high : value <= range.high);
}

std::string DescribeRange(const ParamRange& range) {
  const bool has_low = std::isfinite(range.low);
  const bool has_high = std::isfinite(range.high);
  if (has_low && has_high && !range.excludes_low && !range.excludes_high) {
    return fmt::format(" from {} to {}", range.low, range.high);
  }
  std::string text;
  if (has_low)
    text = fmt::format(" {} {}", range.excludes_low ? "above" : "of at least", range.low);
  if (has_high) {
    text += fmt::format("{} {} {}", has_low ? " and" : "",
                        range.excludes_high ? "below" : "at most", range.high);
  }
  return text;
}

std::string Show(const ParamValue& value) {
  const auto* word = std::get_if<std::string>(&value);
  return word == nullptr ? Spell(value) : Quote(*word);
}

}  // namespace

std::string Spell(const ParamValue& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return fmt::format("{}", *flag);
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{}", *number);
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value))
    return "[" + QuoteAll(*texts) + "]";
  if (const auto* numbers = std::get_if<std::vector<double>>(&value))
    return fmt::format("[{}]", fmt::join(*numbers, ","));
  std::string entries;
  for (const auto& [name, number] : std::get<NamedNumbers>(value)) {
    entries += fmt::format("{}{}: {}", entries.empty() ? "" : ", ", Quote(name), number);
  }
  return "{" + entries + "}";
}

std::vector<ParamSpec> WithSearchRanges(std::vector<ParamSpec> table,
                                        const std::map<std::string, SearchRange>& ranges) {
  for (ParamSpec& spec : table) {
    if (const auto range = ranges.find(spec.name); range != ranges.end())
      spec.search = range->second;
  }
  return table;
}

bool IsCountOrFraction(const ParamSpec& spec) {
  return spec.type == ParamType::kNumber && std::ranges::count(spec.choices, "all") > 0;
}

ParamValue ReadDecimalOne(const ParamSpec& spec, const ParamValue& value) {
  if (value != ParamValue(kDecimalOne) || Allows(spec, value)) return value;
  return IsCountOrFraction(spec) ? ParamValue("all") : ParamValue(1.0);
}

bool Allows(const ParamSpec& spec, const ParamValue& value) {
  if (const auto* word = std::get_if<std::string>(&value)) {
    return spec.type == ParamType::kText || spec.type == ParamType::kTexts ||
           std::find(spec.choices.begin(), spec.choices.end(), *word) != spec.choices.end();
  }
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    // An empty list arrives as one of strings.
    return spec.type == ParamType::kTexts || (spec.type == ParamType::kIntegers && texts->empty());
  }
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
    return spec.type == ParamType::kIntegers &&
           std::ranges::all_of(*numbers, [&](double number) { return Allows(spec, number); });
  }
  if (std::holds_alternative<bool>(value)) return spec.type == ParamType::kBoolean;
  if (const auto* named = std::get_if<NamedNumbers>(&value)) {
    return spec.type == ParamType::kNamedNumbers &&
           std::all_of(named->begin(), named->end(),
                       [&](const auto& entry) { return Contains(spec.range, entry.second); });
  }
  const double number = std::get<double>(value);
  const bool whole = number == std::floor(number) && std::abs(number) <= kMaxInteger;
  return Contains(spec.range, number) &&
         (spec.type == ParamType::kNumber ||
          ((spec.type == ParamType::kInteger || spec.type == ParamType::kIntegers) && whole));
}

std::string DescribeAllowed(const ParamSpec& spec) {
  const std::string words = spec.choices.empty() ? "" : ", or " + QuoteAll(spec.choices);
  switch (spec.type) {
    case ParamType::kBoolean:
      return "true or false" + words;
    case ParamType::kInteger:
      return "an integer" + DescribeRange(spec.range) + words;
    case ParamType::kNumber:
      return "a number" + DescribeRange(spec.range) + words;
    case ParamType::kText:
      return "a string" + words;
    case ParamType::kNamedNumbers:
      return "an object of numbers" + DescribeRange(spec.range) + words;
    case ParamType::kTexts:
      return "a string or a list of them" + words;
    case ParamType::kIntegers:
      return "a list of integers" + DescribeRange(spec.range) + words;
    case ParamType::kChoice:
      break;
  }
  return "one of " + QuoteAll(spec.choices);
}

absl::StatusOr<Params> Params::Resolve(std::span<const ParamSpec> table, const ParamMap& given,
                                       std::string_view noun, std::string_view owner) {
  Params params;
  std::vector<std::string> names;
  for (const ParamSpec& spec : table) {
    names.push_back(spec.name);
    const auto found = given.find(spec.name);
    const ParamValue value =
        found == given.end() ? spec.default_value : ReadDecimalOne(spec, found->second);
    if (!Allows(spec, value)) {
      return Error(reason::kInvalidParameter, "the {} {} of {} must be {}, not {}", noun,
                   Quote(spec.name), owner, DescribeAllowed(spec), Show(value));
    }
    params.values_.emplace(spec.name, value);
    if (value != spec.default_value)
      params.replaced_defaults_.emplace(spec.name, spec.default_value);
  }
  for (const auto& [name, value] : given) {
    if (!params.values_.contains(name)) {
      return Error(reason::kUnknownParameter, "{} has no {} {}; {}", owner, noun, Quote(name),
                   Suggest(name, names));
    }
  }
  return params;
}

std::string_view Params::Choice(std::string_view name) const {
  const auto* word = std::get_if<std::string>(&At(name));
  return word == nullptr ? std::string_view() : *word;
}

std::vector<std::string> Params::Texts(std::string_view name, char separator) const {
  if (const auto* texts = std::get_if<std::vector<std::string>>(&At(name))) return *texts;
  const std::string text(Choice(name));
  if (text.empty()) return {};
  if (separator == 0) return {text};
  return absl::StrSplit(text, separator);
}

std::vector<double> Params::Integers(std::string_view name) const {
  if (const auto* number = std::get_if<double>(&At(name))) return {*number};
  const auto* numbers = std::get_if<std::vector<double>>(&At(name));
  return numbers == nullptr ? std::vector<double>() : *numbers;
}

}  // namespace fitd
