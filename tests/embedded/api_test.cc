#include <thread>

#include "engine/runtime/model_file.h"
#include "tests/embedded/fixture.h"
#include "tests/support/allocations.h"

namespace fitd {
namespace {

using runtime::Cell;

class EmbeddedApi : public testing::Test {
 protected:
  static const std::string& File() {
    static const std::string bytes = [] {
      v1::Spec spec = MakeSpec("flag");
      for (const char* feature : {"x", "z", "colour"}) spec.add_features(feature);
      return BytesOf(TrainOn(SampleCsv(400), spec, 0.25).value());
    }();
    return bytes;
  }

  const runtime::Model model_ = runtime::Model::Load(File());
  const std::vector<fitd_cell> row_ = {Cell(0.5), Cell("-1.25"), Cell("blue")};
  std::array<double, 2> scores_{};
};

TEST_F(EmbeddedApi, DescribesTheModel) {
  EXPECT_EQ(model_.task(), "classification");
  EXPECT_THAT(model_.score_names(), testing::ElementsAre("no", "yes"));
  ASSERT_EQ(model_.inputs().size(), 3);
  EXPECT_EQ(model_.inputs()[2].name, "colour");
  EXPECT_EQ(model_.inputs()[2].type, "category");
}

TEST_F(EmbeddedApi, FaultsOfTheModelFileHaveTheServersReasons) {
  std::string damaged = File();
  damaged[damaged.size() / 2] ^= 1;
  std::string newer = File();
  newer[8] = kModelFormatVersion + 1;
  EXPECT_EQ(ReasonFrom([&] { runtime::Model::Load(damaged); }), "DAMAGED_FILE");
  EXPECT_EQ(ReasonFrom([&] { runtime::Model::Load(File().substr(0, 100)); }), "DAMAGED_FILE");
  EXPECT_EQ(ReasonFrom([&] { runtime::Model::Load({}); }), "DAMAGED_FILE");
  EXPECT_EQ(ReasonFrom([&] { runtime::Model::Load(newer); }), "NEWER_FORMAT");
  EXPECT_EQ(ReasonFrom([&] { runtime::Model::Open("/dev/zero"); }), "DAMAGED_FILE");
  EXPECT_EQ(ReasonFrom([&] { runtime::Model::Open("no such file"); }), "LOCAL_FILE");
  const std::string shifted = " " + File();
  EXPECT_EQ(runtime::Model::Load(std::span(shifted).subspan(1)).task(), "classification");
}

TEST_F(EmbeddedApi, FaultsOfTheRowsHaveTheServersReasons) {
  for (const fitd_cell& bad : {Cell("many"), Cell(HUGE_VAL), Cell("1\xFF")})
    EXPECT_EQ(ReasonFrom([&] { model_.Score(std::vector{bad, row_[1], row_[2]}, scores_); }),
              "MALFORMED_VALUE");
  EXPECT_EQ(ReasonFrom([&] { model_.Score(std::span(row_).first(2), scores_); }),
            "INVALID_REQUEST");
  EXPECT_EQ(ReasonFrom([&] { model_.Score(row_, std::span(scores_).first(1)); }),
            "INVALID_REQUEST");
  for (const auto& [csv, reason] : {std::pair{"x,z\n1,2\n", "UNKNOWN_COLUMN"},
                                    {"x,z,colour\n1,two,red\n", "MALFORMED_VALUE"}}) {
    const TextBatch text(csv);
    const std::string file = csv;
    EXPECT_EQ(ReasonFrom([&] { model_.Predict(text.schema, text.batch); }), reason);
    EXPECT_EQ(ReasonFrom([&] { PredictText(model_, file); }), reason);
  }
  const TextBatch text("x,z,colour\n1,two,red\n1,2,pink\n");
  const runtime::Result result = model_.Predict(text.schema, text.batch, {.continue_on_error = 1});
  EXPECT_THAT(std::string(result.Text("error", 0)), testing::HasSubstr("\"two\" is not a number"));
  EXPECT_EQ(result.Text("error", 1), "");
  EXPECT_THAT(std::string(result.details()), testing::HasSubstr(R"("unseen_values":["pink"])"));
}

TEST_F(EmbeddedApi, MisuseIsAnError) {
  const auto reason_of = [](fitd_error* error) {
    return ReasonFrom([&] { runtime::Error::Check(error); });
  };
  fitd_result* result = nullptr;
  const fitd_options unsized{};
  EXPECT_EQ(reason_of(fitd_model_open(nullptr, nullptr)), "INVALID_REQUEST");
  EXPECT_EQ(reason_of(fitd_predict_row(nullptr, nullptr, row_.data(), 3, &result)),
            "INVALID_REQUEST");
  EXPECT_EQ(reason_of(fitd_predict_row(model_.get(), &unsized, row_.data(), 3, &result)),
            "INVALID_REQUEST");
  EXPECT_EQ(ReasonFrom([&] { model_.Predict(row_, {.outputs = 1 << 20}); }), "INVALID_REQUEST");
  TextBatch text("x,z,colour\n1,2,red\n");
  text.batch.children[0]->n_buffers = 1;
  EXPECT_EQ(ReasonFrom([&] { model_.Predict(text.schema, text.batch); }), "INVALID_REQUEST");
  text.batch.release = nullptr;
  EXPECT_EQ(ReasonFrom([&] { model_.Predict(text.schema, text.batch); }), "INVALID_REQUEST");
  std::istringstream file(SampleCsv(3));
  EXPECT_THROW(
      model_.PredictFile(file, [](const runtime::Result&) { throw std::logic_error("mine"); }),
      std::logic_error);
}

TEST_F(EmbeddedApi, ARowAllocatesOnlyAtFirst) {
  v1::Spec spec = VisitsSpec("amount");
  SetOptions(spec, "title", {{"char_ngrams", false}});
  const runtime::Model crossed = Embedded(TrainOn(VisitsCsv(2000), spec).value());
  const std::vector visit = {Cell("u3"), Cell("i1"), runtime::kMissingCell, Cell(1.5),
                             Cell("1.25")};
  const auto allocations_of = [&](const runtime::Model& model, std::span<const fitd_cell> row,
                                  size_t scores) {
    model.Score(row, std::span(scores_).first(scores));
    const size_t before = allocations;
    model.Score(row, std::span(scores_).first(scores));
    return allocations - before;
  };
  EXPECT_EQ(allocations_of(model_, row_, 2), 0);
  EXPECT_EQ(allocations_of(crossed, visit, 1), 0);
}

TEST_F(EmbeddedApi, ALackOfMemoryIsAnError) {
  const TextBatch text(SampleCsv(3));
  const fitd_options options{
      .size = sizeof(options), .outputs = FITD_PROBABILITIES, .interval = 0.5};
  size_t failures = 0;
  for (fitd_result* result = nullptr; result == nullptr; fitd_result_free(result)) {
    allocation_limit = allocations + failures++;
    fitd_error* error =
        fitd_predict_arrow(model_.get(), &options, &text.schema, &text.batch, &result);
    allocation_limit = SIZE_MAX;
    ASSERT_STREQ(fitd_error_reason(error), result == nullptr ? "OUT_OF_MEMORY" : "");
    fitd_error_free(error);
  }
  EXPECT_GT(failures, 10);
}

TEST_F(EmbeddedApi, ThreadsShareAModel) {
  const std::string csv = SampleCsv(3000, 5);
  const std::string expected =
      PredictText(model_, csv, {.outputs = FITD_PROBABILITIES}).DebugString();
  model_.Score(row_, scores_);
  std::vector<std::jthread> threads;
  for (const int allowed : {0, 0, 2, 4}) {
    threads.emplace_back([&, allowed] {
      EXPECT_EQ(PredictText(model_, csv, {.outputs = FITD_PROBABILITIES, .threads = allowed})
                    .DebugString(),
                expected);
      std::array<double, 2> own{};
      for (int i = 0; i < 1000; ++i) model_.Score(row_, own);
      EXPECT_EQ(own, scores_);
    });
  }
}

TEST_F(EmbeddedApi, AnArrowColumnOutlivesItsResultAndItsBatch) {
  TextBatch text("x,z,colour\n9,9,red\n-3,0,red\n3,0,red\n");
  text.batch.offset = 1;
  text.batch.length = 2;
  ArrowSchema schema;
  ArrowArray batch;
  model_.Predict(text.schema, text.batch, {.outputs = FITD_PREDICTION | FITD_PROBABILITIES})
      .ToArrow(schema, batch);
  ASSERT_EQ(batch.n_children, 3);
  EXPECT_STREQ(schema.children[2]->name, "probability_yes");
  EXPECT_EQ(std::string_view(static_cast<const char*>(batch.children[0]->buffers[2]), 5), "noyes");
  ArrowArray moved = *batch.children[2];
  batch.children[2]->release = nullptr;
  batch.release(&batch);
  schema.release(&schema);
  EXPECT_GT(static_cast<const double*>(moved.buffers[1])[1], 0.8);
  moved.release(&moved);
}

}  // namespace
}  // namespace fitd
