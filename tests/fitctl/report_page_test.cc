// What a report's file holds. server/console/tests/report.test.js tests what it shows.
#include "client/fitctl/report_page.h"

#include <gmock/gmock.h>

#include "tests/fitctl/sample_results.h"

namespace fitd::fitctl {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string JsonIn(const std::string& page) {
  const size_t start = page.find('{', page.find(R"(id="result")"));
  return page.substr(start, page.find("</script>", start) - start);
}

TEST(ReportPage, NoTextEndsItsJson) {
  v1::Evaluation evaluation;
  evaluation.set_summary("</script><!--<script>");
  EXPECT_THAT(JsonIn(ReportPage(evaluation, "</script>\xFF.csv")),
              AllOf(Not(HasSubstr("<")), testing::EndsWith(R"(xff.csv"})")));
}

TEST(ReportPage, AVersionLeavesOutTheDataThatIsNotShown) {
  v1::ModelVersion version = SampleVersion(SampleClassification(2));
  v1::ColumnProfile& profile = *version.mutable_inputs(0)->mutable_profile();
  profile.mutable_categories()->add_commonest()->set_level("secret");
  profile.set_stray_value("secret");
  profile.mutable_numbers()->set_max(987654);
  version.mutable_holdout()->mutable_projection()->add_groups("secret");
  version.mutable_later_rows()->mutable_evaluation()->add_residuals()->add_actual(987654);
  for (int i = 0; i < 11; ++i)
    version.mutable_holdout()->add_residuals()->add_actual(i < 10 ? 123456 : 987654);
  v1::Column& learned = *version.add_learned()->mutable_table()->add_columns();
  for (int i = 0; i < 25; ++i) learned.add_strings(i < 20 ? "shown" : "secret");
  EXPECT_THAT(JsonIn(ReportPage(version)),
              AllOf(Not(HasSubstr("secret")), Not(HasSubstr("987654")), HasSubstr("123456"),
                    HasSubstr("shown"), HasSubstr("the first 20 of 25 rows")));
}

TEST(ReportPage, ACrossValidationLeavesOutItsPredictions) {
  v1::CrossValidation result = SampleCrossValidation();
  result.mutable_predictions()->add_columns()->add_strings("secret");
  result.mutable_folds(0)->add_segments()->set_value("secret");
  EXPECT_THAT(JsonIn(ReportPage(result)), AllOf(Not(HasSubstr("secret")), HasSubstr("north")));
}

}  // namespace
}  // namespace fitd::fitctl
