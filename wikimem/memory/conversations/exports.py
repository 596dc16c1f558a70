"""Reads chat exports, one conversation at a time: ChatGPT's, Claude's, Claude Code's, OpenAI's.

Only what a person or the assistant said is kept, on the branch that the conversation ended on.
"""

import codecs
import io
import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any

import ijson
from xxhash import xxh3_64_hexdigest

from wikimem.errors import WikimemError
from wikimem.progress import Progress
from wikimem.text.dates import period

_Json = Mapping[str, Any]

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription")
_MEMBER = re.compile(r"conversations(?:-\d+)?\.json|[^.].*\.jsonl")
"""The files of an export that hold its chats."""
_CITATION = re.compile(
    r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201'
    r"|\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204]|【\d+(?::\d+)?†[^】]*】"
)
"""ChatGPT's markers. That of an entity stands for its name."""
_INJECTED = re.compile(
    r"<(system-reminder|(?:local-)?command-[a-z]+|bash-[a-z]+|ide_[a-z_]+|task-notification"
    r"|user-prompt-submit-hook)>.*?</\1>|\[Request interrupted by user[^\]]*\]",
    re.DOTALL,
)
"""What Claude Code itself writes into the user's turns."""
_COMMAND = re.compile(
    r"<command-name>(.*?)</command-name>.*?<command-args>(\s*[^<\s].*?)</", re.DOTALL
)
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_OPENING = 3
"""A chat with no id is known by this many turns, since many start with the same greeting."""
_MILLISECONDS = 1e11
"""A time above this is in milliseconds. In seconds it would be after the year 5000."""
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, OSError, WikimemError)
_UNREADABLE = (ijson.JSONError, UnicodeError, zipfile.BadZipFile, zlib.error, EOFError)


@dataclass(frozen=True, slots=True)
class ExportedTurn:
    """One message. Its key is the same in every export."""

    key: str
    speaker: str
    text: str
    time: datetime | None


@dataclass(frozen=True, slots=True)
class Conversation:
    """A chat, in the order in which it was said."""

    key: str
    title: str
    turns: tuple[ExportedTurn, ...]


@dataclass(frozen=True, slots=True)
class Broken:
    """A part of an export that cannot be read."""

    name: str
    reason: str


