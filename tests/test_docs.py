"""The manual covers every command, option, JSON field and public name, and its examples run."""

import inspect
import re
import shlex
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints
from urllib.parse import unquote

import pytest
import typer
from support import EXAMPLES, ROOT, run_json

import wikimem
from wikimem.cli.commands import program
from wikimem.cli.options import MethodName
from wikimem.results import Method, Via

PAGES = {page: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/**/*.md"))}
REFERENCE = PAGES[ROOT / "docs/reference/commands.md"]
API = PAGES[ROOT / "docs/reference/python.md"]
MANUAL = "\n".join(PAGES.values())
SECTIONS = dict(part.split("\n", 1) for part in REFERENCE.split("\n## ")[1:])
REPORTS = {
    "index": "IndexReport", "read": "PageText", "links": "PageLinks", "status": "Status",
    "graph": "Graph", "doctor": "Checkup", "train": "TrainReport", "remember": "Remembered",
    "memories": "Fact", "forget": "Forgotten", "log": "Logged", "context": "Context",
    "consolidate": "Consolidation", "profile": "Profile", "feedback": "Feedback",
    "experience add": "AddedExperience", "experience recall": "Experience",
    "internalize": "InternalizeReport", "index --extract": "ExtractReport",
    "open": "Opened", "import": "Imported", "page write": "PageChange", "page list": "PageList",
}  # fmt: skip


def commands(group, prefix=""):
    for name, command in group.commands.items():
        inner = hasattr(command, "commands")
        yield from commands(command, f"{name} ") if inner else [(prefix + name, command)]


COMMANDS = dict(commands(typer.main.get_command(program())))


def named(text):
    """Give the words that a text sets in code spans."""
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    return set(re.findall(r"[\w@-]+", " ".join(re.findall(r"`(.+?)`", prose))))


def keys(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys, value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


def field_names(kind):
    inner = get_type_hints(kind).values() if is_dataclass(kind) else get_args(kind)
    own = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    return own.union(*map(field_names, inner))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_in_the_overview_and_has_one_section(name):
    assert f"`{name}`" in REFERENCE.partition("\n## ")[0]
    assert MANUAL.count(f"\n## {name}\n") == 1


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_in_the_reference_and_has_help(name):
    documented = named(SECTIONS[name]) | named(SECTIONS["Every command"])
    for param in COMMANDS[name].params:
        spellings = param.opts if param.param_type_name == "option" else [param.metavar]
        assert param.hidden or (param.help and set(spellings) <= documented), spellings


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_no_python_types(name):
    with COMMANDS[name].make_context(name, [], resilient_parsing=True) as context:
        shown = context.get_help()
    assert re.search(rf"  wikimem {name}\b", shown)
    assert not re.search(r"<\w+.*>|x>=", shown)


def test_the_list_of_commands_cuts_no_summary_short():
    group = typer.main.get_command(program())
    with group.make_context("wikimem", [], resilient_parsing=True, terminal_width=78) as context:
        assert "..." not in context.get_help().partition("Options:")[2]


def test_every_method_and_kind_of_step_is_in_the_reference():
    assert set(MethodName) == set(get_args(Method))
    assert {*get_args(Method), *get_args(Via)} <= named(SECTIONS["ask"])


@pytest.mark.parametrize(
    "args",
    [
        ["ask", "Where was the designer of the Heron pump born?"],
        ["eval", EXAMPLES / "questions.jsonl", "--method", "bm25"],
    ],
    ids=["ask", "eval"],
)
def test_every_field_that_is_printed_is_in_the_reference(example, args):
    assert keys(run_json(*args, "--vault", example)) <= named(SECTIONS[args[0]])


@pytest.mark.parametrize(("name", "kind"), REPORTS.items())
def test_every_field_of_a_report_is_in_the_reference(name, kind):
    assert field_names(getattr(wikimem, kind)) <= named(SECTIONS[name])


def test_the_commands_in_the_manual_parse():
    scripts = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
    lines = re.findall(r"^wikimem ([a-z].*?)(?: +[<>#|] .*)?$", scripts, re.MULTILINE)
    names = [next(name for name in COMMANDS if f"{line} ".startswith(f"{name} ")) for line in lines]
    assert set(names) == set(COMMANDS)
    for name, line in zip(names, lines, strict=True):
        COMMANDS[name].make_context(name, shlex.split(line.removeprefix(name))).close()


def test_every_public_name_field_and_parameter_is_on_the_python_page():
    assert set(wikimem.__all__) <= named(API)
    for name in wikimem.__all__:
        if is_dataclass(kind := getattr(wikimem, name)) and name not in REPORTS.values():
            [row] = re.findall(rf"^\| `{name}` \|.*", API, re.MULTILINE)
            assert {field.name for field in fields(kind)} <= named(row)
    for name, method in (vars(wikimem.Wiki) | vars(wikimem.Memory) | vars(wikimem.Pages)).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            [row] = re.findall(rf"^- (`{name}\(.*?`)", API, re.MULTILINE)
            assert set(inspect.signature(method).parameters) - {"self"} <= named(row)


def test_the_python_examples_run(own_example, capsys):
    for code in re.findall(r"```python\n(.*?)```", API, re.DOTALL):
        exec(code.replace('"examples/vault"', repr(str(own_example))), {})
    assert "people/Mira Holt.md ['Heron pump', 'Mira Holt']" in capsys.readouterr().out


def test_the_readme_lists_every_page_and_no_two_share_a_name():
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Docs\n")[2]
    assert {ROOT / path for path in re.findall(r"\]\((docs/.*?)\)", table)} == set(PAGES)
    assert len({page.name for page in PAGES}) == len(PAGES)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_pages_link_to_files_that_exist_and_install_from_a_path(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```|`.+?`", "", text, flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / unquote(target) if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
    # The project is not on PyPI, where its name could be a stranger's.
    assert not re.search(r"pip install ['\"]?wikimem(?!\S* @)", text)
