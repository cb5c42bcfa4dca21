#include "engine/store/store.h"

#include <fcntl.h>

#include <fstream>

#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

absl::StatusOr<Blob> Put(BlobStore& blobs, std::string_view bytes) {
  FITD_ASSIGN_OR_RETURN(Draft draft, blobs.NewDraft());
  FITD_RETURN_IF_ERROR(draft.Append(bytes));
  return blobs.Publish(std::move(draft));
}

constexpr const char* kMigrations[] = {"CREATE TABLE notes (text TEXT, bytes BLOB)",
                                       "ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 5"};

TEST(Catalog, KeepsParametersAsData) {
  const ScratchFolder folder;
  FITD_ASSERT_OK_AND_ASSIGN(const auto catalog, Catalog::Open(folder.path() + "/db", kMigrations));
  const std::string text = "'); DROP TABLE notes; --";
  const std::string bytes("a\0b", 3);
  FITD_ASSERT_OK(catalog->Query("INSERT INTO notes VALUES (?1, ?2, ?3), (?4, NULL, 1)",
                                {text, SqlBytes{bytes}, INT64_MAX, std::string_view()}));
  FITD_ASSERT_OK_AND_ASSIGN(const SqlRows rows,
                            catalog->Query("SELECT * FROM notes WHERE text IS NOT NULL"));
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0][0].text, text);
  EXPECT_EQ(rows[0][1].text, bytes);
  EXPECT_EQ(rows[0][2].integer, INT64_MAX);
}

TEST(Catalog, AFailedTransactionLeavesNothing) {
  const ScratchFolder folder;
  FITD_ASSERT_OK_AND_ASSIGN(const auto catalog, Catalog::Open(folder.path() + "/db", kMigrations));
  EXPECT_TRUE(Refused(catalog->Transact([](Transaction& transaction) {
    FITD_RETURN_IF_ERROR(transaction.Run("INSERT INTO notes (text) VALUES ('lost')"));
    return Error(reason::kInUse, "changed my mind");
  }),
                      reason::kInUse));
  EXPECT_TRUE(catalog->Query("SELECT * FROM notes")->empty());
}

TEST(Catalog, MigratesAnOlderSchemaWholeOrNotAtAllAndRefusesANewerOne) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/db";
  const auto first = std::span(kMigrations).first(1);
  FITD_ASSERT_OK((*Catalog::Open(path, first))->Query("INSERT INTO notes (text) VALUES ('kept')"));

  const std::string broken = std::string(kMigrations[1]) + "; NONSENSE";
  const char* const failing[] = {kMigrations[0], broken.c_str()};
  EXPECT_TRUE(Refused(Catalog::Open(path, failing), reason::kStorageFailure));

  FITD_ASSERT_OK_AND_ASSIGN(const auto catalog, Catalog::Open(path, kMigrations));
  FITD_ASSERT_OK_AND_ASSIGN(const SqlRows rows, catalog->Query("SELECT text, stars FROM notes"));
  EXPECT_EQ(rows.at(0)[0].text, "kept");
  EXPECT_EQ(rows.at(0)[1].integer, 5);
  EXPECT_TRUE(Refused(Catalog::Open(path, first), reason::kNewerFormat, {"upgrade"}));
}

TEST(BlobStore, NamesABlobByItsSha256AndKeepsItWhilePinnedOrUsed) {
  const ScratchFolder folder;
  bool used = false;
  FITD_ASSERT_OK_AND_ASSIGN(const auto blobs,
                            BlobStore::Open(folder.path(), [&](const auto&) { return used; }));
  FITD_ASSERT_OK_AND_ASSIGN(Blob blob, Put(*blobs, "abc"));
  const std::string hash = blob.hash;
  // The first example of FIPS 180.
  EXPECT_EQ(hash, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  FITD_ASSERT_OK(Put(*blobs, "abc"));
  blobs->Collect(hash);
  EXPECT_EQ(folder.CountFiles("blobs"), 1);

  used = true;
  blob = {};
  FITD_ASSERT_OK(blobs->VerifiedPath(hash));
  used = false;
  blobs->Collect(hash);
  EXPECT_TRUE(Refused(blobs->VerifiedPath(hash), reason::kDamagedFile, {"missing"}));
  EXPECT_EQ(folder.CountFiles("drafts"), 0);
}

TEST(BlobStore, NoticesAnAlteredBlobAndHealsWhenItIsStoredAgain) {
  const ScratchFolder folder;
  FITD_ASSERT_OK_AND_ASSIGN(const auto blobs,
                            BlobStore::Open(folder.path(), [](const auto&) { return true; }));
  FITD_ASSERT_OK_AND_ASSIGN(const Blob blob, Put(*blobs, "abc"));
  std::ofstream(*blobs->VerifiedPath(blob.hash)) << "ab";
  EXPECT_TRUE(Refused(blobs->VerifiedPath(blob.hash), reason::kDamagedFile, {"damaged"}));
  FITD_ASSERT_OK(Put(*blobs, "abc"));
  FITD_ASSERT_OK(blobs->VerifiedPath(blob.hash));
}

TEST(Store, SweepsWhatACrashLeftAndNothingElse) {
  const ScratchFolder folder;
  FITD_ASSERT_OK(Store::Open(folder.path()));
  for (const std::string& name : {"/drafts/" + RandomId(), "/blobs/" + std::string(64, 'a'),
                                  std::string("/drafts/novel.txt")}) {
    std::ofstream(folder.path() + name) << "x";
  }
  FITD_ASSERT_OK(Store::Open(folder.path()));
  EXPECT_EQ(folder.CountFiles("blobs"), 0);
  EXPECT_EQ(folder.CountFiles("drafts"), 1);
}

TEST(Store, RefusesAFolderThatIsInUseOrHasLostItsCatalog) {
  const ScratchFolder folder;
  {
    FITD_ASSERT_OK_AND_ASSIGN(const Store store, Store::Open(folder.path()));
    EXPECT_TRUE(Refused(Store::Open(folder.path()), reason::kInUse, {"--data-dir"}));
  }
  std::ofstream(folder.path() + "/blobs/" + std::string(64, 'a')) << "a model";
  std::filesystem::remove(folder.path() + "/catalog.sqlite");
  EXPECT_TRUE(Refused(Store::Open(folder.path()), reason::kDamagedFile, {"catalog.sqlite"}));
  EXPECT_EQ(folder.CountFiles("blobs"), 1);
}

TEST(File, ReportsAFullDisk) {
  FITD_ASSERT_OK_AND_ASSIGN(const File full, File::Open("/dev/full", O_WRONLY));
  EXPECT_TRUE(Refused(full.Write("x"), reason::kDiskFull));
}

}  // namespace
}  // namespace fitd