def read_export(file: Path, progress: Progress) -> Iterator[Conversation | Broken]:
    """Read a JSON or JSONL file, a zip, or a folder of them."""
    try:
        if file.is_dir():
            for each in sorted(f for f in file.rglob("*.json*") if _MEMBER.fullmatch(f.name)):
                yield from read_export(each, progress)
        elif zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                for member in sorted(archive.infolist(), key=lambda member: member.filename):
                    if _MEMBER.fullmatch(name := PurePosixPath(member.filename).name):
                        with archive.open(member) as source:
                            yield from _read(source, name, member.file_size, progress)
        else:
            with file.open("rb") as source:
                yield from _read(source, file.name, file.stat().st_size, progress)
    except (OSError, zipfile.BadZipFile, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise WikimemError(f"Cannot read {file}: {cause}. Check the file.") from error


def _read(
    source: IO[bytes], name: str, size: int, progress: Progress
) -> Iterator[Conversation | Broken]:
    messages, transcript = list[_Json](), list[_Line]()
    for number, record in enumerate(_records(source, name), 1):
        progress(f"Reading {name}, in kB", source.tell() // 1000, size // 1000)
        if isinstance(record, Broken):
            yield record
        elif not isinstance(record, dict):
            yield Broken(f"{name}, item {number}", "it is no conversation and no message")
        elif "role" in record:
            messages.append(record)
        elif "type" in record and not record.keys() & _READERS:
            with suppress(*_FAULTS):  # Most kinds of line are no message, and new kinds appear.
                transcript.append(_Line.of(record))
        else:
            yield _conversation(record, f"{name}, item {number}")
    if messages:
        yield _conversation({"messages": messages}, name)
    yield from _claude_code(transcript)


def _records(source: IO[bytes], name: str) -> Iterator[object]:
    """Yield the items of a list, or the objects on the lines of a file."""
    try:
        encoding = json.detect_encoding(head := source.read(4096))
        source.seek(0)
        opens_list = head.decode(encoding, "ignore").lstrip().startswith("[")
        if name.lower().endswith(".jsonl") and not opens_list:
            yield from _lines(source, name)
            return
        # Only `read` recodes, and ijson would prefer `readinto`.
        utf8 = SimpleNamespace(read=codecs.EncodedFile(source, "utf-8", encoding, "replace").read)
        for item in ijson.items(utf8, "item" * opens_list, use_float=True, multiple_values=True):
            inner = item.get("conversations") if isinstance(item, dict) else None
            yield from inner if isinstance(inner, list) else [item]
    except _UNREADABLE:
        yield Broken(name, "it is not valid JSON from some place on; it may be cut short")


def _lines(source: IO[bytes], name: str) -> Iterator[object]:
    encoding = json.detect_encoding(source.read(4))
    source.seek(0)
    for number, line in enumerate(io.TextIOWrapper(source, encoding, "replace"), 1):
        try:
            yield from [json.loads(line)] if line.strip() else ()
        except (ValueError, RecursionError):
            yield Broken(f"{name}, line {number}", "it is not valid JSON")


def _conversation(record: _Json, place: str) -> Conversation | Broken:
    title = record.get("title") or record.get("name")
    title = title if isinstance(title, str) else ""
    name = f"{place} (“{title[:80]}”)" if title else place
    if (kind := next((key for key in _READERS if key in record), None)) is None:
        return Broken(name, "it has no messages")
    try:
        began = _time(record.get("create_time") or record.get("created_at"))
        turns = _dated([turn for turn in _READERS[kind](record) if turn.text.strip()], began)
    except _FAULTS:
        return Broken(name, "its messages are not in a form that wikimem knows")
    key = record.get("conversation_id") or record.get("id") or record.get("uuid")
    return Conversation(str(key or (turns[:_OPENING][-1].key if turns else "")), title, turns)


def _chatgpt(record: _Json) -> Iterator[ExportedTurn]:
    nodes = record["mapping"]
    messages = {key: node.get("message") or {} for key, node in nodes.items()}
    parents = {key: node.get("parent") for key, node in nodes.items()}
    if (last := record.get("current_node")) not in nodes:
        leaves = [key for key in reversed(nodes) if key not in set(parents.values())]
        last = max(leaves, key=lambda key: messages[key].get("create_time") or 0, default=None)
    for key in _branch(parents, last):
        message = messages[key]
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        # A message to any other recipient calls a tool.
        if message and message.get("recipient") in (None, "all") and not is_hidden:
            content, speaker = message.get("content") or {}, _ROLES.get(message["author"]["role"])
            if speaker and content.get("content_type", "text") in ("text", "multimodal_text"):
                text = _CITATION.sub(lambda found: found[1] or "", _text(content.get("parts")))
                yield ExportedTurn(key, speaker, text, _time(message.get("create_time")))


def _claude(record: _Json) -> Iterator[ExportedTurn]:
    listed = record["chat_messages"]
    messages = {each.get("uuid") or str(place): each for place, each in enumerate(listed)}
    parents = {key: each.get("parent_message_uuid") for key, each in messages.items()}
    keys = list(messages)
    if any(parent in messages for parent in parents.values()):
        last = record.get("current_leaf_message_uuid")
        keys = _branch(parents, last if last in messages else keys[-1])
    for key in keys:
        message = messages[key]
        if speaker := _ROLES.get(message["sender"]):
            # Where there are parts, `text` also holds a notice for each that is no text.
            text = _text(message.get("content") or message.get("text"))
            yield ExportedTurn(key, speaker, text, _time(message.get("created_at")))


def _openai(record: _Json) -> Iterator[ExportedTurn]:
    """Messages may have no ids, so each is known by all that was said up to it."""
    key = ""
    for message in record["messages"]:
        if role := _ROLES.get(str(message.get("role")).strip().lower()):
            text, stamps = _text(message.get("content")), ("timestamp", "created_at", "create_time")
            when = next(filter(None, map(message.get, (*stamps, "created", "date"))), None)
            key = xxh3_64_hexdigest(json.dumps([key, role, text, when]).encode())
            text = _THINKING.sub("", text) if role == "assistant" else text
            yield ExportedTurn(key, role, text, _time(when))


_READERS: dict[str, Callable[[_Json], Iterator[ExportedTurn]]] = {
    "mapping": _chatgpt,
    "chat_messages": _claude,
    "messages": _openai,
}
"""By the key that holds a conversation's messages."""


@dataclass(frozen=True, slots=True)
class _Line:
    """What matters of a line of Claude Code's transcript, most of which is tools' output."""

    conversation: str
    parent: str | None
    turn: ExportedTurn
    folder: str

    @classmethod
    def of(cls, record: _Json) -> "_Line":
        speaker, text = _ROLES.get(record["type"], ""), ""
        marks = "isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage"
        if speaker and not any(map(record.get, marks)):
            text = _text(record["message"]["content"])
            if speaker == "user":
                command = _COMMAND.search(text)
                text = " ".join(command.groups()) if command else _INJECTED.sub("", text)
            elif record["message"].get("model") == "<synthetic>":
                text = ""
        key = record.get("uuid") or xxh3_64_hexdigest(json.dumps(record).encode())
        turn = ExportedTurn(str(key), speaker, text.strip(), _time(record.get("timestamp")))
        folder = re.split(r"[/\\]", record.get("cwd") or "")[-1]
        return cls(str(record.get("sessionId") or ""), record.get("parentUuid"), turn, folder)


def _claude_code(lines: Iterable[_Line]) -> Iterator[Conversation]:
    """Tool calls fork the tree too, so only a prompt that was typed again ends a branch."""
    conversations = defaultdict(list)
    for line in lines:
        conversations[line.conversation].append(line)
    for key, own in conversations.items():
        prompts = [line for line in own if line.turn.speaker == "user" and line.turn.text]
        latest = {line.parent: line.turn.key for line in prompts}
        dropped = {p.turn.key for p in prompts if p.parent and latest[p.parent] != p.turn.key}
        for line in own:
            if line.parent in dropped:
                dropped.add(line.turn.key)
        turns = [line.turn for line in own if line.turn.text and line.turn.key not in dropped]
        if turns:
            yield Conversation(key or turns[0].key, own[0].folder, _dated(turns, None))


def _branch(parents: Mapping[str, str | None], last: str | None) -> list[str]:
    """List the messages from the root to one."""
    keys: dict[str, None] = {}
    while last is not None and last in parents and last not in keys:
        keys[last], last = None, parents[last]
    return list(keys)[::-1]


def _text(content: object) -> str:
    """Join the parts of a message that are text."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise TypeError(content)
    texts = (
        part if isinstance(part, str) else part["text"]
        for part in filter(None, content)
        if isinstance(part, str) or part.get("type", part.get("content_type")) in _TEXT_PARTS
    )
    return "\n\n".join(filter(None, texts))


def _time(value: object) -> datetime | None:
    """Read seconds or milliseconds since 1970, or a date. One that makes no sense is left out."""
    with suppress(*_FAULTS):
        if isinstance(value, int | float) and value > 0:
            return datetime.fromtimestamp(int(value / 1000 if value > _MILLISECONDS else value))
        if isinstance(value, str):
            with suppress(ValueError):
                exact = datetime.fromisoformat(value).astimezone()
                return exact.replace(tzinfo=None, microsecond=0)
            return period(value).start
    return None


def _dated(turns: list[ExportedTurn], began: datetime | None) -> tuple[ExportedTurn, ...]:
    """Give a turn with no time that of the one before."""
    time, dated = began or next((turn.time for turn in turns if turn.time), None), []
    for turn in turns:
        time = turn.time or time
        dated.append(replace(turn, time=time))
    return tuple(dated)
