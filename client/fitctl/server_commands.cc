// learners, health and backup: what the server has to offer.
#include "client/fitctl/report/search_tables.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

std::string TasksText(const v1::Learner& learner) {
  google::protobuf::RepeatedPtrField<std::string> tasks;
  for (const int task : learner.tasks()) tasks.Add(EnumText(v1::Task_Name(task), "TASK_"));
  return CommaList(tasks);
}

void PrintLearner(const v1::Learner& learner) {
  Say(fmt::format("{}: {}", learner.name(), learner.summary()));
  Say(fmt::format("For {}{}{}.", TasksText(learner),
                  learner.several_targets() ? "; takes several targets" : "",
                  learner.row_weights() ? "; takes sample weights" : ""));
  if (const std::string level = ExplainabilityText(learner.explainability()); !level.empty()) {
    Say(fmt::format("Its explainability is {}.", level));
  }
  Say();
  Say(learner.params().empty() ? "It has no parameters."
                               : "Hyperparameters, for --param KEY=VALUE, with their defaults:");
  for (const v1::Parameter& param : learner.params()) {
    Say(fmt::format("  {}={}  ({})", param.name(), ValueText(param.default_value()),
                    param.allowed()));
    Say("      " + param.help());
    if (const std::string range = RangeText(param.search()); !range.empty()) {
      Say(fmt::format("      A search tries {}{}.", range,
                      param.log_scale() && param.search().has_low() ? ", on a log scale" : ""));
    }
  }
}

void Learners(const Arguments& arguments) {
  const std::string name = arguments.Text("LEARNER");
  const auto learners = Check(Server(arguments).ListLearners(name));
  if (!name.empty() && learners.size() == 1) {
    if (!PrintedJson(arguments, learners[0])) PrintLearner(learners[0]);
    return;
  }
  if (PrintedJson(arguments, learners, &v1::ListLearnersResponse::add_learners)) return;
  TextTable table({"learner", "tasks", "explainability", "summary"});
  for (const v1::Learner& learner : learners) {
    table.AddRow({learner.name(), TasksText(learner), ExplainabilityText(learner.explainability()),
                  learner.summary()});
  }
  Print(table);
  Note("");
  Note("For a learner's parameters: fitctl learners LEARNER");
}

void Health(const Arguments& arguments) {
  const client::Client& server = Server(arguments);
  Check(arguments.Has("--timeout") ? server.Health()
                                   : server.WithTimeout(absl::Seconds(3)).Health());
  Say(arguments.Has("--json") ? R"({"status": "SERVING"})"
                              : fmt::format("fitd at {} is serving.", server.address()));
}

void Backup(const Arguments& arguments) {
  const std::string folder = arguments.Text("FOLDER");
  ShowProgress("backing up", std::nullopt);
  const client::BackupSummary backup = Check(Server(arguments).Backup(folder));
  Say(arguments.Has("--json") ? fmt::format(R"({{"files": {}, "bytes": {}, "missing_files": {}}})",
                                            backup.files, backup.bytes, backup.warnings.size())
                              : fmt::format("Saved {} ({}) in {}.", Count(backup.files, "file"),
                                            ByteSize(static_cast<double>(backup.bytes)), folder));
  for (const v1::Warning& warning : backup.warnings) Warn(warning.message());
  if (backup.warnings.empty()) return;
  Fail(fmt::format("the backup is incomplete: it lacks {}", Count(backup.warnings.size(), "file")),
       {"Import or upload the same bytes again to repair them, or delete what needs them."});
}

}  // namespace

Command LearnersCommand() {
  return {"learners",
          "List the learners, or one learner's hyperparameters",
          {{"LEARNER", "", "The learner to describe"}},
          {"fitctl learners gradient_boosting"},
          Learners};
}

Command HealthCommand() {
  return {"health",
          "Check that the server is ready",
          {},
          {"fitctl health --server 127.0.0.1:50051"},
          Health};
}

Command BackupCommand() {
  return {"backup",
          "Back up the running server to a folder that fitd --data-dir can open",
          {Word("FOLDER", "The folder to create")},
          {"fitctl backup /backups/fitd-monday"},
          Backup};
}

}  // namespace fitd::fitctl
