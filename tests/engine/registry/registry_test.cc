#include <thread>

#include "engine/evaluation/train.h"
#include "engine/search/select_model.h"
#include "engine/table/readers/file_reader.h"
#include "tests/support/registry_fixture.h"

namespace fitd {
namespace {

using testing::ElementsAre;

class RegistryTest : public RegistryFixture {
 protected:
  // Stores a version that always answers `value`.
  void AddConstant(const std::string& name, int value) {
    Add(name, fmt::format("x,y\n1,{}\n2,{}\n3,{}\n", value - 1, value, value + 1), "baseline");
  }

  void Add(const std::string& name, const std::string& csv, const std::string& learner) {
    ReadOptions options;
    v1::Spec spec;
    spec.add_targets("y");
    spec.set_learner(learner);
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model,
                              Train(spec, 0, *InferFile(csv, options), SelectModel));
    TempBlob file = TempBlobOf("");
    FITD_ASSERT_OK(
        WriteModelFile(model, [&](std::string_view piece) { return file.Append(piece); }));
    FITD_ASSERT_OK(registry_->versions.Import(name, std::move(file)));
  }

  // What the model answers, or -1 if it cannot be had.
  double PredictionOf(const std::string& reference) {
    const absl::StatusOr<ModelHandle> model = registry_->models.Resolve(reference);
    return model.ok() ? (*model)->pipeline.baseline[0] : -1;
  }

  absl::StatusOr<v1::AliasChange> Promote(const std::string& reference, int expected = -1) {
    v1::SetAliasRequest request;
    request.set_model(reference);
    request.set_alias("prod");
    if (expected >= 0) request.set_if_version(expected);
    return registry_->aliases.Set(request);
  }

  absl::StatusOr<v1::AliasChange> Rollback() {
    v1::RollbackAliasRequest request;
    request.set_model("m@prod");
    return registry_->aliases.Rollback(request);
  }

