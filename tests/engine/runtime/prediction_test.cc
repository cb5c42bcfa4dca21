// From a spec and raw rows to answers.
#include "engine/table/cells.h"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;

// A header, then row(i) for each i.
std::string Csv(const std::string& header, int rows, absl::FunctionRef<std::string(int)> row) {
  std::string csv = header + "\n";
  for (int i = 0; i < rows; ++i) csv += row(i) + "\n";
  return csv;
}

// The same rows of x, z and colour, as a table, as objects and as a file.
std::vector<v1::Data> EveryForm(const Cells& cells) {
  const Strings names = {"x", "z", "colour"};
  v1::Data numbers;
  v1::Data strings;
  v1::Data objects;
  for (size_t row = 0; row < cells.size(); ++row) objects.add_rows();
  for (size_t i = names.size(); i-- > 0;) {
    v1::Column& typed = *numbers.mutable_table()->add_columns();
    v1::Column& text = *strings.mutable_table()->add_columns();
    typed.set_name(names[i]);
    text.set_name(names[i]);
    for (int row = 0; row < std::ssize(cells); ++row) {
      const std::string& cell = cells[row][i];
      text.add_strings(cell);
      if (names[i] == "colour") {
        typed.add_strings(cell);
      } else {
        typed.add_numbers(*ParseCell(cell, ColumnType::kNumber, {}));
      }
      if (cell.empty()) continue;
      (*objects.mutable_rows(row)->mutable_fields())[names[i]] =
          ToValue(ParseNumber(cell) ? ParamValue(*ParseNumber(cell)) : ParamValue(cell));
    }
  }
  const std::string csv = Csv("colour;extra;X;z", static_cast<int>(cells.size()), [&](int i) {
    return fmt::format("{};?;{};{}", cells[i][2], cells[i][0], cells[i][1]);
  });
  return {FileData(csv), numbers, strings, objects};
}

TEST(Predict, EveryFormOfInputGivesTheSameAnswers) {
  const std::vector<v1::Data> forms =
      EveryForm({{"0.5", "-1", "red"}, {"", "2.25", "pink"}, {"-3", "", ""}, {"1", "0", " BLUE"}});
  for (const v1::Spec& spec : SampleSpecs()) {
    SCOPED_TRACE(spec.ShortDebugString());
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(SampleCsv(150), spec));
    std::vector<int> outputs = {v1::OUTPUT_PREDICTION, v1::OUTPUT_ENCODED};
    const OutputSpec& output_spec = model.pipeline.output_spec;
    if (output_spec.classifies() && output_spec.has_probabilities)
      outputs.push_back(v1::OUTPUT_PROBABILITIES);
    FITD_ASSERT_OK_AND_ASSIGN(const auto expected, PredictOn(model.pipeline, forms[0], outputs));
    ASSERT_EQ(expected.inputs_size(), 3);
    EXPECT_EQ(expected.inputs(2).ShortDebugString(),
              "column: \"colour\" gaps: 1 unseen: 1 unseen_values: \"pink\"");
    for (const v1::Data& data : forms) {
      FITD_ASSERT_OK_AND_ASSIGN(const auto prediction, PredictOn(model.pipeline, data, outputs));
      EXPECT_EQ(prediction.DebugString(), expected.DebugString());
    }
  }
}

TEST(Predict, AMatrixGivesTheAnswersOfAFile) {
  const std::string csv = Csv("a,grade,y", 40, [](int i) {
    return fmt::format("{},{}.50,{}", i % 7, i % 2, i % 7 + 10 * (i % 2));
  });
  v1::Spec spec = MakeSpec("y", "linear_regression");
  SetOptions(spec, "grade", {{"type", "category"}});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  FITD_ASSERT_OK_AND_ASSIGN(const auto expected,
                            PredictOn(model.pipeline, FileData("a,grade\n2,1.50\n0.25,0.50\n")));
  EXPECT_THAT(expected.table().columns(0).numbers(),
              ElementsAre(DoubleNear(12, 1e-9), DoubleNear(0.25, 1e-9)));

  v1::Data doubles;
  const double in_order[] = {2, 1.5, 0.25, 0.5};
  doubles.mutable_matrix()->set_float64(in_order, sizeof(in_order));
  v1::Data floats;
  const float swapped[] = {1.5, 2, 0.5, 0.25};
  floats.mutable_matrix()->set_float32(swapped, sizeof(swapped));
  for (const char* name : {"grade", "a"}) floats.mutable_matrix()->add_column_names(name);
  for (const v1::Data& data : {doubles, floats}) {
    EXPECT_EQ(PredictOn(model.pipeline, data).value().DebugString(), expected.DebugString());
  }
  doubles.mutable_matrix()->set_float64(in_order, 3 * sizeof(double));
  EXPECT_TRUE(Refused(PredictOn(model.pipeline, doubles), reason::kInvalidRequest, {"24 bytes"}));
}

