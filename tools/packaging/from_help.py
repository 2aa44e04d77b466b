"""Writes a program's man page or shell completions from its --help, so that they cannot drift.

Usage: from_help.py man|bash|zsh|fish PROGRAM
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PURPOSES = {"sandboxd": "the daemon that keeps sandboxes and workspaces",
            "sandbox-run": "run a command in a sandbox",
            "sandbox-ctl": "manage sandboxd's workspaces, keys and settings",
            "sandbox-mcp": "give an agent a sandbox, over MCP",
            "sandbox-policy": "check, explain and learn sandbox policies"}


@dataclass
class Command:
    words: list[str]
    usage: str
    summary: str
    # What is typed, and what it means.
    rows: list[tuple[str, str]]
    examples: str

    @property
    def subcommands(self) -> list[tuple[str, str]]:
        return [row for row in self.rows if row[0][0].islower()]

    @property
    def options(self) -> list[tuple[str, bool, str]]:
        """Each spelling, whether it takes a value, and its meaning."""
        return [(name, " " in typed, meaning) for typed, meaning in self.rows if typed[0] == "-"
                for name in typed.split()[0].split(",")]


def read_help(program: Path, words: list[str]) -> Iterator[Command]:
    text = subprocess.check_output([program, *words, "--help"], text=True)
    text, _, examples = text.partition("\nExamples:\n")
    # A man page and a completion have no use for the headings of topics.
    text = re.sub(r"\n\n[A-Z][\w ]*:\n", "\n", text)
    usage, *lines = text.removeprefix("Usage: ").splitlines()
    rows = [re.fullmatch(r"  (\S.*?)  +(\S.*)", line) for line in lines]
    command = Command(words, usage, " ".join(line for line in lines if line[:1].strip()),
                      [(row[1], row[2]) for row in rows if row], examples)
    yield command
    for name, _ in command.subcommands:
        yield from read_help(program, [*words, name])


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.MULTILINE)


def man(name: str, commands: list[Command]) -> Iterator[str]:
    def entries(command: Command) -> Iterator[str]:
        for typed, meaning in command.rows:
            if not typed[0].islower() and not (command.words and typed == "-h,--help"):
                yield f".TP\n\\fB{roff(typed.replace(',-', ', -'))}\\fR\n{roff(meaning)}"
    top = commands[0]
    yield f'.TH {name.upper()} 1 "" sandboxd\n.SH NAME\n{roff(name)} \\- {roff(PURPOSES[name])}'
    yield f".SH SYNOPSIS\n{roff(top.usage)}\n.SH DESCRIPTION\n{roff(top.summary)}\n.SH OPTIONS"
    yield from entries(top)
    if top.subcommands:
        yield ".SH COMMANDS"
    for command in commands[1:]:
        yield f".SS {roff(command.usage)}\n{roff(command.summary)}."
        yield from entries(command)
    yield f".SH EXAMPLES\n.EX\n{roff(top.examples)}.EE"
    yield ".SH ENVIRONMENT\n.TP\n.B SANDBOX_HOME\nOne folder for the socket, state and settings."
    yield ".SH SEE ALSO\n" + "".join(f".BR {roff(other)} (1),\n" for other in PURPOSES
                                     if other != name) + "and the manual in share/doc/sandboxd."


def case_of_path(commands: list[Command], typed: str) -> Iterator[str]:
    """Shell code that sets `at` to the subcommand that has been typed so far."""
    paths = "|".join(f'" {" ".join(command.words)}"' for command in commands[1:])
    if paths:
        yield f'  for word in {typed}; do\n    case "$at $word" in {paths}) at+=" $word" ;; esac'
        yield "  done"
    yield "  case $at in"


def label(command: Command) -> str:
    return '"' + "".join(" " + word for word in command.words) + '"'


def bash(name: str, commands: list[Command]) -> Iterator[str]:
    function = "_" + name.replace("-", "_")
    yield f"{function}() {{\n  local word at= options= choices= current=${{COMP_WORDS[COMP_CWORD]}}"
    yield from case_of_path(commands, '"${COMP_WORDS[@]:1:COMP_CWORD-1}"')
    for command in commands:
        yield (f"    {label(command)}) options='{' '.join(row[0] for row in command.options)}'"
               f" choices='{' '.join(row[0] for row in command.subcommands)}' ;;")
    yield "  esac\n  [[ $current == -* ]] && choices=$options"
    yield '  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")\n}'
    yield f"complete -o default -F {function} {name}"


def zsh(name: str, commands: list[Command]) -> Iterator[str]:
    def listed(rows: list[tuple[str, str]]) -> str:
        return " ".join("'" + f"{typed}:{meaning}".replace("'", r"'\''") + "'"
                        for typed, meaning in rows)
    yield f"#compdef {name}\n  local word at=\n  local -a flags choices"
    yield from case_of_path(commands, '"${(@)words[2,CURRENT-1]}"')
    for command in commands:
        flags = listed([(typed, meaning) for typed, _, meaning in command.options])
        yield f"    {label(command)}) flags=({flags}) choices=({listed(command.subcommands)}) ;;"
    yield "  esac\n  [[ $PREFIX == -* ]] && choices=($flags)"
    yield "  _describe choice choices || _files"


def fish(name: str, commands: list[Command]) -> Iterator[str]:
    def quoted(text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    for command in commands:
        tests = [f"__fish_seen_subcommand_from {word}" for word in command.words]
        if command.subcommands:
            tests.append("not __fish_seen_subcommand_from "
                         + " ".join(row[0] for row in command.subcommands))
        start = f"complete -c {name}" + (f" -n {quoted('; and '.join(tests))}" if tests else "")
        for typed, meaning in command.subcommands:
            yield f"{start} -f -a {typed} -d {quoted(meaning)}"
        for typed, takes_value, meaning in command.options:
            yield (f"{start} -{'l' if typed[1] == '-' else 's'} {typed.lstrip('-')}"
                   f"{' -r' * takes_value} -d {quoted(meaning)}")


if __name__ == "__main__":
    path = Path(sys.argv[2]).resolve()
    writer = {"man": man, "bash": bash, "zsh": zsh, "fish": fish}[sys.argv[1]]
    print(*writer(path.name, list(read_help(path, []))), sep="\n")
