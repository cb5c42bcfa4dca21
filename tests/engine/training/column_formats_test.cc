// A model reads each cell by its column's stored format, whatever other rows hold.
#include <google/protobuf/text_format.h>

#include "engine/evaluation/evaluator.h"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

// A model of y on x, by way of its file.
Pipeline StoredLine(const std::string& csv, const ReadOptions& options = {}) {
  const v1::Spec spec = MakeSpec("y", "linear_regression");
  return ReadModelFile(BytesOf(Train(spec, 0, Infer(csv, options).value(), SelectModel).value()))
      .value()
      .pipeline;
}

// The values that a model takes the cells of x for, as each form of input gives them.
std::vector<absl::StatusOr<Table>> ReadInEveryForm(const Field& field, const Strings& cells) {
  std::string csv = "x;other\n";
  std::string json;
  v1::Data strings;
  v1::Data objects;
  v1::Column& column = *strings.mutable_table()->add_columns();
  column.set_name("x");
  for (const std::string& cell : cells) {
    csv += cell + ";a\n";
    json += fmt::format("{{\"x\": \"{}\"}}\n", cell);
    column.add_strings(cell);
    (*objects.add_rows()->mutable_fields())["x"].set_string_value(cell);
  }
  std::vector<Warning> warnings;
  std::vector<absl::StatusOr<Table>> tables;
  for (const v1::Data& data : {FileData(csv), FileData(json), strings, objects})
    tables.push_back(DecodeData(data, {&field, 1}, warnings));
  tables.push_back(Infer(csv)->ReadForModel({&field, 1}, RowPolicy::kKeepEmpty, warnings));
  return tables;
}

void ExpectValues(const Field& field, const Strings& cells, const std::vector<double>& values) {
  for (const absl::StatusOr<Table>& table : ReadInEveryForm(field, cells)) {
    FITD_ASSERT_OK(table);
    EXPECT_THAT(table->columns[0].numbers, testing::ElementsAreArray(values));
  }
}

void ExpectRefusal(const Field& field, const Strings& cells, std::string_view cause,
                   std::string_view option) {
  for (const absl::StatusOr<Table>& table : ReadInEveryForm(field, cells))
    EXPECT_TRUE(Refused(table, reason::kMalformedValue, {cause, option}));
}

constexpr double kDaySeconds = 86400;
constexpr char kGermanLine[] = "x;y\n0,5;1\n1.000;2.000\n2.000;4.000\n7,25;14,5\n";

TEST(ColumnFormats, AnotherRowDoesNotSwitchTheDayAndMonth) {
  const Field stored = StoredLine("x,y\n01/13/1970,1\n01/14/1970,2\n01/15/1970,3\n").inputs[0];
  ExpectValues(stored, {"01/12/1970", "1970-01-03"}, {11 * kDaySeconds, 2 * kDaySeconds});
  ExpectRefusal(stored, {"01/12/1970", "13/01/1970"}, "month comes first",
                "`options.date_order=dmy`");
  EXPECT_EQ(
      CellsOf(
          ReadFile("x\n02/01/1970\n", {.date_order = DateOrder::kDayFirst}, {&stored, 1}).value()),
      Cells{{"86400"}});

  const Field open = StoredLine("x,y\n1970-01-13,1\n1970-01-14,2\n1970-01-15,3\n").inputs[0];
  ExpectValues(open, {"13/01/1970"}, {12 * kDaySeconds});
  ExpectRefusal(open, {"13/01/1970", "01/12/1970"}, "01/12/1970", "options.date_order");
}

TEST(ColumnFormats, AModelKeepsItsDecimalMark) {
  const Field named =
      StoredLine("x;y\n1.000;1\n2.000;2\n3.000;3\n", {.decimal_mark = ','}).inputs[0];
  for (const Field& comma : {StoredLine(kGermanLine).inputs[0], named}) {
    ExpectValues(comma, {"1.250"}, {1250});
    ExpectValues(comma, {"1.250", "1,250", "0,5"}, {1250, 1.25, 0.5});
    ExpectRefusal(comma, {"1.250", "0.5"}, "decimal comma", "`options.decimal_mark=.`");
    EXPECT_EQ(CellsOf(ReadFile("x\n1.250\n", {.decimal_mark = '.'}, {&comma, 1}).value()),
              Cells{{"1.25"}});
  }
  const Field point = StoredLine("x,y\n0.5,1\n1.5,3\n2.5,5\n").inputs[0];
  ExpectValues(point, {"1.250"}, {1.25});
  ExpectRefusal(point, {"1.250", "0,5", "1,5"}, "decimal point", "`options.decimal_mark=,`");
  ExpectRefusal(point, {"1,250"}, "1,250", "options.decimal_mark");
}

