"""Tab completion for bash, zsh and fish.

Typer works out what may follow. Its scripts are not used: they break a name at a space, offer no
files in fish, and in zsh pass the names, which may be a stranger's, through `eval`.
"""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from wikimem.cli.console import one_line, say, show
from wikimem.errors import WikimemError

if TYPE_CHECKING:
    from typer._click import Command

# Each sets _WIKIMEM_COMPLETE, passes the words up to the cursor, and reads back a choice a line.
_SCRIPTS = {
    "bash": """\
_wikimem() {
    local choice
    COMPREPLY=()
    while IFS= read -r choice; do COMPREPLY+=("$choice"); done \\
        < <(_WIKIMEM_COMPLETE=bash "${1:-wikimem}" "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    [[ ${COMPREPLY[0]-} == */ ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -o default -F _wikimem wikimem
""",
    "zsh": """\
#compdef wikimem
_wikimem() {
    local -a choices
    choices=(${(f)"$(_WIKIMEM_COMPLETE=zsh wikimem "${(@)words[2,CURRENT-1]}" "$QIPREFIX$PREFIX" \\
        2>/dev/null)"})
    compset -P '--*='
    (( $#choices )) || { _files; return }
    compadd -S '' -- ${(M)choices:#*/}
    compadd -- ${choices:#*/}
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _wikimem wikimem
""",
    "fish": """\
function __wikimem
    set -l typed (commandline -opc)[2..]
    set -l word (commandline -ct)
    set -l choices (_WIKIMEM_COMPLETE=fish wikimem (string escape -- $typed) "$word" 2>/dev/null)
    set -l option (string match -r -- '^--[a-z-]+=' "$word")
    if set -q choices[1]
        printf '%s\\n' "$option"$choices
    else
        __fish_complete_path "$word"
    end
end
complete -c wikimem -f -a '(__wikimem)'
""",
}


def complete(program: "Command") -> None:
    """Print the completions of the last argument. The arguments arrive still quoted."""
    from typer._click.shell_completion import split_arg_string
    from typer._completion_classes import BashComplete

    typed = ["".join(split_arg_string(word)) for word in sys.argv[1:]] or [""]
    *before, last = typed
    is_bash = os.environ["_WIKIMEM_COMPLETE"] == "bash"
    # Bash makes three words of --method=ppr.
    before = [word for word in before if word != "="]
    for item in BashComplete(program, {}, "wikimem", "").get_completions(before, last):
        if (choice := str(item.value)) and choice == one_line(choice):
            print(_quote_for_bash(choice, sys.argv[-1]) if is_bash else choice)


def _quote_for_bash(choice: str, typed: str) -> str:
    """Quote a choice as the word was begun. Bash's own quoting of file names lets `$(` through."""
    if typed.startswith("'"):
        return choice.replace("'", "'\\''")
    if typed.startswith('"'):
        return re.sub(r'([$`"\\])', r"\\\1", choice).replace("!", '"\\!"')
    return re.sub(r"([^\w./\x80-\U0010ffff-])", r"\\\1", choice)


def page_names(ctx: typer.Context, incomplete: str) -> list[str]:
    """Complete a page: paths with this prefix, a folder at a time, and file names with it.

    They come from the disk, as opening the index would take longer than the rest of a completion.
    """
    from wikimem.cli.options import chosen_vault
    from wikimem.vault.discovery import scan

    paths = scan(Path(chosen_vault(ctx.params.get("vault"))).expanduser()).stamps
    rests = (path.removeprefix(incomplete) for path in paths if path.startswith(incomplete))
    steps = {incomplete + "".join(rest.partition("/")[:2]) for rest in rests}
    names = {name for path in paths if (name := path.rpartition("/")[2]).startswith(incomplete)}
    return sorted(steps | names if incomplete else steps)


def show_script() -> None:
    """Print the script for the user's shell."""
    show(_SCRIPTS[_shell()].rstrip())


def install_script() -> None:
    """Save the script where the user's shell will read it."""
    shell = _shell()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    fish = config / "fish" / "completions" / "wikimem.fish"  # Fish looks there by itself.
    script = fish if shell == "fish" else config / "wikimem" / f"completion.{shell}"
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(_SCRIPTS[shell], encoding="utf-8")
    if shell != "fish":
        home = Path(os.environ.get("ZDOTDIR", Path.home())) if shell == "zsh" else Path.home()
        quoted = shlex.quote(str(script))
        _add_line(home / f".{shell}rc", f"[ ! -f {quoted} ] || source {quoted}")
    say(f"Wrote {script}. Tab completes wikimem in each {shell} that you start from now on.")


def _add_line(startup: Path, line: str) -> None:
    """Append a line to a shell's start-up file, unless it is there already."""
    with startup.open("a+b") as file:
        file.seek(0)
        if os.fsencode(line) not in file.read():
            file.write(os.fsencode(f"\n{line}\n"))
            say(f"Added a line to {startup}.")


def _shell() -> str:
    """Give the shell that is named after the option, or else the one that started us."""
    import shellingham

    name = sys.argv[-1]
    if name.startswith("-"):
        try:
            name = shellingham.detect_shell()[0]
        except shellingham.ShellDetectionFailure:
            name = Path(os.environ.get("SHELL", "this shell")).name
    if name not in _SCRIPTS:
        raise WikimemError(f"There is no completion for {name}. Name bash, zsh or fish.")
    return name
