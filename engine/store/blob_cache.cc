#include "engine/store/blob_cache.h"

#include <algorithm>
#include <filesystem>

namespace fitd {

absl::Status BlobCache::Open() {
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> hashes, folder_.Open());
  const std::lock_guard lock(mutex_);
  for (const std::string& hash : hashes) {
    std::error_code error;
    const size_t bytes = std::filesystem::file_size(folder_.PathOf(hash), error);
    if (!error) bytes_ += entries_[hash].bytes = bytes;
  }
  Shrink();
  return absl::OkStatus();
}

absl::StatusOr<BlobFile> BlobCache::Get(
    const std::string& hash, absl::FunctionRef<absl::StatusOr<const TempBlob*>()> obtain) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[hash];
  ++entry.users;
  entry.last_used = ++clock_;
  lock.unlock();
  BlobFile file{folder_.PathOf(hash), {this, [this, hash](const void*) { Release(hash); }}};

  const std::lock_guard one_at_a_time(entry.obtaining);
  if (folder_.Verify(hash).ok()) return file;
  FITD_ASSIGN_OR_RETURN(const TempBlob* temp_blob, obtain());
  FITD_RETURN_IF_ERROR(folder_.Adopt(*temp_blob, hash));
  FITD_ASSIGN_OR_RETURN(const size_t bytes, folder_.Verify(hash));
  const std::lock_guard counting(mutex_);
  bytes_ += bytes - std::exchange(entry.bytes, bytes);
  Shrink();
  return file;
}

void BlobCache::Forget(const std::string& hash) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(hash);
  if (entry == entries_.end()) return;
  entry->second.is_forgotten = true;
  if (entry->second.users == 0) Drop(hash);
}

std::vector<std::string> BlobCache::Hashes() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> hashes;
  for (const auto& [hash, entry] : entries_) hashes.push_back(hash);
  return hashes;
}

void BlobCache::Release(const std::string& hash) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(hash);
  if (--entry.users == 0 && (entry.bytes == 0 || entry.is_forgotten)) Drop(hash);
  Shrink();
}

void BlobCache::Drop(const std::string& hash) {
  folder_.Remove(hash);
  bytes_ -= entries_.extract(hash).mapped().bytes;
}

void BlobCache::Shrink() {
  if (bytes_ <= capacity_bytes_) return;
  std::vector<std::pair<uint64_t, std::string>> unused;
  for (const auto& [hash, entry] : entries_) {
    if (entry.users == 0) unused.emplace_back(entry.last_used, hash);
  }
  std::ranges::sort(unused);
  for (const auto& [last_used, hash] : unused) {
    if (bytes_ > capacity_bytes_) Drop(hash);
  }
}

}  // namespace fitd
