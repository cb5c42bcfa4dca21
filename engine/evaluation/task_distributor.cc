#include "engine/evaluation/task_distributor.h"

namespace fitd {

void PutFailure(const absl::Status& status, ArchiveWriter out) {
  if (status.ok()) return;
  out.PutScalar<int32_t>("code", static_cast<int32_t>(status.code()));
  out.PutText("reason", ReasonOf(status));
  out.PutText("message", MessageOf(status));
}

absl::Status GetFailure(const ArchiveReader& in) {
  if (!in.Has("code")) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(const int32_t code, in.GetScalar<int32_t>("code"));
  FITD_ASSIGN_OR_RETURN(const std::string_view reason, in.GetText("reason"));
  FITD_ASSIGN_OR_RETURN(const std::string_view message, in.GetText("message"));
  return MakeError({static_cast<absl::StatusCode>(code), reason}, message);
}

}  // namespace fitd
