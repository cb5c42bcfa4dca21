#include "client/fitctl/page/layout.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>

#include "client/fitctl/page/style.h"
#include "client/fitctl/text/unicode.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// A short cell stays on one line. A long one may break anywhere, rather than widen the page.
std::string CellClass(const TextTable::Column& column, const std::string& text) {
  constexpr size_t kShort = 26;
  return std::string(column.right_aligned ? "number" : "words") +
         (Width(Printable(text)) > kShort ? " long" : "");
}

// How a Content Security Policy names the one style sheet that it allows.
std::string HashSource(const std::string& style) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(style.data()), style.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return "sha256-" + absl::Base64Escape(digest);
}

}  // namespace

Html TableOf(TextTable table, size_t most_rows) {
  if (table.empty()) return {};
  const size_t rest = table.KeepFirst(most_rows);
  const std::vector<size_t> filled = table.FilledColumns();
  Html head;
  bool has_headings = false;
  for (const size_t i : filled) {
    const TextTable::Column& column = table.columns()[i];
    head +=
        Html::Of(R"(<th class="{}">{}</th>)", CellClass(column, column.heading), column.heading);
    has_headings |= !column.heading.empty();
  }
  Html body;
  for (const TextTable::Row& row : table.rows()) {
    Html cells;
    for (const size_t i : filled) {
      cells += Html::Of(R"(<td class="{}">{}</td>)", CellClass(table.columns()[i], row.cells[i]),
                        row.cells[i]);
    }
    body += row.stressed ? Html::Of("<tr class=\"stressed\">{}</tr>\n", cells)
                         : Html::Of("<tr>{}</tr>\n", cells);
  }
  return Html::Of(R"(<div class="scroll"><table>{}<tbody>{}</tbody></table></div>{})",
                  has_headings ? Html::Of("<thead><tr>{}</tr></thead>", head) : Html(), body,
                  Notes({rest > 0 ? fmt::format("And {} more.", Grouped(rest)) : ""}));
}

Html Notes(const std::vector<std::string>& notes) {
  Html lines;
  for (const std::string& note : notes) {
    if (!note.empty()) lines += Html::Of("<p>{}</p>", note);
  }
  return lines.empty() ? Html() : Html::Of(R"(<div class="notes">{}</div>)", lines);
}

Html Cards(const std::vector<Card>& cards) {
  Html figures;
  int count = 0;
  for (const auto& [title, caption, content] : cards) {
    if (content.empty()) continue;
    figures +=
        Html::Of("<figure><figcaption><h3>{}</h3><p>{}</p></figcaption><div>{}</div></figure>\n",
                 title, caption, content);
    ++count;
  }
  if (count == 0) return {};
  return Html::Of("<div class=\"cards {}\">{}</div>\n",
                  count == 1       ? "whole"
                  : count % 3 == 0 ? "thirds"
                                   : "halves",
                  figures);
}

Html Section(const std::string& title, const Html& content) {
  return content.empty() ? Html()
                         : Html::Of("<section><h2>{}</h2>\n{}</section>\n", title, content);
}

std::string Document(const Masthead& masthead, const Html& body) {
  const Html style = StyleSheet();
  return Html::Of(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src '{}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}: {}</title>
<style>{}</style>
</head>
<body>
<header><p class="kind">{}</p><h1>{}</h1><p>{}</p></header>
<main>
{}</main>
<footer>Made by fitctl {}</footer>
</body>
</html>
)",
                  HashSource(style.markup()), masthead.kind, masthead.title, style, masthead.kind,
                  masthead.title, masthead.subtitle, body, FITD_VERSION)
      .markup();
}

}  // namespace fitd::fitctl
