#pragma once

#include <cstddef>
#include <string>

namespace fitd {

struct S3Keys {
  std::string access_key;
  std::string secret_key;
  std::string session_token;
};

// Where the keys come from: the first of these that is set.
struct S3CredentialOptions {
  S3Keys keys;
  // Web identity. Its endpoint has no default, so that the token goes only where it is meant to.
  std::string token_file;
  std::string role;
  std::string session_name = "fitd";
  std::string sts_endpoint;
  // A shared credentials file.
  std::string file;
  std::string profile = "default";
};

struct S3Options {
  std::string endpoint;  // Empty for Amazon's.
  std::string region = "us-east-1";
  S3CredentialOptions credentials;
  std::string addressing = "auto";  // Or "path" or "virtual".
  std::string ca_file;              // Empty for the system's authorities.
  size_t part_bytes = size_t{16} << 20;
  int names_per_page = 1000;
};

// What the standard AWS_ variables say.
S3Options S3OptionsFromEnvironment();

struct StoreOptions {
  std::string folder;
  std::string catalog;  // PostgreSQL's URL; or empty for SQLite, in the folder.
  std::string blobs;    // A folder or an s3:// URL; or empty to keep them in the folder.
  S3Options s3;
  size_t cache_mb = 10240;  // For copies of blobs that are kept elsewhere.
};

}  // namespace fitd
