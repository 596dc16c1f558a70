"""Records what programs can lean on, and finds what a later version has broken.

To record a release, install it with every extra, and run `python tests/surface.py`. That writes
tests/release/VERSION.json, which is never edited afterwards.

A record has four parts, and each maps a key to what is promised of it:

    python    Wiki.ask   Wiki.ask(k)   Answer.id   Checkup.findings.kind
    commands  ask        ask(-k)       ask(0), which is its first argument
    json      ask        ask.results.path
    mcp       ask        ask(k)        ask.results.path

A key with brackets is an input. A dot leads into an object, or into the items of a list. A class
that wikimem does not export is spelt `record`, so its name and its module are free to change.
"""

import ast
import asyncio
import dataclasses
import inspect
import json
import os
import sys
import threading
from contextlib import contextmanager
from functools import cache, cached_property
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import typer
from mcp import Client, StdioServerParameters
from support import COMMAND, PATIENCE, ROOT, environment, run, start, write_vault

import wikimem
from wikimem.cli.commands import program

RECORDS = ROOT / "tests/release"


# Comparing

RESTRICTIONS = ("required", "positional_only", "may_be_absent")
"""These may be lifted, and never added."""
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def breaks(released, current):
    """List, a line each, what a program written against `released` would trip over."""
    found = []
    for key, old in released.items():
        if key not in current:
            found.append(f"{key} is gone")
            continue
        new = current[key]
        found += [
            f"{key}: {name} was {old.get(name, 'unset')!r}, and is {new.get(name, 'unset')!r}"
            for name in old | new
            if not _is_kept(name, old, new, is_input="(" in key)
        ]
    return found + [
        f"{key} is new, and required"
        for key, new in current.items()
        if key not in released and new.get("required") and _owner(key) in released
    ]


def _is_kept(name, old, new, is_input):
    """An input may come to take more. An output keeps its type, but may gain choices."""
    was, now = old.get(name), new.get(name)
    if name in RESTRICTIONS:
        return was or not now
    if name in LOWER_BOUNDS + UPPER_BOUNDS:
        if was is None or now is None:
            return now is None
        return now <= was if name in LOWER_BOUNDS else now >= was
    if name == "choices" and (was is None or now is None):
        return now is None if is_input else was is None
    if name == "type" and was in ("null", "array[]"):  # No value was seen, so any will do.
        return was == "null" or str(now).startswith("array")
    if name in ("choices", "bases", "env") or (name == "type" and is_input):
        return set(_several(was)) <= set(_several(now))
    return name not in old or (name in new and was == now)


def _several(value):
    return [value] if isinstance(value, str) else value or []


def _owner(key):
    """Give `add` for `add(steps)`, and `add(steps)` for `add(steps.role)`."""
    function, _, parameter = key.partition("(")
    outer = parameter.rpartition(".")[0]
    return f"{function}({outer})" if outer else function


def _inside(key, name):
    return f"{key[:-1]}.{name})" if key.endswith(")") else f"{key}.{name}"


def _set_type(entry, alternatives):
    """Note a union as a list. Give its spelling, for the type that holds it."""
    names = sorted(set(alternatives))
    entry["type"] = names[0] if len(names) == 1 else names
    return " | ".join(names)


# Python

SPECIAL_METHODS = ("__enter__", "__exit__", "__str__")
INTERNAL = ("Fact.of", "Graph.read")
"""These take internal objects, so no program can call them."""


def python_surface(names=wikimem.__all__):
    """Describe the package's exports among `names`. Any other class is known by its shape."""
    exports = {getattr(wikimem, name): name for name in names if name in wikimem.__all__}
    recorder = PythonRecorder(exports)
    for exported, name in exports.items():
        if inspect.isclass(exported):
            recorder.add_class(name, exported)
        else:
            recorder.add_function(name, exported)
    # Results are only read, and a Memory comes from `Wiki.memory`: no other class is constructed.
    recorder.add_parameters("Wiki", wikimem.Wiki.__init__)
    with TemporaryDirectory() as folder, wikimem.Wiki(folder) as wiki:
        for name, value in vars(wiki).items():
            if not name.startswith("_"):
                recorder.add(f"Wiki.{name}", Path if isinstance(value, Path) else type(value))
    entries = recorder.entries
    if entries.pop("Wiki.answer(**)", None):  # It passes these on to `ask`.
        options = {key: entry for key, entry in entries.items() if key.startswith("Wiki.ask(")}
        for key, entry in options.items():
            entries.setdefault(key.replace("ask", "answer", 1), entry)
    return entries


