#include "engine/jobs/ranks/rank_tasks.h"

#include "engine/learners/trees/boosting/distributed_boosting.h"

namespace fitd {
namespace {

void ShareTable(std::span<const Column* const> columns, std::span<const RowIndex> rows,
                TaskWriter& out) {
  out.task().PutScalar<uint64_t>("row_count", rows.size());
  out.Share(out.task().Section("rows"), rows);
  out.task().PutScalar<uint64_t>("column_count", columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    ArchiveWriter own = out.task().Section(std::to_string(i));
    own.PutScalar<uint64_t>("levels", columns[i]->categories.size());
    own.PutScalar<uint8_t>("holds_numbers", columns[i]->type == ColumnType::kNumber);
    out.Share(own.Section("numbers"), columns[i]->numbers);
    out.Share(own.Section("codes"), columns[i]->codes);
  }
}

// One rank's run of the training rows, and the run of the table that holds them.
struct Shard {
  size_t begin() const { return ranks.first_row; }
  size_t end() const { return ranks.first_row + rows.size(); }

  Ranks ranks;
  SpillVector<RowIndex> rows;   // In `columns`.
  std::vector<Column> columns;  // Without the categories' names.
  std::vector<size_t> levels;   // The number of each one's categories.
};

absl::StatusOr<Shard> ReadShard(const ArchiveReader& task, TaskReader& arrays,
                                Collectives& collectives,
                                const std::function<void(double)>& progress) {
  FITD_ASSIGN_OR_RETURN(const uint64_t all, task.GetScalar<uint64_t>("row_count"));
  const auto start_of = [&](size_t rank) {
    const size_t block = BlockCount(all, Ranks::kBlockRows) * rank / collectives.size();
    return std::min<size_t>(block * Ranks::kBlockRows, all);
  };
  const size_t begin = start_of(collectives.rank());
  const size_t end = start_of(collectives.rank() + 1);
  FITD_ASSIGN_OR_RETURN(const auto rows, arrays.Read<RowIndex>(task.Section("rows"), begin, end));
  const size_t first = rows.empty() ? 0 : rows.front();
  const size_t last = rows.empty() ? 0 : rows.back() + size_t{1};
  Shard shard{{&collectives, begin, all - rows.size()}, {rows.begin(), rows.end()}};
  for (RowIndex& row : shard.rows) row -= first;

  FITD_ASSIGN_OR_RETURN(const uint64_t columns, task.GetScalar<uint64_t>("column_count"));
  for (size_t i = 0; i < columns; ++i) {
    progress(0);
    const ArchiveReader own = task.Section(std::to_string(i));
    Column& column = shard.columns.emplace_back();
    FITD_ASSIGN_OR_RETURN(shard.levels.emplace_back(), own.GetScalar<uint64_t>("levels"));
    FITD_ASSIGN_OR_RETURN(const bool holds_numbers, own.GetScalar<uint8_t>("holds_numbers"));
    column.type = holds_numbers ? ColumnType::kNumber : ColumnType::kCategory;
    FITD_ASSIGN_OR_RETURN(column.numbers, arrays.Read<double>(own.Section("numbers"), first, last));
    FITD_ASSIGN_OR_RETURN(column.codes, arrays.Read<int32_t>(own.Section("codes"), first, last));
    if (!AreCodesInRange(column.codes, shard.levels[i]))
      return own.Damaged("codes", "is out of range");
  }
  return shard;
}

void SummarizeShard(const Shard& shard, const ArchiveWriter& result) {
  const Rows rows = Rows::Ascending(shard.rows);
  for (size_t i = 0; i < shard.columns.size(); ++i) {
    const Column& column = shard.columns[i];
    ColumnSummary summary;
    if (column.type == ColumnType::kNumber) {
      summary.numbers = SummarizeNumbers(column.numbers, rows, shard.ranks);
    } else {
      summary.categories = CountCodes(column.codes, shard.levels[i], rows, shard.ranks);
    }
    const auto& [numbers, categories] = summary;
    ArchiveWriter own = result.Section(std::to_string(i));
    own.Put("counts", std::vector{numbers.values, numbers.missing, categories.missing});
    own.Put("moments", std::vector{numbers.min, numbers.max, numbers.mean, numbers.std_deviation});
    own.Put<uint64_t>("categories", categories.counts);
  }
}

// The rows as the job's process has bound them, since training rows are cross-fitted.
absl::StatusOr<std::vector<BoundColumn>> BindShard(const ArchiveReader& task, const Shard& shard,
                                                   TaskReader& arrays) {
  std::vector<BoundColumn> bound;
  for (size_t i = 0; task.Section(std::to_string(i)).Has("ids"); ++i) {
    const ArchiveReader own = task.Section(std::to_string(i));
    FITD_ASSIGN_OR_RETURN(const auto ids, own.Get<int32_t>("ids"));
    bound.push_back(
        {i < shard.columns.size() ? &shard.columns[i] : nullptr, {ids.begin(), ids.end()}});
    FITD_ASSIGN_OR_RETURN(const uint64_t count, own.GetScalar<uint64_t>("worked_out"));
    for (size_t k = 0; k < count; ++k) {
      FITD_ASSIGN_OR_RETURN(const auto values, arrays.Read<double>(own.Section(std::to_string(k)),
                                                                   shard.begin(), shard.end()));
      bound.back().worked_out.emplace_back(values.begin(), values.end());
    }
  }
  return bound;
}

absl::Status BoostShard(const ArchiveReader& task, const Shard& shard, TaskReader& arrays,
                        const std::function<void(double)>& progress, ArchiveWriter result) {
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names, task.GetStrings("names"));
  FITD_ASSIGN_OR_RETURN(const auto types, task.Get<uint8_t>("types", names.size()));
  std::vector<Field> fields;
  for (const std::string& name : names)
    fields.push_back({name, static_cast<ColumnType>(types[fields.size()])});
  FITD_ASSIGN_OR_RETURN(const TableEncoder encoder,
                        TableEncoder::Load(task.Section("encoder"), fields));
  FITD_ASSIGN_OR_RETURN(std::vector<BoundColumn> bound, BindShard(task, shard, arrays));
  const EncodedRows features(encoder, std::move(bound), Rows::Ascending(shard.rows));

