// The database fails over to a standby that lacks the last commits.
#include <cmath>

#include "tests/cluster/fixture.h"

namespace fitd {
namespace {

TEST_F(Cluster, ReplicasFollowAFailoverThatUndoesAVersionAndGivesItsNumberAgain) {
  PostgresServer primary;
  catalog_ = primary.NewDatabase();
  TrainLineOn(Start("all"), 1);
  Must(nodes_.front().client->SetAlias("line:1", "prod"));
  nodes_.clear();
  PostgresServer standby(catalog_);
  // The standby comes first, and must be passed over while it takes no writes.
  catalog_.insert(catalog_.find('@') + 1, fmt::format("127.0.0.1:{},", standby.port()));
  const Node& a = Start("all");
  const Node& b = Start("serve");

  const std::string lost = TrainLineOn(a, 2).model_id();
  Must(a.client->SetAlias("line:2", "prod"));
  EXPECT_EQ(b.SlopeOf("line@prod") + b.SlopeOf("line:2") + b.SlopeOf("line"), 6);
  EXPECT_TRUE(a.HasLogged(lost));

  primary.Kill();
  standby.Promote();
  EXPECT_TRUE(Eventually([&] {
    return b.SlopeOf("line@prod") == 1 && b.SlopeOf("line") == 1 && std::isnan(b.SlopeOf("line:2"));
  }));
  ASSERT_TRUE(Eventually([&] { return a.client->ListVersions().ok(); }));
  const v1::ModelVersion again = TrainLineOn(a, 5);
  EXPECT_EQ(again.version(), 2);
  EXPECT_NE(again.model_id(), lost);
  for (const Node& node : nodes_) {
    EXPECT_EQ(node.SlopeOf("line:2"), 5);
    EXPECT_EQ(Must(node.client->Predict("line:2", client::MatrixData(std::vector{1.0}))).model_id(),
              again.model_id());
  }
}

TEST_F(Cluster, EveryMachineDropsItsCopyOfWhatIsDeleted) {
  const Node& a = Start("all");
  const Node& b = Start("serve");
  TrainLineOn(a, 1);
  const std::string file = Must(b.client->ExportVersion("line"));
  const auto has_copy = [&] {
    return std::ranges::any_of(std::filesystem::recursive_directory_iterator(Path("node1")),
                               [&](const auto& entry) {
                                 return entry.is_regular_file() && ReadFile(entry.path()) == file;
                               });
  };
  ASSERT_TRUE(has_copy());
  Must(a.client->DeleteVersions("line:1"));
  EXPECT_TRUE(Eventually([&] { return !has_copy(); }));
}

}  // namespace
}  // namespace fitd
