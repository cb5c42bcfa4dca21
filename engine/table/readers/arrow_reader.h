// The batches of a Parquet or Arrow IPC file, as a helper process decodes them. See
// proto/arrow_pipe.h.
#pragma once

#include "engine/table/readers/batch_reader.h"

namespace fitd {

class ArrowReader final : public BatchReader {
 public:
  // It views `bytes`.
  explicit ArrowReader(std::string_view bytes);

  absl::Status ReadSchema() override;

 private:
  // The strings of one column of a batch.
  struct Strings {
    std::vector<uint64_t> ends;
    SpillString text;
  };

  absl::Status Start() override;
  absl::StatusOr<size_t> ReadBatch(std::span<Sink> sinks) override;
  // Serves the helper's requests for bytes, until it sends something else that is no failure.
  absl::StatusOr<arrow_pipe::Tag> NextMessage();
  absl::Status InternStrings(const std::string& name, const Strings& strings, Sink& sink) const;
  absl::Status CheckGrowth(double rows) const;
  absl::Status Damaged(std::string_view cause) const;
  std::string_view format() const { return bytes_.starts_with('P') ? "Parquet" : "Arrow"; }

  std::string_view bytes_;
  arrow_pipe::Helper helper_{"read"};
  arrow_pipe::Channel channel_;
  size_t text_bytes_ = 0;
};

}  // namespace fitd
