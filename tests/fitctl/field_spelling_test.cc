#include "client/fitctl/text/field_spelling.h"

#include <gmock/gmock.h>

#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {
namespace {

TEST(FieldSpelling, ReplacesFieldsAndTheirValuesWithFlags) {
  EXPECT_EQ(WithFlags("use `spec.splitting.folds=10`, or name it with `spec.targets`"),
            "use --folds 10, or name it with --target");
  EXPECT_EQ(WithFlags("`spec.search.method=SEARCH_METHOD_BAYES`"), "--search bayes");
}

TEST(FieldSpelling, LeavesUsersTextAndUnknownNamesAlone) {
  for (const char* text :
       {R"(the column "`labels`" is empty)", R"("a\"`labels`")", "`other`", "a lone `labels"})
    EXPECT_EQ(WithFlags(text), text);
}

TEST(FieldSpelling, ReachesNestedSentencesButNoData) {
  v1::ModelVersion version;
  version.add_labels("`labels`");
  version.add_warnings()->set_message("see `labels`");
  version.mutable_diagnosis()->add_advice("raise `holdout_fraction`");
  SpellAsFlags(version);
  EXPECT_EQ(version.labels(0), "`labels`");
  EXPECT_EQ(version.warnings(0).message(), "see --labels");
  EXPECT_EQ(version.diagnosis().advice(0), "raise --holdout");
}

}  // namespace
}  // namespace fitd::fitctl
