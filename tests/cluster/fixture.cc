#include "tests/cluster/fixture.h"

#include <cmath>

namespace fitd {

Node::Node(Launch launch) : process(std::move(launch)) {
  std::tie(address, http_address) = AwaitAddresses(process);
  client.emplace(address, client::Options{.retry_for = absl::ZeroDuration(), .credentials = {}});
}

double Node::SlopeOf(const std::string& model) const {
  const auto reply = client->Predict(model, client::RowBuilder().Add({{"x", 1}}).Build());
  return reply.ok() ? std::round(reply->values()[0] * 1e6) / 1e6 : NAN;
}

double Node::Metric(const std::string& series) const {
  return ValueIn(HttpConnection(http_address).Ask("GET", "/metrics").body, series);
}

void Cluster::TearDown() {
  for (const Node& node : nodes_) {
    EXPECT_FALSE(node.HasLogged(PostgresServer::kPassword) ||
                 node.HasLogged(S3().keys().secret_key));
    if (HasFailure()) std::cerr << "The log of " << node.address << ":\n" << node.process.err();
  }
  EndToEnd::TearDown();
}

Launch Cluster::Member(Words flags) const {
  flags.insert(flags.end(), {"--catalog", catalog_, "--blobs", blobs_});
  Launch launch = Program("fitd", flags);
  launch.environment = {"AWS_ENDPOINT_URL=" + S3().options().endpoint,
                        "AWS_ACCESS_KEY_ID=" + S3().keys().access_key,
                        "AWS_SECRET_ACCESS_KEY=" + S3().keys().secret_key,
                        "FITD_LISTEN=127.0.0.1:0",
                        "FITD_HTTP_LISTEN=127.0.0.1:0",
                        "FITD_THREADS=1",
                        "FITD_DATA_DIR=" + Path("node" + std::to_string(nodes_.size()))};
  return launch;
}

Node& Cluster::Start(const std::string& role, const Words& flags) {
  Words all = {"--role", role};
  all.insert(all.end(), flags.begin(), flags.end());
  return nodes_.emplace_back(Member(all));
}

v1::ModelVersion Cluster::TrainLineOn(const Node& node, double slope) {
  return Must(node.client->Train("line", client::FileData(LineCsv(20, slope)),
                                 client::MakeSpec("y", "linear_regression")));
}

void Cluster::AwaitProgress(const Node& node, const std::string& job) {
  ASSERT_TRUE(Eventually([&] { return Must(node.client->GetJob(job)).progress() > 0; }));
  ASSERT_EQ(Must(node.client->GetJob(job)).state(), v1::JOB_STATE_RUNNING);
}

}  // namespace fitd
