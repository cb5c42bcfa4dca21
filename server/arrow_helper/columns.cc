#include "server/arrow_helper/columns.h"

#include <arrow/c/bridge.h>

#include "engine/table/readers/arrow_column.h"

namespace fitd::arrow_pipe {
namespace {

// An ArrowSchema or an ArrowArray, which it releases.
template <typename Structure>
struct Exported : Structure {
  Exported() : Structure{} {}
  Exported(const Exported&) = delete;
  Exported& operator=(const Exported&) = delete;
  ~Exported() {
    if (this->release != nullptr) this->release(this);
  }
};

}  // namespace

Kind KindOf(const arrow::DataType& type) {
  Exported<ArrowSchema> schema;
  return arrow::ExportType(type, &schema).ok() ? fitd::KindOf(schema) : kUnsupported;
}

void PlainColumn::SendTo(Channel& channel) const {
  if (ends.empty()) return channel.SendArray<double>(numbers);
  channel.SendArray<uint64_t>(ends);
  channel.SendText(text);
}

arrow::Result<PlainColumn> ToPlainColumn(const arrow::Array& array, bool as_numbers) {
  Exported<ArrowSchema> schema;
  Exported<ArrowArray> values;
  ARROW_RETURN_NOT_OK(arrow::ExportArray(array, &values, &schema));
  const ArrowColumn cells(schema, values);
  PlainColumn column;
  if (as_numbers) {
    column.numbers.resize(array.length());
    cells.ReadNumbers(0, column.numbers);
    return column;
  }
  for (int64_t row = 0; row < array.length(); ++row) {
    cells.AppendText(row, column.text);
    column.ends.push_back(column.text.size());
  }
  return column;
}

}  // namespace fitd::arrow_pipe
