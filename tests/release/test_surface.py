"""A program written against a release keeps working. Never edit a record: see tests/surface.py."""

import json
from dataclasses import make_dataclass
from importlib.util import find_spec
from typing import Annotated, Literal

import pytest
import surface
import typer
from pydantic import Field, create_model


@pytest.fixture(params=sorted(surface.RECORDS.glob("*.json")), ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    return surface.json_surface(tmp_path_factory.mktemp("json"))


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return surface.mcp_surface(tmp_path_factory.mktemp("mcp"))


def assert_kept(released, current):
    if broken := surface.breaks(released, current):
        pytest.fail("\n  ".join(["This breaks programs written against a release:", *broken]))


def test_the_first_release_is_on_record():
    assert (surface.RECORDS / "0.1.0.json").is_file()


def test_the_python_api_is_kept(release):
    # A class that was exported later is still compared by its shape.
    exported = [key for key in release["python"] if key.isidentifier()]
    assert_kept(release["python"], surface.python_surface(exported))


def test_the_arguments_and_options_are_kept(release):
    assert_kept(release["commands"], surface.command_surface())


@pytest.mark.slow
def test_the_json_fields_are_kept(release, printed):
    assert_kept(release["json"], printed)


def test_the_mcp_tools_are_kept(release, tools):
    released = release["mcp"]
    if find_spec("peft") is None:  # This tool is offered only with its extra.
        released = {k: v for k, v in released.items() if not k.startswith("internalize")}
    assert_kept(released, tools)


# The comparison itself. Each case is a change, and the start of what is said of it, if anything.


def assert_said(released, current, start):
    said = surface.breaks(released, current)
    assert said[0].startswith(start) if start else not said, said


def function(signature):
    names = {"Literal": Literal, "__name__": __name__}
    exec(f"def f{signature}: ...", names)
    recorder = surface.PythonRecorder({})
    recorder.add_function("f", names["f"])
    return recorder.entries


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("(a, b)", "(a)", "f(b) is gone"),
        ("(a, b)", "(b, a)", "f(a): position was 0, and is 1"),
        ("(a)", "(*, a)", "f(a): position"),
        ("(a)", "(a, /)", "f(a): positional_only"),
        ("(a=None)", "(a)", "f(a): default"),
        ("(a=print)", "(a)", "f(a): required"),
        ("(a=1)", "(a=2)", "f(a): default was 1, and is 2"),
        ("(a)", "(a, *, b)", "f(b) is new, and required"),
        ("(**a)", "()", "f(**) is gone"),
        ("(a: int | str)", "(a: int)", "f(a): type"),
        ("(a: str)", "(a: Literal['x'])", "f(a): choices"),
        ("(a: Literal['x', 'y'])", "(a: Literal['x'])", "f(a): choices"),
        ("() -> int", "() -> int | None", "f: type"),
        ("() -> tuple[int, ...]", "() -> list[int]", "f: type"),
        ("(a)", "(a, b=1, *, c=2)", None),
        ("(a, *, b)", "(a=1, b=2)", None),
        ("(a: int)", "(a: 'int | None')", None),
        ("(a: Literal['x'])", "(a: str)", None),
        ("() -> Literal['x']", "() -> Literal['x', 'y']", None),
    ],
)
def test_a_change_to_a_function_is_judged(old, new, said):
    assert_said(function(old), function(new), said)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"file": str}, "skipped.path is gone"),
        ({"path": bytes}, "skipped.path: type was 'str', and is 'bytes'"),
        ({"path": str, "line": int}, None),
    ],
)
def test_a_class_that_is_not_exported_is_judged_by_its_shape(fields, said):
    old, new = surface.PythonRecorder({}), surface.PythonRecorder({})
    old.add("skipped", list[make_dataclass("Skipped", [("path", str)])])
    new.add("skipped", list[make_dataclass("Renamed", fields.items())])
    assert_said(old.entries, new.entries, said)


def test_an_error_keeps_its_base_class():
    old, new = surface.PythonRecorder({}), surface.PythonRecorder({})
    old.add_class("Error", type("Error", (ValueError,), {}))
    new.add_class("Error", type("Error", (Exception,), {}))
    assert_said(old.entries, new.entries, "Error: bases")


def command(kind=list[int], flags=("-n", "--number"), default=None, **settings):
    app = typer.Typer()
    option = typer.Option(*flags, **{"min": 1, "envvar": "NUMBER"} | settings)

    @app.command()
    def count(number: Annotated[kind, option] = default): ...

    return surface.command_surface(app)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"flags": ["--number"]}, "wikimem(-n) is gone"),
        ({"kind": int}, "wikimem(--number): repeatable"),
        ({"kind": list[float]}, "wikimem(--number): type"),
        ({"default": ...}, "wikimem(--number): required"),
        ({"min": 2}, "wikimem(--number): minimum"),
        ({"max": 9}, "wikimem(--number): maximum"),
        ({"envvar": None}, "wikimem(--number): env"),
        ({"flags": ["-n", "--number", "--count"], "min": 0, "help": "Reworded."}, None),
    ],
)
def test_a_change_to_an_option_is_judged(change, said):
    assert_said(command(), command(**change), said)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([{"tags": []}], "list.id is gone"),
        ([{"id": "1", "tags": []}], "list.id: type"),
        ([{"id": None, "tags": []}], "list.id: type"),
        ([{"id": 1, "tags": ""}], "list.tags: type"),
        ([{"id": 1, "tags": []}, {"tags": []}], "list.id: may_be_absent"),
        ([{"id": 2, "tags": ["new"], "more": True}], None),
    ],
)
def test_a_change_to_printed_json_is_judged(rows, said):
    old = surface.value_entries("list", [{"id": 1, "tags": []}])
    assert_said(old, surface.value_entries("list", rows), said)


def tool(**fields):
    """Describe a tool that takes, and gives, a list of steps with these fields."""
    schema = create_model("Tool", steps=list[create_model("Step", **fields)]).model_json_schema()
    return surface.schema_entries("add", schema, schema)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "add(steps.role) is gone"),
        ({"role": int}, "add(steps.role): type"),
        ({"role": Annotated[str, Field(max_length=9)]}, "add(steps.role): maxLength"),
        ({"role": str, "text": str}, "add(steps.text) is new, and required"),
        ({"role": (str, "")}, "add.steps.role: may_be_absent"),
        ({"role": str | None}, "add.steps.role: type"),
        ({"role": Annotated[str, Field(description="Reworded.")], "text": (str, "")}, None),
    ],
)
def test_a_change_to_a_schema_is_judged(fields, said):
    assert_said(tool(role=str), tool(**fields), said)


@pytest.mark.parametrize("was", [True, False])
def test_a_tool_stays_on_its_side_of_read_only(was):
    old, new = ({"ask": {"offered_when_read_only": offered}} for offered in (was, not was))
    assert_said(old, new, "ask: offered_when_read_only")
