#include "engine/store/store.h"

#include <fcntl.h>

#include <fstream>

#include "engine/store/digest.h"
#include "tests/support/store_fixture.h"

namespace fitd {
namespace {

class BlobStoreTest : public StoreFixture {
 protected:
  Blob Put(std::string_view bytes) {
    TempBlob temp_blob = blobs_.NewTempBlob().value();
    EXPECT_TRUE(temp_blob.Append(bytes).ok());
    return blobs_.Publish(temp_blob).value();
  }

  absl::Status Refer(const Blob& blob) {
    return store_.catalog->Transact([&](Transaction& transaction) {
      FITD_RETURN_IF_ERROR(blob.enlist(transaction));
      return transaction.Run("INSERT INTO datasets VALUES (?1, ?2, 0, '', NULL, ?3, ?3, 1, 1, 0)",
                             {RandomId(), blob.hash, SqlBytes()});
    });
  }

  void DeleteRecords(const std::string& hash) {
    FITD_ASSERT_OK(store_.catalog->Change("DELETE FROM datasets"));
    blobs_.Collect(hash);
  }

  Store store_ = Store::Open(options_).value();
  BlobStore& blobs_ = *store_.blobs;
};

// The first example of FIPS 180.
const std::string kHashOfAbc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

TEST_F(BlobStoreTest, NamesABlobByItsSha256AndKeepsItWhileItIsUsed) {
  EXPECT_EQ(Put("abc").hash, kHashOfAbc);
  EXPECT_EQ(CountBlobs(), 0);
  FITD_ASSERT_OK(Refer(Put("abc")));
  FITD_ASSERT_OK(Refer(Put("abc")));
  blobs_.Collect(kHashOfAbc);
  EXPECT_EQ(CountBlobs(), 1);
  EXPECT_EQ(blobs_.Map(kHashOfAbc).value()->bytes(), "abc");
  DeleteRecords(kHashOfAbc);
  EXPECT_TRUE(Refused(blobs_.Fetch(kHashOfAbc), reason::kDamagedFile, {"missing"}));
  EXPECT_EQ(CountBlobs() + folder_.CountFiles("drafts"), 0);
}

TEST_F(BlobStoreTest, ADeletionSparesTheSameBytesOnTheirWayIn) {
  FITD_ASSERT_OK(Refer(Put("abc")));
  const Blob again = Put("abc");
  DeleteRecords(kHashOfAbc);
  FITD_ASSERT_OK(Refer(again));
  EXPECT_EQ(blobs_.Map(kHashOfAbc).value()->bytes(), "abc");
}

TEST_F(BlobStoreTest, AKeeperPostponesDeletions) {
  FITD_ASSERT_OK(Refer(Put("abc")));
  FITD_ASSERT_OK_AND_ASSIGN(auto keeper, blobs_.KeepAll());
  DeleteRecords(kHashOfAbc);
  FITD_ASSERT_OK(blobs_.Fetch(kHashOfAbc));
  keeper.reset();
  EXPECT_EQ(CountBlobs(), 0);
}

TEST_F(BlobStoreTest, NoticesAnAlteredBlobAndHealsWhenItIsStoredAgain) {
  FITD_ASSERT_OK(Refer(Put("abc")));
  Damage(kHashOfAbc);
  EXPECT_TRUE(Refused(blobs_.Fetch(kHashOfAbc), reason::kDamagedFile, {"damaged"}));
  FITD_ASSERT_OK(Refer(Put("abc")));
  FITD_ASSERT_OK(blobs_.Fetch(kHashOfAbc));
}

TEST(Store, SweepsWhatACrashLeftAndNothingElse) {
  const ScratchFolder folder;
  FITD_ASSERT_OK(Store::Open({folder.path()}));
  for (const std::string& name : {"/drafts/" + RandomId(), "/blobs/" + std::string(64, 'a'),
                                  std::string("/drafts/novel.txt")}) {
    std::ofstream(folder.path() + name) << "x";
  }
  FITD_ASSERT_OK(Store::Open({folder.path()}));
  EXPECT_EQ(folder.CountFiles("blobs"), 0);
  EXPECT_EQ(folder.CountFiles("drafts"), 1);
}

TEST(Store, RefusesAFolderThatIsInUseOrHasLostItsCatalog) {
  const ScratchFolder folder;
  {
    FITD_ASSERT_OK_AND_ASSIGN(const Store store, Store::Open({folder.path()}));
    EXPECT_TRUE(Refused(Store::Open({folder.path()}), reason::kInUse, {"--data-dir"}));
  }
  std::ofstream(folder.path() + "/blobs/" + std::string(64, 'a')) << "a model";
  std::filesystem::remove(folder.path() + "/catalog.sqlite");
  EXPECT_TRUE(Refused(Store::Open({folder.path()}), reason::kDamagedFile, {"catalog.sqlite"}));
  EXPECT_EQ(folder.CountFiles("blobs"), 1);
}

TEST(File, ReportsAFullDisk) {
  FITD_ASSERT_OK_AND_ASSIGN(const File full, File::Open("/dev/full", O_WRONLY));
  EXPECT_TRUE(Refused(full.Write("x"), reason::kDiskFull));
}

}  // namespace
}  // namespace fitd
