#include "engine/runtime/model_file.h"

#include <zlib.h>

#include <cstring>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

// As in PNG, the high byte and the line ends show a transfer that treated the file as text.
constexpr std::string_view kMagic =
    "\x89"
    "FITD\r\n\n";

struct Header {
  char magic[8];
  uint32_t format_version;
  uint32_t checksum;  // CRC-32 of the body, from ChecksumSeed().
  uint64_t body_bytes;
};
static_assert(sizeof(Header) == 24 && kMagic.size() == sizeof(Header::magic));

// So that a damaged version number does not pass for an older one.
uint32_t ChecksumSeed(uint32_t format_version) { return format_version < 3 ? 0 : format_version; }

uint32_t AddToChecksum(uint32_t checksum, std::string_view bytes) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  std::vector<uLong> pieces(BlockCount(bytes.size(), kChunkBytes));
  ParallelBlocks(bytes.size(), kChunkBytes, [&](size_t begin, size_t end) {
    pieces[begin / kChunkBytes] =
        crc32_z(0, reinterpret_cast<const Bytef*>(&bytes[begin]), end - begin);
  });
  for (size_t i = 0; i < pieces.size(); ++i) {
    const size_t size = std::min(kChunkBytes, bytes.size() - i * kChunkBytes);
    checksum = crc32_combine(checksum, pieces[i], static_cast<z_off_t>(size));
  }
  return checksum;
}

}  // namespace

absl::Status EncodeModelFile(std::string_view record, const Pipeline& pipeline,
                             absl::FunctionRef<absl::Status(std::string_view)> sink) {
  ArchiveWriter body;
  body.PutText("record", record);
  pipeline.Save(body.Section("pipeline"));

  Header header{.format_version = kModelFormatVersion,
                .checksum = ChecksumSeed(kModelFormatVersion)};
  kMagic.copy(header.magic, sizeof(header.magic));
  FITD_RETURN_IF_ERROR(body.WriteTo([&](std::string_view piece) {
    header.checksum = AddToChecksum(header.checksum, piece);
    header.body_bytes += piece.size();
    return absl::OkStatus();
  }));
  FITD_RETURN_IF_ERROR(sink({reinterpret_cast<const char*>(&header), sizeof(header)}));
  return body.WriteTo(sink);
}

bool IsModelFile(std::string_view bytes) {
  return bytes.starts_with(kMagic.substr(0, kMagic.find('\r')));
}

absl::StatusOr<ModelFile> DecodeModelFile(std::string_view bytes) {
  if (bytes.size() < sizeof(Header) || !bytes.starts_with(kMagic)) {
    return Error(reason::kDamagedFile, "this is not a fitd model file, or its start is damaged");
  }
  Header header;
  std::memcpy(&header, bytes.begin(), sizeof(header));
  if (header.format_version > kModelFormatVersion) {
    return Error(reason::kNewerFormat,
                 "the model file has format {}, but this fitd reads up to {}; upgrade fitd",
                 header.format_version, kModelFormatVersion);
  }
  const std::string_view body = bytes.substr(sizeof(header));
  if (body.size() != header.body_bytes) {
    return Error(reason::kDamagedFile, "the model file is damaged: it has {} bytes, not {}",
                 bytes.size(), header.body_bytes + sizeof(header));
  }
  if (header.format_version == 0 ||
      AddToChecksum(ChecksumSeed(header.format_version), body) != header.checksum) {
    return Error(reason::kDamagedFile, "the model file is damaged: its checksum does not match");
  }
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(body));
  FITD_ASSIGN_OR_RETURN(const std::string_view record, in.GetText("record"));
  FITD_ASSIGN_OR_RETURN(Pipeline pipeline, Pipeline::Load(in.Section("pipeline")));
  return ModelFile{header.format_version, std::move(pipeline), record, in.Section("pipeline")};
}

}  // namespace fitd
