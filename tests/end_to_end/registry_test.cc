// Versions, aliases and model files.
#include <atomic>
#include <sstream>
#include <thread>

#include "client/connection.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Registry : public EndToEnd {
 protected:
  // Stores line:1, line:2 and line:3, whose slopes are 10, 20 and 30.
  void SetUp() override {
    EndToEnd::SetUp();
    for (const double slope : {10, 20, 30}) TrainLine(slope);
  }

  absl::StatusOr<v1::ModelVersion> Import(const std::string& bytes) const {
    std::istringstream file(bytes);
    return fitd().ImportVersion("copy", client::Source::Stream(file));
  }
};

TEST_F(Registry, AliasesMoveAndRollBackAcrossACrash) {
  for (const char* version : {"line:1", "line:2", "line:3"}) Must(fitd().SetAlias(version, "prod"));
  EXPECT_EQ(Must(fitd().RollbackAlias("line@prod")).version(), 2);
  StartServer();
  EXPECT_EQ(SlopeOf("line@prod"), 20);
  EXPECT_EQ(SlopeOf("line"), 30);
  EXPECT_THAT(Must(fitd().GetVersion("line:2")).aliases(), ElementsAre("prod"));
  Must(fitd().RollbackAlias("line@prod"));
  EXPECT_EQ(SlopeOf("line@prod"), 10);
  EXPECT_TRUE(Refused(fitd().RollbackAlias("line@prod"), reason::kNoEarlierVersion));
  Must(fitd().DeleteAlias("line@prod"));
  EXPECT_TRUE(Refused(fitd().GetVersion("line@prod"), reason::kModelNotFound));

  std::vector<int> targets;
  for (const auto& change : Must(fitd().ListAliasHistory("line")))
    targets.push_back(change.version());
  EXPECT_THAT(targets, ElementsAre(0, 1, 2, 3, 2, 1));
}

TEST_F(Registry, AConditionalMoveNeedsTheExpectedVersion) {
  Must(fitd().SetAlias("line:1", "prod", 0));
  EXPECT_TRUE(Refused(fitd().SetAlias("line:2", "prod", 0), reason::kAliasMoved));
  EXPECT_TRUE(Refused(fitd().SetAlias("line:2", "prod", 3), reason::kAliasMoved));
  Must(fitd().SetAlias("line:2", "prod", 1));
  EXPECT_TRUE(Refused(fitd().RollbackAlias("line@prod", 1), reason::kAliasMoved));
  EXPECT_TRUE(Refused(fitd().DeleteAlias("line@prod", 1), reason::kAliasMoved));
  EXPECT_EQ(SlopeOf("line@prod"), 20);
}

TEST_F(Registry, SwappingAnAliasUnderLoadFailsNoRequest) {
  Must(fitd().SetAlias("line:1", "prod"));
  // Without retries, which could hide a failure.
  const client::Client caller(fitd().address(), {.retry_for = absl::ZeroDuration()});
  const v1::Data row = client::RowBuilder().Add({{"x", 1}}).Build();
  std::atomic<int> answered = 0;
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++answered) {
        const auto prediction = caller.Predict("line@prod", row);
        EXPECT_TRUE(prediction.ok()) << prediction.status();
        if (!prediction.ok()) continue;
        EXPECT_NEAR(prediction->values()[0], 10 * (prediction->model().back() - '0'), 1e-9);
      }
    });
  }
  for (int swap = 1; swap <= 30 && !HasFailure(); ++swap) {
    const int version = 1 + swap % 3;
    Must(fitd().SetAlias(fmt::format("line:{}", version), "prod"));
    EXPECT_EQ(SlopeOf("line@prod"), 10 * version);
    const int before = answered;
    ASSERT_TRUE(Eventually([&] { return answered > before + 10; }));
  }
}

TEST_F(Registry, WhatAnAliasUsesCannotBeDeletedAndNumbersAreNotReused) {
  Must(fitd().SetAlias("line:1", "prod"));
  EXPECT_TRUE(Refused(fitd().DeleteVersions("line:1"), reason::kInUse, {"prod"}));
  EXPECT_TRUE(Refused(fitd().DeleteVersions("line", true), reason::kInUse));
  EXPECT_TRUE(absl::IsInvalidArgument(fitd().DeleteVersions("line").status()));
  EXPECT_THAT(Must(fitd().ListVersions("line")), SizeIs(3));

  EXPECT_THAT(Must(fitd().DeleteVersions("line:3")), ElementsAre(3));
  EXPECT_EQ(SlopeOf("line"), 20);
  Must(fitd().DeleteAlias("line@prod"));
  EXPECT_THAT(Must(fitd().DeleteVersions("line", true)), ElementsAre(1, 2));
  EXPECT_TRUE(Refused(fitd().Predict("line", client::FileData("x\n1\n")), reason::kModelNotFound));
  EXPECT_EQ(TrainLine(40).version(), 4);
}

TEST_F(Registry, AnExportedVersionImportsUnlessItIsDamaged) {
  const std::string file = Must(fitd().ExportVersion("line:2"));
  std::string flipped = file;
  flipped[file.size() / 2] ^= 1;
  for (const std::string& damaged : {flipped, file.substr(0, file.size() - 1), file + "x"}) {
    EXPECT_TRUE(Refused(Import(damaged), reason::kDamagedFile));
  }
  for (const std::string& other : {std::string(), LineCsv(50, 1)})
    EXPECT_EQ(client::ReasonOf(Import(other).status()), "UNSUPPORTED_MODEL");
  EXPECT_THAT(Must(fitd().ListVersions()), SizeIs(3));

  const v1::ModelVersion copy = Must(Import(file));
  EXPECT_EQ(copy.version(), 1);
  EXPECT_THAT(copy.provenance().job_id(), IsEmpty());
  EXPECT_EQ(copy.provenance().data_hash(),
            Must(fitd().GetVersion("line:2")).provenance().data_hash());
  EXPECT_EQ(SlopeOf("copy"), 20);
}

TEST_F(Registry, ListsComeInPages) {
  const client::Connection connection(fitd().address(), {});
  v1::ListVersionsRequest request;
  request.set_page_size(2);
  std::vector<std::vector<int>> pages;
  do {
    v1::ListVersionsResponse page;
    FITD_ASSERT_OK(connection.Call(request, page, absl::InfiniteFuture()));
    pages.emplace_back();
    for (const auto& version : page.model_versions()) pages.back().push_back(version.version());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(pages, ElementsAre(ElementsAre(1, 2), ElementsAre(3)));
}

}  // namespace
}  // namespace fitd
