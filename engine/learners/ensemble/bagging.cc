// Bootstrap aggregating (Breiman, 1996), around any learner.
#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "engine/learners/attribution.h"
#include "engine/learners/ensemble/members.h"
#include "engine/learners/ensemble/out_of_bag.h"
#include "engine/learners/ensemble/resampling.h"
#include "engine/learners/ensemble/row_sample.h"
#include "engine/learners/learner.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

using Members = std::vector<std::unique_ptr<const Model>>;

std::string SectionOf(size_t member) { return fmt::format("member_{}", member); }

class BaggedModel : public Model, public Attributable {
 public:
  BaggedModel(std::string base, Members members)
      : base_(std::move(base)), members_(std::move(members)) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape,
                                                           ModelLoader load_base) {
    FITD_ASSIGN_OR_RETURN(const std::string_view base, in.GetText("base"));
    FITD_ASSIGN_OR_RETURN(const uint64_t count, in.GetScalar<uint64_t>("members"));
    if (count == 0 || count > kMaxMembers) return in.Damaged("members", "is out of range");
    Members members;
    for (size_t member = 0; member < count; ++member) {
      FITD_ASSIGN_OR_RETURN(members.emplace_back(),
                            load_base(in.Section(SectionOf(member)), shape));
    }
    return std::make_unique<BaggedModel>(std::string(base), std::move(members));
  }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    thread_local std::vector<double> predictions;  // No member is a BaggedModel itself.
    predictions.resize(out.size());
    std::ranges::fill(out, 0);
    // Dividing by a power of two is exact, and keeps the sums of huge predictions finite.
    const auto count = static_cast<double>(members_.size());
    const double unit = 1 / static_cast<double>(std::bit_ceil(members_.size()));
    for (const auto& member : members_) {
      member->Predict(rows, predictions);
      for (size_t i = 0; i < out.size(); ++i) out[i] += predictions[i] * unit;
    }
    for (double& sum : out) sum /= count * unit;
  }

  // The mean of the members' outputs is not that of their log-odds.
  std::optional<ScoreUnit> score_unit() const override {
    const auto is_plain = [](const auto& member) {
      return ScoreUnitOf(*member) == ScoreUnit::kOutput;
    };
    return std::ranges::all_of(members_, is_plain) ? std::optional(ScoreUnit::kOutput)
                                                   : std::nullopt;
  }
  double Attribute(const RowToExplain& row, double weight, std::span<double> parts) const override {
    double base = 0;
    for (const auto& member : members_)
      base += AttributeTo(*member, row, weight / static_cast<double>(members_.size()), parts);
    return base;
  }

  bool gives_probabilities() const override { return members_[0]->gives_probabilities(); }

  bool holds_training_rows() const override { return members_[0]->holds_training_rows(); }
  size_t memory_bytes() const override {
    size_t bytes = 0;
    for (const auto& member : members_) bytes += member->memory_bytes();
    return bytes;
  }

  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override {
    std::optional<Tensor> mean;
    for (const auto& member : members_) {
      const std::optional<Tensor> own = member->Export(features, shape);
      if (!own) return std::nullopt;
      mean = mean ? *mean + *own : *own;
    }
    return *mean / static_cast<double>(members_.size());
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("base", base_);
    out.PutScalar<uint64_t>("members", members_.size());
    for (size_t member = 0; member < members_.size(); ++member) {
      members_[member]->Save(out.Section(SectionOf(member)));
    }
  }

 private:
  std::string base_;
  Members members_;
};

// Keeps the first of the members' warnings of each kind, and what "auto" became if they all agree.
FitReport MergeReports(std::span<FitReport> reports) {
  FitReport merged{.iterations = static_cast<int64_t>(reports.size())};
  std::set<std::pair<std::string, std::string>> warned;
  std::vector<std::vector<double>> importances;
  for (FitReport& report : reports) {
    importances.push_back(std::move(report.importances));
    for (Warning& warning : report.warnings) {
      if (!warned.emplace(warning.reason, warning.column).second) continue;
      warning.message = "in a bagged model, " + warning.message;
      merged.warnings.push_back(std::move(warning));
    }
  }
  merged.importances = MeanImportances(importances);
  for (const auto& entry : reports[0].chosen) {
    const auto agrees = [&](const FitReport& report) {
      const auto own = report.chosen.find(entry.first);
      return own != report.chosen.end() && own->second == entry.second;
    };
    if (std::ranges::all_of(reports, agrees)) merged.chosen["base__" + entry.first] = entry.second;
  }
  return merged;
}

