#include "engine/table/row_errors.h"

#include <algorithm>

namespace fitd {

size_t RowErrors::limit() const {
  constexpr size_t kListedRows = 6;
  return policy_ == RowPolicy::kSkipEmpty   ? 1
         : policy_ == RowPolicy::kKeepEmpty ? kListedRows
                                            : kMaxMalformedRows + 1;
}

void RowErrors::KeepFirstOfEachRow() {
  std::ranges::stable_sort(errors_, {}, &RowError::row);
  errors_.erase(std::ranges::unique(errors_, {}, &RowError::row).begin(), errors_.end());
}

absl::Status RowErrors::Add(RowError error) {
  if (!errors_.empty() && errors_.back().row == error.row) return absl::OkStatus();
  errors_.push_back(std::move(error));
  if (++added_ % limit() != 0) return absl::OkStatus();  // So that sorting costs little for each.
  KeepFirstOfEachRow();
  return errors_.size() < limit() ? absl::OkStatus() : Check();
}

absl::Status RowErrors::Check() {
  if (errors_.empty()) return absl::OkStatus();
  KeepFirstOfEachRow();
  const absl::Status& first = errors_.front().status;
  if (policy_ == RowPolicy::kSkipEmpty) return first;
  if (policy_ == RowPolicy::kKeepMalformed) {
    if (errors_.size() <= kMaxMalformedRows) return absl::OkStatus();
    return Error(reason::kLimitExceeded, "more than {} rows are malformed; the first: {}",
                 kMaxMalformedRows, MessageOf(first));
  }
  std::string others;
  for (size_t i = 1; i < std::min(errors_.size(), limit()); ++i)
    others += (i == 1 ? ". Also malformed: " : ", ") + errors_[i].place;
  const std::string name = ReasonOf(first);
  return MakeError(
      {first.code(), name},
      fmt::format("{}{}{}. `on_error=ON_ERROR_CONTINUE` predicts the other rows", MessageOf(first),
                  others, errors_.size() >= limit() ? ", and perhaps more" : ""));
}

absl::Status RowErrors::MoveTo(Table& table) {
  FITD_RETURN_IF_ERROR(Check());
  table.errors = std::move(errors_);
  return absl::OkStatus();
}

}  // namespace fitd
