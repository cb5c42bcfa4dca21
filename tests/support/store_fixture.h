// With FITD_TEST_SHARED set, these tests run on PostgreSQL and S3; and else on SQLite and a folder.
#pragma once

#include <fstream>

#include "engine/store/store.h"
#include "tests/support/services.h"
#include "tests/support/status_matchers.h"

namespace fitd {

class StoreFixture : public testing::Test {
 protected:
  StoreFixture() {
    if (!is_shared()) return;
    options_ = {folder_.path(), Postgres().NewDatabase(), S3().NewPlace(), S3().options(), 0};
    objects_ = OpenS3Objects(options_.blobs, options_.s3).value();
  }

  static bool is_shared() { return std::getenv("FITD_TEST_SHARED") != nullptr; }

  std::unique_ptr<Catalog> OpenBareCatalog() const {
    return (is_shared() ? OpenPostgres(options_.catalog) : OpenSqlite(folder_.path() + "/bare"))
        .value();
  }

  std::ptrdiff_t CountBlobs() const {
    return is_shared() ? std::ssize(objects_->List("blobs/").value()) : folder_.CountFiles("blobs");
  }

  void Damage(const std::string& hash) const {
    if (!is_shared()) {
      std::ofstream(folder_.path() + "/blobs/" + hash) << "x";
      return;
    }
    const std::vector<std::string> names = objects_->List("blobs/").value();
    for (const std::string& name : names) {
      if (name.starts_with("blobs/" + hash)) {
        FITD_ASSERT_OK(objects_->Put(name, "x"));
      }
    }
  }

  ScratchFolder folder_;
  StoreOptions options_{folder_.path()};
  std::unique_ptr<ObjectStore> objects_;  // If it is shared.
};

}  // namespace fitd
