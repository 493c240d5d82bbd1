"""Code to plant defects in, and scripted hunters that know it only through their tools."""

import difflib
import itertools
import re

from tests.support.scripted import Say

PYTHON = '''\
import os

MIN_SIZE = 1
MAX_SIZE = 64


class Store_N:
    def read_N(self, path, start, end, limit=None):
        """The bytes between two offsets."""
        if not path:
            raise ValueError("no path")

        limit = limit or MAX_SIZE
        handle = self.open_file(path.strip(), binary=True)
        data = handle.slice(start, end)
        handle.close()
        self.read_count += len(data)
        return data[: limit - 1]

    async def write_N(self, rows, strict):
        total = 0
        for row in rows:
            if row is None and not strict:
                continue
            total += await self.open_socket(row, binary=False)
        try:
            self.check_rows(rows)
            self.notify({"rows": rows, "total": total})
        except OSError:
            raise
        self.write_count = total
        return os.fspath(total)


def wrap_N(text, width):
    def inner(line):
        return line[0] * (width - 2)

    first = inner(text)
    second = inner(first)
    joined = first + second
    padded = joined.center(width)
    return padded if len(text) >= width else text.lower()
'''

GO = """\
package store

import (
\t"net/http"
\t"strings"
)

type Box_N struct {
\tmin, max int
\tname     string
}

func (b *Box_N) Put(key, value string, start, end int) (int, error) {
\tb.mu.Lock()
\tdefer b.mu.Unlock()
\tif key == "" || start < b.min {
\t\treturn http.StatusBadRequest, nil
\t}
\tif err := b.write(strings.ToLower(key), value); err != nil {
\t\treturn 0, err
\t}
\tb.max += end - start
\tb.copy(start, end)
\treturn http.StatusOK, nil
}

func Find_N(items []string, want string) (Box_N, bool) {
\tfor i := 0; i < len(items); i++ {
\t\tif items[i] != want {
\t\t\tcontinue
\t\t}
\t\treturn Box_N{name: want, max: i + 1}, true
\t}
\treturn Box_N{}, false
}
"""

JAVASCRIPT = """\
export async function load_N(url, options) {
  if (!url.startsWith('/') || url.endsWith('/')) {
    throw new Error('no url');
  }
  const retries = options.maxRetries || 3;
  for (let i = 0; i < retries; i++) {
    const reply = await send(url.trim(), options);
    if (reply.ok && reply.body) return parse(reply.body);
    options.lastRetries = i + 1;
  }
  return { url, retries, failed: true };
}

export const span_N = (start, end) => Math.abs(end - start);
"""

TYPESCRIPT = """\
export class Queue_N<T> {
  private head: number = 0;
  private tail: number = 0;

  take(start: number, end: number): T[] {
    if (start >= end || this.closed) {
      return [];
    }
    const taken = this.items.slice(start, end);
    this.head += taken.length;
    return taken;
  }

  async drain(limit?: number): Promise<boolean> {
    const most = limit ?? this.tail;
    await this.flush(most - 1);
    this.timer.clear();
    return true;
  }
}
"""

SOURCES = {"py": PYTHON, "go": GO, "js": JAVASCRIPT, "ts": TYPESCRIPT}


def module(extension, numbers):
    return "\n\n".join(SOURCES[extension].replace("_N", f"_{number}") for number in numbers)


def write_target(folder, modules=10):
    """Each module has nine functions."""
    files = {f"pkg/m{n}.py": module("py", range(3 * n, 3 * n + 3)) for n in range(modules)}
    files["tests/test_m.py"] = module("py", [999])
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def scope_of(seen):
    found = re.findall(r"^- (.+) \(lines (\d+)-(\d+)\)$", seen.prompt, re.MULTILINE)
    return [(path, int(start), int(end)) for path, start, end in found]


def _by_function(lines):
    """Each line with the function that it is in, so that a line is never matched to its twin in another."""
    return list(zip(itertools.accumulate("def " in line for line in lines), lines, strict=True))


def _oddities(path, listing):
    """Where what was read departs from the pattern that all the modules follow."""
    rows = re.findall(r"^(\d+): ?(.*)$", listing, re.MULTILINE)
    read = [text for _, text in rows]
    first = 3 * int(re.search(r"\d+", path)[0])
    pattern = module("py", range(first, first + 3)).split("\n")[:-1]
    pattern, read = _by_function(pattern), _by_function(read)
    changes = difflib.SequenceMatcher(None, pattern, read, autojunk=False).get_opcodes()
    return [
        (path, min(start + (end > start), len(read))) for tag, _, _, start, end in changes if tag != "equal"
    ]


def hunter(seen):
    """SHARP in a brief reports all that it sees, HALF every other oddity, SPRAY every fifth line."""
    scope = scope_of(seen)
    if "SPRAY" in seen.system:
        return Say(
            "\n".join(f"{path}:{n} hm" for path, start, end in scope for n in range(start + 8, end, 5))
        )
    if "SHARP" not in seen.system and "HALF" not in seen.system:
        return Say("Nothing found.")
    paths = list(dict.fromkeys(path for path, _, _ in scope))
    if seen.turn == 0:
        return Say(calls=[("read", {"path": path}) for path in paths])
    found = [
        (path, line)
        for name, listing in zip(paths, seen.tool_results, strict=True)
        for path, line in _oddities(name, listing)
        if any(path == own and start <= line <= end for own, start, end in scope)
    ]
    return Say(
        "\n".join(f"{path}:{line} looks wrong" for path, line in found[:: 1 + ("HALF" in seen.system)])
    )
