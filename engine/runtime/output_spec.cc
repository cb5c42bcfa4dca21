#include "engine/runtime/output_spec.h"

#include <algorithm>
#include <cmath>

#include "engine/table/spelling.h"

namespace fitd {
namespace {

size_t CountTargetColumns(const OutputSpec& spec) {
  return spec.targets.size() + (spec.log ? 1 : 0);
}

bool HasSuitableTargets(const OutputSpec& spec) {
  if (spec.traits().has_numeric_targets) return spec.labels.empty() && !spec.targets.empty();
  if (spec.labels.empty() && spec.targets.empty()) return !spec.traits().needs_target;
  return spec.labels.size() >= 2 && spec.targets.size() == 1;
}

absl::StatusOr<LogLayout> LoadLog(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names, LoadNames(in, "log_columns"));
  FITD_ASSIGN_OR_RETURN(const double discount, in.GetScalar<double>("discount"));
  if (names.size() != 3 || !(discount >= 0 && discount <= 1))
    return in.Damaged("log_columns", "is out of range");
  return LogLayout{names[0], names[1], names[2], discount};
}

absl::Status LoadLoss(const ArchiveReader& in, OutputSpec& spec) {
  if (!in.Has("loss")) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(const uint8_t kind, in.GetScalar<uint8_t>("loss"));
  FITD_ASSIGN_OR_RETURN(const double quantile, in.GetScalar<double>("quantile"));
  TrainingLoss& loss = spec.loss = {static_cast<RowLoss>(kind), quantile};
  if (loss.kind == RowLoss::kTweedie) {
    FITD_ASSIGN_OR_RETURN(loss.tweedie_power, in.GetScalar<double>("tweedie_power"));
  }
  const bool is_of_numbers =
      loss.predicts_quantile() || loss.is_deviance() || loss.kind == RowLoss::kSquaredLog;
  const bool suits = loss.kind == RowLoss::kSquared ||
                     (spec.classifies() ? loss.kind == RowLoss::kLog : is_of_numbers);
  if (!suits || !(quantile > 0 && quantile < 1) ||
      !(loss.tweedie_power > 1 && loss.tweedie_power < 2))
    return in.Damaged("loss", "is out of range");
  if (!in.Has("class_weights")) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(spec.class_weights, in.GetFinite("class_weights", spec.labels.size()));
  if (!spec.classifies() || std::ranges::min(spec.class_weights) <= 0)
    return in.Damaged("class_weights", "is out of range");
  return absl::OkStatus();
}

absl::Status LoadTargetScale(const ArchiveReader& in, OutputSpec& spec) {
  if (!spec.traits().has_numeric_targets) return absl::OkStatus();
  spec.log_target = in.Has("log_target");
  if (in.Has("exposure")) {
    FITD_ASSIGN_OR_RETURN(spec.exposure, in.GetScalar<uint64_t>("exposure"));
  }
  if (!in.Has("never_negative")) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(const auto flags, in.Get<uint8_t>("never_negative", spec.targets.size()));
  spec.never_negative.assign(flags.begin(), flags.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> LoadNames(const ArchiveReader& in, std::string_view name) {
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> names, in.GetStrings(name));
  if (!std::ranges::all_of(names, IsValidText)) return in.Damaged(name, "is not valid text");
  return names;
}

int32_t OutputSpec::Decide(std::span<const double> scores) const {
  if (threshold) return scores[positive] >= *threshold ? positive : 1 - positive;
  return static_cast<int32_t>(std::ranges::max_element(scores) - scores.begin());
}

void OutputSpec::Save(ArchiveWriter out) const {
  std::vector<ColumnFormat> formats = target_formats;
  formats.resize(CountTargetColumns(*this));
  SaveFormats(formats, "truth_", out);
  out.PutText("task", NameOf(task));
  if (log) {
    out.PutStrings("log_columns", std::vector{log->reward, log->terminal, log->next_prefix});
    out.PutScalar("discount", log->discount);
  }
  out.PutStrings("targets", targets);
  out.PutStrings("labels", labels);
  out.PutScalar("positive", positive);
  out.PutScalar<double>("threshold", threshold.value_or(NAN));
  out.PutScalar("loss", static_cast<uint8_t>(loss.kind));
  out.PutScalar("quantile", loss.quantile);
  if (!class_weights.empty()) out.Put("class_weights", class_weights);
  if (loss.kind == RowLoss::kTweedie) out.PutScalar("tweedie_power", loss.tweedie_power);
  if (log_target) out.PutScalar<uint8_t>("log_target", 1);
  if (exposure) out.PutScalar<uint64_t>("exposure", *exposure);
  if (!never_negative.empty()) out.Put("never_negative", never_negative);
}

absl::StatusOr<OutputSpec> OutputSpec::Load(const ArchiveReader& in) {
  OutputSpec spec;
  FITD_ASSIGN_OR_RETURN(const std::string_view task, in.GetText("task"));
  FITD_ASSIGN_OR_RETURN(spec.targets, LoadNames(in, "targets"));
  FITD_ASSIGN_OR_RETURN(spec.labels, LoadNames(in, "labels"));
  FITD_ASSIGN_OR_RETURN(spec.positive, in.GetScalar<int32_t>("positive"));
  const Task* known = std::ranges::find(kTasks, task, [](Task each) { return NameOf(each); });
  if (known == std::end(kTasks)) return in.Damaged("task", "is unknown");
  spec.task = *known;
  if (!HasSuitableTargets(spec)) return in.Damaged("task", "does not suit the targets and labels");
  if (spec.traits().reads_transitions) {
    FITD_ASSIGN_OR_RETURN(spec.log, LoadLog(in));
  }
  FITD_ASSIGN_OR_RETURN(spec.target_formats, LoadFormats(in, "truth_", CountTargetColumns(spec)));
  const bool is_binary = spec.labels.size() == 2;
  if (is_binary ? spec.positive != 0 && spec.positive != 1 : spec.positive != -1)
    return in.Damaged("positive", "is out of range");
  FITD_RETURN_IF_ERROR(LoadLoss(in, spec));
  FITD_RETURN_IF_ERROR(LoadTargetScale(in, spec));
  FITD_ASSIGN_OR_RETURN(const double threshold, in.GetScalar<double>("threshold"));
  if (std::isnan(threshold)) return spec;
  if (!spec.classifies() || !is_binary || threshold < 0 || threshold > 1)
    return in.Damaged("threshold", "is out of range");
  spec.threshold = threshold;
  return spec;
}

}  // namespace fitd
