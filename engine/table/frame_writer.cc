#include "engine/table/frame_writer.h"

#include <cmath>

#include "engine/base/parallel.h"
#include "engine/table/arrays.h"
#include "engine/table/readers/frame_reader.h"

namespace fitd {
namespace {

void PutNumber(uint64_t number, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

template <typename Values>
void PutBytes(const Values& values, std::string& out) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  PutNumber(bytes.size(), out);
  out.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void PutInstants(std::span<const double> seconds, std::string& out) {
  std::vector<uint8_t> validity(BlockCount(seconds.size(), 8));
  std::vector<int64_t> microseconds(seconds.size());
  for (size_t row = 0; row < seconds.size(); ++row) {
    if (std::isnan(seconds[row])) continue;
    validity[row / 8] |= 1 << row % 8;
    microseconds[row] = std::llround(seconds[row] * 1e6);
  }
  PutBytes(validity, out);
  PutBytes(microseconds, out);
  PutNumber(0, out);
}

void PutStrings(std::span<const int32_t> codes, const StringList& strings, std::string& out) {
  PutBytes(codes, out);
  PutBytes(strings.ends, out);
  PutBytes(strings.text, out);
}

void PutArrays(const Column& column, std::string& out) {
  std::vector<int32_t> codes;
  std::vector<uint64_t> ends;
  std::string text;
  for (size_t row = 0; row < column.codes.size(); ++row) {
    codes.push_back(column.IsMissing(row) ? kMissingCode : static_cast<int32_t>(ends.size()));
    if (!column.IsMissing(row)) ends.push_back((text += JsonOf(ArrayAt(column, row))).size());
  }
  PutStrings(codes, {text, ends}, out);
}

}  // namespace

std::string FrameHead(std::span<const Field> fields, size_t rows) {
  // In the order of ColumnType.
  constexpr std::string_view kFormats[] = {"g", "category", "string", "tsu:UTC", "json"};
  std::string out(kFrameSignature);
  for (const uint64_t number : {kFrameVersion, uint64_t{0}, rows, fields.size()})
    PutNumber(number, out);
  for (const Field& field : fields) {
    PutBytes(field.name, out);
    PutBytes(kFormats[static_cast<size_t>(field.type) - 1], out);
  }
  return out;
}

std::string FrameBatch(std::span<const Field> fields, const Table& table) {
  std::string out;
  PutNumber(table.rows, out);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Column& column = table.columns[i];
    if (fields[i].type == ColumnType::kNumber) {
      PutNumber(0, out);
      PutBytes(column.numbers, out);
      PutNumber(0, out);
    } else if (fields[i].type == ColumnType::kDatetime) {
      PutInstants(column.numbers, out);
    } else if (fields[i].type == ColumnType::kArray) {
      PutArrays(column, out);
    } else {
      PutStrings(column.codes, column.categories, out);
    }
  }
  return out;
}

std::string FrameEnd() {
  std::string out;
  PutNumber(0, out);
  return out;
}

}  // namespace fitd
