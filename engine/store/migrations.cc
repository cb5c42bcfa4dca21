#include "engine/store/migrations.h"

namespace fitd {
namespace {

// A released script never changes: add another. Each `record` is a serialized fitd.v1 message, and
// each `summary` the part of it that lists show.
constexpr const char* kMigrations[] = {R"(
CREATE TABLE datasets (
  name TEXT PRIMARY KEY,
  source_blob TEXT NOT NULL,
  is_inline INTEGER NOT NULL,  -- The source is a fitd.v1.Data, not a file.
  columns_blob TEXT NOT NULL,
  expire_seconds INTEGER,      -- Set for a temporary dataset.
  summary BLOB NOT NULL,
  record BLOB NOT NULL);
CREATE INDEX datasets_by_source ON datasets (source_blob);
CREATE INDEX datasets_by_columns ON datasets (columns_blob);

-- A row outlives the model's versions, so that no number is used twice.
CREATE TABLE models (
  name TEXT PRIMARY KEY,
  last_version INTEGER NOT NULL,
  revision INTEGER NOT NULL);  -- Of its last change, counted over all models.
CREATE INDEX models_by_revision ON models (revision);

CREATE TABLE versions (
  name TEXT NOT NULL REFERENCES models,
  version INTEGER NOT NULL,
  model_blob TEXT NOT NULL,
  summary BLOB NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (name, version));
CREATE INDEX versions_by_blob ON versions (model_blob);

CREATE TABLE deleted_versions (
  name TEXT NOT NULL,
  version INTEGER NOT NULL,
  actor TEXT NOT NULL,
  delete_seconds INTEGER NOT NULL,
  PRIMARY KEY (name, version));

CREATE TABLE alias_history (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  alias TEXT NOT NULL,
  version INTEGER NOT NULL,
  replaced INTEGER NOT NULL,  -- For a move: the move that it replaced, or 0. Rollback follows these.
  record BLOB NOT NULL);
CREATE INDEX alias_history_by_name ON alias_history (name, id);

CREATE TABLE aliases (
  name TEXT NOT NULL,
  alias TEXT NOT NULL,
  version INTEGER NOT NULL,
  move INTEGER NOT NULL REFERENCES alias_history,
  experiment INTEGER REFERENCES alias_history,  -- The entry that began its canary or shadow.
  candidate INTEGER,                            -- The version that is being tried.
  PRIMARY KEY (name, alias),
  FOREIGN KEY (name, version) REFERENCES versions);

-- What a version's calls add up to: for drift by the hour, or for one experiment.
CREATE TABLE tallies (
  name TEXT NOT NULL,
  version INTEGER NOT NULL,
  experiment INTEGER NOT NULL,  -- 0 for drift.
  hour INTEGER NOT NULL,        -- Since 1970; 0 for an experiment.
  sums BLOB NOT NULL,           -- Little-endian doubles.
  PRIMARY KEY (name, version, experiment, hour),
  FOREIGN KEY (name, version) REFERENCES versions ON DELETE CASCADE);

CREATE TABLE jobs (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  request_id TEXT UNIQUE,
  state INTEGER NOT NULL,
  dataset TEXT,  -- Until the job ends.
  request BLOB NOT NULL,
  summary BLOB NOT NULL,
  record BLOB NOT NULL);
CREATE INDEX jobs_by_state ON jobs (state, position);
CREATE INDEX jobs_by_dataset ON jobs (dataset);

-- A process's right to work on a running job. It lapses when `beats` stands still.
CREATE TABLE leases (
  id TEXT PRIMARY KEY,
  job TEXT NOT NULL REFERENCES jobs (id),
  is_owner INTEGER NOT NULL,  -- Only the owner can end the job; the others help it.
  helpers_wanted INTEGER NOT NULL,
  beats INTEGER NOT NULL);

-- The folds and trials of unfinished jobs. One with no lease and no result is free to take.
CREATE TABLE pieces (
  job TEXT NOT NULL REFERENCES jobs (id),
  round TEXT NOT NULL,
  number INTEGER NOT NULL,
  lease TEXT REFERENCES leases ON DELETE SET NULL,
  result BLOB,
  PRIMARY KEY (job, round, number));
CREATE INDEX pieces_by_lease ON pieces (lease);

-- The next three are for blobs that are kept outside the data folder.
CREATE TABLE blob_objects (hash TEXT PRIMARY KEY, object TEXT NOT NULL UNIQUE);
CREATE TABLE blob_keepers (id TEXT PRIMARY KEY, start_seconds INTEGER NOT NULL);
CREATE TABLE blob_home (
  installation TEXT PRIMARY KEY,
  is_marked INTEGER NOT NULL,  -- The storage has been given an object that names the installation.
  sweep_seconds INTEGER NOT NULL);

CREATE VIEW used_blobs AS
  SELECT source_blob AS hash FROM datasets
  UNION ALL SELECT columns_blob FROM datasets
  UNION ALL SELECT model_blob FROM versions;
)",
                                       R"(
-- The SHA-256 of the request that has the job's request_id. Where it is set, the column request_id
-- holds a hash of the caller and the id, so that two callers may use one id.
ALTER TABLE jobs ADD COLUMN request_hash TEXT;
)",
                                       R"(
-- For taking turns among callers.
ALTER TABLE jobs ADD COLUMN actor TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN start_milliseconds INTEGER NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_actor ON jobs (actor, start_milliseconds);

-- Set when a job ends, or else when one that ended under an earlier schema is first seen.
ALTER TABLE jobs ADD COLUMN end_seconds INTEGER;
-- The version, as in churn:3, or the dataset whose values its record may hold. NULL once erased.
ALTER TABLE jobs ADD COLUMN source TEXT;
CREATE INDEX jobs_by_end ON jobs (end_seconds);
CREATE INDEX jobs_by_source ON jobs (source);

-- A version's drift as it was last judged, for the metrics.
CREATE TABLE drift_verdicts (
  name TEXT NOT NULL,
  version INTEGER NOT NULL,
  hour INTEGER NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (name, version),
  FOREIGN KEY (name, version) REFERENCES versions ON DELETE CASCADE);

-- Counts the deletions of blobs, so that every machine learns to drop its copies.
ALTER TABLE blob_home ADD COLUMN deletions INTEGER NOT NULL DEFAULT 0;
)",
                                       R"(
