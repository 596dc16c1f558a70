"""Two clones of a vault that are written, edited and merged at random, and what must remain."""

import re
import subprocess
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import count
from random import Random

from wikimem import Wiki

WAYS = ("git", "git union", "git diff3", "conflict copies")
PEOPLE = ("Ana", "Ben")
SLOTS = ("{}'s locker code is {}.", "{}'s salary is {} euros.")
"""Each has one value at a time."""
FIRST_DAY = date.today() - timedelta(days=100)


@dataclass
class Stored:
    slot: tuple[str, str] | None
    value: str
    pinned: bool = False
    typed: list[str] = field(default_factory=list)
    removals: int = 0
    """How often it was forgotten. A purge counts too."""
    restored: bool = False
    purged: bool = False


class Clones:
    def __init__(self, folder, seed):
        self.random, self.way = Random(seed), WAYS[seed % len(WAYS)]
        self.numbers = count(4101)
        # Git can take an archive for a moved page, so the guide has those who move pages say no.
        self.moves = "git" not in self.way or seed % 8 >= len(WAYS)
        self.stored, self.typed, self.synced = {}, [], {}
        self.roots = folder / "a", folder / "b"
        self.roots[0].mkdir()
        (self.roots[0] / "note.md").write_text("The tomatoes need staking in June.\n")
        if self.way == "git union":
            (self.roots[0] / ".gitattributes").write_text("*.md merge=union\n")
        if "git" in self.way:
            self.git(0, "init", "-b", "main")
            self.commit(0)
            self.git(0, "clone", ".", "../b")
        else:
            self.roots[1].mkdir()
            self.exchange_files()
        self.wikis = [Wiki(root) for root in self.roots]

    def run(self, rounds=2, steps=8):
        """Live through a history, and list what is wrong at its end."""
        usual = [self.remember] * 4 + [self.log, self.forget, self.consolidate, self.type_after]
        rare = [self.purge, self.restore, self.type_bullet, self.copy_line, self.format, self.move]
        try:
            for _ in range(rounds):
                for _ in range(steps):
                    self.random.choice(2 * usual + rare)(self.random.choice(self.wikis))
                self.merge()
            return list(self.faults())
        finally:
            for wiki in self.wikis:
                wiki.close()

    def remember(self, wiki):
        number, pin = next(self.numbers), self.random.random() < 0.3
        slot = self.random.choice(PEOPLE), self.random.choice(SLOTS)
        day = FIRST_DAY + timedelta(days=number - 4100)
        done = wiki.memory.remember(slot[1].format(slot[0], number), date=day, pin=pin)
        self.stored[done.id] = Stored(slot, str(number), pin)

    def log(self, wiki):
        value = str(next(self.numbers))
        done = wiki.memory.log(f"What is the square of {value}?", speaker="user")
        self.stored[done.id] = Stored(None, value)

    def consolidate(self, wiki):
        wiki.memory.consolidate()

    def forget(self, wiki, purge=False):
        if name := self.pick(fact.id for fact in wiki.memory.memories()):
            wiki.memory.forget(name, purge=purge)
            self.stored[name].removals += 1
            self.stored[name].purged |= purge

    def purge(self, wiki):
        self.forget(wiki, purge=True)

    def restore(self, wiki):
        facts = wiki.memory.memories(archived=True)
        if name := self.pick(fact.id for fact in facts if fact.state == "forgotten"):
            wiki.memory.restore(name)
            self.stored[name].restored = True

    def type_after(self, wiki):
        if name := self.pick(fact.id for fact in wiki.memory.memories()):
            self.stored[name].typed.append(word := self.word())
            self.edit(wiki, rf"(?m)^([-*] .* \^{name}\b.*)$", rf"\1 {word}")

    def copy_line(self, wiki):
        if name := self.pick(fact.id for fact in wiki.memory.memories()):
            self.typed.append(word := self.word())
            bullet = rf"(?m)^[-*] .* \^{name}\b.*\n(?:\n? .*\n)*"
            self.edit(wiki, bullet, rf"\g<0>- Knows the word {word}. ^{name}\n")

    def type_bullet(self, wiki):
        if pages := self.pages(wiki):
            self.typed.append(word := self.word())
            line = self.random.choice((f"- Has a pet called {word}.\n", f"\nAsk about {word}.\n\n"))
            with self.random.choice(pages).open("a") as page:
                page.write(line)

    def format(self, wiki):
        old, new = self.random.choice(
            [("\n    - ", "\n\n  - "), ("\n- ", "\n* "), ("---\n-", "---\n\n-")]
        )
        for page in self.pages(wiki):
            page.write_text(page.read_text().replace(old, new))

    def move(self, wiki):
        page = self.random.choice(self.pages(wiki) or [None])
        if page and self.moves and not (target := wiki.root / "people" / page.name).exists():
            target.parent.mkdir(exist_ok=True)
            page.rename(target)

    def pick(self, ids):
        return self.random.choice([name for name in ids if name in self.stored] or [None])

    def word(self):
        return "zq" + "".join(self.random.choices("bcdfghjklmnp", k=6))

    def pages(self, wiki):
        return sorted(page for page in wiki.root.rglob("* (facts).md"))

    def edit(self, wiki, pattern, replacement):
        [page] = (page for page in wiki.root.rglob("*.md") if re.search(pattern, page.read_text()))
        page.write_text(re.sub(pattern, replacement, page.read_text(), count=1))

    def merge(self):
        """Merge into one clone, consolidate there, and bring the result to the other."""
        first, second = self.random.sample((0, 1), 2)
        for into, source in (first, second), (second, first):
            if "git" in self.way:
                self.commit(into)
                self.commit(source)
                self.git(into, "pull", "--no-rebase", "--no-edit", self.roots[source], "main")
                # Git leaves some conflicts in the index, as when one side deletes a page.
                self.commit(into)
            else:
                self.exchange_files()
            self.wikis[into].memory.consolidate()

    def commit(self, clone):
        self.git(clone, "add", "-A")
        self.git(clone, "commit", "-m", "Sync")

    def git(self, clone, *args):
        style = "diff3" if "diff3" in self.way else "merge"
        settings = "user.name=t", "user.email=t@example.invalid", f"merge.conflictStyle={style}"
        settings += ("merge.renames=false",) * self.moves
        options = (
            part for setting in (*settings, "maintenance.auto=false") for part in ("-c", setting)
        )
        subprocess.run(
            ["git", *options, *args], cwd=self.roots[clone], capture_output=True, check=False
        )

    def exchange_files(self):
        """Do as Syncthing does: a change beats a deletion, and of two the loser is kept aside."""
        sides = [self.files(root) for root in self.roots]
        result = {}
        for path in sorted({*sides[0], *sides[1]}):
            changed = [side.get(path) for side in sides if side.get(path) != self.synced.get(path)]
            versions = sorted(set(filter(None, changed))) if changed else [self.synced[path]]
            self.random.shuffle(versions)
            aside = path.with_stem(
                f"{path.stem}.sync-conflict-20261230-{next(self.numbers)}-ABCDEFG"
            )
            result.update(zip((path, aside), versions, strict=False))
        for root, side in zip(self.roots, sides, strict=True):
            for path in side.keys() - result.keys():
                (root / path).unlink()
            for path, data in result.items():
                if side.get(path) != data:
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    (root / path).write_bytes(data)
        self.synced = result

    def files(self, root):
        paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        kept = (path for path in paths if not {"cache", "journal", ".git"} & {*path.parts})
        return {path: (root / path).read_bytes() for path in kept}

    def faults(self):
        current = [sorted((f.id, f.text) for f in wiki.memory.memories()) for wiki in self.wikis]
        if current[0] != current[1]:
            yield f"the clones differ: {current}"
        for wiki in self.wikis:
            files = self.files(wiki.root)
            text = b"\n".join(data for path, data in files.items() if path.suffix == ".md").decode()
            yield from (f"typed {word} is lost" for word in self.typed if word not in text)
            if "<<<<<<<" in text or any("sync-conflict" in path.name for path in files):
                yield "a conflict is left"
            facts = wiki.memory.memories(archived=True)
            if len({fact.id for fact in facts}) < len(facts):
                yield "an id is doubled"
            for name, stored in self.stored.items():
                found = self.entry_faults(
                    stored, [f for f in facts if stored.value in f.text], name, text
                )
                yield from (f"{name} ({stored.value}) {fault}" for fault in found)

    def entry_faults(self, stored, facts, name, text):
        if stored.purged:
            yield from ["was purged, and is back"] * bool(facts)
            return
        yield from (
            f"lost {word}" for word in (f"^{name}", stored.value, *stored.typed) if word not in text
        )
        if stored.slot is None:
            return
        if [fact.pinned for fact in facts if fact.id == name] != [stored.pinned]:
            yield "lost its id or its pin, or gained one"
        rest = [each for each in self.stored.values() if each.slot == stored.slot]
        is_current = any(fact.state == "current" for fact in facts)
        if stored.removals and not stored.restored and is_current:
            yield "was forgotten, and is back"
        if stored is rest[-1] and not stored.removals and not is_current:
            yield "is the latest value, and not current"
        is_outdated = stored is not rest[-1] and not rest[-1].removals and not stored.restored
        if is_outdated and is_current and not (stored.typed or rest[-1].typed):
            yield "is outdated, and current"
