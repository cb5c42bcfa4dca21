#include "engine/features/column_options.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

ParamSpec Choice(std::string name, std::vector<std::string> choices, std::string help) {
  const std::string first = choices.front();
  return {std::move(name), ParamType::kChoice, first, {}, std::move(choices),
          false,           std::move(help)};
}

std::vector<ParamSpec> WithCommonOptions(std::vector<ParamSpec> own) {
  own.insert(own.begin(), Choice("type", {"auto", "number", "category"},
                                 "How the cells are read; auto is the inferred type."));
  own.push_back({.name = "indicator",
                 .type = ParamType::kBoolean,
                 .default_value = false,
                 .help = "Adds a feature that is 1 where the cell was a gap."});
  own.push_back(
      {.name = "weight",
       .type = ParamType::kNumber,
       .default_value = 1.0,
       .range = {.low = 0, .high = 1e12},
       .help = "For learners that measure distances: what the column's part counts for."});
  return own;
}

const ParamSpec* FindOption(ColumnType type, std::string_view name) {
  for (const ParamSpec& option : ColumnOptionTable(type)) {
    if (option.name == name) return &option;
  }
  return nullptr;
}

// Free text counts only as one of its listed words here, so that "*:impute=median" and a
// misspelling of it never become a level of every category.
bool Suits(ColumnType type, std::string_view name, const ParamValue& value) {
  const ParamSpec* option = FindOption(type, name);
  if (option == nullptr) return false;
  ParamSpec strict = *option;
  if (strict.type == ParamType::kText) strict.type = ParamType::kChoice;
  return Allows(strict, value);
}

}  // namespace

std::span<const ParamSpec> ColumnOptionTable(ColumnType type) {
  static const auto& numbers = *new auto(WithCommonOptions({
      {.name = "impute",
       .type = ParamType::kNumber,
       .default_value = "auto",
       .choices = {"auto", "mean", "median", "mode", "midrange", "out_of_range"},
       .help = "What fills a gap; auto is the mean, or nothing for a learner that takes gaps."},
      Choice("scale", {"auto", "standard", "minmax", "symmetric", "none"},
             "Mean 0 and deviation 1, the range 0 to 1, or -1 to 1; auto is standard, or none for "
             "trees."),
      {.name = "degree",
       .type = ParamType::kInteger,
       .default_value = 1.0,
       .range = {1, kMaxPower},
       .help = "Gives the powers from 1 to this of the raw number, each scaled afterwards."},
      Choice("distribution", {"gaussian", "multinomial", "bernoulli"},
             "For naive_bayes: a measurement, a count, or only whether it is above 0."),
  }));
  static const auto& categories = *new auto(WithCommonOptions({
      {.name = "impute",
       .type = ParamType::kText,
       .default_value = "auto",
       .choices = {"auto", "mode"},
       .help = "The level that fills a gap, or mode for the commonest; auto treats it as unseen."},
      Choice("encode", {"auto", "one_hot"},
             "An indicator for each level; auto is that, except that trees split on the levels."),
      Choice("case", {"fold", "keep"}, "Whether levels that differ only in letter case are one."),
  }));
  return type == ColumnType::kNumber ? numbers : categories;
}

absl::Status CheckWildcardOptions(const ParamMap& options) {
  for (const auto& [name, value] : options) {
    if (Suits(ColumnType::kNumber, name, value) || Suits(ColumnType::kCategory, name, value)) {
      continue;
    }
    // The first entry of a name decides the message, and those for numbers are the strict ones.
    std::vector<ParamSpec> all;
    for (const ColumnType type : {ColumnType::kNumber, ColumnType::kCategory}) {
      for (const ParamSpec& option : ColumnOptionTable(type)) {
        if (type == ColumnType::kNumber || !FindOption(ColumnType::kNumber, option.name)) {
          all.push_back(option);
        }
      }
    }
    return Params::Resolve(all, {{name, value}}, "option", "the column \"*\"").status();
  }
  return absl::OkStatus();
}

absl::StatusOr<ResolvedColumn> ResolveColumn(const Field& inferred, const ParamMap& own,
                                             const ParamMap& wildcard) {
  Field field = inferred;
  const ParamMap& decides_type = own.contains("type") ? own : wildcard;
  if (const auto type = decides_type.find("type"); type != decides_type.end()) {
    if (type->second == ParamValue("number")) field.type = ColumnType::kNumber;
    if (type->second == ParamValue("category")) field.type = ColumnType::kCategory;
  }

  ParamMap given = own;
  const bool is_number = field.type == ColumnType::kNumber;
  const std::string owner =
      fmt::format("the {} column {}", is_number ? "number" : "category", Quote(field.name));
  if (const auto fill = given.find("impute"); !is_number && fill != given.end()) {
    if (const auto* number = std::get_if<double>(&fill->second)) {
      fill->second = FormatNumber(*number);
    } else if (Suits(ColumnType::kNumber, "impute", fill->second) &&
               !Suits(ColumnType::kCategory, "impute", fill->second)) {
      return Error(reason::kInvalidParameter,
                   "{} cannot use impute={}, which is for numbers; use mode, or name a level",
                   owner, std::get<std::string>(fill->second));
    }
  }
  for (const auto& [name, value] : wildcard) {
    if (Suits(field.type, name, value)) given.emplace(name, value);
  }
  FITD_ASSIGN_OR_RETURN(Params options,
                        Params::Resolve(ColumnOptionTable(field.type), given, "option", owner));
  return ResolvedColumn{std::move(field), std::move(options)};
}

}  // namespace fitd
