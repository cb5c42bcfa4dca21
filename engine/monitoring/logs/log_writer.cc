#include "engine/monitoring/logs/log_writer.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include "engine/base/spill.h"
#include "engine/monitoring/logs/erasure.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

constexpr auto kFlushInterval = std::chrono::seconds(5);
// Past these, copying would keep other calls waiting for the lock.
constexpr size_t kMostRowsUnderLock = 16;
constexpr size_t kMostOpenBytes = size_t{256} << 10;

bool IsKeyAsText(const Field& field, const StoredLog& log) {
  return (field.type == ColumnType::kCategory || field.type == ColumnType::kText) &&
         field.name == log.settings().key();
}

// Null if the rows have none. A matrix without names has the key only if that is an input.
const Column* KeyColumn(std::span<const Field> fields, const Table& table, const StoredLog& log) {
  if (table.columns.size() > fields.size()) return &table.columns.back();
  const Column* found = nullptr;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (fields[i].name == log.settings().key() && fields[i].type != ColumnType::kArray)
      found = &table.columns[i];
  }
  return found;
}

SegmentLayout LayoutOf(const Pipeline& pipeline, const StoredLog& log) {
  const OutputSpec& spec = pipeline.output_spec;
  SegmentLayout layout{spec.output_names(), {}, {}, log.settings().inputs()};
  if (spec.needs_target()) layout.labels = spec.labels;
  for (size_t i = 0; spec.needs_target() && i < spec.outputs(); ++i) {
    std::string& name = layout.score_names[i];
    name = layout.labels.empty()
               ? "prediction" + spec.SuffixOf(i)
               : (spec.predicts_probabilities() ? "probability_" : "score_") + name;
  }
  // The baseline of a rate needs each row's exposure.
  if (spec.exposure) layout.fields = {pipeline.inputs[*spec.exposure]};
  if (layout.has_inputs) layout.fields = pipeline.inputs;
  return layout;
}

// Returns the number of rows without a key.
size_t AddRows(const OutputSpec& spec, double fraction, const Column& keys, const Table& table,
               Rows rows, std::span<const double> scores, SegmentBuilder& out) {
  const SegmentLayout& layout = out.layout();
  const auto cells =
      std::span(table.columns).subspan(layout.has_inputs ? 0 : spec.exposure.value_or(0));
  const int64_t now = NowMilliseconds();
  size_t without_key = 0;
  std::string digits;
  rows.ForEach([&](size_t i, size_t row) {
    const std::string_view key = keys.IsMissing(row) ? std::string_view()
                                 : keys.type == ColumnType::kNumber
                                     ? std::string_view(digits = FormatNumber(keys.numbers[row]))
                                     : PlainKey(keys.categories[keys.codes[row]]);
    without_key += key.empty() ? 1 : 0;
    if (key.empty() || !IsSampled(key, fraction)) return;
    const std::span<const double> own = scores.subspan(i * spec.outputs(), spec.outputs());
    out.Add(now, key, own, layout.labels.empty() ? 0 : spec.Decide(own), cells, row);
  });
  return without_key;
}

}  // namespace

std::vector<Field> WithKey(std::span<const Field> fields, const StoredLog& log) {
  std::vector<Field> all;
  all.reserve(fields.size() + 1);
  all.assign(fields.begin(), fields.end());
  if (std::ranges::none_of(fields, [&](const Field& field) { return IsKeyAsText(field, log); }))
    all.push_back({.name = log.settings().key(), .type = ColumnType::kText, .is_optional = true});
  return all;
}

LogWriter::LogWriter(Store& store, size_t capacity_bytes)
    : store_(store),
      capacity_bytes_(capacity_bytes),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

LogWriter::~LogWriter() {
  thread_ = {};
  if (const absl::Status status = Flush(); !status.ok())
    spdlog::error("the latest logged predictions are lost: {}", MessageOf(status));
}

void LogWriter::Add(const Route& route, bool of_candidate, std::span<const Field> fields,
                    const Table& table, Rows rows, const PredictResult& result) {
  const ModelHandle& model = of_candidate ? route.candidate : route.model;
  const bool is_shadow = of_candidate && route.is_shadow;
  const StoredLog& log = *route.log;
  if (result.scored_rows) rows = Rows::Ascending(*result.scored_rows);
  if (rows.size() == 0) return;
  const Column* keys = KeyColumn(fields, table, log);
  const auto new_batch = [&] {
    return Batch{
        route.log,
        {model->stored.name, model->stored.version, model->id, route.experiment, is_shadow},
        SegmentBuilder(LayoutOf(model->pipeline, log))};
  };
  const auto add_rows = [&](Rows some, size_t first, SegmentBuilder& out) {
    const OutputSpec& spec = model->pipeline.output_spec;
    return AddRows(spec, log.settings().fraction(), *keys, table, some,
                   std::span(result.scores).subspan(first * spec.outputs()), out);
  };

  std::unique_lock lock(mutex_);
  LogCounts& counts = counts_[model->stored.name];
  if (keys == nullptr) {
    counts.no_key += rows.size();
    return;
  }
  // In pieces, so that one huge call cannot pass the capacity by much.
  constexpr size_t kRowsAtOnce = 4096;
  size_t done = 0;
  for (size_t end = 0; done < rows.size() && bytes_ < capacity_bytes_; done = end) {
    end = std::min(done + kRowsAtOnce, rows.size());
    if (rows.size() > kMostRowsUnderLock) {
      lock.unlock();
      Batch batch = new_batch();
      const size_t without_key = add_rows(rows.Slice(done, end), done, batch.rows);
      lock.lock();
      counts.no_key += without_key;
      bytes_ += batch.rows.bytes();
      sealed_.push_back(std::move(batch));
      continue;
    }
    const OpenKey key(model.get(), &log, route.experiment, is_shadow);
    auto open = open_.find(key);
    if (open == open_.end()) open = open_.emplace(key, OpenBatch{model, new_batch()}).first;
    SegmentBuilder& out = open->second.batch.rows;
    bytes_ -= out.bytes();
    counts.no_key += add_rows(rows, 0, out);
    bytes_ += out.bytes();
    if (out.bytes() > kMostOpenBytes)
      sealed_.push_back(std::move(open_.extract(open).mapped().batch));
  }
  counts.buffer_full += rows.size() - done;
  if (bytes_ > capacity_bytes_ / 8) has_filled_.notify_one();
}

