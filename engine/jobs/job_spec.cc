#include "engine/jobs/job_spec.h"

#include "engine/base/archive.h"

namespace fitd {

std::string JobSpec::Encode() const {
  ArchiveWriter out;
  out.PutScalar<int32_t>("kind", kind);
  out.PutText("request", request);
  out.PutText("record", dataset.record.SerializeAsString());
  out.PutScalar<uint8_t>("is_inline", dataset.is_inline);
  out.PutText("source_path", dataset.source_path);
  out.PutText("columns_path", dataset.columns_path);
  out.PutScalar<int32_t>("threads", limits.threads);
  out.PutScalar<uint64_t>("memory_bytes", limits.memory_bytes);
  out.PutText("parent_model", parent_model);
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
  FITD_ASSIGN_OR_RETURN(const std::string_view record, in.GetText("record"));
  if (!order.dataset.record.ParseFromString(std::string(record))) {
    return in.Damaged("record", "is not a dataset");
  }
  FITD_ASSIGN_OR_RETURN(order.dataset.is_inline, in.GetScalar<uint8_t>("is_inline"));
  FITD_ASSIGN_OR_RETURN(order.dataset.source_path, in.GetText("source_path"));
  FITD_ASSIGN_OR_RETURN(order.dataset.columns_path, in.GetText("columns_path"));
  FITD_ASSIGN_OR_RETURN(order.limits.threads, in.GetScalar<int32_t>("threads"));
  FITD_ASSIGN_OR_RETURN(order.limits.memory_bytes, in.GetScalar<uint64_t>("memory_bytes"));
  FITD_ASSIGN_OR_RETURN(order.parent_model, in.GetText("parent_model"));
  FITD_ASSIGN_OR_RETURN(const int32_t part, in.GetScalar<int32_t>("part"));
  order.part = static_cast<JobPart>(part);
  FITD_ASSIGN_OR_RETURN(order.parent_process, in.GetScalar<int32_t>("parent_process"));
  return order;
}

}  // namespace fitd
