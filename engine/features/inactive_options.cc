#include "engine/features/inactive_options.h"

#include <algorithm>

namespace fitd {
namespace {

using InactiveOptions = std::vector<InactiveOption>;

void AddInactive(std::initializer_list<std::string_view> names, std::string_view cause,
                 std::string_view why, InactiveOptions& inactive) {
  for (const std::string_view name : names) inactive.push_back({name, cause, why});
}

void AddInactiveOfNumber(const Params& options, InactiveOptions& inactive) {
  if (options.IsSet("monotonic")) {
    return AddInactive({"bins", "binning", "degree"}, "monotonic",
                       "with monotonic, which constrains the number itself", inactive);
  }
  if (options.Choice("bins") != "none") {
    return AddInactive({"degree", "distribution", "scale"}, "bins",
                       "with bins, whose indicators replace the number", inactive);
  }
  AddInactive({"binning"}, "bins", "without bins=COUNT", inactive);
  if (options.Choice("distribution") != "gaussian")
    AddInactive({"degree", "scale"}, "distribution", "without distribution=gaussian", inactive);
}

void AddInactiveOfCategory(const Params& options, InactiveOptions& inactive) {
  if (!options.Texts("order").empty()) {
    AddInactive({"encode", "smooth"}, "order", "with order, whose codes replace the categories",
                inactive);
  } else if (options.Choice("encode") != "target") {
    AddInactive({"smooth"}, "encode", "without encode=target", inactive);
    AddInactive({"scale"}, "encode", "without encode=target or order", inactive);
  }
}

void AddInactiveOfDate(const Params& options, InactiveOptions& inactive) {
  if (options.Choice("parts") == "auto") return;
  const std::vector<std::string> parts = options.Texts("parts", '|');
  const auto instants = std::ranges::count(parts, "instant");
  if (instants == std::ssize(parts))
    AddInactive({"encode"}, "parts", "without a part besides \"instant\"", inactive);
  if (instants > 0) return;
  constexpr std::string_view kWhy = "without the part \"instant\"";
  AddInactive({"scale", "indicator"}, "parts", kWhy, inactive);
  if (options.Choice("impute") != "drop") AddInactive({"impute"}, "parts", kWhy, inactive);
}

void AddInactiveOfText(const Params& options, bool as_sequences, InactiveOptions& inactive) {
  const auto follows_language = [&](std::string_view name) {
    return options.Choice(name) == "auto" || options.Choice(name) == "true";
  };
  if (!follows_language("stem") && !follows_language("stop_words"))
    AddInactive({"language"}, "stem", "when stem and stop_words are both set", inactive);
  if (as_sequences) {
    AddInactive({"ngrams", "patterns", "weighting", "norm", "indicator"}, "",
                "for a learner that reads a text word by word", inactive);
  }
}

}  // namespace

std::vector<InactiveOption> InactiveOptionsOf(const ResolvedColumn& column, bool as_sequences) {
  InactiveOptions inactive;
  switch (column.field.type) {
    case ColumnType::kNumber:
      AddInactiveOfNumber(column.options, inactive);
      break;
    case ColumnType::kCategory:
      AddInactiveOfCategory(column.options, inactive);
      break;
    case ColumnType::kDatetime:
      AddInactiveOfDate(column.options, inactive);
      break;
    case ColumnType::kText:
      AddInactiveOfText(column.options, as_sequences, inactive);
      break;
    case ColumnType::kArray:
      if (as_sequences)
        AddInactive({"scale", "indicator"}, "", "for a learner that reads an array step by step",
                    inactive);
      break;
  }
  return inactive;
}

}  // namespace fitd
