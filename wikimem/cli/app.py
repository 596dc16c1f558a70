"""The program's entry point: runs a command, and turns a failure into a short message."""

import gc
import os
import sys

from wikimem.errors import WikimemError

_INTERRUPTED = 130
"""The exit status that a shell expects after Ctrl-C."""


def main() -> None:
    """Run a command. A failure is a line or two on stderr, with no traceback."""
    # wikimem's matrices are small, and a pool of BLAS threads costs more to start than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)
    try:
        code = _run()  # It does the importing, so Ctrl-C is caught from the first moment.
    except KeyboardInterrupt:
        code = _INTERRUPTED
    gc.freeze()  # Or Python would search every object for cycles on its way out.
    sys.exit(code)


def _run() -> int:
    from wikimem.cli.console import discard, prepare_streams, say

    prepare_streams()
    try:
        from wikimem.cli.commands import run

        code = run()
        sys.stdout.flush()
    except BrokenPipeError:
        discard(sys.stdout)
        code = 0
    except Exception as error:
        if os.environ.get("WIKIMEM_DEBUG") and not isinstance(error, WikimemError | OSError):
            raise
        discard(sys.stdout)
        say(f"error: {_error_message(error)}")
        code = 1
    return code


def _error_message(error: Exception) -> str:
    if isinstance(error, WikimemError):
        return str(error)
    if isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        cause = f"{error.strerror or error}{place}"
        return f"{cause}. Check the free space and the permissions, then try again."
    if isinstance(error, UnicodeEncodeError) and sys.getfilesystemencoding() != "utf-8":
        return "This locale cannot spell a file's name. Set PYTHONUTF8=1, then try again."
    if isinstance(error, MemoryError):
        return "Out of memory. Close other programs, then try again."
    cause = f"{type(error).__name__}: {error}".partition("\n")[0]
    return f"{cause}\nThis is a bug. Run again with WIKIMEM_DEBUG=1, and report what that prints."
