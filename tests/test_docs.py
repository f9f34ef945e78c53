"""The manual's examples run, its links resolve, and its generated pages are current."""

import doctest
import inspect
import re
import runpy
import shlex
from pathlib import Path

import pytest
import yaml
from sklearn.base import BaseEstimator

import dbcascade
from dbcascade.models.belief_rules.rule_files import read_rules
from tests.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE_BLOCK = re.compile(r"(?ms)^```(sh|python|yaml)\n(.*?)^```")
PAGES_WITH_CODE = [page for page in PAGES if CODE_BLOCK.search(page.read_text(encoding="utf-8"))]
PUBLIC_OBJECTS = [getattr(dbcascade, name) for name in dbcascade.__all__ if name != "__version__"]
FUNCTIONS = [public for public in PUBLIC_OBJECTS if inspect.isfunction(public)]
ESTIMATORS = [
    public
    for public in PUBLIC_OBJECTS
    if inspect.isclass(public) and issubclass(public, BaseEstimator)
]


def load_script(name):
    return runpy.run_path(str(ROOT / "docs" / name))


def run_shell_block(code, cli):
    for line in code.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "make":
            assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        else:
            assert program == "dbcascade"
            assert cli(*arguments).out


def list_anchors(page):
    """Return the anchor that GitHub gives each heading of `page`."""
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda page: page.stem)
def test_code_blocks_run(page, cli, churn):
    if page.stem == "deployment":
        pytest.importorskip("onnxruntime")  # ONNX Runtime has no build for Python 3.15
    Path("data").symlink_to(ROOT / "data")
    churn.to_csv("churn.csv", index=False)
    for language, code in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(code, {})
        elif language == "sh":
            run_shell_block(code, cli)
        elif "rules" in (content := yaml.safe_load(code)):
            assert read_rules(content)
        else:
            Path(f"{content['name']}.yaml").write_text(code)


def test_links_resolve():
    broken_links = []
    for page in PAGES:
        links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        for path, anchor in links:
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken_links.append(f"{page.name}: {path}#{anchor}")
    assert broken_links == []


@pytest.mark.parametrize("script_name", ["build_api.py", "build_cli.py"])
def test_generated_page_is_current(script_name):
    script = load_script(script_name)
    page_text = script["PAGE_PATH"].read_text(encoding="utf-8")
    assert page_text == script["build_page"](), "run make docs"


@pytest.mark.parametrize("public", ESTIMATORS + FUNCTIONS, ids=lambda public: public.__name__)
def test_docstring_lists_every_parameter(public):
    script = load_script("build_api.py")
    entries = script["parse_entries"](script["parse_sections"](public)["Parameters"])
    documented_names = {name for names in entries for name in names.split(", ")}
    assert documented_names == set(inspect.signature(public).parameters)


@pytest.mark.parametrize("estimator_class", ESTIMATORS, ids=lambda cls: cls.__name__)
def test_docstring_example_passes(estimator_class):
    docstring = inspect.getdoc(estimator_class)
    example = doctest.DocTestParser().get_doctest(docstring, {}, "example", None, None)
    assert any(statement.want for statement in example.examples), "no example prints a result"
    assert doctest.DocTestRunner().run(example).failed == 0
