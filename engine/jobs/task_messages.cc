#include "engine/jobs/task_messages.h"

#include <sys/socket.h>

#include "engine/base/archive.h"

namespace fitd {
namespace {

// A message is its size, and then an archive.
absl::Status SendArchive(const File& socket, const ArchiveWriter& archive) {
  const std::string bytes = archive.Bytes();
  const uint64_t size = bytes.size();
  FITD_RETURN_IF_ERROR(socket.Write({reinterpret_cast<const char*>(&size), sizeof(size)}));
  return socket.Write(bytes);
}

absl::Status ReceiveAll(const File& socket, char* bytes, size_t size) {
  while (size > 0) {
    const ssize_t received = recv(socket.descriptor(), bytes, size, MSG_WAITALL);
    if (received < 0 && errno == EINTR) continue;
    if (received <= 0)
      return Error(reason::kJobCrashed, "the connection between the job and its worker was lost");
    bytes += received;
    size -= received;
  }
  return absl::OkStatus();
}

// The result views `bytes`.
absl::StatusOr<ArchiveReader> ReceiveArchive(const File& socket, std::string& bytes) {
  uint64_t size = 0;
  FITD_RETURN_IF_ERROR(ReceiveAll(socket, reinterpret_cast<char*>(&size), sizeof(size)));
  bytes.resize(size);
  FITD_RETURN_IF_ERROR(ReceiveAll(socket, bytes.data(), size));
  return ArchiveReader::Open(bytes);
}

}  // namespace

absl::Status Send(const File& socket, const WorkRequest& request) {
  ArchiveWriter out;
  out.PutText("round", request.stage);
  out.Put("counts",
          std::vector{request.tasks, request.together, request.threads, request.accepted});
  out.Put("done", request.done);
  out.PutStrings("results", request.results);
  return SendArchive(socket, out);
}

absl::Status Send(const File& socket, const Assignment& assignment) {
  ArchiveWriter out;
  out.Put("to_do", assignment.to_do);
  out.PutStrings("results", assignment.results);
  return SendArchive(socket, out);
}

absl::StatusOr<WorkRequest> ReceiveWorkRequest(const File& socket) {
  std::string bytes;
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ReceiveArchive(socket, bytes));
  FITD_ASSIGN_OR_RETURN(const std::string_view stage, in.GetText("round"));
  FITD_ASSIGN_OR_RETURN(const auto counts, in.Get<int64_t>("counts", 4));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> results, in.GetStrings("results"));
  FITD_ASSIGN_OR_RETURN(const auto done, in.Get<int64_t>("done", results.size()));
  return WorkRequest{std::string(stage),         counts[0],         counts[1], counts[2], counts[3],
                     {done.begin(), done.end()}, std::move(results)};
}

absl::StatusOr<Assignment> ReceiveAssignment(const File& socket) {
  std::string bytes;
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ReceiveArchive(socket, bytes));
  FITD_ASSIGN_OR_RETURN(const auto to_do, in.Get<int64_t>("to_do"));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> results, in.GetStrings("results"));
  return Assignment{{to_do.begin(), to_do.end()}, std::move(results)};
}

}  // namespace fitd
