"""Who is who in a conversation."""

import re
from collections import Counter
from collections.abc import Sequence

from wikimem.vault.entries import Entry

_USER = re.compile(r"(?:the )?user|human|me|i|you|我|用户|本人|", re.IGNORECASE)
_ASSISTANT = re.compile(
    r"(?:.*[ _-])?(?:assistant|ai|bot|chatbot|agent|system|tool|function|model|llm)(?:[ _-]?\d+)?"
    r"|claude|chatgpt|gpt.*|copilot|gemini|.*(?:助手|助理|机器人)|系统|客服",
    re.IGNORECASE,
)


def is_assistant(speaker: str) -> bool:
    """Tell a program by its name. What it says is advice, and no fact about anyone."""
    return bool(_ASSISTANT.fullmatch(speaker))


def is_user_role(speaker: str) -> bool:
    """Tell a word such as "user" from a name. A turn with no speaker is the user's too."""
    return bool(_USER.fullmatch(speaker))


def name_of(speaker: str, in_chinese: bool) -> str:
    """Give what a sentence calls a speaker."""
    if is_user_role(speaker):
        return "用户" if in_chinese else "the user"
    return speaker


def the_user(turns: Sequence[Entry]) -> str | None:
    """Pick the speaker called "user", else the person who spoke most, else who spoke first."""
    people = Counter(turn.speaker for turn in turns if not is_assistant(turn.speaker))
    if any(speaker and is_user_role(speaker) for speaker in people):
        return "user"
    return (people.most_common(1)[0][0] or "user") if people else None
