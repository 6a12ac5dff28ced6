"""Links, anchors and paths in the manual lead somewhere."""

import re
from itertools import pairwise

import pytest
from docs.pages import PAGES, ROOT, name_of, tokens


def anchors(page):
    """As GitHub names them."""
    pairs = pairwise(tokens(page.read_text()))
    headings = (text.content for tag, text in pairs if tag.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for token in tokens(page.read_text()):
        link = token.attrGet("href") or token.attrGet("src")
        if link and "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.is_file() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# `A` b's\n\n| x |\n|---|\n| [1](#a-bs) [2](#c) ![3](d.png) |\n")
    assert broken_links(page) == ["a.md#c", "d.png#"]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_paths_into_the_checkout_exist(page):
    path = re.compile(r"(bindings|examples|firmware|hil|host|tests|tools)/[a-z0-9_./-]+")
    spans = (token.content for token in tokens(page.read_text()) if token.type == "code_inline")
    assert [span for span in spans if path.fullmatch(span) and not (ROOT / span).exists()] == []


def test_the_readme_leads_to_every_page():
    reached, new = set(), {ROOT / "README.md"}
    while new:
        reached |= new
        new = {target for page in new for target, _ in links(page) if target in PAGES} - reached
    assert set(PAGES) - reached == set()


def test_pages_that_the_source_names_exist():
    sources = [path for kind in ("py", "[ch]", "toml") for path in ROOT.glob(f"*/**/*.{kind}")]
    ours = [path for path in sources if path.relative_to(ROOT).parts[0] not in ("build", ".venv")]
    named = {name for path in ours for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named - set(map(name_of, PAGES)) == set()
