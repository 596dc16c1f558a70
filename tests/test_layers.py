"""Imports point one way between the sub-packages, and heavy libraries load only when needed."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

import pytest
from support import ROOT, run

# Data flows down this list. A part imports only from those before it.
LAYERS = [
    "errors",
    "text",
    "version",
    "progress",
    "config",
    "openai_client",
    "vault",
    "results",
    "reports",
    "graph",
    "encoder",
    "store",
    "index",
    "retrieve",
    "engine",
    "explore",
    "llm",
    "memory",
    "feedback",
    "search",
    "authoring",
    "model",
    "train",
    "internalize",
    "wiki",
    "__init__",
    "agents",
    "langchain",
    "server",
    "cli",
    "__main__",
]
SOURCES = sorted((ROOT / "wikimem").rglob("*.py"))


def layer(file):
    return file.relative_to(ROOT / "wikimem").parts[0].removesuffix(".py")


def imports(file):
    """Yield each dotted name that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def loaded(*args):
    """Give the modules that a command imports."""
    lines = run(*args, env={"PYTHONPROFILEIMPORTTIME": 1}).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_every_part_has_a_place_in_the_order():
    assert set(map(layer, SOURCES)) == set(LAYERS)


def test_imports_point_up_the_list():
    wrong = [
        f"{file.relative_to(ROOT)} imports {name}"
        for file in SOURCES
        for name in imports(file)
        if name.startswith("wikimem.")
        and name.split(".")[1] not in LAYERS[: LAYERS.index(layer(file)) + 1]
    ]
    assert wrong == []


def test_text_needs_nothing_but_errors():
    assert LAYERS[: LAYERS.index("text")] == ["errors"]


def outside_text():
    """Yield each node of the code outside `text/`, with its place."""
    folders = ("wikimem", "pretraining", "benchmarks")
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        if file.parent != ROOT / "wikimem/text":
            for node in ast.walk(ast.parse(file.read_bytes())):
                yield f"{file.relative_to(ROOT)}:{getattr(node, 'lineno', 0)}", node


def test_only_text_folds():
    def folds(node):
        names = (getattr(node, field, None) for field in ("attr", "name", "module"))
        return any(name in ("casefold", "unicodedata") for name in names)

    assert [place for place, node in outside_text() if folds(node)] == []


def test_only_text_knows_the_ranges_of_cjk():
    # A range's end is the character itself, or in a raw string its escape.
    end = r"(?:[\u2e80-\ud7a3\uf900-\uffef]|\\u(?:[3-9a-c]\w{3}|d[0-7]\w\w|f[9af]\w\w))"
    found = [
        place
        for place, node in outside_text()
        if isinstance(node, ast.Constant) and re.search(f"{end}-{end}", str(node.value))
    ]
    assert found == []


def test_no_module_imports_itself_through_others():
    files = [*SOURCES, *ROOT.glob("benchmarks/*.py"), *ROOT.glob("pretraining/**/*.py")]
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in files}
    graph = {
        module: {used for name in imports(file) for used in (name, name.rpartition(".")[0])}
        - {module}
        for module, file in modules.items()
    }
    assert set(modules) <= set(TopologicalSorter(graph).static_order())


def test_pretraining_does_not_import_the_benchmarks():
    used = {name for file in ROOT.glob("pretraining/**/*.py") for name in imports(file)}
    assert [name for name in used if name.startswith("benchmarks")] == []


def test_no_two_classes_share_a_name():
    trees = (ast.parse(file.read_bytes()) for file in SOURCES)
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("library", "users"),
    [
        ("torch", {"model", "train", "internalize"}),
        ("typer", {"cli"}),
        ("rich", {"cli"}),
        ("mcp", {"server"}),
    ],
)
def test_a_library_stays_in_its_layers(library, users):
    files = [f for f in SOURCES if any(name.split(".")[0] == library for name in imports(f))]
    assert set(map(layer, files)) == users


def test_a_cold_ask_imports_nothing_that_trains_parses_or_downloads(example):
    modules = loaded("ask", "Who designed the Heron pump?", "--vault", example)
    assert {"numpy", "onnxruntime"} <= modules
    assert not modules & {"torch", "scipy", "onnx", "huggingface_hub", "openai", "markdown_it"}
    assert not modules & {"wikimem.reports", "wikimem.memory", "wikimem.feedback"}


def test_a_cold_ask_parses_no_page_to_rank_memories(own_example):
    run("remember", "Mira Holt lives in Porto.", "--vault", own_example)
    run("log", "Where does Mira live now?", "--speaker", "user", "--vault", own_example)
    modules = loaded("ask", "Where does Mira live?", "--no-refresh", "--vault", own_example)
    assert "wikimem.memory.facts.fact_ranking" in modules
    assert not modules & {"yaml", "markdown_it", "openai"}


@pytest.mark.parametrize("args", [["--help"], ["ask", "--help"]])
def test_help_imports_no_numpy(args):
    modules = loaded(*args)
    assert "typer" in modules
    assert not modules & {"numpy", "rich"}
