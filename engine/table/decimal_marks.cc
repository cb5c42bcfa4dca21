#include "engine/table/decimal_marks.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"
#include "engine/table/quantity_text.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

// Such as 1,250,000 for the point. An IP address is no such evidence.
bool HasSeveralGroups(std::string_view cell, char mark) {
  const auto groups = std::ranges::count(cell, mark == '.' ? ',' : '.');
  return groups > 1 && !(mark == ',' && groups == 3 && cell.size() == 15);
}

void Vote(std::string_view cell, char mark, size_t rows, MarkVotes& votes) {
  if (HasTwoReadings(cell, mark)) {
    if (votes.doubtful == 0) votes.first_doubtful = cell;
    votes.doubtful += rows;
  } else if ((cell.find(mark) != std::string_view::npos || HasSeveralGroups(cell, mark)) &&
             ParseWrittenNumber(cell, mark)) {
    if (votes.sure == 0) votes.first_sure = cell;
    votes.sure += rows;
    if (!ParseNumber(cell, mark)) votes.grouped += rows;
  }
}

void AddVotes(const MarkVotes& later, MarkVotes& votes) {
  if (votes.sure == 0) votes.first_sure = later.first_sure;
  if (votes.doubtful == 0) votes.first_doubtful = later.first_doubtful;
  votes.sure += later.sure;
  votes.distinct = std::max(votes.distinct, later.distinct);
  votes.grouped += later.grouped;
  votes.doubtful += later.doubtful;
}

// A lone cell with grouped digits is more likely a slip than the way that numbers are written.
bool ShowsGrouping(const MarkVotes& own, const MarkVotes& other) {
  return own.grouped > 1 && other.sure == 0;
}

// 0 if the column alone leaves doubt. A lone 1,5 among cells such as 1.250 may be a slip.
char OwnMark(const DecimalMarkVotes& votes, bool may_be_comma) {
  const auto& [points, commas] = votes;
  const size_t against =
      points.sure + (commas.grouped > 0 || commas.sure > 1 ? 0 : points.doubtful);
  if (may_be_comma && commas.sure > 0 && commas.sure + commas.doubtful > against) return ',';
  return points.sure > 0 ? '.' : 0;
}

}  // namespace

void DecimalMarkVotes::Add(std::string_view cell, size_t rows) {
  Vote(cell, '.', rows, points);
  Vote(cell, ',', rows, commas);
}

void DecimalMarkVotes::Add(const DecimalMarkVotes& later) {
  AddVotes(later.points, points);
  AddVotes(later.commas, commas);
}

void DecimalMarkVotes::Watch(std::string_view cell) {
  if ((points.doubtful == 0 && HasTwoReadings(cell, '.')) ||
      (commas.sure == 0 && cell.find(',') != std::string_view::npos)) {
    Add(cell);
  }
}

DecimalMarkVotes VotesOf(const Column& strings) {
  const CategoryCounts categories = CountCategories(strings, Rows::All(strings.codes.size()));
  DecimalMarkVotes votes;
  size_t numbers = 0;
  size_t others = 0;
  std::string_view unit;
  for (size_t code = 0; code < categories.counts.size(); ++code) {
    const std::string_view category = strings.categories[code];
    if (const Quantity quantity = SplitQuantity(category); quantity.has_number()) {
      numbers += categories.counts[code];
      const size_t before = votes.commas.sure;
      votes.Add(quantity.number, categories.counts[code]);
      votes.commas.distinct += votes.commas.sure > before ? 1 : 0;
      // Only numbers of one kind say anything of the file: "1,2 Main St" and "3,4 High St" do not.
      if (!quantity.unit.empty() && unit.empty()) unit = quantity.unit;
      if (!quantity.unit.empty() && quantity.unit != unit) return {};
    } else if (!IsMissingMarker(category)) {
      others += categories.counts[code];
      if (2 * others > strings.codes.size()) return {};
    }
  }
  return numbers > others ? votes : DecimalMarkVotes();
}

NumberFormats InferNumberFormats(std::span<const DecimalMarkVotes> columns, char separator) {
  DecimalMarkVotes all;
  for (const DecimalMarkVotes& votes : columns) all.Add(votes);
  // Between commas, a quoted "1,2" may as well be a list, unless it takes many values and nothing
  // has a point.
  constexpr size_t kMostLists = 15;
  const bool may_be_comma =
      separator != ',' || ShowsGrouping(all.commas, all.points) ||
      (all.commas.distinct > kMostLists && all.points.sure + all.points.doubtful == 0);
  const auto some_column_has = [&](char mark) {
    return std::ranges::any_of(
        columns, [&](const auto& votes) { return OwnMark(votes, may_be_comma) == mark; });
  };
  const bool has_points = some_column_has('.');
  const bool has_commas = some_column_has(',');
  NumberFormats formats;
  if (has_commas && !has_points) formats.file_mark = ',';
  if (ShowsGrouping(all.points, all.commas)) formats.file_mark = '.';

  DecimalMarkVotes undecided;
  for (const DecimalMarkVotes& votes : columns) {
    char mark = OwnMark(votes, may_be_comma);
    if (mark == 0) mark = formats.file_mark;
    if (mark == 0 && !votes.empty()) {
      mark = '.';
      if (has_commas || !has_points) undecided.Add(votes);
    }
    formats.columns.push_back({.decimal_mark = mark,
                               .digit_grouping = mark == ',' || formats.file_mark != 0 ||
                                                 ShowsGrouping(votes.points, votes.commas)});
  }
  WarnOfAssumedPoint(undecided, separator, formats.warnings);
  return formats;
}

absl::Status CheckOneMark(const DecimalMarkVotes& open_columns) {
  const auto& [points, commas] = open_columns;
  if (points.doubtful == 0 || commas.sure == 0) return absl::OkStatus();
  return Error(reason::kMalformedValue,
               "the cell {} has a decimal comma, so the point in {} may group thousands, and the "
               "model stores no decimal mark to tell; name the file's with `options.decimal_mark`",
               Quote(commas.first_sure), Quote(points.first_doubtful));
}

void WarnOfAssumedPoint(const DecimalMarkVotes& open_columns, char separator,
                        std::vector<Warning>& warnings) {
  if (separator == ',' || open_columns.points.doubtful == 0) return;
  warnings.push_back({kAssumedMarkWarning,
                      fmt::format("the point in cells such as {} was taken as a decimal mark; if "
                                  "it groups thousands, give `options.decimal_mark=,`",
                                  Quote(open_columns.points.first_doubtful))});
}

}  // namespace fitd