class Bagging : public Learner {
 public:
  Bagging(Params params, BaseLearner base) : params_(std::move(params)), base_(std::move(base)) {}

  FeatureNeeds needs() const override { return base_.learner->needs(); }
  TrainingLoss LossFor(Task task) const override { return base_.learner->LossFor(task); }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const auto all = static_cast<double>(rows);
    const double samples = params_.Number("max_samples");
    // A bootstrap sample holds at least 1 - 1/e as many distinct rows as it has draws.
    const double distinct = 0.63 * std::min(all, samples > 1 ? samples : samples * all);
    return all * sizeof(double) +
           base_.learner->EstimateBytes(static_cast<size_t>(distinct), shape);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    // A base that takes no weights gets heavy rows more often instead.
    const bool takes_weights = base_.spec->traits.row_weights;
    if (!takes_weights && !data.weights.empty() && !params_.Boolean("bootstrap")) {
      return Error(reason::kInvalidParameter,
                   "{} takes no sample weights, so bagging it with weights needs bootstrap=true",
                   base_.spec->name);
    }
    FITD_ASSIGN_OR_RETURN(
        Resampler resampler,
        Resampler::Create(params_, data.rows(), context.seed,
                          takes_weights ? std::span<const double>() : data.weights));
    resampler.KeepTogether(data.first_copies);
    Members members(resampler.members());
    std::vector<FitReport> reports(members.size());
    std::vector<absl::Status> statuses(members.size());
    std::mutex split_mutex;
    ForEachMember(members.size(), context, [&](size_t member) {
      const RowSample sample(data, resampler.Counts(member), takes_weights, split_mutex);
      absl::StatusOr<FitResult> fit =
          base_.learner->Fit(sample.data(), {.seed = resampler.SeedOf(member)});
      statuses[member] = fit.status();
      if (!fit.ok()) return;
      members[member] = std::move(fit->model);
      reports[member] = {.chosen = std::move(fit->report.chosen),
                         .importances = std::move(fit->report.importances),
                         .warnings = std::move(fit->report.warnings)};
    });
    for (const absl::Status& status : statuses) {
      if (!status.ok()) return InContext(base_.spec->name + " on a sample of the rows", status);
    }

    FitReport report = MergeReports(reports);
    if (params_.Boolean("oob_score")) {
      OutOfBag out_of_bag(data);
      for (size_t member = 0; member < members.size(); ++member) {
        out_of_bag.Add(*members[member], resampler.Counts(member));
      }
      out_of_bag.Report(report);
    }
    return FitResult{std::make_unique<BaggedModel>(base_.spec->name, std::move(members)),
                     std::move(report)};
  }

 private:
  Params params_;
  BaseLearner base_;
};

}  // namespace

LearnerSpec BaggingSpec() {
  std::vector<ParamSpec> params = ResamplingParams(10);
  params.insert(params.begin(), {.name = "base",
                                 .type = ParamType::kText,
                                 .default_value = "decision_tree",
                                 .help = "The base learner; base__KEY sets its parameter KEY."});
  return {
      .name = "bagging",
      .summary =
          "An ensemble that averages models of any one learner, each fitted to a random sample of "
          "the rows.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .sparse = true},
      .params = std::move(params),
      .create_around = [](const Params& given,
                          BaseLearner base) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        FITD_RETURN_IF_ERROR(CheckResamplingParams(given));
        return std::make_unique<Bagging>(given, std::move(base));
      },
      .load_around = BaggedModel::Load,
      .leaner_alternative = "a smaller max_samples",
      .if_overfit = {Remedy::Raise("n_estimators"), Remedy::Lower("max_samples")},
      .if_underfit = {Remedy::Other("choose a more flexible base")},
  };
}

}  // namespace fitd
