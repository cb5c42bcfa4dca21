// Takes predictions from the request path, and stores them in batches on a thread of its own.
#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "engine/monitoring/logs/segment_store.h"
#include "engine/registry/model_cache.h"
#include "engine/runtime/predictor.h"

namespace fitd {

// `fields` and the log's key, which the rows need not have.
std::vector<Field> WithKey(std::span<const Field> fields, const StoredLog& log);

// What became of one model's rows since the process started.
struct LogCounts {
  uint64_t stored = 0;
  uint64_t no_key = 0;
  uint64_t buffer_full = 0;
  uint64_t store_failed = 0;

  std::map<std::string, uint64_t> dropped() const {
    return {{"no_key", no_key}, {"buffer_full", buffer_full}, {"store_failed", store_failed}};
  }
};

// Thread-safe.
class LogWriter {
 public:
  LogWriter(Store& store, size_t capacity_bytes);
  // Stores what is left.
  ~LogWriter();

  // Rows that the route's model or candidate has predicted; the route has a log. `table` was read
  // by WithKey(`fields`), or by `fields` alone. It never waits for the store, and drops what finds
  // no room.
  void Add(const Route& route, bool of_candidate, std::span<const Field> fields, const Table& table,
           Rows rows, const PredictResult& result);

  // Stores all rows that were added before the call.
  absl::Status Flush();

  std::map<std::string, LogCounts> counts() const;
  // The models that have had rows stored since the last call.
  std::set<std::string> TakeWritten();

 private:
  struct Batch {
    std::shared_ptr<const StoredLog> log;
    SegmentSource source;
    SegmentBuilder rows;
  };
  // Small calls share one. It holds the model, since its address is part of the key.
  struct OpenBatch {
    ModelHandle model;
    Batch batch;
  };
  using OpenKey = std::tuple<const LoadedModel*, const StoredLog*, int64_t, bool>;

  void Run(const std::stop_token& stop);
  absl::Status Write(const Batch& batch);
  static void Merge(std::list<Batch>& batches);

  Store& store_;
  const size_t capacity_bytes_;
  mutable std::mutex mutex_;
  std::map<OpenKey, OpenBatch> open_;
  std::list<Batch> sealed_;
  size_t bytes_ = 0;  // Of both, and of those being stored.
  std::map<std::string, LogCounts> counts_;
  std::set<std::string> written_;
  std::condition_variable_any has_filled_;
  std::mutex flushing_;
  std::jthread thread_;
};

}  // namespace fitd
