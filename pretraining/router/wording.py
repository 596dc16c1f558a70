"""Puts two claims into words."""

import re
from dataclasses import dataclass
from random import Random

from pretraining.router.claims import Claim
from pretraining.router.predicates import REFINEMENTS
from pretraining.router.rewrites import FIRST_PERSON, MOODS, REPLACEMENTS
from pretraining.router.values import Pick, Values, Voice


class UnsayableError(Exception):
    """No rewrite fits the frame."""


@dataclass(frozen=True, slots=True)
class Style:
    """The choices that a second statement may share with the first."""

    voice: Voice
    frame: int


class Wording:
    """Words pairs of claims, alike or in different ways."""

    def __init__(self, values: Values, random: Random) -> None:
        self._values, self._random = values, random

    def pair(self, text: Claim, fact: Claim) -> tuple[str, str]:
        """Word both claims, now and then in two languages."""
        random = self._random
        mixed = random.random() < 0.07
        first = Style(
            Voice(random.random() < 0.47, random.randrange(60), mixed), random.getrandbits(16)
        )
        synonym = random.randrange(60) if random.random() < 0.4 else first.voice.synonym
        frame = random.getrandbits(16) if random.random() < 0.6 else first.frame
        second = Style(Voice(first.voice.chinese != mixed, synonym, mixed), frame)
        styles = random.sample([first, second], 2)
        return self._sentence(text, styles[0]), self._sentence(fact, styles[1])

    def _sentence(self, claim: Claim, style: Style) -> str:
        random, voice = self._random, style.voice
        space = "" if voice.chinese else " "
        frame = self._filled(claim, style)
        if claim.detail:
            detail = self._values.spell(claim.detail, voice)
            places = [("^", f"{detail}，"), ("$", f"，{detail}"), (r"^\{S\}(?!的)", "{S}" + detail)]
            frame = self._rewrite(frame, places) if voice.chinese else f"{frame} {detail}"
        if claim.clause:
            frame = self._joined(frame, self._filled(claim.clause, style), voice.chinese)
        if claim.setting:
            setting = self._values.spell(claim.setting, voice)
            places = [("^", f"{setting}，"), (r"^\{S\}", "{S}" + setting), ("^", setting)]
            english = [("^", f"{setting}, "), ("$", f" {setting}"), ("$", f" {setting}")]
            frame = self._rewrite(frame, places if voice.chinese else english)
        if random.random() < 0.03:
            frame = (
                self._values.spell(Pick("filler", random.getrandbits(16)), voice) + space + frame
            )
        subject = self._values.spell(claim.subject, voice)
        if claim.namesake:
            subject = self._values.spell(claim.namesake, voice).replace("S", subject, 1)
        text = frame.replace("{S}", subject)
        for pattern, new in FIRST_PERSON:
            text = re.sub(pattern, new, text)
        if random.random() < 0.06:  # As notes are written.
            text = re.sub(r"\b(?:[Tt]he|an?) |的", "", text, count=1)
        return text.lower() if random.random() < 0.03 else text[0].upper() + text[1:]

    def _filled(self, claim: Claim, style: Style) -> str:
        """Word all but the subject, which a second clause shares."""
        voice, values = style.voice, self._values
        frames = claim.predicate.frames[voice.chinese]
        endings = [frame[1:] for frame in frames if frame[0] == "<"]
        shunned = "<" if claim.mood == "plain" else "<>"
        frames = tuple(frame for frame in frames if frame[0] not in shunned)
        frame = frames[style.frame % len(frames)].removeprefix(">")
        if claim.mood == "denied" and endings and self._random.random() < 0.6:
            frame = self._random.choice(endings)
        elif claim.mood != "plain":
            frame = self._rewrite(frame, MOODS[claim.mood][voice.chinese])
        elif self._random.random() < 0.12:
            frame = self._rewrite(frame, MOODS["now"][voice.chinese])
        if claim.former:
            frame = self._rewrite(frame, REPLACEMENTS[voice.chinese])
            frame = frame.replace("{W}", values.spell(claim.former, voice))
        value = "{V}"
        if claim.refined:
            options = REFINEMENTS[claim.predicate.values].split("; ")
            pattern = options[claim.refined % len(options)].split("=")[voice.chinese]
            value = self._gaps(pattern, Pick("", claim.refined), voice)
        if claim.second:
            both = self._random.sample([value, values.spell(claim.second, voice)], 2)
            value = ("和" if voice.chinese else " and ").join(both)
        frame = self._gaps(frame, claim.slots, voice).replace("{V}", value)
        return frame.replace("{V}", values.spell(claim.value, voice))

    def _gaps(self, pattern: str, pick: Pick, voice: Voice) -> str:
        hidden = re.sub(r"\{([SV])\}", r"<\1>", pattern)
        return re.sub("<([SV])>", r"{\1}", self._values.fill(hidden, pick, voice))

    def _joined(self, first: str, second: str, chinese: bool) -> str:
        first, second = self._random.sample([first, second], 2)
        if chinese:
            return (
                first
                + self._random.choice(("，", "，", "，并且"))
                + re.sub(r"^\{S\}的?", "", second)
            )
        rest = re.sub(r"^\{S\} ", "", second).replace("{S}'s", "their")
        return first + self._random.choice((" and ", " and ", ", and ")) + rest

    def _rewrite(self, frame: str, rewrites: list[tuple[str, str]]) -> str:
        fitting = [rewrite for rewrite in rewrites if re.search(rewrite[0], frame)]
        if not fitting:
            raise UnsayableError
        return re.sub(*self._random.choice(fitting), frame, count=1)
