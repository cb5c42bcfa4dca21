// The parts that a page is built of. Each is empty if its content is, so callers need not ask.
#pragma once

#include <string>
#include <vector>

#include "client/fitctl/page/html.h"
#include "client/fitctl/text/text_table.h"

namespace fitd::fitctl {

// At most `most_rows` of it, with a count of the rest.
Html TableOf(TextTable table, size_t most_rows = 100);
// Small print, a line each.
Html Notes(const std::vector<std::string>& notes);

struct Card {
  std::string title;
  std::string caption;  // How to read it.
  Html content;
};

// Side by side in twos or threes, as far as the page is wide.
Html Cards(const std::vector<Card>& cards);
Html Section(const std::string& title, const Html& content);

struct Masthead {
  std::string kind;  // Such as "Training report".
  std::string title;
  std::string subtitle;
};

// A whole file, which loads nothing and runs nothing, and tells the browser to allow neither.
std::string Document(const Masthead& masthead, const Html& body);

}  // namespace fitd::fitctl