-- A row for each version of a dataset, with the one file that it adds.
CREATE TABLE dataset_versions (
  name TEXT NOT NULL,
  source_blob TEXT NOT NULL,
  is_inline INTEGER NOT NULL,
  columns_blob TEXT NOT NULL,
  expire_seconds INTEGER,
  summary BLOB NOT NULL,
  record BLOB NOT NULL,
  version INTEGER NOT NULL DEFAULT 1,
  first_version INTEGER NOT NULL DEFAULT 1,  -- Its rows are those of the files from that one to this.
  is_pruned INTEGER NOT NULL DEFAULT 0,      -- It remains only for later versions to read.
  PRIMARY KEY (name, version));
INSERT INTO dataset_versions SELECT datasets.*, 1, 1, 0 FROM datasets;
DROP VIEW used_blobs;
DROP TABLE datasets;
ALTER TABLE dataset_versions RENAME TO datasets;
CREATE INDEX datasets_by_source ON datasets (source_blob);
CREATE INDEX datasets_by_columns ON datasets (columns_blob);
-- A job holds one version.
UPDATE jobs SET dataset = dataset || ':1' WHERE dataset < '~';

CREATE TABLE prediction_logs (
  name TEXT PRIMARY KEY,
  id TEXT NOT NULL,                -- Random, so that rows on their way to a deleted log are dropped.
  keep_milliseconds INTEGER NOT NULL,
  record BLOB NOT NULL,
  performance BLOB,
  score_seconds INTEGER);          -- When that is to be computed again. NULL without outcomes.

-- Runs of logged predictions or of outcomes, each in a blob.
CREATE TABLE log_segments (
  position INTEGER PRIMARY KEY,    -- A later outcome replaces an earlier one.
  name TEXT NOT NULL REFERENCES prediction_logs,
  version INTEGER NOT NULL,        -- 0 for outcomes.
  model_id TEXT NOT NULL,
  experiment INTEGER NOT NULL,     -- Of the alias that was called, or 0.
  is_shadow INTEGER NOT NULL,
  layout TEXT NOT NULL,            -- Equal for segments with the same columns.
  row_count INTEGER NOT NULL,
  size_bytes INTEGER NOT NULL,
  first_milliseconds INTEGER NOT NULL,
  last_milliseconds INTEGER NOT NULL,
  segment_blob TEXT NOT NULL);
CREATE INDEX log_segments_by_name ON log_segments (name, position);
CREATE INDEX log_segments_by_blob ON log_segments (segment_blob);

-- Keys that were erased within the last hour, which replicas may yet be about to store.
CREATE TABLE log_erasures (
  name TEXT NOT NULL,
  key_hash INTEGER NOT NULL,
  milliseconds INTEGER NOT NULL);
CREATE INDEX log_erasures_by_name ON log_erasures (name, milliseconds);

CREATE VIEW used_blobs AS
  SELECT source_blob AS hash FROM datasets
  UNION ALL SELECT columns_blob FROM datasets
  UNION ALL SELECT model_blob FROM versions
  UNION ALL SELECT segment_blob FROM log_segments;
)"};

constexpr RecordTable kRecordTables[] = {
    {"datasets", "name, version"},
    {"models", "name"},
    {"versions", "name, version"},
    {"deleted_versions", "name, version"},
    {"alias_history", "id"},
    {"aliases", "name, alias"},
    {"tallies", "name, version, experiment, hour"},
    {"drift_verdicts", "name, version"},
    {"jobs", "position"},
    {"prediction_logs", "name"},
    {"log_segments", "position"},
};

}  // namespace

std::span<const RecordTable> RecordTables() { return kRecordTables; }

std::span<const char* const> Migrations() { return kMigrations; }

}  // namespace fitd