class PythonRecorder:
    """Gathers the entries of classes and functions. `exports` maps each to its public name."""

    def __init__(self, exports):
        self.exports, self.entries = exports, {}

    def add(self, key, hint, **promises):
        self.entries[key] = entry = {"type": None} | promises
        _set_type(entry, self._spellings(key, hint))

    def add_class(self, key, cls):
        builtin = (base for base in cls.__mro__[1:-1] if base.__module__ == "builtins")
        bases = [self.exports[base] for base in cls.__mro__[1:] if base in self.exports]
        bases += [base.__name__ for base in builtin]
        is_frozen = dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen
        self.entries[key] = ({"kind": "frozen dataclass"} if is_frozen else {}) | (
            {"bases": bases} if bases else {}
        )
        self._add_members(key, cls)

    def add_function(self, key, function):
        kind = "async function" if inspect.iscoroutinefunction(function) else "function"
        self.add(key, _hints(function).get("return", "unannotated"), kind=kind)
        self.add_parameters(key, function)

    def add_parameters(self, key, function):
        hints = _hints(function)
        parameters = [
            p for p in inspect.signature(function).parameters.values() if p.name != "self"
        ]
        for position, parameter in enumerate(parameters):
            name, kind, default = parameter.name, parameter.kind, parameter.default
            if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                stars = "*" if kind is parameter.VAR_POSITIONAL else "**"
                self.entries[f"{key}({stars})"] = {"repeatable": True}
                continue
            promises = {} if kind is parameter.KEYWORD_ONLY else {"position": position}
            if kind is parameter.POSITIONAL_ONLY:
                promises["positional_only"] = True
            if default is parameter.empty:
                promises["required"] = True
            elif not callable(default):  # A default callback does nothing, whatever its name.
                promises["default"] = json.loads(json.dumps(default, default=str))
            self.add(f"{key}({name})", hints.get(name, "unannotated"), **promises)

    def _add_members(self, key, cls):
        hints = _hints(cls)
        fields = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
        for name in fields:
            if not name.startswith("_"):
                self.add(_inside(key, name), hints[name], kind="field")
        for name in dir(cls):
            member, inner = inspect.getattr_static(cls, name), _inside(key, name)
            if (name.startswith("_") and name not in SPECIAL_METHODS) or inner in INTERNAL:
                continue
            if isinstance(member, property | cached_property):
                getter = member.fget if isinstance(member, property) else member.func
                self.add(inner, _hints(getter).get("return", "unannotated"))
            elif inspect.isfunction(member) and name in SPECIAL_METHODS:
                self.entries[inner] = {"kind": "function"}
            elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                self.add_function(inner, getattr(cls, name))

    def _spellings(self, key, hint):
        """Spell each alternative of a type. Choices and the fields of records get noted apart."""
        origin, arguments = get_origin(hint), get_args(hint)
        if origin in (Union, UnionType):
            return [name for each in arguments for name in self._spellings(key, each)]
        if origin is Literal:
            self.entries[key].setdefault("choices", []).extend(arguments)
            return [type(choice).__name__ for choice in arguments]
        if isinstance(hint, list) or arguments:  # The list is of a callable's parameters.
            inner = (_set_type({}, self._spellings(key, each)) for each in arguments or hint)
            return [f"{getattr(origin, '__name__', '')}[{', '.join(inner)}]"]
        if hint in self.exports:
            return [self.exports[hint]]
        if dataclasses.is_dataclass(hint):
            self._add_members(key, hint)
            return ["record"]
        return [{NoneType: "None", ...: "..."}.get(hint) or getattr(hint, "__name__", str(hint))]


def _hints(annotated):
    """Resolve annotations as a type checker would."""
    names = {}
    for owner in reversed(getattr(annotated, "__mro__", [annotated])):
        if owner.__module__.partition(".")[0] == "wikimem":
            names |= _names_for_type_checking(owner.__module__)
    return get_type_hints(annotated, localns=names)