  FITD_ASSIGN_OR_RETURN(const auto shape, task.Get<uint64_t>("task_and_outputs", 2));
  TrainingData data{features, static_cast<Task>(shape[0]), shape[1]};
  data.ranks = shard.ranks;
  const size_t begin = shard.begin();
  const size_t end = shard.end();
  FITD_ASSIGN_OR_RETURN(data.classes, arrays.Read<int32_t>(task.Section("classes"), begin, end));
  FITD_ASSIGN_OR_RETURN(data.targets, arrays.Read<double>(task.Section("targets"), begin, end));
  // A rank without rows must still take the same steps as those with weights.
  FITD_ASSIGN_OR_RETURN(
      data.weights, arrays.Read<double>(task.Section("weights"), begin, std::max(end, begin + 1)));
  return BoostOwnRows(task.Section("plan"), data, {.on_progress = progress}, std::move(result));
}

}  // namespace

void WriteSummaryTask(const Table& table, std::span<const RowIndex> rows, TaskWriter& out) {
  std::vector<const Column*> columns;
  for (const Column& column : table.columns) columns.push_back(&column);
  ShareTable(columns, rows, out);
}

absl::StatusOr<std::vector<ColumnSummary>> ReadSummaries(const ArchiveReader& result,
                                                         size_t columns) {
  std::vector<ColumnSummary> summaries;
  while (summaries.size() < columns) {
    const ArchiveReader own = result.Section(std::to_string(summaries.size()));
    FITD_ASSIGN_OR_RETURN(const auto counts, own.Get<uint64_t>("counts", 3));
    FITD_ASSIGN_OR_RETURN(const auto moments, own.Get<double>("moments", 4));
    FITD_ASSIGN_OR_RETURN(const auto categories, own.Get<uint64_t>("categories"));
    summaries.push_back({{counts[0], counts[1], moments[0], moments[1], moments[2], moments[3]},
                         {{categories.begin(), categories.end()}, counts[2]}});
  }
  return summaries;
}

void WriteBoostingTask(std::span<const Field> fields, const EncodedRows& encoded,
                       const TrainingData& data, absl::FunctionRef<void(ArchiveWriter)> save_plan,
                       TaskWriter& out) {
  ArchiveWriter& task = out.task();
  std::vector<std::string> names;
  std::vector<uint8_t> types;
  std::vector<const Column*> columns;
  for (const Field& field : fields) {
    names.push_back(field.name);
    types.push_back(static_cast<uint8_t>(field.type));
    columns.push_back(encoded.bound()[columns.size()].column);
  }
  ShareTable(columns, data.table_rows, out);
  task.PutStrings("names", names);
  task.Put("types", types);
  encoded.encoder().Save(task.Section("encoder"));
  for (size_t i = 0; const BoundColumn& bound : encoded.bound()) {
    ArchiveWriter own = task.Section(std::to_string(i++));
    own.Borrow<int32_t>("ids", bound.ids);
    own.PutScalar<uint64_t>("worked_out", bound.worked_out.size());
    for (size_t k = 0; k < bound.worked_out.size(); ++k)
      out.Share(own.Section(std::to_string(k)), bound.worked_out[k]);
  }
  task.Put("task_and_outputs", std::vector{static_cast<uint64_t>(data.task), data.outputs});
  out.Share(task.Section("classes"), data.classes);
  out.Share(task.Section("targets"), data.targets);
  out.Share(task.Section("weights"), data.weights);
  save_plan(task.Section("plan"));
}

absl::StatusOr<size_t> RunRankTask(const ArchiveReader& task, TaskReader& arrays,
                                   Collectives& collectives,
                                   const std::function<void(double)>& progress,
                                   ArchiveWriter result) {
  FITD_ASSIGN_OR_RETURN(const Shard shard, ReadShard(task, arrays, collectives, progress));
  if (task.Has("task_and_outputs")) {
    FITD_RETURN_IF_ERROR(BoostShard(task, shard, arrays, progress, std::move(result)));
  } else {
    SummarizeShard(shard, result);
  }
  return shard.rows.size();
}

}  // namespace fitd
