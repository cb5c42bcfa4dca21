// kill -9 at seeded random moments during appends, outcomes and erasure, against a record of what
// the server has acknowledged.
#include <cmath>
#include <csignal>
#include <future>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

// Every change has a number, which is the value of all that it writes. An append or outcomes that a
// kill cut off may have happened or not, but not in part; the next check settles which. An erasure
// may be half done, and is sent again, as the client would.
class LogCrashes : public EndToEnd {
 protected:
  static constexpr int kKeys = 1000;
  static constexpr int kAppendedRows = 20;
  static constexpr size_t kOutcomesAtOnce = 4;

  enum class Kind { kAppend, kOutcomes, kErasure };
  struct Change {
    Kind kind = Kind::kAppend;
    int number = 0;
    std::set<std::string> keys;
  };

  // Every key has one logged prediction, of 0.
  void SetUp() override {
    StartServer();
    TrainLine(1);
    v1::LogSettings settings;
    settings.set_key("id");
    settings.set_inputs(true);
    Must(fitd().EnableLog("line", settings));
    std::string csv = "id,x\n";
    for (int i = 0; i < kKeys; ++i) csv += *keys_.insert(fmt::format("k{}", i)).first + ",0\n";
    Must(fitd().Predict("line", client::FileData(csv)));
    std::istringstream file(RowsOf(0));
    Must(fitd().UploadDataset("growing", client::Source::Stream(file)));
    appended_.assign(kAppendedRows, 0);
    // Predictions are stored later than they are acknowledged, and a clean stop stores them all.
    ASSERT_EQ(StopServer(), 0);
    StartServer();
  }

  static std::string RowsOf(int number) {
    std::string csv = "x,row\n";
    for (int row = 0; row < kAppendedRows; ++row) csv += fmt::format("{},{}\n", number, row);
    return csv;
  }

  // Returns the change that failed.
  Change ChangeThings(const client::Client& server, std::mt19937 random) {
    while (true) {
      Change change{.kind = static_cast<Kind>(random() % 3), .number = ++last_number_};
      // A fast disk must not use up the keys.
      if (change.kind == Kind::kErasure && keys_.size() < kKeys / 2) continue;
      const size_t count = change.kind == Kind::kOutcomes  ? kOutcomesAtOnce
                           : change.kind == Kind::kErasure ? 1
                                                           : 0;
      // From the first few, so that outcomes are often corrected, and erased.
      while (change.keys.size() < count)
        change.keys.insert(*std::next(keys_.begin(), static_cast<int>(random() % 30)));
      const absl::Status status = Send(server, change);
      EXPECT_TRUE(status.ok() || absl::IsUnavailable(status)) << status;
      if (!status.ok()) return change;
      Remember(change);
    }
  }

  static absl::Status Send(const client::Client& server, const Change& change) {
    if (change.kind == Kind::kErasure)
      return server.EraseKeys("line", {*change.keys.begin()}).status();
    if (change.kind == Kind::kAppend) {
      std::istringstream file(RowsOf(change.number));
      return server.AppendDataset("growing", client::Source::Stream(file)).status();
    }
    client::RowBuilder rows;
    for (const std::string& key : change.keys) rows.Add({{"id", key}, {"y", change.number}});
    return server.RecordOutcomes("line", rows.Build()).status();
  }

  void Remember(const Change& change) {
    if (change.kind == Kind::kAppend)
      appended_.insert(appended_.end(), kAppendedRows, change.number);
    for (const std::string& key : change.keys) {
      if (change.kind == Kind::kOutcomes) {
        outcomes_[key] = change.number;
      } else {
        keys_.erase(key);
        outcomes_.erase(key);
        erased_.push_back(key);
      }
    }
  }

  bool HasHappened(const Change& change) const {
    if (change.kind == Kind::kAppend)
      return Must(fitd().GetDataset("growing")).rows() > appended_.size();
    const std::vector<v1::LogRecord> records = Must(fitd().LookUpKey("line", *change.keys.begin()));
    return std::ranges::any_of(records, [&](const v1::LogRecord& record) {
      return record.version() == 0 && record.outcome().at("y").number_value() == change.number;
    });
  }

  // As every prediction is 0, the mean error is the mean of the latest outcomes.
  void CheckLog() const {
    const v1::Performance performance = Must(fitd().GetPerformance("line"));
    ASSERT_EQ(performance.versions_size(), 1);
    const v1::VersionPerformance& live = performance.versions(0);
    ASSERT_EQ(live.predictions(), keys_.size());
    ASSERT_EQ(live.rows(), outcomes_.size());
    if (outcomes_.empty()) return;
    double sum = 0;
    for (const auto& [key, outcome] : outcomes_) sum += outcome;
    ASSERT_NEAR(live.metrics().at("mae") * live.rows(), sum, 0.1);
  }

  // By a model without a log.
  void CheckDataset() const {
    const client::Predictions read = Must(fitd().Predict("reader", client::DatasetData("growing")));
    std::vector<int> found;
    for (const double x : read.values()) found.push_back(static_cast<int>(std::lround(x)));
    ASSERT_EQ(found, appended_);
  }

  int last_number_ = 0;
  std::vector<int> appended_;
  std::set<std::string> keys_;
  std::map<std::string, int> outcomes_;
  std::vector<std::string> erased_;
};

TEST_F(LogCrashes, NothingAcknowledgedIsLostAndNothingErasedComesBack) {
  constexpr int kRounds = 50;
  Must(fitd().Train("reader", client::FileData(LineCsv(20, 1)),
                    client::MakeSpec("y", "linear_regression")));
  std::mt19937 random(1);
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const client::Client hasty(fitd().address(), {.retry_for = absl::ZeroDuration()});
    FITD_ASSERT_OK(hasty.Health());
    auto changes = std::async(std::launch::async, [&, seed = random()] {
      return ChangeThings(hasty, std::mt19937(seed));
    });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 50'000));
    server().Signal(SIGKILL);
    const Change cut_off = changes.get();
    StartServer();
    if (cut_off.kind == Kind::kErasure) {
      FITD_ASSERT_OK(Send(fitd(), cut_off));
    }
    if (cut_off.kind == Kind::kErasure || HasHappened(cut_off)) Remember(cut_off);
    CheckLog();
    CheckDataset();
  }
  for (const std::string& key : erased_)
    EXPECT_THAT(Must(fitd().LookUpKey("line", key)), testing::IsEmpty()) << key;
  EXPECT_GT(erased_.size(), 5);
  EXPECT_GT(appended_.size(), 5 * kAppendedRows);
  EXPECT_FALSE(outcomes_.empty());
}

}  // namespace
}  // namespace fitd