  absl::Status Delete(const std::string& reference, bool all_versions = false) {
    v1::DeleteVersionsRequest request;
    request.set_model(reference);
    request.set_all_versions(all_versions);
    return registry_->versions.Delete(request).status();
  }
};

TEST(Reference, HasOneSpellingForEachMeaning) {
  EXPECT_EQ(Reference::Parse("a-1.b:12")->version, 12);
  EXPECT_EQ(Reference::Parse("a@prod")->alias, "prod");
  for (const char* text : {"", "../a", "a b", "a:", "a:0", "a:03", "a:-1", "a:1x", "a:99999999999",
                           "a@", "a@b@c", "a:1@b", "~a"}) {
    EXPECT_TRUE(Refused(Reference::Parse(text), reason::kInvalidName)) << text;
  }
}

TEST_F(RegistryTest, ABareNameFollowsTheNewestVersionAndNumbersAreNeverReused) {
  AddConstant("m", 10);
  EXPECT_EQ(PredictionOf("m"), 10);
  AddConstant("m", 20);
  EXPECT_EQ(PredictionOf("m"), 20);
  FITD_ASSERT_OK(Delete("m:2"));
  EXPECT_EQ(PredictionOf("m"), 10);
  EXPECT_TRUE(
      Refused(registry_->models.Resolve("m:2"), reason::kModelNotFound, {"m:2 was deleted"}));
  EXPECT_TRUE(Refused(registry_->models.Resolve("m:9"), reason::kModelNotFound, {"newest is 1"}));
  EXPECT_TRUE(Refused(Delete("m"), reason::kInvalidRequest));
  FITD_ASSERT_OK(Delete("m", /*all_versions=*/true));
  EXPECT_EQ(CountBlobs(), 0);
  EXPECT_EQ(registry_->models.contents().bytes, 0);
  Reopen();
  AddConstant("m", 30);
  EXPECT_EQ(PredictionOf("m:3"), 30);
}

TEST_F(RegistryTest, RollbackUndoesMovesLikeAStack) {
  for (const int value : {10, 20, 30}) AddConstant("m", value);
  for (const char* reference : {"m:1", "m:2", "m:2", "m:3"}) FITD_ASSERT_OK(Promote(reference));
  FITD_ASSERT_OK(Rollback());
  EXPECT_EQ(PredictionOf("m@prod"), 20);
  FITD_ASSERT_OK(Promote("m:3"));
  Reopen();
  FITD_ASSERT_OK(Rollback());
  FITD_ASSERT_OK(Rollback());
  EXPECT_EQ(PredictionOf("m@prod"), 10);
  EXPECT_TRUE(Refused(Rollback(), reason::kNoEarlierVersion));

  v1::ListAliasHistoryRequest request;
  request.set_model("m");
  request.set_page_size(2);
  std::vector<int> versions;
  do {
    FITD_ASSERT_OK_AND_ASSIGN(const auto page, registry_->aliases.History(request));
    for (const v1::AliasChange& change : page.changes()) versions.push_back(change.version());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(versions, ElementsAre(1, 2, 3, 2, 3, 2, 1));
}

TEST_F(RegistryTest, AnAliasGuardsItsVersionAndMovesOnlyFromWhereItIsExpected) {
  AddConstant("m", 10);
  AddConstant("m", 20);
  FITD_ASSERT_OK(Promote("m:1", /*expected=*/0));
  EXPECT_TRUE(Refused(Promote("m:2", /*expected=*/0), reason::kAliasMoved, {"version 1"}));
  EXPECT_TRUE(Refused(Delete("m:1"), reason::kInUse, {"m@prod"}));
  FITD_ASSERT_OK(Promote("m:2", /*expected=*/1));
  FITD_ASSERT_OK(Delete("m:1"));
  EXPECT_TRUE(Refused(Rollback(), reason::kNoEarlierVersion, {"deleted"}));
  EXPECT_THAT(registry_->versions.Get("m")->aliases(), ElementsAre("prod"));
  EXPECT_TRUE(Refused(registry_->versions.Get("m@prd"), reason::kModelNotFound, {"\"prod\""}));
}

TEST_F(RegistryTest, AnAliasNeverMovesToADamagedVersion) {
  AddConstant("m", 10);
  AddConstant("m", 20);
  FITD_ASSERT_OK(Promote("m:1"));
  Damage(FindVersion(*registry_->store.catalog, "m:2")->blob);
  EXPECT_TRUE(Refused(Promote("m:2"), reason::kDamagedFile, {"m:2"}));
  EXPECT_EQ(PredictionOf("m@prod"), 10);
}

TEST_F(RegistryTest, VersionsThatShareAFileOutliveEachOther) {
  AddConstant("a", 10);
  AddConstant("b", 10);
  EXPECT_EQ(CountBlobs(), 1);
  FITD_ASSERT_OK(Delete("a:1"));
  EXPECT_EQ(PredictionOf("b"), 10);
}

TEST_F(RegistryTest, TheCacheDropsWhatWasUsedLongestAgo) {
  for (const char* name : {"a", "b", "c"}) AddConstant(name, 10);
  const size_t bytes = (*registry_->models.Resolve("a"))->bytes();
  Reopen(2 * bytes);
  const std::weak_ptr a = *registry_->models.Resolve("a");
  const std::weak_ptr b = *registry_->models.Resolve("b");
  EXPECT_EQ(PredictionOf("a"), 10);
  EXPECT_EQ(PredictionOf("c"), 10);
  EXPECT_FALSE(a.expired());
  EXPECT_TRUE(b.expired());
  EXPECT_EQ(PredictionOf("b"), 10);
  EXPECT_EQ(registry_->models.contents().bytes, 2 * bytes);
}

TEST_F(RegistryTest, AModelLargerThanTheCacheAndASmallOneDoNotEvictEachOther) {
  std::string csv = "x,y\n";
  for (int x = 0; x < 2000; ++x) csv += fmt::format("{},{}\n", x, x * 7919 % 1000);
  Add("forest", csv, "random_forest");
  AddConstant("small", 10);
  ASSERT_GT((*registry_->models.Resolve("forest"))->bytes(), 1 << 20);
  Reopen(1 << 20);
  for (int call = 0; call < 10; ++call)
    FITD_ASSERT_OK(registry_->models.Resolve(call % 2 == 0 ? "small" : "forest"));
  EXPECT_EQ(registry_->models.contents().loads, 2);
}

// With room for one model only, so that loading, eviction and deletion all race with the readers.
TEST_F(RegistryTest, ReadersNeverFailOrGoBackWhileVersionsComeAndGo) {
  Reopen(1);
  AddConstant("m", 1);
  FITD_ASSERT_OK(Promote("m:1"));
  std::atomic<int> promoted = 1;
  std::vector<std::jthread> readers;
  for (const char* reference : {"m@prod", "m@prod", "m"}) {
    readers.emplace_back([&, reference](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const int at_least = promoted;
        ASSERT_GE(PredictionOf(reference), at_least);
        std::this_thread::yield();
      }
    });
  }
  for (int version = 2; version <= 30; ++version) {
    AddConstant("m", version);
    FITD_ASSERT_OK(Promote("m"));
    promoted = version;
    FITD_ASSERT_OK(Delete(VersionName("m", version - 1)));
  }
}

TEST_F(RegistryTest, ListsVersionsInPagesByNameThenNumber) {
  for (int i = 0; i < 10; ++i) AddConstant("b", 5);
  AddConstant("a", 5);
  v1::ListVersionsRequest request;
  request.set_page_size(10);
  FITD_ASSERT_OK_AND_ASSIGN(const auto first, registry_->versions.List(request));
  EXPECT_EQ(first.model_versions(0).name(), "a");
  request.set_page_token(first.next_page_token());
  FITD_ASSERT_OK_AND_ASSIGN(const auto second, registry_->versions.List(request));
  ASSERT_EQ(second.model_versions_size(), 1);
  EXPECT_EQ(second.model_versions(0).version(), 10);
  EXPECT_EQ(second.next_page_token(), "");
}

TEST_F(RegistryTest, ListsByBytesAndByNumbersWhateverTheLocale) {
  for (const char* name : {"b", "a_b", "B", "a-b", "ab"}) FITD_ASSERT_OK(Upload(name, "x\n1\n"));
  const v1::ListDatasetsResponse datasets = *registry_->datasets.List({});
  std::vector<std::string> names;
  for (const v1::Dataset& dataset : datasets.datasets()) names.push_back(dataset.name());
  EXPECT_THAT(names, ElementsAre("B", "a-b", "a_b", "ab", "b"));

  for (int move = 1; move <= 11; ++move) {
    AddConstant("m", 5);
    FITD_ASSERT_OK(Promote("m"));
  }
  v1::ListAliasHistoryRequest request;
  request.set_model("m");
  EXPECT_EQ(registry_->aliases.History(request)->changes(0).version(), 11);
}

TEST_F(RegistryTest, ADatasetsNameIsKeptUnlessReplacingIsAskedFor) {
  FITD_ASSERT_OK(Upload("d", "x\n1\n"));
  FITD_ASSERT_OK(Upload("d", "x\n1\n"));
  EXPECT_TRUE(Refused(Upload("d", "x\n1\n2\n"), reason::kNameTaken, {"`replace`"}));
  EXPECT_TRUE(Refused(Upload("d", "x\n\"1\n", /*replace=*/true), reason::kMalformedFile));
  EXPECT_EQ(registry_->datasets.Get("d")->rows(), 1);
  FITD_ASSERT_OK(Upload("d", "x\n1\n2\n", /*replace=*/true));
  EXPECT_EQ(registry_->datasets.Get("d")->rows(), 2);
  EXPECT_EQ(CountBlobs(), 2);
  FITD_ASSERT_OK(registry_->datasets.Delete("d"));
  EXPECT_EQ(CountBlobs() + folder_.CountFiles("drafts"), 0);
}

TEST_F(RegistryTest, ADatasetKeepsItsSpellingAndSurvivesTheLossOfItsColumns) {
  FITD_ASSERT_OK(Upload("d", "price;n\n2,50;1\n3,00;2\n"));
  v1::Data data;
  data.set_dataset("d");
  const std::vector<Field> fields = {{"price", ColumnType::kCategory}, {"n", ColumnType::kNumber}};
  std::vector<Warning> warnings;
  const SqlRows blobs =
      *registry_->store.catalog->Query("SELECT source_blob, columns_blob FROM datasets");
  for (const bool damaged : {false, true}) {
    if (damaged) Damage(blobs[0][1].text);
    FITD_ASSERT_OK_AND_ASSIGN(
        const Table table,
        RequestData(registry_->datasets, data).Read(fields, RowPolicy::kSkipEmpty, warnings));
    EXPECT_EQ(table.columns[0].categories[0], "2,50");
    EXPECT_EQ(table.columns[1].numbers[1], 2);
  }
  Damage(blobs[0][0].text);
  EXPECT_TRUE(
      Refused(RequestData(registry_->datasets, data).Read(fields, RowPolicy::kSkipEmpty, warnings),
              reason::kDamagedFile, {"upload", "\"d\""}));
}

TEST_F(RegistryTest, ATemporaryDatasetIsUnlistedAndExpires) {
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Dataset dataset, Upload("", "x\n1\n"));
  EXPECT_EQ(registry_->datasets.List({})->datasets_size(), 0);
  registry_->datasets.ReleaseExpired();
  FITD_ASSERT_OK(registry_->datasets.Get(dataset.name()));
  FITD_ASSERT_OK(registry_->store.catalog->Change(
      "UPDATE datasets SET expire_seconds = expire_seconds - 3601"));
  registry_->datasets.ReleaseExpired();
  EXPECT_EQ(CountBlobs(), 0);
}

}  // namespace
}  // namespace fitd
