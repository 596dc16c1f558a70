"""Questions about a statement in Chinese, where a question word stands in the answer's place."""

import re
from dataclasses import dataclass

from wikimem.memory.quiz.gap import Gap
from wikimem.text.calendar import HAN_WEEKDAYS

_NUMBER = re.compile(r"\d+(?:[.:：]\d+)*")
_TIME = re.compile(rf"\d+[年月日号点]|周[{HAN_WEEKDAYS}末]|星期|[上中下]午|[早晚]上|每[天周月年]")
_LINKS = frozenset({"是", "为", "叫", "叫做", "名叫", "了"})
_PREPOSITIONS = frozenset({"在", "由", "于", "对", "从", "用", "和", "跟", "给", "被"})
_ENDS_A_VALUE = re.compile(r"[，,；;]|$")


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    tag: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def gaps(statement: str) -> list[Gap]:
    """List what can be asked of a statement: its values, then its subject."""
    import rjieba  # Its dictionary takes a while to load, and English never needs it.

    text = statement.rstrip("。！？.!? ")
    words, start = [], 0
    for word, tag in rjieba.tag(text):
        words.append(_Word(word, tag, start))
        start += len(word)
    if len(words) < 2:
        return []
    numbers = [match.span() for match in _NUMBER.finditer(text) if match.start()]
    value = _value(text, words)
    spans = [value, *(span for span in numbers if not value[0] <= span[0] < value[1])]
    found = [_gap(text, *span) for span in spans]
    if words[0].tag == "nr" and any(word.tag in {"nr", "ns", "nt", "nz"} for word in words[2:]):
        # An unknown name swallows the verb after it, so a name is taken to be three characters.
        name = words[0].text[:3] + words[1].text * (words[1].end == 3 and words[1].tag[0] in "an")
        found.append(Gap(name, (f"谁{text[len(name) :]}？", f"是谁{text[len(name) :]}？")))
    return found


def segments(text: str) -> list[str]:
    """Cut a text into words that do not overlap."""
    import rjieba

    return list(rjieba.cut(text))


def _value(text: str, words: list[_Word]) -> tuple[int, int]:
    """Find the main value: after 是, after a preposition, a number, a time, or after the verb."""
    inner = words[1:-1]
    if links := [word for word in inner if word.text in _LINKS]:
        return links[-1].end, _clause_end(text, links[-1].end)
    if marks := [w for w in inner if w.text in _PREPOSITIONS or w.text.endswith(("于", "自"))]:
        following = [word for word in words if word.start >= marks[-1].end]
        # In 在杭州工作 the verb comes last, and in 住在杭州 it came before.
        verbs = [word.start for word in following[1:] if word.tag.startswith("v")]
        if not verbs and marks[-1].text in {"对", "由", "被"} and following[1:]:
            verbs = [following[-1].start]
        return marks[-1].end, min([*verbs[:1], _clause_end(text, marks[-1].end)])
    if numbers := [match for match in _NUMBER.finditer(text) if match.start()]:
        return numbers[-1].span()
    if (time := _TIME.search(text, 1)) and time.end() <= words[-1].start:
        return time.start(), words[-1].start
    verbs = [word.end for word in inner if word.tag == "v"]
    return (verbs[-1] if verbs else words[-1].start), len(text)


def _clause_end(text: str, start: int) -> int:
    return next(_ENDS_A_VALUE.finditer(text, start + 1)).start()


def _gap(text: str, start: int, end: int) -> Gap:
    before, answer, after = text[:start], text[start:end], text[end:]
    asked = [f"{before}{word}{after}" for word in _question_words(before, answer)]
    questions = [f"{each}？" for each in asked]
    questions += [f"请问{asked[-1]}？", f"你知道{asked[0]}吗？", f"{before}{after}？"]
    if "的" in before:
        questions.append(f"{asked[0].replace('的', '', 1)}？")
    probes = (f"我忘了{asked[0]}，能提醒我一下吗？", f"说起来，{asked[-1]}来着？")
    return Gap(answer, tuple(dict.fromkeys(questions)), probes, (before,))


def _question_words(before: str, answer: str) -> tuple[str, ...]:
    if _TIME.search(answer):
        return ("什么时候", "哪一年" if "年" in answer else "哪天", "何时")
    if _NUMBER.match(answer):
        return ("多少", "几", "哪个")
    if before.endswith(("在", "于", "从", "自")):
        return ("哪里", "什么地方", "哪个城市", "哪儿")
    if before.endswith(("由", "被", "跟", "和", "给", "人是")):
        return ("谁", "哪位", "什么人")
    return ("什么", "谁", "哪个", "啥")
