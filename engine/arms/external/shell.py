"""Reading the shell commands that an agent runs. This informs; it is no defence against evasion."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "eval"})
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
# These run a command that follows among their arguments, and need not find it on the PATH.
RUNNERS = {
    *("sudo", "npx", "bunx", "uvx", "uv", "pipx", "npm", "pnpm", "yarn", "poetry", "cargo", "docker"),
    *("python", "python3", "node", "deno", "bun", "ruby", "go", "java"),
}
WRAPPERS = RUNNERS | {
    "env",
    "exec",
    "command",
    "time",
    "timeout",
    "nice",
    "nohup",
    "setsid",
    "stdbuf",
    "xargs",
}
_SUBCOMMANDS = frozenset({"run", "exec", "tool", "dlx", "x"})
_SETTING = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?|\{\}", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_MOST_DEPTH = 8


def _words(script: str) -> list[str]:
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:
        return re.findall(r"[();|&\n]+|[^\s();|&]+", script)


def program_name(word: str) -> str:
    """`./bin/tool`, `@scope/tool@1.2` and `tool==1.2` all name `tool`."""
    return re.sub(r"(?<=.)(@|==).*", "", posixpath.basename(word))


def unwrapped(words: Sequence[str]) -> Iterator[list[str]]:
    """The command, and then each that it wraps."""
    rest = list(words)
    while rest and (rest[0] in _KEYWORDS or re.match(r"\w+=", rest[0])):
        rest = rest[1:]
    while rest:
        name = program_name(rest[0])
        yield [name, *rest[1:]]
        if name == "find":
            starts = [at for at, word in enumerate(rest) if word in ("-exec", "-execdir")]
            rest = rest[starts[0] + 1 :] if starts else []
        elif name.rstrip("0123456789.") in WRAPPERS and rest[:2] != ["command", "-v"]:
            at = 1
            while at < len(rest) and (_SETTING.fullmatch(rest[at]) or rest[at] in _SUBCOMMANDS):
                at += 1
            rest = rest[at:]
        else:
            return


def commands(script: str, depth: int = 0) -> Iterator[list[str]]:
    """Each simple command of a script, with the program's bare name first."""
    if depth > _MOST_DEPTH:
        return
    simple: list[list[str]] = [[]]
    for word in _words(script):
        if word and not word.strip("();|&\n"):
            simple.append([])
        else:
            simple[-1].append(word)
    for words in (each for whole in simple for each in unwrapped(whole)):
        yield words
        if words[0] in _SHELLS and (inner := [word for word in words[1:] if not word.startswith("-")]):
            yield from commands(" ".join(inner), depth + 1)
    for match in _SUBSTITUTION.finditer(re.sub(r"'[^']*'", "", script)):
        yield from commands(match[1] or match[2] or "", depth + 1)
