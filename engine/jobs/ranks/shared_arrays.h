// Arrays with a value for each row, of which every rank reads only its own run.
#pragma once

#include <map>

#include "engine/base/spill.h"
#include "engine/jobs/ranks/protocol.h"
#include "engine/registry/dataset_files.h"
#include "engine/store/object_store.h"

namespace fitd {

// Writes one task, and says in it where its arrays lie.
class TaskWriter {
 public:
  // `scratch` names the object that takes whatever does not lie in the stored columns of `dataset`.
  TaskWriter(const DatasetFiles& dataset, std::string scratch)
      : dataset_(dataset), scratch_(std::move(scratch)) {}

  ArchiveWriter& task() { return task_; }

  template <typename Values>
  void Share(ArchiveWriter out, const Values& values) {
    const auto bytes = std::as_bytes(std::span(values));
    Locate({reinterpret_cast<const char*>(bytes.data()), bytes.size()}).Save(std::move(out));
  }

  // Stores the scratch object, and returns where in it the task lies.
  absl::StatusOr<ObjectRange> Finish(ObjectStore& objects);

 private:
  ObjectRange Locate(std::string_view bytes);

  const DatasetFiles& dataset_;
  std::string scratch_;
  ArchiveWriter task_;
  Spool spool_;
  size_t size_ = 0;
  absl::Status status_;
};

// A rank's side of that. What it has read lasts until the task after next, which may want it again.
class TaskReader {
 public:
  explicit TaskReader(std::unique_ptr<ObjectStore> objects) : objects_(std::move(objects)) {}

  absl::StatusOr<ArchiveReader> Start(const ObjectRange& task);

  // The values from `begin` to before `end`; none of an empty array.
  template <typename T>
  absl::StatusOr<std::span<const T>> Read(const ArchiveReader& in, size_t begin, size_t end) {
    FITD_ASSIGN_OR_RETURN(const ObjectRange whole, ObjectRange::Load(in));
    if (whole.size == 0 || begin == end) return std::span<const T>();
    if (end * sizeof(T) > whole.size) return in.Damaged("extent", "is too short");
    FITD_ASSIGN_OR_RETURN(
        const std::string_view bytes,
        Fetch({whole.object, whole.offset + begin * sizeof(T), (end - begin) * sizeof(T)}));
    return std::span(reinterpret_cast<const T*>(bytes.data()), end - begin);
  }

  uint64_t bytes_read() const { return bytes_read_; }

 private:
  absl::StatusOr<std::string_view> Fetch(const ObjectRange& range);

  std::unique_ptr<ObjectStore> objects_;
  std::map<ObjectRange, ObjectBytes> current_;
  std::map<ObjectRange, ObjectBytes> previous_;
  uint64_t bytes_read_ = 0;
};

}  // namespace fitd
