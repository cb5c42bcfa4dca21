// One table, written in random combinations of formats, gives one model.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

struct Sale {
  int cents;   // Of the price; it may be negative.
  int tenths;  // Of the weight, or -1 if that is missing.
  int day;     // Since 1970.
  bool is_member;
  std::string town;
  int y;
};

std::vector<Sale> Sales() {
  Random random(7);
  const Strings towns = {"Köln", "Bad Ems", "Trier"};
  std::vector<Sale> sales;
  for (int row = 0; row < 80; ++row) {
    const auto below = [&](size_t count) { return static_cast<int>(random.Below(count)); };
    Sale& sale = sales.emplace_back(Sale{below(900'000) - 100'000, row % 9 == 4 ? -1 : below(990),
                                         11'000 + below(9000), below(2) == 0, towns[below(3)]});
    sale.y = sale.cents / 900 + sale.tenths + sale.day / 10 + (sale.is_member ? 300 : 0) +
             90 * static_cast<int>(sale.town.size());
  }
  return sales;
}

// Seed 0 makes the first choice every time, which is the clean file.
class SalesWriter {
 public:
  explicit SalesWriter(uint64_t seed) : random_(seed), is_clean_(seed == 0) {}

  std::string Write(const std::vector<Sale>& sales) {
    Cells rows;
    for (const Sale& sale : sales) {
      const absl::Time day = absl::FromUnixSeconds(int64_t{86400} * sale.day);
      rows.push_back({Price(sale.cents),
                      sale.tenths < 0 ? missing_
                                      : fmt::format("{}{}{}{}", sale.tenths / 10, mark_,
                                                    sale.tenths % 10, unit_),
                      absl::FormatTime(date_, day, absl::UTCTimeZone()),
                      sale.is_member ? truth_.substr(0, truth_.find('/'))
                                     : truth_.substr(truth_.find('/') + 1),
                      absl::StrReplaceAll(sale.town, {{"ö", Choose({"ö", "o\u0308"})}}),
                      std::to_string(sale.y)});
    }
    return Choose({"csv", "csv", "csv", "json"}) == "csv" ? Csv(rows) : Json(rows);
  }

 private:
  std::string Choose(const Strings& choices) {
    return choices[is_clean_ ? 0 : random_.Below(choices.size())];
  }

  std::string Price(int cents) const {
    std::string digits = std::to_string(std::abs(cents) / 100);
    if (digits.size() > 3) digits.insert(digits.size() - 3, grouping_);
    const std::string amount = fmt::format(
        fmt::runtime(currency_), fmt::format("{}{}{:02}", digits, mark_, std::abs(cents) % 100));
    return cents < 0 ? fmt::format(fmt::runtime(negative_), amount) : amount;
  }

  std::string Csv(const Cells& rows) {
    const std::string separator = Choose({",", ";", "\t", "|"});
    const std::string end = Choose({"\n", "\r\n"});
    const bool quotes_all = !Choose({"", "", "all"}).empty();
    const auto line = [&](Strings cells) {
      for (std::string& cell : cells) {
        if (quotes_all || cell.find(separator) != std::string::npos) cell = '"' + cell + '"';
      }
      return absl::StrJoin(cells, separator) + end;
    };
    std::string text = Choose({"", "\xEF\xBB\xBF"}) +
                       Choose({"", "Sales by town" + end + end, "# exported, by hand" + end}) +
                       line(names_);
    text += Choose({"", line({"[EUR]", "[kg]", "", "", "", "[1]"})});
    for (const Strings& row : rows)
      text += line(row) + (&row == &rows[40] ? Choose({"", end, line(names_)}) : "");
    return text + Choose({"", end + "Source: the shop's own records" + end});
  }

  std::string Json(const Cells& rows) {
    Strings objects;
    for (const Strings& row : rows) {
      Strings members;
      for (size_t i = 0; i < row.size(); ++i)
        members.push_back(
            fmt::format(R"("{}": "{}")", names_[i], absl::StrReplaceAll(row[i], {{"\\", "\\\\"}})));
      objects.push_back('{' + absl::StrJoin(members, ", ") + '}');
    }
    const std::string array = '[' + absl::StrJoin(objects, ",") + ']';
    return Choose({absl::StrJoin(objects, "\n"), array, R"({"page": 1, "items": )" + array + '}'});
  }

  Random random_;
  const bool is_clean_;
  const Strings names_ = {"price", "weight", "day", "member", "town", "y"};
  const std::string mark_ = Choose({".", ","});
  const std::string grouping_ = Choose({"", mark_ == "." ? "," : ".", " ", "'"});
  const std::string currency_ = Choose({"{}", "${}", "{} €", "EUR {}"});
  const std::string negative_ = Choose({"-{}", "({})"});
  const std::string unit_ = Choose({"", " kg", "kg", "%"});
  const std::string missing_ = Choose({"", "NA", "-", "\\N", "#DIV/0!", "None"});
  const std::string truth_ = Choose({"true/false", "True/False", "yes/no", "t/f", "Y/N"});
  const std::string date_ = Choose({"%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%Y%m%d",
                                    "%Y年%m月%d日", "%s000", "%Y-%m-%d 01:00 CET"});
};

TEST(WrittenFormats, GiveTheSameModelAndTheSamePredictions) {
  const std::vector<Sale> sales = Sales();
  const std::string clean = SalesWriter(0).Write(sales);
  for (const std::string learner : {"ridge", "decision_tree"}) {
    const auto predictions = [](const TrainedModel& model, const std::string& file) {
      return NumbersOf(PredictOn(model.pipeline, FileData(file)).value(), "prediction");
    };
    const std::vector<double> expected =
        predictions(TrainOn(clean, MakeSpec("y", learner)).value(), clean);
    ASSERT_EQ(expected.size(), sales.size());
    for (uint64_t seed = 1; seed <= 150; ++seed) {
      const std::string file = SalesWriter(seed).Write(sales);
      SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, file.substr(0, 400)));
      FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(file, MakeSpec("y", learner)));
      ASSERT_THAT(predictions(model, file),
                  testing::Pointwise(testing::DoubleNear(1e-6), expected));
    }
  }
}

}  // namespace
}  // namespace fitd
