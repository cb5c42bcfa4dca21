#include "engine/jobs/job_spec.h"

#include "engine/base/archive.h"

namespace fitd {
namespace {

absl::Status GetMessage(const ArchiveReader& in, std::string_view name,
                        google::protobuf::MessageLite& message) {
  FITD_ASSIGN_OR_RETURN(const std::string_view bytes, in.GetText(name));
  return message.ParseFromString(std::string(bytes)) ? absl::OkStatus()
                                                     : in.Damaged(name, "cannot be parsed");
}

}  // namespace

std::string JobSpec::Encode() const {
  ArchiveWriter out;
  out.PutScalar<int32_t>("kind", kind);
  out.PutText("request", request);
  out.PutText("retraining", retraining.SerializeAsString());
  for (size_t i = 0; i < dataset.files.size(); ++i) {
    const DatasetFile& file = dataset.files[i];
    ArchiveWriter own = out.Section(std::to_string(i));
    own.PutText("record", file.record.SerializeAsString());
    own.PutScalar<uint8_t>("is_inline", file.is_inline);
    own.PutText("source_path", file.source_path);
    own.PutText("columns_path", file.columns_path);
    own.PutText("columns_object", file.columns_object);
  }
  out.PutScalar<int32_t>("threads", limits.threads);
  out.PutScalar<uint64_t>("memory_bytes", limits.memory_bytes);
  out.PutText("spill_folder", limits.spill_folder);
  out.PutText("launcher", limits.mpi.launcher);
  out.PutStrings("hosts", limits.mpi.hosts);
  limits.objects.Save(out.Section("objects"));
  out.PutScalar("attempt", attempt);
  out.PutText("scratch_object", scratch_object);
  out.PutText("model_path", model_path);
  out.PutText("earlier_model", earlier_model);
  out.PutScalar<int32_t>("part", static_cast<int32_t>(part));
  out.PutScalar<int32_t>("parent_process", parent_process);
  return out.Bytes();
}

absl::StatusOr<JobSpec> JobSpec::Decode(std::string_view bytes) {
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(bytes));
  JobSpec order;
  FITD_ASSIGN_OR_RETURN(const int32_t kind, in.GetScalar<int32_t>("kind"));
  order.kind = static_cast<v1::JobKind>(kind);
  FITD_ASSIGN_OR_RETURN(order.request, in.GetText("request"));
  FITD_RETURN_IF_ERROR(GetMessage(in, "retraining", order.retraining));
  for (size_t i = 0; in.Section(std::to_string(i)).Has("record"); ++i) {
    const ArchiveReader own = in.Section(std::to_string(i));
    DatasetFile& file = order.dataset.files.emplace_back();
    FITD_RETURN_IF_ERROR(GetMessage(own, "record", file.record));
    FITD_ASSIGN_OR_RETURN(file.is_inline, own.GetScalar<uint8_t>("is_inline"));
    FITD_ASSIGN_OR_RETURN(file.source_path, own.GetText("source_path"));
    FITD_ASSIGN_OR_RETURN(file.columns_path, own.GetText("columns_path"));
    FITD_ASSIGN_OR_RETURN(file.columns_object, own.GetText("columns_object"));
  }
  FITD_ASSIGN_OR_RETURN(order.limits.threads, in.GetScalar<int32_t>("threads"));
  FITD_ASSIGN_OR_RETURN(order.limits.memory_bytes, in.GetScalar<uint64_t>("memory_bytes"));
  FITD_ASSIGN_OR_RETURN(order.limits.spill_folder, in.GetText("spill_folder"));
  FITD_ASSIGN_OR_RETURN(order.limits.mpi.launcher, in.GetText("launcher"));
  FITD_ASSIGN_OR_RETURN(order.limits.mpi.hosts, in.GetStrings("hosts"));
  FITD_ASSIGN_OR_RETURN(order.limits.objects, ObjectAddress::Load(in.Section("objects")));
  FITD_ASSIGN_OR_RETURN(order.attempt, in.GetScalar<int32_t>("attempt"));
  FITD_ASSIGN_OR_RETURN(order.scratch_object, in.GetText("scratch_object"));
  FITD_ASSIGN_OR_RETURN(order.model_path, in.GetText("model_path"));
  FITD_ASSIGN_OR_RETURN(order.earlier_model, in.GetText("earlier_model"));
  FITD_ASSIGN_OR_RETURN(const int32_t part, in.GetScalar<int32_t>("part"));
  order.part = static_cast<JobPart>(part);
  FITD_ASSIGN_OR_RETURN(order.parent_process, in.GetScalar<int32_t>("parent_process"));
  return order;
}

}  // namespace fitd
