#include <thread>

#include "tests/support/store_fixture.h"

namespace fitd {
namespace {

constexpr const char* kMigrations[] = {"CREATE TABLE notes (words TEXT, bytes BLOB)",
                                       "ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 5"};

class CatalogTest : public StoreFixture {
 protected:
  const std::unique_ptr<Catalog> catalog_ = OpenBareCatalog();
};

TEST_F(CatalogTest, KeepsParametersAsData) {
  FITD_ASSERT_OK(catalog_->Migrate(kMigrations));
  const std::string text = "'); DROP TABLE notes; -- ?1 é";
  const std::string bytes("a\0\xff", 3);
  FITD_ASSERT_OK(catalog_->Change(
      "INSERT INTO notes VALUES (?1, ?2, ?3), (?4, ?5, ?6)",
      {text, SqlBytes{bytes}, INT64_MAX, std::string_view(), SqlParameter(), INT64_MIN}));
  FITD_ASSERT_OK_AND_ASSIGN(
      const SqlRows rows,
      catalog_->Query("SELECT *, -1 FROM notes WHERE words IS NOT NULL ORDER BY stars DESC"));
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0][0].text, text);
  EXPECT_EQ(rows[0][1].text, bytes);
  EXPECT_EQ(rows[0][2].integer, INT64_MAX);
  EXPECT_EQ(rows[0][3].integer, -1);
  EXPECT_EQ(rows[1][0].type, SqlCell::Type::kText);
  EXPECT_EQ(rows[1][1].type, SqlCell::Type::kNull);
  EXPECT_EQ(rows[1][2].integer, INT64_MIN);
}

TEST_F(CatalogTest, AFailedTransactionLeavesNothing) {
  FITD_ASSERT_OK(catalog_->Migrate(kMigrations));
  const absl::Status status = catalog_->Transact([](Transaction& transaction) {
    FITD_RETURN_IF_ERROR(transaction.Run("INSERT INTO notes (words) VALUES ('lost')"));
    return Error(reason::kInUse, "changed my mind");
  });
  EXPECT_TRUE(Refused(status, reason::kInUse));
  EXPECT_TRUE(catalog_->Query("SELECT * FROM notes")->empty());
}

TEST_F(CatalogTest, MigratesAnOlderSchemaWholeOrNotAtAllAndRefusesANewerOne) {
  const auto first = std::span(kMigrations).first(1);
  FITD_ASSERT_OK(catalog_->Migrate(first));
  FITD_ASSERT_OK(catalog_->Change("INSERT INTO notes (words) VALUES ('kept')"));

  const std::string broken = std::string(kMigrations[1]) + "; DROP TABLE absent";
  const char* const failing[] = {kMigrations[0], broken.c_str()};
  EXPECT_TRUE(Refused(catalog_->Migrate(failing), reason::kStorageFailure));

  FITD_ASSERT_OK(catalog_->Migrate(kMigrations));
  FITD_ASSERT_OK_AND_ASSIGN(const SqlRows rows, catalog_->Query("SELECT words, stars FROM notes"));
  EXPECT_EQ(rows.at(0)[0].text, "kept");
  EXPECT_EQ(rows.at(0)[1].integer, 5);
  EXPECT_TRUE(Refused(catalog_->Migrate(first), reason::kNewerFormat, {"upgrade"}));
}

// With more threads than a pool has connections.
TEST_F(CatalogTest, WritersTakeTurns) {
  FITD_ASSERT_OK(catalog_->Migrate(kMigrations));
  FITD_ASSERT_OK(catalog_->Change("INSERT INTO notes (stars) VALUES (0)"));
  const auto increment = [](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(const SqlRows rows, transaction.Query("SELECT stars FROM notes"));
    return transaction.Run("UPDATE notes SET stars = ?1", {rows[0][0].integer + 1});
  };
  std::vector<std::jthread> writers;
  for (int i = 0; i < 12; ++i) {
    writers.emplace_back([&] {
      for (int step = 0; step < 10; ++step) FITD_ASSERT_OK(catalog_->Transact(increment));
    });
  }
  writers.clear();
  EXPECT_EQ(catalog_->Query("SELECT stars FROM notes")->at(0)[0].integer, 120);
}

TEST_F(CatalogTest, ALongReadSeesOneMomentAndHoldsNobodyUp) {
  FITD_ASSERT_OK(catalog_->Migrate(kMigrations));
  FITD_ASSERT_OK(catalog_->ReadAtLength([&](Transaction& reader) {
    EXPECT_TRUE(reader.Query("SELECT * FROM notes")->empty());
    FITD_RETURN_IF_ERROR(catalog_->Change("INSERT INTO notes (stars) VALUES (1)").status());
    EXPECT_TRUE(reader.Query("SELECT * FROM notes")->empty());
    return absl::OkStatus();
  }));
}

}  // namespace
}  // namespace fitd
