"""The reference is what the code says, and the manual's links and quotations lead somewhere."""

import ast
import re
from functools import cache

import pytest

from tests.generate_reference import ROOT, SOURCE, all_options, files, paths_of

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("roles/*/README.md"))]


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        path, _hash, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@cache
def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current():
    stale = [path.name for path, content in files().items() if path.read_text() != content]
    assert stale == [], "run: python -m tests.generate_reference"


def test_every_option_is_described_exactly_once():
    known = all_options()
    described = [path for one in SOURCE["sections"] for name in one["options"] for path in paths_of(one, name, known)]
    assert sorted(described) == sorted(known)


def test_every_playbook_is_described():
    assert sorted(SOURCE["playbooks"]) == sorted(path.stem for path in ROOT.glob("playbooks/*.yml"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    listed = {path for path, _anchor in links(ROOT / "docs/README.md")}
    assert {*ROOT.glob("docs/**/*.md")} - listed == {ROOT / "docs/README.md"}


def test_the_pages_that_the_code_names_exist():
    sources = [path for folder in ("plugins", "roles", "tests") for path in (ROOT / folder).rglob("*.[py][ym]*")]
    texts = [path.read_text() for path in sources if path.suffix in (".py", ".yml")]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert len(named) > 5 and [name for name in named if not (ROOT / name).exists()] == []


def test_troubleshooting_quotes_only_messages_that_the_product_has():
    texts = [
        " ".join(path.read_text().split()) for part in ("playbooks", "roles") for path in ROOT.glob(f"{part}/**/*.yml")
    ]
    for path in ROOT.glob("plugins/**/*.py"):
        texts += [node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)]
    product = "\n".join(map(str, texts))
    ours = (ROOT / "docs/troubleshooting.md").read_text().partition("## What MongoDB and Kubernetes say")[0]
    quoted = [part.strip() for row in re.findall(r"(?m)^\| (`.*?) \| ", ours) for part in re.split("`|…", row)]
    assert len(quoted) > 100 and [part for part in quoted if len(part) > 4 and part not in product] == []
