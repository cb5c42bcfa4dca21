// Blobs outside the data folder. These need no server, since a folder can stand for the bucket.

#include <fstream>

#include "engine/store/digest.h"
#include "engine/store/reasons.h"
#include "engine/store/store.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

class SharedBlobsTest : public testing::Test {
 protected:
  absl::StatusOr<Store> Open(const std::string& data, const std::string& blobs) const {
    return Store::Open(
        {.folder = Path(data), .blobs = blobs.empty() ? "" : Path(blobs), .cache_mb = 1});
  }
  std::string Path(const std::string& name) const { return folder_.path() + "/" + name; }

  // Returns the hash.
  static std::string Keep(Store& store, const std::string& bytes) {
    TempBlob temp_blob = store.blobs->NewTempBlob().value();
    EXPECT_TRUE(temp_blob.Append(bytes).ok());
    const Blob blob = store.blobs->Publish(temp_blob).value();
    EXPECT_TRUE(store.catalog->Transact(blob.enlist).ok());
    EXPECT_TRUE(store.catalog
                    ->Change("INSERT INTO datasets VALUES (?1, ?1, 0, '', NULL, '', '', 1, 1, 0)",
                             {blob.hash})
                    .ok());
    return blob.hash;
  }

  ScratchFolder folder_;
};

TEST_F(SharedBlobsTest, TheCacheStaysWithinItsBoundButKeepsWhatIsInUse) {
  FITD_ASSERT_OK_AND_ASSIGN(Store store, Open("data", "bucket"));
  std::vector<std::string> hashes;
  for (const char byte : {'a', 'b', 'c'}) hashes.push_back(Keep(store, std::string(400'000, byte)));
  EXPECT_EQ(folder_.CountFiles("data/cache"), 2);
  EXPECT_FALSE(std::filesystem::exists(Path("data/cache/" + hashes[0])));

  std::vector<BlobFile> held;
  for (const std::string& hash : hashes) held.push_back(store.blobs->Fetch(hash).value());
  EXPECT_EQ(folder_.CountFiles("data/cache"), 3);
  std::ofstream(held[2].path) << "a damaged copy";
  EXPECT_EQ(store.blobs->Map(hashes[2]).value()->bytes(), std::string(400'000, 'c'));
  held.clear();
  EXPECT_EQ(folder_.CountFiles("data/cache"), 2);
}

TEST_F(SharedBlobsTest, SweepsOnlyOldObjectsThatNothingNames) {
  FITD_ASSERT_OK_AND_ASSIGN(Store store, Open("data", "bucket"));
  const std::string hash = Keep(store, "used");
  const std::string old_but_used = "blobs/" + hash + ".1000." + RandomId();
  FITD_ASSERT_OK(store.catalog->Change("UPDATE blob_objects SET object = ?1", {old_but_used}));
  const std::string abandoned = "blobs/" + hash + ".1000." + RandomId();
  for (const std::string& name : {old_but_used, abandoned, std::string("blobs/novel.txt")}) {
    std::ofstream(Path("bucket/" + name)) << "used";
  }
  FITD_ASSERT_OK(store.blobs->Sweep());
  EXPECT_EQ(folder_.CountFiles("bucket/blobs"), 3);
  EXPECT_FALSE(std::filesystem::exists(Path("bucket/" + abandoned)));
}

TEST_F(SharedBlobsTest, ACatalogAndItsBlobsOpenOnlyTogether) {
  FITD_ASSERT_OK(Open("data", "bucket"));
  EXPECT_TRUE(Refused(Open("other", "bucket"), reason::kMisconfigured, {"another catalog"}));
  EXPECT_TRUE(Refused(Open("data", "empty"), reason::kMisconfigured, {"does not hold"}));
  EXPECT_TRUE(Refused(Open("data", ""), reason::kMisconfigured, {"--blobs"}));
  {
    FITD_ASSERT_OK_AND_ASSIGN(Store embedded, Open("other", ""));
    Keep(embedded, "here");
  }
  EXPECT_TRUE(Refused(Open("other", "empty"), reason::kMisconfigured, {"fitd copy"}));
  FITD_ASSERT_OK(Open("data", "bucket"));
}

TEST_F(SharedBlobsTest, ARefusedSettingIsNotRepeated) {
  const S3Options keys{.endpoint = "http://127.0.0.1:1", .credentials = {.keys = {"a", "b"}}};
  const StoreOptions mistakes[] = {
      {Path("data"), "postgresql://me:p@secret@127.0.0.1:1/db", Path("bucket")},
      {Path("data"), "postgresql://127.0.0.1:secret/x@127.0.0.1:1/db", Path("bucket")},
      {Path("data"), "postgresql://me:secret%zz@127.0.0.1:1/db", Path("bucket")},
      {Path("data"), "host=127.0.0.1 port=1 password=secret", Path("bucket")},
      {Path("data"), "postgresql://me:secret@127.0.0.1:1/db"},
      {Path("data"), "", "s3://key:secret@bucket", keys},
      {Path("data"), "", "gs://secret"},
      {Path("data"), "", "s3://bucket", {"http://me:secret@127.0.0.1:1", "r", keys.credentials}},
      {Path("data"), "", "s3://bucket", {keys.endpoint, "r", {{"a", "b", "secret\r\nHost: x"}}}},
      {Path("data"), "", "s3://bucket", {keys.endpoint}}};
  for (const StoreOptions& options : mistakes) {
    const absl::Status status = Store::Open(options).status();
    EXPECT_TRUE(Refused(status, reason::kMisconfigured));
    EXPECT_THAT(std::string(MessageOf(status)), testing::Not(testing::HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace fitd