@cache
def _names_for_type_checking(module_name):
    """Give a module's names, with those that it imports under `if TYPE_CHECKING`."""
    module = sys.modules[module_name]
    names = dict(vars(module))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            exec(compile(ast.Module(node.body, []), module.__file__, "exec"), names)
    return names


# Commands

VALUE_TYPES = {"int range": "int", "float range": "float", "choice": "str", "path": "str"}
"""On a command line, each of these is typed as the other is."""


def command_surface(app=None):
    """Describe every command's arguments and options, each spelling of an option by itself."""
    return dict(_command_entries("wikimem", typer.main.get_command(app or program()), None))


def _command_entries(key, command, parent):
    context = command.context_class(command, parent=parent, **command.context_settings)
    yield key, {}
    parameters = command.get_params(context)
    arguments = [each for each in parameters if each.param_type_name == "argument"]
    for parameter in parameters:
        is_argument = parameter in arguments
        spellings = parameter.opts + parameter.secondary_opts
        for spelling in [arguments.index(parameter)] if is_argument else sorted(spellings):
            yield f"{key}({spelling})", _parameter_entry(parameter)
    for name in command.list_commands(context) if hasattr(command, "list_commands") else ():
        inner = f"{key} {name}" if parent else name
        yield from _command_entries(inner, command.get_command(context, name), context)


def _parameter_entry(parameter):
    kind, is_flag = parameter.type, getattr(parameter, "is_flag", False)
    entry = {
        "type": "flag" if is_flag else VALUE_TYPES.get(kind.name, kind.name),
        "choices": list(getattr(kind, "choices", ())) or None,
        "minimum": getattr(kind, "min", None),
        "maximum": getattr(kind, "max", None),
        "default": json.loads(json.dumps(parameter.default, default=str)),
        "required": parameter.required,
        "repeatable": parameter.multiple or parameter.nargs == -1,
        "env": parameter.envvar,
    }
    return {
        name: value for name, value in entry.items() if value is not None and value is not False
    }


# JSON

JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    dict: "object",
}
QUESTION = "Where was the designer of the Heron pump born?"
MISSPELT = "Is the kiln lined with ganistre brick?"
NOTES = {
    "Heron pump.md": "---\ndesigner: '[[Mira Holt]]'\n---\nA hand pump. See the [[Lost manual]].\n",
    "Mira Holt.md": "Mira grew up in Skerrow.\n",
    "Kiln.md": "The kiln is lined with ganister brick, and cooled by the [[Heron pump]].\n",
    "Binary.md": b"\0\1\2" * 100,
}


def json_surface(folder):
    """Run every command that prints JSON on a small vault, and describe what each printed."""
    entries = {}
    with _llm() as llm:
        for key, printed in _printed(write_vault(folder / "vault", NOTES), llm).items():
            entries |= value_entries(key, printed)
    # Too slow to run. Each prints `dataclasses.asdict` of its report.
    for key, report in ("train", wikimem.TrainReport), ("internalize", wikimem.InternalizeReport):
        entries |= value_entries(key, [_example(report)])
    return entries


