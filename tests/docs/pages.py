"""The manual's pages, parsed."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PARAMETER_PAGE_COMMAND = "python tools/parameter_page.py > docs/reference/parameters.md"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tokens(text):
    """Blocks, each followed by its inline parts, which are given the block's lines."""
    for block in MarkdownIt().enable("table").parse(text):
        yield block
        for part in block.children or ():
            part.map = block.map
            yield part
