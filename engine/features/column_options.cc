#include "engine/features/column_options.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

const ParamSpec* FindOption(ColumnType type, std::string_view name) {
  for (const ParamSpec& option : ColumnOptionTable(type)) {
    if (option.name == name) return &option;
  }
  return nullptr;
}

// A command line cannot tell the category 0 from the number, nor stem=true from the word.
ParamValue AsMeant(ColumnType type, std::string_view name, const ParamValue& value) {
  const ParamSpec* option = FindOption(type, name);
  const auto* number = std::get_if<double>(&value);
  if (option == nullptr || Allows(*option, value) ||
      (number == nullptr && !std::holds_alternative<bool>(value)))
    return value;
  const ParamValue word = number != nullptr ? FormatNumber(*number) : Spell(value);
  return Allows(*option, word) ? word : value;
}

// A category counts only as one of the listed words here, so that "*:impute=median", "*:impute=0"
// and a misspelling never become a category of every categorical column.
bool Suits(ColumnType type, std::string_view name, const ParamValue& value) {
  const ParamSpec* option = FindOption(type, name);
  if (option == nullptr) return false;
  ParamSpec strict = *option;
  if (strict.type == ParamType::kText) strict.type = ParamType::kChoice;
  return Allows(strict, AsMeant(type, name, value));
}

ColumnType ChooseType(ColumnType inferred, const ParamMap& own, const ParamMap& wildcard) {
  const ParamMap& decides = own.contains("type") ? own : wildcard;
  if (const auto given = decides.find("type"); given != decides.end()) {
    for (const ColumnType type : kColumnTypes) {
      if (given->second == ParamValue(std::string(NameOf(type)))) return type;
    }
  }
  return own.contains("order") ? ColumnType::kCategory : inferred;
}

// The parts of the inferred format that apply to `type`, with what the options say.
ColumnFormat FormatFor(const Field& inferred, ColumnType type, const Params& options) {
  const ColumnFormat& own = inferred.format;
  const bool is_clock =
      own.notation == Notation::kHoursFirst || own.notation == Notation::kMinutesFirst;
  ColumnFormat format;
  if (type == ColumnType::kNumber) {
    format = {.decimal_mark = own.decimal_mark,
              .digit_grouping = own.digit_grouping,
              .booleans = own.booleans,
              .notation = is_clock ? own.notation : Notation::kPlain,
              .unit = own.unit};
    if (options.IsSet("unit")) format.unit = Spell(options.values().at("unit"));
    if (options.IsSet("decimal_mark")) {
      format.decimal_mark = options.Choice("decimal_mark") == "comma" ? ',' : '.';
      format.digit_grouping = true;
    }
  } else if (type == ColumnType::kDatetime) {
    format = {.date_order = own.date_order,
              .notation = is_clock ? Notation::kPlain : own.notation,
              .last_year = own.last_year};
  }
  if (type == ColumnType::kArray) return format;
  for (const std::string& marker : options.Texts("missing", '|')) {
    if (!Trim(marker).empty()) format.missing.emplace_back(Trim(marker));
  }
  return format;
}

// Refuses an option that is right for another type of column.
absl::Status CheckType(ColumnType type, const ParamMap& own, const std::string& owner) {
  for (const auto& [name, value] : own) {
    if (type == ColumnType::kCategory && name == "impute" &&
        std::holds_alternative<std::string>(value) && Suits(ColumnType::kNumber, name, value) &&
        !Suits(type, name, value)) {
      return Error(reason::kInvalidParameter,
                   "{} cannot use impute={}, which is for numbers; use mode, or name a category",
                   owner, Spell(value));
    }
    if (FindOption(type, name) != nullptr) continue;
    for (const ColumnType other : kColumnTypes) {
      if (FindOption(other, name) == nullptr) continue;
      return Error(reason::kUnknownParameter,
                   "{} has no option {}; if it is a {} column, add type={}", owner, Quote(name),
                   NameOf(other), NameOf(other));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckWildcardOptions(const ParamMap& options) {
  for (const auto& option : options) {
    const auto suits = [&](ColumnType type) { return Suits(type, option.first, option.second); };
    if (std::any_of(std::begin(kColumnTypes), std::end(kColumnTypes), suits)) continue;
    // The first entry of a name decides the message, and those for numbers are the strict ones.
    std::vector<ParamSpec> all;
    for (const ColumnType type : kColumnTypes) {
      for (const ParamSpec& spec : ColumnOptionTable(type)) {
        if (std::none_of(all.begin(), all.end(),
                         [&](const ParamSpec& known) { return known.name == spec.name; }))
          all.push_back(spec);
      }
    }
    return Params::Resolve(all, {option}, "option", "the column \"*\"").status();
  }
  return absl::OkStatus();
}

absl::StatusOr<ResolvedColumn> ResolveColumn(const Field& inferred, const ParamMap& own,
                                             const ParamMap& wildcard) {
  Field field = inferred;
  field.type = ChooseType(inferred.type, own, wildcard);
  const std::string owner = fmt::format("the {} column {}", NameOf(field.type), Quote(field.name));
  FITD_RETURN_IF_ERROR(CheckType(field.type, own, owner));

  ParamMap given;
  for (const auto& [name, value] : own) given.emplace(name, AsMeant(field.type, name, value));
  for (const auto& [name, value] : wildcard) {
    if (Suits(field.type, name, value)) given.emplace(name, AsMeant(field.type, name, value));
  }
  FITD_ASSIGN_OR_RETURN(Params options,
                        Params::Resolve(ColumnOptionTable(field.type), given, "option", owner));

  field.format = FormatFor(inferred, field.type, options);
  if (field.type != ColumnType::kDatetime)
    return ResolvedColumn{std::move(field), std::move(options)};
  if (field.format.date_order == DateOrder::kUnknown) {
    field.format.date_order = DateOrderNamed(options.Choice("date_order"));
  } else if (own.contains("date_order") && options.Choice("date_order") != "auto" &&
             options.Choice("date_order") != NameOf(field.format.date_order)) {
    return Error(reason::kInvalidParameter,
                 "{} was read as {}, which its option date_order={} contradicts", owner,
                 NameOf(field.format.date_order), options.Choice("date_order"));
  }
  return ResolvedColumn{std::move(field), std::move(options)};
}

int ResolvedColumn::direction() const {
  if (field.type != ColumnType::kNumber || !options.IsSet("monotonic")) return 0;
  return options.Choice("monotonic") == "increasing" ? 1 : -1;
}

}  // namespace fitd
