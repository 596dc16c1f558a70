"""Stop `index` at random points, by SIGKILL and by a full disk, and check the index each time.

python -m benchmarks.kills [--kills 200] [--fills 60]
"""

import argparse
import logging
import os
import random
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from tests.history import History, fresh_view, view
from tests.mishaps import RUNS, Trials, mounted

PAGES, CHANGES = 30, 25


def stop(count, trial):
    """Print a row for each kind of run. Trials in which the run got to its end do not count."""
    for place, run in enumerate(RUNS):
        outcomes = []
        while len(outcomes) < len(range(place, count, len(RUNS))):
            if (outcome := trial(run)).stopped:
                outcomes.append(outcome)
        if outcomes:
            answered = Counter(outcome.answered for outcome in outcomes)
            embedded = [outcome.embedded for outcome in outcomes]
            spread = f"{min(embedded)} / {statistics.median(embedded):.0f} / {max(embedded)}"
            cells = run, len(outcomes), answered["old"], answered["new"], answered["none"], spread
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def killer(trials, chance):
    seconds = {}

    def kill(run):
        if run not in seconds:
            seconds[run] = trials.measure(run)
        delay = chance.uniform(0, seconds[run])
        outcome = trials.kill(run, delay)
        # How long a run takes follows the machine's load, so the span of the delays does too.
        seconds[run] = seconds[run] * 1.02 if outcome.stopped else delay
        return outcome

    return kill


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--fills", type=int, default=30)
    options, chance = parser.parse_args(), random.Random(0)
    logging.getLogger("wikimem").setLevel(logging.ERROR)  # Notices would break up the table.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_STATE_HOME"] = scratch  # The vault indexed last stays the user's.
        trials = Trials(History(Path(scratch, "vault"), 0, PAGES), CHANGES, view, fresh_view)
        cache = trials.home / "cache"
        size = sum(file.stat().st_size for file in cache.rglob("*"))
        print(
            "| run | stopped | old answered | new | none yet | embedded next: min / median / max |"
        )
        print("SIGKILL")
        stop(options.kills, killer(trials, chance))
        with mounted(cache, "-t", "tmpfs", "-o", "size=16m", "tmpfs") as small:
            print("A full tmpfs" if small else "RLIMIT_FSIZE, as this user cannot mount")
            trial = trials.fill_disk if small else trials.limit_files
            stop(options.fills, lambda run: trial(run, chance.randrange(2 * size)))
    print("Every time, a whole index answered and the next run equalled a fresh one.")


if __name__ == "__main__":
    main()
