#include "server/arrow_helper/reading.h"

#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <functional>

#include "server/arrow_helper/columns.h"

namespace fitd::arrow_pipe {
namespace {

constexpr int64_t kBatchBytes = int64_t{16} << 20;
constexpr int64_t kMaxBatchRows = 65536;

// The caller's file, whose bytes are asked for as they are needed.
class RemoteFile final : public arrow::io::RandomAccessFile {
 public:
  explicit RemoteFile(Channel& channel)
      : channel_(channel), size_(static_cast<int64_t>(channel.Receive(INT64_MAX))) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return size_; }

  arrow::Status Seek(int64_t position) override {
    if (position < 0 || position > size_)
      return arrow::Status::Invalid("an offset lies outside the file");
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Read(int64_t wanted, void* out) override {
    const int64_t size = Available(wanted);
    channel_.Send(kWantsBytes);
    channel_.Send(std::exchange(position_, position_ + size));
    channel_.Send(size);
    channel_.ReceiveArray(std::span(static_cast<char*>(out), size));
    if (!channel_.ok()) return arrow::Status::Cancelled("the caller has left");
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t wanted) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(Available(wanted)));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

 private:
  int64_t Available(int64_t wanted) const {
    return std::clamp<int64_t>(wanted, 0, size_ - position_);
  }

  Channel& channel_;
  int64_t size_;
  int64_t position_ = 0;
};

using File = std::shared_ptr<RemoteFile>;
using Batch = std::shared_ptr<arrow::RecordBatch>;
using TakeBatch = std::function<arrow::Status(const Batch&)>;

struct OpenedFile {
  std::shared_ptr<arrow::Schema> schema;
  int64_t rows = 0;  // Or 0 if only reading tells.
  // Reads the columns at some ascending positions.
  std::function<arrow::Status(const std::vector<int>&, const TakeBatch&)> read;
};

arrow::Status ForEachBatch(arrow::RecordBatchReader& reader, const TakeBatch& take) {
  for (;;) {
    ARROW_ASSIGN_OR_RAISE(const Batch batch, reader.Next());
    if (!batch) return arrow::Status::OK();
    ARROW_RETURN_NOT_OK(take(batch));
  }
}

void AddLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) AddLeaves(child, leaves);
}

arrow::Status ReadRowGroups(parquet::arrow::FileReader& reader, const std::vector<int>& positions,
                            const TakeBatch& take) {
  std::vector<int> leaves;
  for (const int position : positions)
    AddLeaves(reader.manifest().schema_fields.at(position), leaves);
  for (int index = 0; index < reader.num_row_groups(); ++index) {
    const auto group = reader.parquet_reader()->metadata()->RowGroup(index);
    // Lists and long texts make for fewer rows in a batch.
    double bytes = 1;
    for (const int leaf : leaves) {
      const auto chunk = group->ColumnChunk(leaf);
      bytes += std::max<double>(chunk->total_uncompressed_size(), 8.0 * chunk->num_values());
    }
    reader.set_batch_size(static_cast<int64_t>(
        std::clamp<double>(kBatchBytes / bytes * group->num_rows(), 1, kMaxBatchRows)));
    ARROW_ASSIGN_OR_RAISE(const auto batches, reader.GetRecordBatchReader({index}, leaves));
    ARROW_RETURN_NOT_OK(ForEachBatch(*batches, take));
  }
  return arrow::Status::OK();
}

arrow::Result<OpenedFile> OpenParquet(const File& file) {
  parquet::ReaderProperties pages;
  pages.enable_buffered_stream();  // So that memory does not grow with a row group.
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties columns;
  columns.set_pre_buffer(false);
  columns.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);  // Nanoseconds end in 2262.
  parquet::arrow::FileReaderBuilder builder;
  ARROW_RETURN_NOT_OK(builder.Open(file, pages));
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<parquet::arrow::FileReader> reader,
                        builder.properties(columns)->Build());
  OpenedFile opened{.rows = reader->parquet_reader()->metadata()->num_rows(),
                    .read = [reader](const std::vector<int>& positions, const TakeBatch& take) {
                      return ReadRowGroups(*reader, positions, take);
                    }};
  ARROW_RETURN_NOT_OK(reader->GetSchema(&opened.schema));
  return opened;
}

arrow::ipc::IpcReadOptions OnlyColumns(std::vector<int> positions) {
  arrow::ipc::IpcReadOptions options;
  options.included_fields = std::move(positions);
  options.use_threads = false;
  return options;
}