TEST(Predict, BadRowsAreRefusedByPlace) {
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(SampleCsv(50), SampleSpecs()[0]));
  const auto refuses = [&](const v1::Data& data, const Reason& why,
                           std::initializer_list<std::string_view> words) {
    return Refused(PredictOn(model.pipeline, data), why, words);
  };
  EXPECT_TRUE(refuses(FileData("x,z,color\n1,2,red\n"), reason::kUnknownColumn,
                      {"\"colour\"", "did you mean \"color\"?"}));
  std::vector<v1::Data> forms = EveryForm({{"1", "2", "red"}, {"3", "4", "red"}});
  forms[1].mutable_table()->mutable_columns(1)->set_numbers(1, INFINITY);
  EXPECT_TRUE(refuses(forms[1], reason::kMalformedValue, {"row 2", "\"z\"", "finite"}));
  forms[1].mutable_table()->mutable_columns(1)->add_numbers(1);
  EXPECT_TRUE(refuses(forms[1], reason::kInvalidRequest, {"\"z\" has 3 values"}));
  forms[2].mutable_table()->mutable_columns(2)->set_strings(1, "1,250.5");
  EXPECT_TRUE(refuses(forms[2], reason::kMalformedValue, {"row 2", "\"x\"", "1,250.5"}));
  (*forms[3].mutable_rows(1)->mutable_fields())["x"].mutable_list_value();
  EXPECT_TRUE(refuses(forms[3], reason::kMalformedValue, {"row 2", "\"x\""}));
}

TEST(InferData, InlineRowsAreTypedLikeAFile) {
  const Cells cells = {{"0.5", "NA", "007"}, {"", "2", "7"}};
  const auto data = std::make_shared<v1::Data>(EveryForm(cells)[2]);
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, InferData(data));
  EXPECT_EQ(CellsOf(dataset), (Cells{{"007", "", "0.5"}, {"7", "2", ""}}));
  // A model with such a label could be stored, but never loaded.
  data->mutable_table()->mutable_columns(0)->set_strings(0, std::string("a\0b", 3));
  EXPECT_TRUE(Refused(InferData(data), reason::kMalformedValue, {"\"colour\"", "NUL"}));
}

TEST(ReadOptions, UndetectedOnesSurviveAMessage) {
  FITD_ASSERT_OK_AND_ASSIGN(const ReadOptions options, ToReadOptions(ToMessage(ReadOptions{';'})));
  EXPECT_EQ(options.separator, ';');
  EXPECT_EQ(options.decimal_mark, 0);
}

TEST(Train, CoefficientsAreInTheColumnsOwnUnits) {
  const std::string csv = Csv("size,town,price", 30, [](int i) {
    const int size = 1000 * (i * i % 11);
    return fmt::format("{},{},{}", size, i % 2 == 0 ? "a" : "b", 5 + size / 500 + 7 * (i % 2));
  });
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model,
                            TrainOn(csv, MakeSpec("price", "linear_regression")));
  Strings terms;
  std::vector<double> estimates;
  for (const v1::Coefficient& coefficient : model.record.coefficients()) {
    terms.push_back(coefficient.term());
    estimates.push_back(coefficient.estimate());
  }
  EXPECT_THAT(terms, ElementsAre("intercept", "size", "town=b"));
  EXPECT_THAT(estimates, testing::Pointwise(DoubleNear(1e-9), {5.0, 0.002, 7.0}));
}

TEST(Train, LogOddsAreThoseOfThePositiveLabel) {
  // "bad" is the rarer label, with odds of 1 to 3 at x = 0 and even odds at x = 1.
  const std::string csv = "x,y\n0,bad\n0,good\n0,good\n0,good\n1,bad\n1,good\n";
  v1::Spec spec = MakeSpec("y", "logistic_regression");
  (*spec.mutable_params())["penalty"] = ToValue("none");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  EXPECT_EQ(model.record.coefficients(1).output(), "bad");
  EXPECT_NEAR(model.record.coefficients(0).estimate(), -std::log(3), 1e-6);
  EXPECT_NEAR(model.record.coefficients(1).estimate(), std::log(3), 1e-6);
}

TEST(Train, ChoosesTheTaskAndThePositiveLabel) {
  const auto chosen = [](const Strings& targets) {
    const std::string csv = Csv("x,y", static_cast<int>(targets.size()),
                                [&](int i) { return fmt::format("{},{}", i, targets[i]); });
    const v1::ModelVersion record = TrainOn(csv, MakeSpec("y", "baseline")).value().record;
    Strings labels(record.labels().begin(), record.labels().end());
    labels.push_back("+" + record.spec().positive_label());
    return labels;
  };
  EXPECT_THAT(chosen({"1", "2", "3"}), ElementsAre("+"));
  EXPECT_THAT(chosen({"1", "1.0", "0", "NA"}), ElementsAre("0", "1", "+1"));
  EXPECT_THAT(chosen({"Yes", "Yes", "No"}), ElementsAre("No", "Yes", "+Yes"));
  EXPECT_THAT(chosen({"cat", "dog", "dog"}), ElementsAre("cat", "dog", "+cat"));
  EXPECT_THAT(chosen({"10", "2.50", "02", "-1"}), ElementsAre("-1", "02", "2.50", "10", "+"));
}

