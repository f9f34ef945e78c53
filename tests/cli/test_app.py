"""The Typer app: start-up, help text and the `list` command."""

import subprocess
import sys

import pytest
from typer.main import get_command

from dbcascade.cli import app
from dbcascade.commands.reproduce import select_papers

COMMANDS = get_command(app).commands


def test_cli_import_loads_no_heavy_library():
    code = "import sys, dbcascade.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", COMMANDS)
def test_command_and_all_its_parameters_have_help_text(name):
    command = COMMANDS[name]
    assert command.help
    assert [parameter.name for parameter in command.params if not parameter.help] == []


def test_reproduce_help_names_every_bundled_paper(cli):
    help_text = cli("reproduce", "--help").out
    assert [paper for paper in select_papers(None) if f"`{paper}`" not in help_text] == []


def test_list_shows_experiments_datasets_and_model_kinds(cli):
    stdout = cli("list").out
    assert all(name in stdout for name in ("quick", "mnist", "breast_cancer", "dbn_xgboost"))
