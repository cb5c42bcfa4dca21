// This only cuts the text at its brackets and commas, which keeps each cell's spelling. The reader
// of rows then checks the cells.
#include "engine/table/readers/json_document.h"

#include <algorithm>

#include "engine/table/number_text.h"
#include "engine/table/readers/row_parser.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// Where the value or key that starts `text` ends; npos if it does not.
size_t EndOfValue(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
      if (depth == 0 && i < text.size()) return i + 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']')) {
      return i;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return std::string_view::npos;
}

struct JsonItem {
  std::string_view key;  // With its quotes; empty in a list.
  std::string_view value;

  std::string_view name() const { return key.size() < 2 ? key : key.substr(1, key.size() - 2); }
};

// The items of a list or an object, one by one.
class JsonItems {
 public:
  explicit JsonItems(std::string_view container)
      : has_keys_(container.starts_with('{')), rest_(Trim(container.substr(1))) {}

  std::optional<JsonItem> Next() {
    if (rest_.size() <= 1) return std::nullopt;
    JsonItem item;
    if (has_keys_) item.key = Take(':');
    item.value = Take(',');
    is_sound_ &= !item.value.empty();
    return is_sound_ ? std::optional(item) : std::nullopt;
  }
  bool is_sound() const { return is_sound_; }

 private:
  std::string_view Take(char then) {
    const std::string_view value = rest_.substr(0, EndOfValue(rest_));
    rest_ = Trim(rest_.substr(value.size()));
    const bool goes_on = rest_.starts_with(then);
    is_sound_ &= goes_on || (then == ',' && rest_.size() == 1);
    if (goes_on) rest_ = Trim(rest_.substr(1));
    return Trim(value);
  }

  bool has_keys_;
  std::string_view rest_;
  bool is_sound_ = true;
};

// Empty if they are malformed, or too many.
std::vector<JsonItem> ItemsOf(std::string_view container) {
  std::vector<JsonItem> all;
  JsonItems items(container);
  while (const std::optional<JsonItem> item = items.Next()) {
    if (all.size() == kMaxColumns) return {};
    all.push_back(*item);
  }
  return items.is_sound() ? all : std::vector<JsonItem>();
}

bool IsListOf(std::string_view value, char first) {
  return value.starts_with('[') && Trim(value.substr(1)).starts_with(first);
}

bool HasFields(std::span<const JsonItem> members, std::span<const Field> fields) {
  return !fields.empty() && std::ranges::all_of(fields, [&](const Field& field) {
    const std::string wanted = FoldSpelling(field.name);
    return std::ranges::any_of(members, [&](const JsonItem& member) {
      const std::string name = FoldSpelling(member.name());
      if (member.value.starts_with('{')) return wanted.starts_with(name + ".");
      return wanted == name && (!member.value.starts_with('[') || field.type == ColumnType::kArray);
    });
  });
}

// The lists of objects among `members`, or among those of their objects.
void FindRowLists(std::span<const JsonItem> members, int depth,
                  std::vector<std::string_view>& lists) {
  for (const JsonItem& member : members) {
    if (IsListOf(member.value, '{')) lists.push_back(member.value);
    if (depth > 0 && member.value.starts_with('{'))
      FindRowLists(ItemsOf(member.value), depth - 1, lists);
  }
}

// Builds the array of rows. It fails if the names would make it far larger than the document.
class RowsText {
 public:
  void AddCell(std::string_view key, std::string_view value) {
    text_.append(text_.back() == '['    ? "{"
                 : text_.back() == '\n' ? ",{"
                                        : ",")
        .append(key)
        .append(":")
        .append(value);
  }
  bool EndRow() {
    text_ += "}\n";
    return text_.size() < 16 * kMaxJsonDocumentBytes;
  }
  SpillString Finish() && { return std::move(text_ += ']'); }

 private:
  SpillString text_ = "[";
};

// {"columns": ["a", "b"], "data": [[1, 2], ...]}
std::optional<SpillString> FromSplit(std::string_view columns, std::string_view data) {
  const std::vector<JsonItem> names = ItemsOf(columns);
  RowsText text;
  JsonItems rows(data);
  while (const std::optional<JsonItem> row = rows.Next()) {
    const std::vector<JsonItem> cells =
        row->value.starts_with('[') ? ItemsOf(row->value) : std::vector<JsonItem>();
    if (cells.empty() || cells.size() != names.size()) return std::nullopt;
    for (size_t i = 0; i < cells.size(); ++i) text.AddCell(names[i].value, cells[i].value);
    if (!text.EndRow()) return std::nullopt;
  }
  return rows.is_sound() ? std::optional(std::move(text).Finish()) : std::nullopt;
}

// {"a": [1, 2], "b": [3, 4]}, or with an object from the row's index to its cell for each column.
std::optional<SpillString> FromColumns(std::span<const JsonItem> members) {
  std::vector<JsonItems> columns;
  for (const JsonItem& member : members) {
    if (member.value[0] != members[0].value[0] || member.value.find_first_of("[{") != 0)
      return std::nullopt;
    columns.emplace_back(member.value);
  }
  RowsText text;
  for (size_t rows = 0;; ++rows) {
    const std::optional<JsonItem> first = columns[0].Next();
    // Names that are no indexes belong to one row's nested objects.
    if (first && !first->key.empty() && !IsPlainInteger(first->name())) return std::nullopt;
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::optional<JsonItem> cell = i == 0 ? first : columns[i].Next();
      if (!columns[i].is_sound() || cell.has_value() != first.has_value()) return std::nullopt;
      if (!cell || !first) continue;
      if (cell->key != first->key) return std::nullopt;
      text.AddCell(members[i].key, cell->value);
    }
    if (!first) return rows > 0 ? std::optional(std::move(text).Finish()) : std::nullopt;
    if (!text.EndRow()) return std::nullopt;
  }
}

std::optional<SpillString> FromMembers(std::span<const JsonItem> members) {
  const auto named = [&](std::string_view name) {
    const auto found = std::ranges::find(members, name, &JsonItem::name);
    return found == members.end() ? std::string_view() : found->value;
  };
  if (IsListOf(named("columns"), '"') && IsListOf(named("data"), '['))
    return FromSplit(named("columns"), named("data"));
  // pandas puts a list of fields beside the rows.
  std::vector<std::string_view> lists;
  for (const int depth : {0, 1, 2}) {
    if (lists.empty()) FindRowLists(members, depth, lists);
  }
  if (lists.size() == 1) return SpillString(lists[0]);
  return lists.empty() ? FromColumns(members) : std::nullopt;
}

std::string_view WithoutMark(std::string_view text) {
  return Trim(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
}

}  // namespace

bool MayBeJsonDocument(std::string_view text) {
  if (text.size() > kMaxJsonDocumentBytes) return false;
  text = WithoutMark(text);
  return text.starts_with('{') && EndOfValue(text) >= text.size();
}

std::optional<SpillString> UnwrapJsonRows(std::string_view text, std::span<const Field> fields) {
  if (!MayBeJsonDocument(text)) return std::nullopt;
  text = WithoutMark(text);
  const std::vector<JsonItem> members =
      EndOfValue(text) == text.size() ? ItemsOf(text) : std::vector<JsonItem>();
  if (members.empty() || HasFields(members, fields)) return std::nullopt;
  std::optional<SpillString> rows = FromMembers(members);
  // Its lines are not the file's. Without any, an error names the row.
  if (rows) std::ranges::replace(*rows, '\n', '\r');
  return rows;
}

}  // namespace fitd