TEST(ColumnFormats, WithoutAStoredMarkACellIsReadAloneOrRefused) {
  const Field open{"x", ColumnType::kNumber};
  ExpectValues(open, {"1.250", "0.5"}, {1.25, 0.5});
  ExpectValues(open, {"0,5", "1.250,5", "7"}, {0.5, 1250.5, 7});
  ExpectRefusal(open, {"0,5", "1,250"}, "1,250", "options.decimal_mark");
  for (const size_t between : {0, 1500}) {
    Strings cells(between, "7");
    cells.insert(cells.begin(), "1.250");
    cells.emplace_back("0,5");
    ExpectRefusal(open, cells, "1.250", "options.decimal_mark");
  }
  EXPECT_TRUE(Refused(ReadFile("x;unread\n1.250;0,5\n", {}, {&open, 1}), reason::kMalformedValue));
}

TEST(ColumnFormats, TypedNumbersNeedNoFormat) {
  const Pipeline line = StoredLine(kGermanLine);
  v1::Data objects;
  (*objects.add_rows()->mutable_fields())["x"].set_number_value(1.125);
  (*objects.add_rows()->mutable_fields())["x"].set_string_value("1.125");
  for (const v1::Data& data : {objects, FileData(R"([{"x": 1.125}, {"x": "1.125"}])")}) {
    EXPECT_THAT(NumbersOf(PredictOn(line, data).value(), "prediction"),
                Pointwise(DoubleNear(1e-6), {2.25, 2250.0}));
  }
}

TEST(ColumnFormats, EvaluationReadsTheTargetAsTrainingDid) {
  const Pipeline line = StoredLine(kGermanLine);
  FITD_ASSERT_OK_AND_ASSIGN(Evaluator evaluator, Evaluator::Create(line, {}));
  FITD_ASSERT_OK(
      evaluator.Add(ReadFile("x;y\n600;1.200\n700;1.400\n", {}, evaluator.fields()).value()));
  EXPECT_NEAR(evaluator.Finish({})->metrics().at("rmse"), 0, 1e-6);
}

TEST(UnseenCategories, TheFirstFewAreNamedAndLongOnesCut) {
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model,
                            TrainOn("c,y\nred,1\nblue,2\nred,1\nblue,2\n", MakeSpec("y", "ridge")));
  std::string accents;
  for (int i = 0; i < 100; ++i) accents += "é";
  const std::string csv = "c,y\nRED,1\nb,1\na,1\nb,1\n" + accents + ",1\nd,1\ne,1\nf,1\n";
  const v1::InputCounts counts = PredictOn(model.pipeline, FileData(csv))->inputs(0);
  EXPECT_EQ(counts.unseen(), 7);
  EXPECT_THAT(counts.unseen_values(),
              ElementsAre("b", "a", accents.substr(0, 76) + "...", "d", "e"));

  FITD_ASSERT_OK_AND_ASSIGN(Evaluator evaluator, Evaluator::Create(model.pipeline, {}));
  for (const char* batch : {"c,y\nb,1\n", "c,y\nb,1\na,2\n"})
    FITD_ASSERT_OK(evaluator.Add(ReadFile(batch, {}, evaluator.fields()).value()));
  EXPECT_THAT(evaluator.Finish({})->warnings(0).message(),
              testing::EndsWith(R"(such as "b", "a")"));
}

TEST(Values, OneWithNoKindIsRefusedWhereverItStands) {
  const std::string csv = "x,y\n1,2\n2,4\n3,6\n4,8\n5,9\n6,12\n";
  for (const std::string part :
       {"params { key: 'alpha' value {} }",
        "params { key: 'alpha' value { list_value { values { number_value: 1 } values {} } } }",
        "params { key: 'alpha' value { struct_value { fields { key: 'a' value {} } } } }",
        "columns { name: 'x' options { key: 'scale' value {} } }",
        "steps { name: 'polynomial' options { key: 'degree' value {} } }",
        "search { space { key: 'alpha' values { number_value: 1 } values {} } }"}) {
    v1::Spec spec = MakeSpec("y", "ridge");
    ASSERT_TRUE(google::protobuf::TextFormat::MergeFromString(part, &spec));
    EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"no kind"})) << part;
  }
  const Pipeline line = StoredLine(csv);
  v1::Data rows;
  google::protobuf::Value& cell = (*rows.add_rows()->mutable_fields())["x"];
  EXPECT_TRUE(Refused(PredictOn(line, rows), reason::kMalformedValue, {"row 1", "no kind"}));
  cell.mutable_list_value()->add_values();
  EXPECT_TRUE(Refused(PredictOn(line, rows), reason::kMalformedValue, {"no kind"}));
  cell.set_null_value(google::protobuf::NULL_VALUE);
  EXPECT_EQ(PredictOn(line, rows)->inputs(0).gaps(), 1);
}

}  // namespace
}  // namespace fitd
