// What every kind of stored record shares: its encoding, its times and its pages.
#pragma once

#include <google/protobuf/timestamp.pb.h>

#include "engine/store/catalog.h"

namespace fitd {

absl::Status ParseRecord(const SqlCell& cell, google::protobuf::MessageLite& record);

google::protobuf::Timestamp Now();

// The size of a page for which a List call asked `page_size`.
absl::StatusOr<int64_t> PageSize(int32_t page_size);

// The number in a page token, or `first` if the token is empty.
absl::StatusOr<int64_t> PagePosition(std::string_view token, int64_t first);

// Fills a page from `rows`, of which one more than `page_size` was asked for to learn whether there
// is a next page. Each row is its record, then the token that continues after it.
template <typename Record>
absl::Status FillPage(const SqlRows& rows, int64_t page_size,
                      google::protobuf::RepeatedPtrField<Record>& records,
                      std::string& next_page_token) {
  for (int64_t i = 0; i < std::min<int64_t>(page_size, std::ssize(rows)); ++i) {
    FITD_RETURN_IF_ERROR(ParseRecord(rows[i][0], *records.Add()));
  }
  if (std::ssize(rows) > page_size) next_page_token = rows[page_size - 1][1].text;
  return absl::OkStatus();
}

}  // namespace fitd
