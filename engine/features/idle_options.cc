#include "engine/features/idle_options.h"

#include <algorithm>

namespace fitd {
namespace {

using IdleOptions = std::vector<IdleOption>;

void AddIdle(std::initializer_list<std::string_view> names, std::string_view cause,
             std::string_view why, IdleOptions& idle) {
  for (const std::string_view name : names) idle.push_back({name, cause, why});
}

void AddIdleOfNumber(const Params& options, IdleOptions& idle) {
  if (options.Choice("bins") != "none") {
    return AddIdle({"degree", "distribution", "scale"}, "bins",
                   "with bins, whose indicators replace the number", idle);
  }
  AddIdle({"binning"}, "bins", "without bins=COUNT", idle);
  if (options.Choice("distribution") != "gaussian")
    AddIdle({"degree", "scale"}, "distribution", "without distribution=gaussian", idle);
}

void AddIdleOfCategory(const Params& options, IdleOptions& idle) {
  if (!options.Texts("order").empty()) {
    AddIdle({"encode", "smooth"}, "order", "with order, whose codes replace the levels", idle);
  } else if (options.Choice("encode") != "target") {
    AddIdle({"smooth"}, "encode", "without encode=target", idle);
    AddIdle({"scale"}, "encode", "without encode=target or order", idle);
  }
}

void AddIdleOfDate(const Params& options, IdleOptions& idle) {
  if (options.Choice("parts") == "auto") return;
  const std::vector<std::string> parts = options.Texts("parts", '|');
  const auto instants = std::ranges::count(parts, "instant");
  if (instants == std::ssize(parts))
    AddIdle({"encode"}, "parts", "without a part besides \"instant\"", idle);
  if (instants > 0) return;
  constexpr std::string_view kWhy = "without the part \"instant\"";
  AddIdle({"scale", "indicator"}, "parts", kWhy, idle);
  if (options.Choice("impute") != "drop") AddIdle({"impute"}, "parts", kWhy, idle);
}

void AddIdleOfText(const Params& options, bool as_sequences, IdleOptions& idle) {
  const auto follows_language = [&](std::string_view name) {
    return options.Choice(name) == "auto" || options.Choice(name) == "true";
  };
  if (!follows_language("stem") && !follows_language("stop_words"))
    AddIdle({"language"}, "stem", "when stem and stop_words are both set", idle);
  if (as_sequences) {
    AddIdle({"ngrams", "patterns", "weighting", "norm", "indicator"}, "",
            "for a learner that reads a text word by word", idle);
  }
}

}  // namespace

std::vector<IdleOption> IdleOptionsOf(const ResolvedColumn& column, bool as_sequences) {
  IdleOptions idle;
  switch (column.field.type) {
    case ColumnType::kNumber:
      AddIdleOfNumber(column.options, idle);
      break;
    case ColumnType::kCategory:
      AddIdleOfCategory(column.options, idle);
      break;
    case ColumnType::kDatetime:
      AddIdleOfDate(column.options, idle);
      break;
    case ColumnType::kText:
      AddIdleOfText(column.options, as_sequences, idle);
      break;
    case ColumnType::kArray:
      if (as_sequences)
        AddIdle({"scale", "indicator"}, "", "for a learner that reads an array step by step", idle);
      break;
  }
  return idle;
}

}  // namespace fitd
