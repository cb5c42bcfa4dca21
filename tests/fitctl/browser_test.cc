// Report pages in headless Chromium.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>

#include "client/fitctl/page/report_pages.h"
#include "tests/fitctl/sample_results.h"
#include "tests/support/process.h"

namespace fitd::fitctl {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Every kind of page, after `change` to its result.
std::vector<std::string> Pages(const std::function<void(google::protobuf::Message&)>& change) {
  const auto changed = [&change](auto result) {
    change(result);
    return result;
  };
  return {ReportPage(changed(SampleVersion(SampleClassification(2)))),
          ReportPage(changed(SampleVersion(SampleRegression()))),
          ReportPage(changed(SampleLeaderboard())),
          ReportPage(changed(SampleCrossValidation())),
          ReportPage(changed(SampleClassification(26)), "rows.csv"),
          ReportPage(changed(SampleClassification(40)), "rows.csv")};
}

// What inspector.html finds in the pages.
std::string Inspect(const std::vector<std::string>& pages, bool dark) {
  if (!std::filesystem::exists(FITD_CHROMIUM)) {
    throw std::runtime_error("no chromium; run scripts/install-dependencies --tests, then cmake");
  }
  const ScratchFolder folder;
  for (size_t i = 0; i < pages.size(); ++i) {
    std::ofstream(fmt::format("{}/{}.html", folder.path(), i)) << pages[i];
  }
  std::filesystem::copy(FITD_INSPECTOR, folder.path());
  // Its sandbox does not start as root or in most containers. It gets these files and no network.
  const Ended ended =
      Process(
          {.command = {FITD_CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu",
                       "--disable-dev-shm-usage", "--disable-background-networking",
                       "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
                       fmt::format("--blink-settings=preferredColorScheme={}", dark ? 0 : 1),
                       "--dump-dom",
                       fmt::format("file://{}/inspector.html?pages={}", folder.path(),
                                   pages.size())},
           .environment = {"HOME=" + folder.path(), "PATH=/usr/bin:/bin"}})
          .Wait();
  EXPECT_EQ(ended.status, 0) << ended.err;
  const size_t start = ended.out.find("<pre");
  return ended.out.substr(start, ended.out.find("</pre>") - start);
}

TEST(Browser, PagesFitAnyWidthAndAreLegibleInLightAndDark) {
  const std::vector<std::string> pages = Pages([](auto&) {});
  EXPECT_THAT(Inspect(pages, /*dark=*/false),
              AllOf(Not(HasSubstr("FAULT")), HasSubstr("background: rgb(245, 246, 248)")));
  EXPECT_THAT(Inspect(pages, /*dark=*/true),
              AllOf(Not(HasSubstr("FAULT")), HasSubstr("background: rgb(15, 19, 25)")));
}

TEST(Browser, LongNamesFullOfMarkupStayTextAndInTheirPlace) {
  const std::vector<std::string> pages = Pages([](google::protobuf::Message& result) {
    ChangeStrings(result, [](const std::string& text) {
      // That word is what makes a leaderboard.
      return text == "auto" ? text
                            : "\"'><i id=a>&lt;</title></svg>" + text + std::string(150, 'w');
    });
  });
  EXPECT_THAT(Inspect(pages, /*dark=*/false),
              AllOf(Not(HasSubstr("FAULT")),
                    HasSubstr("heading 0: %22'%3E%3Ci%20id%3Da%3E%26lt%3B%3C%2Ftitle%3E")));
}

TEST(Browser, NumbersWithManyDigitsKeepTheirLabelsApart) {
  for (const auto& change : std::vector<std::function<double(double)>>{
           [](double x) { return 1.7e9 + 100 * x; }, [](double x) { return -1e-7 * x; }}) {
    const auto pages = Pages([&](auto& result) { ChangeNumbers(result, change); });
    EXPECT_THAT(Inspect(pages, /*dark=*/false),
                AllOf(Not(HasSubstr("FAULT")), HasSubstr("heading 5")));
  }
}

TEST(Browser, TheInspectorNoticesFaults) {
  EXPECT_THAT(Inspect({"<h1>a</h1><i id=a></i><pre>" + std::string(999, 'w')}, /*dark=*/false),
              AllOf(HasSubstr("an element i"), HasSubstr("an attribute id"),
                    HasSubstr("scrolls sideways"), HasSubstr("a script ran")));
}

}  // namespace
}  // namespace fitd::fitctl
