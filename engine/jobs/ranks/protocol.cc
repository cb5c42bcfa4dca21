#include "engine/jobs/ranks/protocol.h"

#include <absl/strings/escaping.h>

#include "engine/store/reasons.h"

namespace fitd {

void ObjectAddress::Save(ArchiveWriter out) const {
  out.PutStrings("texts", std::array{location, s3.endpoint, s3.region, s3.addressing,
                                     s3.credentials.sts_endpoint});
}

absl::StatusOr<ObjectAddress> ObjectAddress::Load(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> texts, in.GetStrings("texts"));
  texts.resize(5);
  ObjectAddress address{texts[0], S3OptionsFromEnvironment()};
  S3Options& own = address.s3;
  std::tie(own.endpoint, own.region, own.addressing, own.credentials.sts_endpoint) =
      std::tie(texts[1], texts[2], texts[3], texts[4]);
  return address;
}

void ObjectRange::Save(ArchiveWriter out) const {
  out.PutText("object", object);
  out.Put("extent", std::vector{offset, size});
}

absl::StatusOr<ObjectRange> ObjectRange::Load(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const std::string_view object, in.GetText("object"));
  FITD_ASSIGN_OR_RETURN(const auto extent, in.Get<uint64_t>("extent", 2));
  return ObjectRange{std::string(object), extent[0], extent[1]};
}

std::string RankCommand::Encode() const {
  ArchiveWriter out;
  out.PutText("release", FITD_VERSION);
  objects.Save(out.Section("objects"));
  task.Save(out.Section("task"));
  out.PutScalar("threads", threads);
  out.PutScalar("memory_bytes", memory_bytes);
  return absl::Base64Escape(out.Bytes());
}

absl::StatusOr<RankCommand> RankCommand::Decode(std::string_view line) {
  std::string bytes;
  absl::Base64Unescape({line.begin(), line.size()}, &bytes);
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(bytes));
  FITD_ASSIGN_OR_RETURN(const std::string_view release, in.GetText("release"));
  if (release != FITD_VERSION) {
    return Error(reason::kMisconfigured, "it has fitd {}, but the server is {}", FITD_VERSION,
                 release);
  }
  RankCommand command;
  FITD_ASSIGN_OR_RETURN(command.objects, ObjectAddress::Load(in.Section("objects")));
  FITD_ASSIGN_OR_RETURN(command.task, ObjectRange::Load(in.Section("task")));
  FITD_ASSIGN_OR_RETURN(command.threads, in.GetScalar<int32_t>("threads"));
  FITD_ASSIGN_OR_RETURN(command.memory_bytes, in.GetScalar<uint64_t>("memory_bytes"));
  return command;
}

}  // namespace fitd
