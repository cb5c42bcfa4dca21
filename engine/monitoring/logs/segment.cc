#include "engine/monitoring/logs/segment.h"

#include "engine/base/hash.h"
#include "engine/base/mapped_memory.h"
#include "engine/store/digest.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr uint32_t kSegmentFormat = 1;

void SaveLayout(const SegmentLayout& layout, ArchiveWriter out) {
  std::vector<std::string> names;
  std::vector<uint8_t> types;
  std::vector<ColumnFormat> formats;
  for (const Field& field : layout.fields) {
    names.push_back(field.name);
    types.push_back(static_cast<uint8_t>(field.type));
    formats.push_back(field.format);
  }
  out.PutScalar("format", kSegmentFormat);
  out.PutStrings("score_names", layout.score_names);
  out.PutStrings("labels", layout.labels);
  out.PutStrings("names", names);
  out.Put("types", types);
  SaveFormats(formats, "column_", out);
  out.PutScalar<uint8_t>("has_inputs", layout.has_inputs);
}

absl::StatusOr<SegmentLayout> LoadLayout(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const uint32_t format, in.GetScalar<uint32_t>("format"));
  if (format > kSegmentFormat)
    return Error(reason::kNewerFormat, "a newer fitd wrote to the log; upgrade this one");
  SegmentLayout layout;
  FITD_ASSIGN_OR_RETURN(layout.score_names, in.GetStrings("score_names"));
  FITD_ASSIGN_OR_RETURN(layout.labels, in.GetStrings("labels"));
  FITD_ASSIGN_OR_RETURN(layout.has_inputs, in.GetScalar<uint8_t>("has_inputs"));
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names, in.GetStrings("names"));
  FITD_ASSIGN_OR_RETURN(const auto types, in.Get<uint8_t>("types", names.size()));
  FITD_ASSIGN_OR_RETURN(const auto formats, LoadFormats(in, "column_", names.size()));
  for (size_t i = 0; i < names.size(); ++i) {
    layout.fields.push_back({names[i], static_cast<ColumnType>(types[i]), formats[i]});
    if (!IsKnown(layout.fields[i].type)) return in.Damaged("types", "is out of range");
  }
  return layout;
}

void SaveTexts(const StringList& texts, ArchiveWriter out) {
  out.Borrow("text", std::span<const char>(texts.text));
  out.Borrow("ends", texts.ends);
}

// The blob's hash has been checked, so the ends ascend.
absl::StatusOr<StringList> LoadTexts(const ArchiveReader& in, size_t rows) {
  StringList texts;
  FITD_ASSIGN_OR_RETURN(texts.text, in.GetText("text"));
  FITD_ASSIGN_OR_RETURN(texts.ends, in.Get<uint64_t>("ends", rows));
  return texts;
}

}  // namespace

std::string SegmentLayout::Id() const {
  const ArchiveWriter out;
  SaveLayout(*this, out);
  return Sha256(out.Bytes()).substr(0, 16);
}

absl::StatusOr<Segment> Segment::Open(std::shared_ptr<const MappedFile> mapped) {
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(mapped->bytes()));
  Segment segment{.file = std::move(mapped)};
  FITD_ASSIGN_OR_RETURN(segment.layout, LoadLayout(in));
  const SegmentLayout& own = segment.layout;
  FITD_ASSIGN_OR_RETURN(segment.times, in.Get<int64_t>("times"));
  const size_t rows = segment.rows();
  FITD_ASSIGN_OR_RETURN(segment.keys, LoadTexts(in.Section("keys"), rows));
  FITD_ASSIGN_OR_RETURN(segment.scores, in.Get<double>("scores", rows * own.score_names.size()));
  FITD_ASSIGN_OR_RETURN(segment.decisions,
                        in.Get<int32_t>("decisions", own.labels.empty() ? 0 : rows));
  segment.numbers.resize(own.fields.size());
  segment.texts.resize(own.fields.size());
  for (size_t i = 0; i < own.fields.size(); ++i) {
    const ArchiveReader column = in.Section(std::to_string(i));
    if (HoldsNumbers(own.fields[i].type)) {
      FITD_ASSIGN_OR_RETURN(segment.numbers[i], column.Get<double>("numbers", rows));
    } else {
      FITD_ASSIGN_OR_RETURN(segment.texts[i], LoadTexts(column, rows));
    }
  }
  segment.Evict();
  return segment;
}

