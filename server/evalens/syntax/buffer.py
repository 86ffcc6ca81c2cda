"""The text of one file, as lines."""

from __future__ import annotations

from evalens.syntax.spans import Edit, Position


def split_lines(text: str) -> list[str]:
    # Not `splitlines`: it also breaks at U+2028 and form feeds, which editors keep inside a line.
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


class Buffer:
    def __init__(self, text: str) -> None:
        self.lines = split_lines(text.removeprefix("\ufeff"))
        self.last_edit = Edit()

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def end(self) -> Position:
        return len(self.lines) - 1, len(self.lines[-1])

    def between(self, start: Position, end: Position) -> str:
        lines = self.lines[start[0] : end[0] + 1]
        lines[-1] = lines[-1][: end[1]]
        lines[0] = lines[0][start[1] :]
        return "\n".join(lines)

    def clamp(self, position: Position) -> Position:
        line, column = position
        return (line, min(column, len(self.lines[line]))) if line < len(self.lines) else self.end

    def edit(self, start: Position, end: Position, text: str) -> None:
        start, end = sorted((self.clamp(start), self.clamp(end)))
        lines = split_lines(text)
        lines[0] = self.lines[start[0]][: start[1]] + lines[0]
        new_end = start[0] + len(lines) - 1, len(lines[-1])
        lines[-1] += self.lines[end[0]][end[1] :]
        self.lines[start[0] : end[0] + 1] = lines
        self.last_edit.next = Edit(start, end, new_end)
        self.last_edit = self.last_edit.next

    def replace(self, text: str) -> None:
        """Take on new text as one edit of the lines that differ, so that the rest keeps its results."""
        old, new = self.lines, split_lines(text.removeprefix("\ufeff"))
        if old == new:
            return
        # How many lines are the same at each end. The last line has no line break, so it is never in the head.
        most = min(len(old), len(new)) - 1
        head = next((n for n in range(most) if old[n] != new[n]), most)
        tail = next((n for n in range(most - head + 1) if old[-1 - n] != new[-1 - n]), most - head + 1)
        if tail:
            self.edit((head, 0), (len(old) - tail, 0), "".join(line + "\n" for line in new[head:-tail]))
        else:
            self.edit((head, 0), self.end, "\n".join(new[head:]))
