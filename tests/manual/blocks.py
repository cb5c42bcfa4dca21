"""The fenced blocks of a page, with what the page says of each."""

import re
from dataclasses import dataclass


@dataclass
class Block:
    language: str
    text: str
    # From a comment on the line above: "not run: WHY", or "saved as PATH".
    note: str
    # From a paragraph right below that starts: Prints `THIS`.
    printed: str


def blocks_of(page: str) -> list[Block]:
    pattern = r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```\n(?:\nPrints `([^`]*)`)?"
    found = re.findall(pattern, page, re.MULTILINE | re.DOTALL)
    return [Block(language, text, note, printed) for note, language, text, printed in found]