void LogWriter::Run(const std::stop_token& stop) {
  bool was_filled = false;
  for (bool has_failed = false; !stop.stop_requested();) {
    std::unique_lock lock(mutex_);
    const bool is_filled = has_filled_.wait_for(
        lock, stop, kFlushInterval, [&] { return !has_failed && bytes_ > capacity_bytes_ / 8; });
    lock.unlock();
    const absl::Status status = Flush();
    // The allocator would keep what a burst of rows took.
    if (std::exchange(was_filled, is_filled) && !is_filled) malloc_trim(0);
    if (!std::exchange(has_failed, !status.ok()) && has_failed)
      spdlog::error("cannot store logged predictions: {}", MessageOf(status));
  }
}

// Into as few as may be. Their bytes add up.
void LogWriter::Merge(std::list<Batch>& batches) {
  std::map<std::tuple<SegmentSource, std::string, bool>, Batch*> last;
  for (auto batch = batches.begin(); batch != batches.end();) {
    Batch*& into = last[{batch->source, batch->log->id, batch->rows.layout().has_inputs}];
    if (into == nullptr || into->rows.bytes() + batch->rows.bytes() > kMaxSegmentBytes) {
      into = &*batch++;
      continue;
    }
    const Segment rows = batch->rows.View();
    for (size_t row = 0; row < rows.rows(); ++row) into->rows.Add(rows, row);
    batch = batches.erase(batch);
  }
}

absl::Status LogWriter::Write(const Batch& batch) {
  const Segment rows = batch.rows.View();
  const auto find_erasures = [&](Transaction& transaction) {
    return RecentErasures::Find(transaction, *batch.log, std::ranges::min(rows.times));
  };
  for (bool is_stored = false; !is_stored;) {
    FITD_ASSIGN_OR_RETURN(const RecentErasures erasures, store_.catalog->Read(find_erasures));
    SegmentBuilder rest(rows.layout);
    for (size_t row = 0; !erasures.empty() && row < rows.rows(); ++row) {
      if (!erasures.Cover(rows.keys[row], rows.times[row])) rest.Add(rows, row);
    }
    const SegmentBuilder& kept = erasures.empty() ? batch.rows : rest;
    if (kept.rows() == 0) break;
    FITD_ASSIGN_OR_RETURN(const NewSegment segment,
                          PublishSegment(*store_.blobs, batch.source, kept));
    FITD_RETURN_IF_ERROR(store_.catalog->Transact([&](Transaction& transaction) {
      FITD_ASSIGN_OR_RETURN(const auto log, FindLog(transaction, batch.source.name));
      FITD_ASSIGN_OR_RETURN(const RecentErasures latest, find_erasures(transaction));
      is_stored = latest == erasures;
      return is_stored && log && log->id == batch.log->id ? InsertSegment(transaction, segment)
                                                          : absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

absl::Status LogWriter::Flush() {
  const std::lock_guard one_at_a_time(flushing_);
  std::unique_lock lock(mutex_);
  std::list<Batch> batches = std::exchange(sealed_, {});
  std::map<OpenKey, OpenBatch> open = std::exchange(open_, {});
  lock.unlock();
  for (auto& [key, own] : open) batches.push_back(std::move(own.batch));
  open.clear();
  std::erase_if(batches, [](const Batch& batch) { return batch.rows.rows() == 0; });
  Merge(batches);

  absl::Status status;
  std::erase_if(batches, [&](const Batch& batch) {
    const bool is_too_old =
        std::ranges::min(batch.rows.View().times) < NowMilliseconds() - kMaxUnstoredMilliseconds;
    if (!is_too_old && status.ok()) status = UnlessOutOfRoom([&] { return Write(batch); });
    if (!is_too_old && !status.ok()) return false;
    const std::lock_guard counting(mutex_);
    LogCounts& counts = counts_[batch.source.name];
    (is_too_old ? counts.store_failed : counts.stored) += batch.rows.rows();
    written_.insert(batch.source.name);
    bytes_ -= batch.rows.bytes();
    return true;
  });
  lock.lock();
  sealed_.splice(sealed_.begin(), batches);
  return status;
}

std::map<std::string, LogCounts> LogWriter::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

std::set<std::string> LogWriter::TakeWritten() {
  const std::lock_guard lock(mutex_);
  return std::exchange(written_, {});
}

}  // namespace fitd