void Segment::Evict() const {
  if (file) fitd::Evict(file->bytes());
}

SegmentBuilder::SegmentBuilder(SegmentLayout layout)
    : layout_(std::move(layout)), numbers_(layout_.fields.size()), texts_(layout_.fields.size()) {}

template <typename CellOf>
void SegmentBuilder::AddRow(int64_t time, std::string_view key, std::span<const double> scores,
                            int32_t decision, CellOf cell_of) {
  times_.push_back(time);
  keys_.Add(key);
  for (const double score : scores) scores_.push_back(score);
  if (!layout_.labels.empty()) decisions_.push_back(decision);
  bytes_ += (3 + scores.size() + layout_.fields.size()) * sizeof(double) + key.size();
  for (size_t i = 0; i < layout_.fields.size(); ++i) {
    const LogCell cell = cell_of(i);
    HoldsNumbers(layout_.fields[i].type) ? numbers_[i].push_back(cell.number)
                                         : texts_[i].Add(cell.text);
    bytes_ += cell.text.size();
  }
}

void SegmentBuilder::Add(int64_t time, std::string_view key, std::span<const double> scores,
                         int32_t decision, std::span<const Column> cells, size_t row) {
  AddRow(time, key, scores, decision, [&](size_t i) {
    const Column& column = cells[i];
    return column.type == ColumnType::kNumber ? LogCell{column.numbers[row]}
           : column.IsMissing(row)            ? LogCell()
                                   : LogCell{.text = column.categories[column.codes[row]]};
  });
}

void SegmentBuilder::Add(const Segment& other, size_t row) {
  AddRow(other.times[row], other.keys[row], other.ScoresOf(row),
         other.decisions.empty() ? 0 : other.decisions[row],
         [&](size_t i) { return other.CellAt(i, row); });
}

Segment SegmentBuilder::View() const {
  Segment view{layout_, times_, {keys_.text, keys_.ends}, scores_, decisions_};
  view.numbers.assign(numbers_.begin(), numbers_.end());
  for (const Texts& texts : texts_) view.texts.push_back({texts.text, texts.ends});
  return view;
}

absl::Status SegmentBuilder::WriteTo(absl::FunctionRef<absl::Status(std::string_view)> sink) const {
  const Segment view = View();
  ArchiveWriter out;
  SaveLayout(layout_, out);
  out.Borrow("times", view.times);
  SaveTexts(view.keys, out.Section("keys"));
  out.Borrow("scores", view.scores);
  out.Borrow("decisions", view.decisions);
  for (size_t i = 0; i < layout_.fields.size(); ++i) {
    ArchiveWriter column = out.Section(std::to_string(i));
    HoldsNumbers(layout_.fields[i].type) ? column.Borrow("numbers", view.numbers[i])
                                         : SaveTexts(view.texts[i], column);
  }
  return out.WriteTo(sink);
}

std::string_view PlainKey(std::string_view cell) {
  const std::string_view key = Trim(cell);
  const std::string_view whole = key.substr(0, key.size() - 2);
  return key.size() > 2 && key.ends_with(".0") &&
                 whole.find_first_not_of("-0123456789") == std::string_view::npos
             ? whole
             : key;
}

bool IsSampled(std::string_view key, double fraction) {
  // Mixed once more, to be independent of the order of KeyIndex.
  return fraction >= 1 || static_cast<double>(MixBits(HashText(key) + 1)) < fraction * 0x1p64;
}

}  // namespace fitd
