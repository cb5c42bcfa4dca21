#include "engine/base/json_writer.h"
#include "engine/embedded/handles.h"

namespace fitd {
namespace {

// With the field names of the API's messages.
std::string DetailsOf(const PredictResult& result) {
  std::string text;
  JsonWriter json(text);
  json->StartObject();
  json.Text("inputs")->StartArray();
  for (const InputCounts& input : result.inputs) {
    json->StartObject();
    json.Text("column").Text(input.column);
    json.Text("gaps")->Uint64(input.missing);
    json.Text("unseen")->Uint64(input.unseen);
    json.Text("unseen_values")->StartArray();
    for (const std::string& value : input.unseen_values) json.Text(value);
    json->EndArray();
    json->EndObject();
  }
  json->EndArray();
  json.Text("warnings")->StartArray();
  for (const Warning& warning : result.warnings) {
    json->StartObject();
    json.Text("reason").Text(warning.reason).Text("message").Text(warning.message);
    json.Text("column").Text(warning.column)->EndObject();
  }
  json->EndArray();
  if (const std::optional<ExplanationInfo>& explanation = result.explanation) {
    json.Text("explanation")->StartObject();
    json.Text("unit")
        .Text(explanation->score.unit)
        .Text("subject")
        .Text(explanation->score.subject);
    json.Text("budget")->Uint64(explanation->budget);
    json->EndObject();
  }
  json->EndObject();
  return text;
}

const OutputColumn* ColumnAt(const fitd_result* result, size_t column) {
  return column < fitd_result_column_count(result) ? &result->table->columns[column] : nullptr;
}

// What one ArrowSchema or ArrowArray owns. A consumer may move a child away from its parent, so
// each keeps the table alive by itself.
template <typename Node>
struct ArrowHoldings {
  explicit ArrowHoldings(std::shared_ptr<const OutputTable> shared) : table(std::move(shared)) {}
  ArrowHoldings(const ArrowHoldings&) = delete;
  ArrowHoldings& operator=(const ArrowHoldings&) = delete;
  ~ArrowHoldings() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  static Node HandOver(std::unique_ptr<ArrowHoldings> holdings, Node node) {
    for (Node& child : holdings->children) holdings->pointers.push_back(&child);
    node.n_children = std::ssize(holdings->pointers);
    node.children = holdings->pointers.data();
    node.private_data = holdings.release();
    node.release = [](Node* own) {
      delete static_cast<ArrowHoldings*>(own->private_data);
      own->release = nullptr;
    };
    return node;
  }

  std::shared_ptr<const OutputTable> table;
  std::vector<Node> children;
  std::vector<Node*> pointers;
  std::array<const void*, 3> buffers{};  // The first, of validity, stays null.
  std::vector<int64_t> offsets;
  std::string text;
};

ArrowSchema SchemaOf(const std::shared_ptr<const OutputTable>& table) {
  using Holdings = ArrowHoldings<ArrowSchema>;
  auto parent = std::make_unique<Holdings>(table);
  parent->children.reserve(table->columns.size());
  for (const OutputColumn& column : table->columns) {
    parent->children.push_back(
        Holdings::HandOver(std::make_unique<Holdings>(table), {.format = column.is_text ? "U" : "g",
                                                               .name = column.name.c_str(),
                                                               .flags = ARROW_FLAG_NULLABLE}));
  }
  return Holdings::HandOver(std::move(parent), {.format = "+s", .name = ""});
}

ArrowArray BatchOf(const std::shared_ptr<const OutputTable>& table) {
  using Holdings = ArrowHoldings<ArrowArray>;
  const auto hand_over = [&](std::unique_ptr<Holdings> own, int64_t buffers) {
    const ArrowArray array{.length = static_cast<int64_t>(table->rows),
                           .n_buffers = buffers,
                           .buffers = own->buffers.data()};
    return Holdings::HandOver(std::move(own), array);
  };
  auto parent = std::make_unique<Holdings>(table);
  parent->children.reserve(table->columns.size());
  for (const OutputColumn& column : table->columns) {
    auto own = std::make_unique<Holdings>(table);
    own->offsets.push_back(0);
    for (const std::string& cell : column.texts)
      own->offsets.push_back(std::ssize(own->text += cell));
    own->buffers = {nullptr, column.numbers.data(), own->text.data()};
    if (column.is_text) own->buffers[1] = own->offsets.data();
    parent->children.push_back(hand_over(std::move(own), column.is_text ? 3 : 2));
  }
  return hand_over(std::move(parent), 1);
}

}  // namespace

fitd_result* NewResult(PredictResult result) {
  std::string details = DetailsOf(result);
  return new fitd_result{std::make_shared<const OutputTable>(std::move(result.table)),
                         std::move(details)};
}

}  // namespace fitd

size_t fitd_result_row_count(const fitd_result* result) {
  return result == nullptr ? 0 : result->table->rows;
}

size_t fitd_result_column_count(const fitd_result* result) {
  return result == nullptr ? 0 : result->table->columns.size();
}

const char* fitd_result_column_name(const fitd_result* result, size_t column) {
  const fitd::OutputColumn* own = fitd::ColumnAt(result, column);
  return own == nullptr ? nullptr : own->name.c_str();
}

const double* fitd_result_numbers(const fitd_result* result, size_t column) {
  static constexpr double kNoRows = 0;
  const fitd::OutputColumn* own = fitd::ColumnAt(result, column);
  return own == nullptr || own->is_text ? nullptr
         : own->numbers.empty()         ? &kNoRows
                                        : own->numbers.data();
}

const char* fitd_result_text(const fitd_result* result, size_t column, size_t row) {
  const fitd::OutputColumn* own = fitd::ColumnAt(result, column);
  return own == nullptr || row >= own->texts.size() ? nullptr : own->texts[row].c_str();
}

const char* fitd_result_details(const fitd_result* result) {
  return result == nullptr ? nullptr : result->details.c_str();
}

fitd_error* fitd_result_to_arrow(const fitd_result* result, ArrowSchema* schema,
                                 ArrowArray* batch) {
  return fitd::Guarded([&] {
    FITD_RETURN_IF_ERROR(fitd::CheckNotNull(result, schema, batch));
    ArrowSchema own = fitd::SchemaOf(result->table);
    std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> unless_done(&own, own.release);
    *batch = fitd::BatchOf(result->table);
    *schema = *unless_done.release();
    return absl::OkStatus();
  });
}

void fitd_result_free(fitd_result* result) { delete result; }