def _printed(vault, llm):
    """Give the objects that each form of a command prints, with every optional field among them."""
    printed, env = {}, _isolated(vault.parent) | {"WIKIMEM_VAULT": vault}

    def call(key, *args, lines=(), code=0, llm=None):
        stdin = "".join(f"{x if isinstance(x, str) else json.dumps(x)}\n" for x in lines)
        options = {"stdin": stdin, "code": code, "cwd": vault, "env": env | (llm or {})}
        done = run(*key.split(), *args, "--json", **options)
        objects = [json.loads(line) for line in done.stdout.splitlines()]
        printed.setdefault(key, []).extend(objects)
        return objects

    def batch(key, *lines, options=()):
        """End on a bad line, which has fields of its own."""
        *objects, refusal = call(key, "-", *options, lines=[*lines, "?" * 20_000], code=1)
        printed[key], printed[f"{key}, a bad line"] = objects, [refusal]
        return objects

    call("index")
    call("index --extract", llm=llm)
    call("status")
    call("doctor")
    call("read", "Kiln")
    call("links", "Heron pump")
    call("graph")
    call("graph --ask", QUESTION)
    call("eval", "-", lines=[{"question": QUESTION, "gold": ["Mira Holt.md"]}])
    [asked] = call("ask", QUESTION, "--episode", "first")

    call("remember", "The depot is in Lisbon.", "--date", "2025-01-01")
    moves = (
        {"text": "The depot is in Porto.", "date": day} for day in ("2025-02-01", "2025-02-09")
    )
    *_, last = batch("remember --batch", *moves, {"text": "The user keeps bees."})
    call("forget", last["id"])
    call("restore", last["id"])
    call("log", "I love birdwatching on the marsh.", "--speaker", "user", "--date", "2025-03-01")
    turns = ("I am allergic to peanuts.", "I am a patient person.", "I went birdwatching again.")
    batch(
        "log --batch", *({"text": text, "speaker": "user", "date": "2025-03-02"} for text in turns)
    )
    call("consolidate", "--now", "2025-03-04")
    with (vault / "memory/profile.md").open("a", encoding="utf-8") as profile:
        profile.write("\n## Notes\n\n- Call before noon.\n")
    call("profile")
    call("memories", "--archived")
    call("context", MISSPELT)

    call("ask --answer", QUESTION, "--remember", "--open", llm=llm)
    call("ask --answer", MISSPELT, "--path", "Kiln.md", code=1)  # With no LLM, it has an `error`.
    # The conclusion that was just kept is now stale.
    write_vault(vault, {"Mira Holt.md": "Mira grew up at sea.\n"})
    everything = "--archived", "-k", 20
    call("ask", MISSPELT, *everything)
    batch("ask --batch", QUESTION, MISSPELT, options=everything)

    call("feedback", asked["id"], "--good", "Mira Holt.md", "--bad", "Kiln.md")
    batch("feedback --batch", {"question": "Brick?", "good": ["Kiln.md"], "bad": ["Mira Holt.md"]})
    call("feedback", "--episode", "first", "--reward", 1)
    call("feedback", "--reset")
    steps = [{"role": "fitter", "text": "Bleed the line."}]
    attempt = {"task": "Prime a pump", "success": True, "steps": steps, "insights": ["Go slowly."]}
    batch("experience add", attempt)
    call("experience recall", "Prime a pump")
    call("forget --purge", last["id"])

    call("search", "brick OR pump")
    call("related", "Heron pump")
    call("open", "Kiln", "--print")
    call("page write", "wiki/Kiln.md", lines=["The Heron pump is no [[Kilm]]."])
    call("page list")
    write_vault(vault, {"chat.json": json.dumps([{"role": "user", "content": "Hello."}])})
    call("import", "chat.json")

    write_vault(vault, {"New.md": "A note for `watch` to report.\n"})
    with start("watch", "--json", env=env, cwd=vault) as watcher:
        (deadline := threading.Timer(PATIENCE, watcher.kill)).start()
        try:
            printed["watch"] = [json.loads(watcher.stdout.readline())]
        finally:
            deadline.cancel()
            watcher.kill()
    return printed


def value_entries(key, values, **promises):
    """Describe the JSON values that were seen in one place, and their fields."""
    entries = {key: {"type": None} | promises}
    _set_type(entries[key], _value_spellings(entries, key, values))
    return entries


def _value_spellings(entries, key, values):
    objects = [value for value in values if isinstance(value, dict)]
    for name in dict.fromkeys(name for each in objects for name in each):
        seen = [each[name] for each in objects if name in each]
        absence = {"may_be_absent": True} if len(seen) < len(objects) else {}
        entries |= value_entries(_inside(key, name), seen, **absence)
    # Whether a null turns up is the luck of the vault. The Python types say where one may.
    values = [value for value in values if value is not None] or values
    spellings = [JSON_TYPES[type(value)] for value in values if not isinstance(value, list)]
    if lists := [value for value in values if isinstance(value, list)]:
        items = _value_spellings(entries, key, [item for each in lists for item in each])
        spellings.append(f"array[{_set_type({}, items)}]")
    return spellings


def _example(hint):
    """Make up the JSON of a value of this type."""
    if dataclasses.is_dataclass(hint):
        hints = _hints(hint)
        return {field.name: _example(hints[field.name]) for field in dataclasses.fields(hint)}
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return arguments[0]
    if origin in (Union, UnionType):
        return _example(arguments[0])
    return [_example(arguments[0])] if origin in (tuple, list) else (origin or hint)()


