#include "fitd/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <istream>
#include <memory>
#include <system_error>

#include "client/make_error.h"

namespace fitd::client {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr size_t kPipeBytes = size_t{1} << 16;  // All that one read of a pipe can return.
constexpr int kPipeWaitMs = 100;

std::optional<int64_t> SizeOf(int descriptor) {
  struct stat info{};
  if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return info.st_size;
}

absl::StatusOr<bool> ReadPiece(int descriptor, const std::string& name, std::string& piece) {
  pollfd readable{.fd = descriptor, .events = POLLIN};
  if (poll(&readable, 1, kPipeWaitMs) <= 0) {
    piece.clear();
    return true;
  }
  // Growing the piece fills it with zeros, so it grows no further than a small file needs.
  const int64_t rest = SizeOf(descriptor).value_or(0) - lseek(descriptor, 0, SEEK_CUR);
  piece.resize(std::clamp<int64_t>(rest, kPipeBytes, kPieceBytes));
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, piece.data(), piece.size()));
  if (count < 0) return FileError("read", name);
  piece.resize(count);
  return count > 0;
}

// Protobuf refuses a whole message for one string that is not.
bool IsUtf8(std::string_view text) {
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const size_t ones = std::countl_one(lead);
    if (ones == 1 || ones > 4 || ones > text.size()) return false;
    char32_t code = lead & (0x7F >> ones);
    for (size_t i = 1; i < ones; ++i) {
      if ((text[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3F);
    }
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < kLeastOfLength[ones] || code > 0x10FFFF || is_surrogate) return false;
    text.remove_prefix(ones == 0 ? 1 : ones);
  }
  return true;
}

// Returns 0, or the errno of the step that failed.
int WriteAndClose(std::FILE* file, std::string_view content, bool sync) {
  if (file == nullptr) return errno;
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                       std::fflush(file) == 0 && (!sync || fsync(fileno(file)) == 0);
  const int error = written ? 0 : errno;
  return std::fclose(file) == 0 || error != 0 ? error : errno;
}

// A device or a pipe must be written to, never replaced.
bool IsSpecial(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode);
}

// A new file beside the one that it is to replace.
struct Draft {
  std::string target;
  std::string path;
  std::FILE* file = nullptr;
};

absl::StatusOr<Draft> OpenDraft(const std::string& path) {
  // Resolved, so that a symbolic link keeps pointing at the file.
  std::error_code unresolved;
  Draft draft{.target = std::filesystem::weakly_canonical(path, unresolved)};
  if (unresolved) return FileError("write", Quoted(path), unresolved.value());
  draft.path = draft.target + ".part" + std::to_string(gettid());
  draft.file = std::fopen(draft.path.c_str(), "wbxe");
  if (draft.file == nullptr) return FileError("write", Quoted(path));
  return draft;
}

}  // namespace

Source Source::File(const std::string& path) {
  Source source;
  std::FILE* opened = std::fopen(path.c_str(), "rbe");
  if (opened == nullptr) {
    source.status_ = FileError("read", Quoted(path));
    return source;
  }
  const std::shared_ptr<std::FILE> file(opened, [](std::FILE* done) { std::fclose(done); });
  source.total_ = SizeOf(fileno(opened));
  // A pipe's name, such as the 63 of /dev/fd/63, says nothing of its contents.
  if (const std::string name = std::filesystem::path(path).filename();
      source.total_ && IsUtf8(name))
    source.name_ = name;
  source.read_ = [file, name = Quoted(path)](std::string& piece) {
    return ReadPiece(fileno(file.get()), name, piece);
  };
  return source;
}

Source Source::StandardInput() {
  Source source;
  if (fcntl(STDIN_FILENO, F_GETFD) < 0) source.status_ = FileError("read", "standard input");
  source.total_ = SizeOf(STDIN_FILENO);
  source.read_ = [](std::string& piece) {
    return ReadPiece(STDIN_FILENO, "standard input", piece);
  };
  return source;
}

Source Source::Stream(std::istream& in) {
  Source source;
  source.read_ = [&in](std::string& piece) -> absl::StatusOr<bool> {
    piece.resize(kPieceBytes);
    in.read(piece.data(), kPieceBytes);
    piece.resize(in.gcount());
    if (in.bad() || (in.fail() && !in.eof())) return FileError("read", "the stream", EIO);
    return !in.eof();
  };
  return source;
}

absl::StatusOr<bool> Source::Read(std::string& piece) {
  if (!status_.ok()) return status_;
  absl::StatusOr<bool> more = read_(piece);
  done_ += static_cast<int64_t>(piece.size());
  if (more.ok() && observer_) observer_(done_, total_);
  return more;
}

absl::Status SaveFile(const std::string& path, std::string_view content) {
  int error = 0;
  if (IsSpecial(path)) {
    error = WriteAndClose(std::fopen(path.c_str(), "wbe"), content, /*sync=*/false);
  } else {
    const absl::StatusOr<Draft> draft = OpenDraft(path);
    if (!draft.ok()) return draft.status();
    error = WriteAndClose(draft->file, content, /*sync=*/true);
    if (error == 0 && std::rename(draft->path.c_str(), draft->target.c_str()) != 0) error = errno;
    if (error != 0) std::remove(draft->path.c_str());
  }
  return error == 0 ? absl::OkStatus() : FileError("write", Quoted(path), error);
}

absl::Status CheckWritable(const std::string& path) {
  if (std::error_code unknown; std::filesystem::is_directory(path, unknown)) {
    return FileError("write", Quoted(path), EISDIR);
  }
  if (IsSpecial(path)) {
    return access(path.c_str(), W_OK) == 0 ? absl::OkStatus() : FileError("write", Quoted(path));
  }
  const absl::StatusOr<Draft> draft = OpenDraft(path);
  if (!draft.ok()) return draft.status();
  std::fclose(draft->file);
  std::remove(draft->path.c_str());
  return absl::OkStatus();
}

}  // namespace fitd::client
