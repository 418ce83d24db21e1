"""The manual's links resolve, its commands exist and its Python examples run."""

import re
import shlex
import subprocess
import sys
from keyword import iskeyword
from operator import attrgetter

import pytest

import pseudosiamese
from etl.signals.reference import render_reference
from pseudosiamese.cli import build_root_command, iter_commands
from tests.conftest import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
parametrize_pages = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


COMMANDS = dict(iter_commands(build_root_command()))


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def assert_options_exist(example):
    words = shlex.split(example, comments=True)
    (command,) = (each for path, each in COMMANDS.items() if tuple(words[: len(path)]) == path)
    option_names = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    used_options = {word.partition("=")[0] for word in words if word.startswith("--")}
    assert used_options <= option_names | {"--help"}, example


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_command_has_an_example_a_function_and_documentation(path):
    assert_options_exist(re.search(r"Example: pseudosiamese (.*)", COMMANDS[path].help)[1])
    function_path = (*path[:-1], COMMANDS[path].callback.__name__) if iskeyword(path[-1]) else path
    assert callable(attrgetter(".".join(function_path))(pseudosiamese))
    assert any(re.search(f"(pseudosiamese |`){' '.join(path)}", page.read_text()) for page in PAGES.values())


def test_help_loads_neither_torch_nor_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "pseudosiamese", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"torch", "pandas"}


@parametrize_pages
def test_page_commands_and_links_exist(page):
    text = page.read_text()
    for example in re.findall(r"^pseudosiamese ([^|>\n]*)", text.replace("\\\n", " "), re.M):
        assert_options_exist(example)
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.slow
def test_python_examples_of_readme_and_model_page_run(tmp_path):
    program = "\n".join(
        block for name in ("README.md", "model.md") for block in extract_code_blocks(PAGES[name], "python")
    )
    program += "\nassert screening.table['reasons'].str.contains(r'It has \\d+ authors').any()"
    assert "reasons" in subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)


def test_signal_reference_is_current():
    assert PAGES["signals.md"].read_text() == render_reference()