class _Agreeable(BaseHTTPRequestHandler):
    """An LLM that finds no triples, and answers from the passage on Skerrow."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        evidence = json.loads(request["messages"][-1]["content"]).get("evidence", ())
        cited = [each["id"] for each in evidence if "Skerrow" in each["text"]]
        reply = {"answer": "In Skerrow.", "citations": cited, "own_knowledge": "It is an island."}
        message = {"role": "assistant", "content": json.dumps(reply | {"triples": []})}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"index": 0, "message": message}]}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def _llm():
    """Serve `_Agreeable` on loopback, and give the variables that name it."""
    with HTTPServer(("127.0.0.1", 0), _Agreeable) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            yield {"WIKIMEM_LLM_URL": url, "WIKIMEM_LLM_MODEL": "scripted"}
        finally:
            server.shutdown()


def _isolated(folder):
    """Give the changes to the environment that hide the user's own settings."""
    own = [name for name in os.environ if name.startswith("WIKIMEM_") and name != "WIKIMEM_CACHE"]
    homes = {"XDG_STATE_HOME": folder / "state", "XDG_CONFIG_HOME": folder / "config"}
    return dict.fromkeys(own) | homes | {"WIKIMEM_DEBUG": 1}


# MCP


def mcp_surface(folder):
    """Describe the tools of a server that has an LLM, as the SDK's client sees them."""
    vault = write_vault(folder / "vault", {})
    with _llm() as llm:
        env = environment(_isolated(folder) | llm)
        tools = asyncio.run(_tools(vault, env))
        reading = {tool.name for tool in asyncio.run(_tools(vault, env, "--read-only"))}
    entries = {}
    for tool in tools:
        entries[tool.name] = {"offered_when_read_only": tool.name in reading}
        entries |= schema_entries(tool.name, tool.input_schema, tool.output_schema or {})
    return entries


async def _tools(vault, env, *options):
    command, *args = *COMMAND, "mcp", "--vault", str(vault), *options
    server = StdioServerParameters(command=command, args=args, env=env, cwd=vault)
    async with Client(server) as client:
        return (await client.list_tools()).tools


def schema_entries(tool, taken, given):
    """Describe a tool's two JSON schemas, without their titles and descriptions."""
    entries = {}
    _add_properties(entries, lambda name: f"{tool}({name})", taken, taken.get("$defs"))
    _add_properties(entries, lambda name: f"{tool}.{name}", given, given.get("$defs"))
    return entries


def _add_properties(entries, key_of, schema, definitions):
    for name, inner in schema.get("properties", {}).items():
        key, is_required = key_of(name), name in schema.get("required", ())
        entries[key] = entry = {"type": None}
        _set_type(entry, _schema_spellings(entries, key, inner, definitions))
        if "(" not in key:
            entry |= {} if is_required else {"may_be_absent": True}
        elif is_required:
            entry["required"] = True
        elif "default" in inner:
            entry["default"] = inner["default"]


def _schema_spellings(entries, key, schema, definitions):
    def spell(schemas):
        return [
            name for each in schemas for name in _schema_spellings(entries, key, each, definitions)
        ]

    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        return spell(schema["anyOf"])
    if "enum" in schema:
        entries[key]["choices"] = schema["enum"]
    if "(" in key:
        entries[key] |= {n: schema[n] for n in LOWER_BOUNDS + UPPER_BOUNDS if n in schema}
    _add_properties(entries, lambda name: _inside(key, name), schema, definitions)
    if schema.get("type") != "array":
        return [schema.get("type", "any")]
    items = schema.get("prefixItems") or [schema.get("items", {})]
    return [f"array[{_set_type({}, spell(items))}]"]


# Recording


def main():
    path = RECORDS / f"{version('wikimem')}.json"
    if path.exists():
        sys.exit(f"{path} exists, and a release is recorded once. Raise the version first.")
    with TemporaryDirectory() as folder:
        parts = {
            "python": python_surface(),
            "commands": command_surface(),
            "json": json_surface(Path(folder, "json")),
            "mcp": mcp_surface(Path(folder, "mcp")),
        }
    blocks = []
    for part, entries in parts.items():
        lines = (f"  {json.dumps(key)}: {json.dumps(entries[key])}" for key in sorted(entries))
        blocks.append(f'"{part}": {{\n' + ",\n".join(lines) + "\n}")
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")
    print(f"Recorded {Path(wikimem.__file__).parent} in {path}")


if __name__ == "__main__":
    main()
