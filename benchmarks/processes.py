"""Times whole processes. The machine is noisy, so rivals take turns and medians are compared."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from compileall import compile_dir
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from huggingface_hub import hf_hub_download

import wikimem

WIKIMEM = Path(sys.executable).with_name("wikimem")

# A child's peak memory starts at its parent's, so a small launcher stands in between.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
busy = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - began, usage.ru_maxrss, busy, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def timed(*command: object, stdin: str = "", cpu: bool = False) -> Run:
    """Run a command, and give the time on the clock, or with `cpu` that on the processors."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, input=stdin, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, kilobytes, busy = done.stderr.split()[-3:]
    return Run(float(busy if cpu else seconds), int(kilobytes) / 1024, done.stdout)


def in_turns(rounds: int, *rivals: Callable[[], Run]) -> list[Run]:
    """Give each rival's median time and highest memory."""
    compile_dir(Path(wikimem.__file__).parent, quiet=1)  # As pip does, but not for a checkout.
    runs = zip(*([rival() for rival in rivals] for _ in range(rounds)), strict=True)
    return [Run(median(r.seconds for r in rs), max(r.megabytes for r in rs), "") for rs in runs]


def floor(texts: Sequence[str], threads: int = 1) -> Callable[[], Run]:
    """Give a run of the bare encoder on these texts."""
    return bare_script("floor.py", texts, threads)


def bare_script(name: str, texts: Sequence[str], *more: object) -> Callable[[], Run]:
    """Give a run of a script that takes the encoder's files, and texts on stdin."""
    names = "onnx/model_quantized.onnx", "tokenizer.json"
    files = [hf_hub_download("Xenova/all-MiniLM-L6-v2", each) for each in names]
    script = Path(__file__).with_name(name)
    return lambda: timed(sys.executable, script, *files, *more, stdin=json.dumps(texts))


def warm_floor(questions: Sequence[str]) -> Callable[[], Run]:
    """Give the time to encode one question on one thread."""
    run = floor(questions)
    return lambda: Run(float(run().output) / len(questions), 0, "")


def warm_ask(vault: Path, questions: Sequence[str]) -> Run:
    """Give the time a question of `ask --batch`, from its first answer to its last."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as lines:
        lines.write("".join(" ".join(question.split()) + "\n" for question in questions))
        lines.seek(0)
        command = [WIKIMEM, "ask", "--vault", vault, "--batch", "-"]
        with subprocess.Popen(command, stdin=lines, stdout=subprocess.PIPE) as process:
            times = [time.perf_counter() for _ in process.stdout]
    return Run((times[-1] - times[0]) / (len(questions) - 1), 0, "")
