#include <atomic>
#include <numeric>
#include <thread>

#include "engine/base/archive.h"
#include "engine/base/parallel.h"
#include "engine/base/params.h"
#include "engine/base/random.h"
#include "engine/base/wording.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::ElementsAre;

std::string SampleArchive() {
  ArchiveWriter out;
  out.Put("weights", std::vector<double>{1.5, -2});
  out.Section("tree").PutScalar<int32_t>("depth", 7);
  out.PutStrings("labels", std::vector<std::string>{"no", "", "yes"});
  return out.Bytes();
}

TEST(Archive, ReadsBackWhatWasWritten) {
  const std::string bytes = SampleArchive();
  FITD_ASSERT_OK_AND_ASSIGN(const ArchiveReader in, ArchiveReader::Open(bytes));
  EXPECT_THAT(*in.GetFinite("weights", 2), ElementsAre(1.5, -2));
  EXPECT_EQ(*in.Section("tree").GetScalar<int32_t>("depth"), 7);
  EXPECT_THAT(*in.GetStrings("labels"), ElementsAre("no", "", "yes"));
  EXPECT_TRUE(Refused(in.Get<float>("weights"), reason::kDamagedFile, {"type"}));
  EXPECT_TRUE(Refused(in.Get<double>("weights", 3), reason::kDamagedFile, {"size"}));
  EXPECT_TRUE(Refused(in.Get<double>("depth"), reason::kDamagedFile, {"missing"}));
}

TEST(Archive, RefusesEveryTruncation) {
  const std::string bytes = SampleArchive();
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_TRUE(Refused(ArchiveReader::Open({bytes.data(), size}), reason::kDamagedFile)) << size;
  }
}

TEST(Wording, QuotesKeepTextShortAndOnOneLine) {
  EXPECT_EQ(Quote("a\n\"b\x1b"), R"("a\n\"b\x1b")");
  EXPECT_EQ(Quote("größe"), "\"größe\"");
  EXPECT_EQ(Quote("caf\xe9"), R"("caf\xe9")");
  EXPECT_LT(Quote(std::string(10000, 'x')).size(), 80);
}

TEST(Wording, SuggestsTheNearestNameOrListsAll) {
  const std::vector<std::string> names = {"species", "island", "y"};
  EXPECT_EQ(Suggest("Specie", names), R"(did you mean "species"?)");
  EXPECT_EQ(Suggest("z", names), R"(choose from "species", "island", "y")");
}

TEST(Params, ChecksNamesTypesAndRanges) {
  const std::vector<ParamSpec> table = {
      {"depth", ParamType::kInteger, "auto", {.low = 1, .high = 9}, {"auto"}},
      {"rate", ParamType::kNumber, 0.1, {.low = 0, .excludes_low = true}}};
  const auto resolve = [&](const ParamMap& given) {
    return Params::Resolve(table, given, "parameter", "trees");
  };
  EXPECT_EQ(resolve({})->Choice("depth"), "auto");
  EXPECT_EQ(resolve({{"depth", 3.0}})->Integer("depth"), 3);
  EXPECT_TRUE(Refused(resolve({{"depth", 2.5}}), reason::kInvalidParameter, {"from 1 to 9"}));
  EXPECT_TRUE(Refused(resolve({{"rate", 0.0}}), reason::kInvalidParameter, {"above 0"}));
  EXPECT_TRUE(Refused(resolve({{"rate", true}}), reason::kInvalidParameter));
  EXPECT_TRUE(Refused(resolve({{"rte", 1.0}}), reason::kUnknownParameter, {"\"rate\"?"}));
}

TEST(Random, HasTheMomentsOfItsDistributions) {
  constexpr int kDraws = 100000;
  Random random(3);
  double uniform = 0;
  double squares = 0;
  for (int i = 0; i < kDraws; ++i) {
    uniform += random.Uniform() / kDraws;
    squares += std::pow(random.Normal(), 2) / kDraws;
  }
  EXPECT_NEAR(uniform, 0.5, 0.005);
  EXPECT_NEAR(squares, 1, 0.02);
  EXPECT_NE(Random(3, 1).Next(), Random(3, 2).Next());
}

TEST(Parallel, BlocksCoverEachItemOnce) {
  std::vector<int> visits(1001);
  ParallelBlocks(visits.size(), 64, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_THAT(visits, testing::Each(1));
}

TEST(Parallel, ALoopThatReturnsHasDoneAllItsWorkEvenIfAnOuterOneHasFailed) {
  std::atomic<bool> has_started = false;
  std::atomic<size_t> skipped = 0;
  const auto work = [&](size_t task) {
    if (task == 0) {
      for (int i = 0; i < 200 && !has_started; ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      throw std::runtime_error("the first task fails");
    }
    has_started = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::atomic<size_t> done = 0;
    ParallelFor(100, [&](size_t) { ++done; });
    skipped += 100 - done;
  };
  EXPECT_THROW(ParallelFor(2, work), std::runtime_error);
  EXPECT_EQ(skipped, 0);
}

}  // namespace
}  // namespace fitd
