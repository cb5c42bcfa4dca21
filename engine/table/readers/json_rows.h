#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <simdjson.h>

#include <functional>
#include <string>
#include <vector>

#include "engine/table/readers/json_splitter.h"
#include "engine/table/table_source.h"

namespace fitd {

struct JsonCell {
  enum Kind { kNull, kNumber, kWord, kList, kObject, kNested } kind;
  std::string_view text;  // A number as it was written.
};

// Walks the cells of one object after the other, and numbers their names as they first appear.
class JsonRows {
 public:
  using Visit = absl::FunctionRef<absl::Status(size_t name, const JsonCell&)>;

  // An object within a row is flattened, so that its b is the cell "a.b", if `descends` holds for
  // its name.
  explicit JsonRows(std::function<bool(std::string_view)> descends)
      : descends_(std::move(descends)) {}

  // Returns false if `text` has no further complete object.
  absl::StatusOr<bool> Next(std::string_view& text, bool last, Visit visit);

  // The same for an element of an array in a document that is already indexed.
  absl::Status VisitElement(simdjson::simdjson_result<simdjson::ondemand::value> element,
                            Visit visit);

  // Of the last object, as in "line 3" or "row 501".
  std::string place() const;
  size_t objects() const { return objects_; }
  const std::vector<std::string>& names() const { return names_; }

 private:
  absl::StatusOr<size_t> NumberOf(std::string_view name, size_t guess);
  absl::Status VisitCells(simdjson::ondemand::object object, Visit visit,
                          const std::string& prefix = {}, int depth = 1);

  std::function<bool(std::string_view)> descends_;
  size_t guess_ = 0;  // The name that is likely to come next.
  bool is_in_document_ = false;
  JsonSplitter splitter_;
  simdjson::ondemand::parser parser_;
  std::string padded_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, size_t> numbers_;
  std::vector<size_t> last_object_;  // That had each name.
  size_t objects_ = 0;
  size_t resident_bytes_ = 0;  // Of the text before the next object.
};

// Reads an array of objects where it stands in an indexed document of `bytes` bytes, as a JSON file
// of them would be read.
absl::StatusOr<Table> ReadJsonArray(simdjson::ondemand::array rows, size_t bytes,
                                    std::span<const Field> fields, RowPolicy policy);

}  // namespace fitd
