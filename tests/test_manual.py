"""The manual's links, and the code's mentions of its pages."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCES = ("backend", "blender_addon", "synth_renderer", "benchmarks", "scripts")


def links(page):
    """Each local link's file and anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page.resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_every_page_and_picture_is_linked():
    linked = {file for page in PAGES for file, _ in links(page) if file != page.resolve()}
    files = {file.resolve() for file in (ROOT / "docs").rglob("*.*")}
    assert not files - linked


def test_the_code_names_pages_that_exist():
    missing = [
        f"{source.name}: {page}"
        for folder in SOURCES
        for source in (ROOT / folder).rglob("*.py")
        for page in re.findall(r"docs/[\w/-]+\.md", source.read_text("utf-8"))
        if not (ROOT / page).exists()
    ]
    assert not missing
