#include "server/arrow_helper/writing.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include <cmath>

namespace fitd::arrow_pipe {
namespace {

constexpr int64_t kRowGroupCells = int64_t{4} << 20;

arrow::Result<std::shared_ptr<arrow::Array>> ReceiveNumbers(Channel& channel, size_t rows) {
  std::vector<double> numbers(rows);
  channel.ReceiveArray<double>(numbers);
  arrow::DoubleBuilder builder;
  for (const double number : numbers)
    ARROW_RETURN_NOT_OK(std::isnan(number) ? builder.AppendNull() : builder.Append(number));
  return builder.Finish();
}

arrow::Result<std::shared_ptr<arrow::Array>> ReceiveStrings(Channel& channel, size_t rows) {
  std::vector<uint64_t> ends(rows);
  channel.ReceiveArray<uint64_t>(ends);
  const std::string text = channel.ReceiveText();
  arrow::StringBuilder builder;
  for (uint64_t begin = 0; const uint64_t end : ends) {
    ARROW_RETURN_NOT_OK(begin == end
                            ? builder.AppendNull()
                            : builder.Append(std::string_view(text).substr(begin, end - begin)));
    begin = end;
  }
  return builder.Finish();
}

template <typename Writer>
arrow::Status WriteBatches(Channel& channel, const std::shared_ptr<arrow::Schema>& schema,
                           Writer& writer) {
  uint64_t tag = 0;
  while ((tag = channel.Receive()) == kBatch) {
    const size_t rows = channel.Receive();
    arrow::ArrayVector columns;
    for (const auto& field : schema->fields()) {
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), field->type()->id() == arrow::Type::DOUBLE
                                                        ? ReceiveNumbers(channel, rows)
                                                        : ReceiveStrings(channel, rows));
    }
    ARROW_RETURN_NOT_OK(writer.WriteRecordBatch(
        *arrow::RecordBatch::Make(schema, static_cast<int64_t>(rows), columns)));
  }
  return tag == kEnd ? writer.Close() : arrow::Status::Cancelled("the caller has left");
}

}  // namespace

arrow::Status WriteFile(Channel& channel, bool as_parquet) {
  arrow::FieldVector fields(channel.Receive());
  for (auto& field : fields) {
    const std::string name = channel.ReceiveText();
    field = arrow::field(name, channel.Receive() != 0 ? arrow::float64() : arrow::utf8());
  }
  const auto schema = arrow::schema(fields);
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::FileOutputStream::Open(STDOUT_FILENO));
  if (!as_parquet) {
    ARROW_ASSIGN_OR_RAISE(const auto writer, arrow::ipc::MakeFileWriter(out, schema));
    return WriteBatches(channel, schema, *writer);
  }
  parquet::WriterProperties::Builder properties;
  properties.compression(parquet::Compression::SNAPPY)
      ->max_row_group_length(1 + kRowGroupCells / (schema->num_fields() + 1));
  ARROW_ASSIGN_OR_RAISE(const auto writer,
                        parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(), out,
                                                         properties.build()));
  return WriteBatches(channel, schema, *writer);
}

}  // namespace fitd::arrow_pipe
