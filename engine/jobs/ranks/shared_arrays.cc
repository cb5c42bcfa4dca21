#include "engine/jobs/ranks/shared_arrays.h"

namespace fitd {

ObjectRange TaskWriter::Locate(std::string_view bytes) {
  for (const DatasetFile& file : dataset_.files) {
    const std::string_view stored = file.mapped_columns;
    if (!bytes.empty() && !std::less()(bytes.begin(), stored.begin()) &&
        !std::less()(stored.end(), bytes.end()))
      return {file.columns_object, static_cast<uint64_t>(bytes.begin() - stored.begin()),
              bytes.size()};
  }
  const std::string padding(-bytes.size() % sizeof(double), '\0');
  status_.Update(spool_.Append(bytes));
  status_.Update(spool_.Append(padding));
  return {scratch_, std::exchange(size_, size_ + bytes.size() + padding.size()), bytes.size()};
}

absl::StatusOr<ObjectRange> TaskWriter::Finish(ObjectStore& objects) {
  ObjectRange range = Locate(task_.Bytes());
  FITD_RETURN_IF_ERROR(status_);
  FITD_ASSIGN_OR_RETURN(const std::string_view bytes, spool_.Finish());
  FITD_RETURN_IF_ERROR(objects.Put(scratch_, bytes));
  return range;
}

absl::StatusOr<ArchiveReader> TaskReader::Start(const ObjectRange& task) {
  previous_ = std::exchange(current_, {});
  FITD_ASSIGN_OR_RETURN(const std::string_view bytes, Fetch(task));
  return ArchiveReader::Open(bytes);
}

absl::StatusOr<std::string_view> TaskReader::Fetch(const ObjectRange& range) {
  current_.insert(previous_.extract(range));
  if (!current_.contains(range)) {
    absl::StatusOr<ObjectBytes> read = objects_->GetRange(range.object, range.offset, range.size);
    // Another attempt may do: an upload of the same bytes replaces their object, for one.
    if (!read.ok()) return MakeError(reason::kMachineFailed, MessageOf(read.status()));
    current_[range] = *std::move(read);
    bytes_read_ += range.size;
  }
  return current_[range].bytes;
}

}  // namespace fitd