TEST(Train, WeightsCountRowsAndZeroDropsThem) {
  v1::Spec spec = MakeSpec("y", "baseline");
  spec.set_weight_column("w");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model,
                            TrainOn("x,w,y\n1,3,10\n2,1,30\n3,0,999\n", spec));
  EXPECT_THAT(model.pipeline.baseline, ElementsAre(15));
  EXPECT_THAT(model.record.spec().features(), ElementsAre("x"));
  EXPECT_TRUE(Refused(TrainOn("x,w,y\n1,1,1\n2,-1,2\n3,1,3\n", spec), reason::kMalformedValue,
                      {"row 2", "\"w\""}));
}

TEST(Train, TreesTellTimestampsASecondApart) {
  const std::string csv = Csv("t,phase", 120, [](int i) {
    return fmt::format("{},{}", 1'750'000'000 + i * 7 % 60, i * 7 % 60 < 30 ? "before" : "after");
  });
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, MakeSpec("phase")));
  FITD_ASSERT_OK_AND_ASSIGN(const auto prediction,
                            PredictOn(model.pipeline, FileData("t\n1750000029\n1750000030\n")));
  EXPECT_THAT(prediction.table().columns(0).strings(), ElementsAre("before", "after"));
}

TEST(Train, WarnsOfCategoriesThatNearlyMatch) {
  for (const std::string other : {"oak.", "ｏａｋ", "oak+"}) {
    const TrainedModel model =
        TrainOn("tree,y\noak,1.5\nash,2.5\n" + other + ",3.5\n", MakeSpec("y", "ridge")).value();
    EXPECT_EQ(std::ranges::count(ReasonsOf(model.record.warnings()), "SIMILAR_CATEGORIES"),
              other == "oak+" ? 0 : 1)
        << other;
  }
}

TEST(Train, WarnsOfDoubtfulColumnsAndRows) {
  const std::string csv = Csv("row,name,blank,same,rooms,y", 40, [](int i) {
    const Strings labels = {"", "Won", "won", "lost"};
    return fmt::format("{},n{},,1,{},{}", i, i, i % 4 == 3 ? "4+" : std::to_string(i % 4),
                       labels[std::min(i, 2 + i % 2)]);
  });
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, MakeSpec("y")));
  Strings warned;
  for (const auto& warning : model.record.warnings()) {
    warned.push_back(warning.reason() + " " + warning.column());
  }
  EXPECT_THAT(warned, testing::UnorderedElementsAre("ROWS_WITHOUT_TARGET y", "SIMILAR_LABELS y",
                                                    "RARE_CLASSES y", "IDENTIFIER_COLUMN row",
                                                    "IDENTIFIER_COLUMN name", "EMPTY_COLUMN blank",
                                                    "MIXED_COLUMN rooms", "CONSTANT_COLUMN same"));
  EXPECT_THAT(model.record.spec().features(), ElementsAre("row", "same", "rooms"));
}

TEST(Train, RefusalsNameTheCauseAndTheWayOut) {
  const std::string csv = SampleCsv(30);
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("amuont")), reason::kUnknownColumn,
                      {"did you mean \"amount\"?"}));
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("flag", "logistic")), reason::kUnknownLearner,
                      {"logistic_regression"}));
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("flag", "linear_regression")), reason::kMalformedValue,
                      {"line 2", "classifier"}));
  EXPECT_TRUE(Refused(TrainOn(csv, MakeSpec("amount", "logistic_regression")),
                      reason::kUnsuitableData, {"too many to be classes"}));
  EXPECT_TRUE(Refused(TrainOn(csv + "1,1,red,inf,no,low\n", MakeSpec("amount")),
                      reason::kMalformedValue, {"line 32", "\"amount\"", "finite"}));
  EXPECT_TRUE(Refused(TrainOn("x,y\n1,a\n2,a\n", MakeSpec("y")), reason::kUnsuitableData,
                      {"only one class"}));

  const std::string stray = csv + "unknown,1,red,1,no,low\n";
  v1::Spec spec = MakeSpec("flag");
  EXPECT_TRUE(Refused(TrainOn(stray, spec), reason::kMalformedValue,
                      {"line 32", "\"x\"", "\"unknown\"", "`spec.ignored_columns`"}));
  spec.add_ignored_columns("X");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(stray, spec));
  EXPECT_THAT(model.record.spec().ignored_columns(), Contains("x"));
  spec.add_features("flag");
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidRequest, {"both a target and"}));
}

}  // namespace
}  // namespace fitd
