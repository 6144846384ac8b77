import re

import pytest

from tests.docs.pages import PAGES, inline_tokens_of, tokens_of
from tests.needs import ROOT


def anchors_of(page):
    tokens = tokens_of(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def local_links_of(page):
    links = (child.attrs.get("href") or child.attrs.get("src") for child in inline_tokens_of(page))
    return [link for link in links if link and ":" not in link]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in local_links_of(page) if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page_of_the_manual():
    listed = {ROOT / link for link in local_links_of(ROOT / "README.md")}
    assert [page.name for page in ROOT.glob("docs/**/*.md") if page not in listed] == []