arrow::Result<OpenedFile> OpenIpcFile(const File& file) {
  ARROW_ASSIGN_OR_RAISE(const auto whole,
                        arrow::ipc::RecordBatchFileReader::Open(file, OnlyColumns({})));
  ARROW_ASSIGN_OR_RAISE(const int64_t rows, whole->CountRows());
  return OpenedFile{
      whole->schema(), rows, [file](const std::vector<int>& positions, const TakeBatch& take) {
        ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchFileReader::Open(
                                                     file, OnlyColumns(positions)));
        for (int index = 0; index < reader->num_record_batches(); ++index) {
          ARROW_ASSIGN_OR_RAISE(const Batch batch, reader->ReadRecordBatch(index));
          ARROW_RETURN_NOT_OK(take(batch));
        }
        return arrow::Status::OK();
      }};
}

arrow::Result<OpenedFile> OpenIpcStream(const File& file) {
  // Without its closing marker, a stream that was cut between two batches would pass for whole.
  constexpr std::string_view kClosing("\xFF\xFF\xFF\xFF\0\0\0\0", 8);
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  ARROW_ASSIGN_OR_RAISE(const auto end, file->ReadAt(size - std::ssize(kClosing), kClosing.size()));
  if (end->ToString() != kClosing) return arrow::Status::Invalid("the stream has no end marker");
  ARROW_RETURN_NOT_OK(file->Seek(0));
  ARROW_ASSIGN_OR_RAISE(const auto whole, arrow::ipc::RecordBatchStreamReader::Open(file));
  return OpenedFile{
      whole->schema(), 0, [file](const std::vector<int>& positions, const TakeBatch& take) {
        ARROW_RETURN_NOT_OK(file->Seek(0));
        ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchStreamReader::Open(
                                                     file, OnlyColumns(positions)));
        return ForEachBatch(*reader, take);
      }};
}

arrow::Result<OpenedFile> Open(const File& file) {
  char first = 0;
  ARROW_RETURN_NOT_OK(file->ReadAt(0, 1, &first));
  return first == 'P' ? OpenParquet(file) : first == 'A' ? OpenIpcFile(file) : OpenIpcStream(file);
}

void SendSchema(const OpenedFile& opened, Channel& channel) {
  channel.Send(kSchema);
  channel.Send(opened.rows);
  channel.Send(opened.schema->num_fields());
  for (const auto& field : opened.schema->fields()) {
    channel.SendText(field->name());
    channel.Send(KindOf(*field->type()));
    channel.SendText(field->type()->ToString());
  }
}

}  // namespace

arrow::Status ReadFile(Channel& channel) {
  ARROW_ASSIGN_OR_RAISE(const OpenedFile opened, Open(std::make_shared<RemoteFile>(channel)));
  SendSchema(opened, channel);
  std::vector<std::pair<int, bool>> wanted(channel.Receive());
  std::vector<int> positions;
  for (auto& [position, as_numbers] : wanted) {
    positions.push_back(position = static_cast<int>(channel.Receive()));
    as_numbers = channel.Receive() != 0;
  }
  if (!channel.ok() || wanted.empty()) return arrow::Status::Invalid("no column was asked for");
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());

  const int64_t most_rows =
      std::clamp<int64_t>(kBatchBytes / 8 / std::ssize(wanted), 1, kMaxBatchRows);
  int64_t rows = 0;
  ARROW_RETURN_NOT_OK(opened.read(positions, [&](const Batch& whole) {
    ARROW_RETURN_NOT_OK(whole->ValidateFull());
    rows += whole->num_rows();
    for (int64_t first = 0; first < whole->num_rows() && channel.ok(); first += most_rows) {
      const Batch batch = whole->Slice(first, most_rows);
      // All are converted first, since an error cannot be sent in the middle of a batch.
      std::vector<PlainColumn> columns;
      for (const auto& [position, as_numbers] : wanted) {
        const auto index =
            static_cast<int>(std::ranges::lower_bound(positions, position) - positions.begin());
        auto column = ToPlainColumn(*batch->column(index), as_numbers);
        if (!column.ok())
          return column.status().WithMessage("column ", position + 1, ": ",
                                             column.status().message());
        columns.push_back(*std::move(column));
      }
      channel.Send(kBatch);
      channel.Send(batch->num_rows());
      for (const PlainColumn& column : columns) column.SendTo(channel);
    }
    return channel.ok() ? arrow::Status::OK() : arrow::Status::Cancelled("the caller has left");
  }));
  if (opened.rows == 0 || rows == opened.rows) return arrow::Status::OK();
  return arrow::Status::Invalid("it should have ", opened.rows, " rows, but has ", rows);
}

}  // namespace fitd::arrow_pipe
