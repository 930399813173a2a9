"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from typer.testing import CliRunner

import gaussmix as gm
from gaussmix.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def examples_in(page):
    """In order: Python, padded so that a traceback gives the page's own line, and commands as lists of arguments."""
    text = page.read_text("utf-8")
    for block in FENCED.finditer(text):
        language, body = block.groups()
        if language == "python":
            yield "\n" * text.count("\n", 0, block.start(2)) + body
        elif language == "console":
            yield from (shlex.split(line) for line in re.findall(r"^\$ gaussmix\b(.*)", body, re.MULTILINE))


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch, examples):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@each_page([page for page in PAGES if any(examples_in(page))])
@pytest.mark.usefixtures("scratch_folder")
def test_examples_run(page):
    names = {}
    for example in examples_in(page):
        if isinstance(example, str):
            exec(compile(example, page, "exec"), names)
        else:
            result = CliRunner().invoke(app, example, catch_exceptions=False)
            assert result.exit_code == 0, f"gaussmix {shlex.join(example)}: {result.stderr}"


@each_page([page for page in PAGES if links(page)])
def test_links_and_images_resolve(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target)


def test_readme_leads_to_every_page():
    assert {ROOT / path for path, _ in links(PAGES[0])} >= set(PAGES[1:])


@pytest.mark.parametrize("name", gm.__all__)
def test_reference_has_the_name_and_its_options(name):
    public = getattr(gm, name)
    if inspect.isfunction(public):
        parts = inspect.signature(public).parameters
    else:
        hooks = {"as_batch", "composition", "provenance", "resolve", "univariates"}  # the library's own
        hooks |= {"clarities", "key", "named", "names", "tree"}
        parts = {*vars(public), *inspect.get_annotations(public)} - hooks
    code = " ".join(re.findall(r"`([^`]+)`", prose(ROOT / "docs" / "reference.md")))
    assert {name, *(part for part in parts if not part.startswith("_"))} <= set(re.findall(r"\w+", code))
