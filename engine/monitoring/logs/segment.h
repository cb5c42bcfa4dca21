// A run of logged predictions, or of outcomes, in columns. docs/compatibility/log-segment.md gives
// the layout.
#pragma once

#include "engine/base/archive.h"
#include "engine/base/file.h"
#include "engine/table/table.h"

namespace fitd {

// What each row has beside its time and its key.
struct SegmentLayout {
  std::vector<std::string> score_names;
  std::vector<std::string> labels;  // If there are any, each row has the position of its own.
  std::vector<Field> fields;        // The inputs, or an outcome's targets.
  bool has_inputs = false;          // Without them, `fields` has a model's exposure at most.

  // Equal for equal layouts.
  std::string Id() const;
};

// One cell. A missing value is NaN, or has no text.
struct LogCell {
  double number = kMissing;
  std::string_view text;  // Or a packed array.
};

// It views a file or a builder.
struct Segment {
  static absl::StatusOr<Segment> Open(std::shared_ptr<const MappedFile> mapped);

  size_t rows() const { return times.size(); }
  std::span<const double> ScoresOf(size_t row) const {
    return scores.subspan(row * layout.score_names.size(), layout.score_names.size());
  }
  LogCell CellAt(size_t field, size_t row) const {
    return HoldsNumbers(layout.fields[field].type) ? LogCell{numbers[field][row]}
                                                   : LogCell{.text = texts[field][row]};
  }
  // Says that its rows will not be needed soon.
  void Evict() const;

  SegmentLayout layout;
  std::span<const int64_t> times;  // In milliseconds since 1970.
  StringList keys;
  std::span<const double> scores;
  std::span<const int32_t> decisions;
  // For each field, one of the two.
  std::vector<std::span<const double>> numbers;
  std::vector<StringList> texts;
  std::shared_ptr<const MappedFile> file;
};

class SegmentBuilder {
 public:
  explicit SegmentBuilder(SegmentLayout layout);

  // `cells` has a column for each field. `decision` counts only if there are labels.
  void Add(int64_t time, std::string_view key, std::span<const double> scores, int32_t decision,
           std::span<const Column> cells, size_t row);
  // `other` has the same layout.
  void Add(const Segment& other, size_t row);

  size_t rows() const { return times_.size(); }
  size_t bytes() const { return bytes_; }
  const SegmentLayout& layout() const { return layout_; }
  Segment View() const;
  absl::Status WriteTo(absl::FunctionRef<absl::Status(std::string_view)> sink) const;

 private:
  struct Texts {
    void Add(std::string_view cell) { ends.push_back((text += cell).size()); }

    std::string text;
    std::vector<uint64_t> ends;
  };

  template <typename CellOf>
  void AddRow(int64_t time, std::string_view key, std::span<const double> scores, int32_t decision,
              CellOf cell_of);

  SegmentLayout layout_;
  std::vector<int64_t> times_;
  Texts keys_;
  std::vector<double> scores_;
  std::vector<int32_t> decisions_;
  std::vector<std::vector<double>> numbers_;
  std::vector<Texts> texts_;
  size_t bytes_ = 0;
};

// A key as it is stored and compared. A table that has a missing value among whole numbers writes
// 17 as 17.0, so those are one.
std::string_view PlainKey(std::string_view cell);

// Whether a log that keeps this fraction of the keys keeps this one.
bool IsSampled(std::string_view key, double fraction);

}  // namespace fitd
