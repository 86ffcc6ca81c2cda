"""The docs of the key or the type under the cursor."""

from __future__ import annotations

from evalens.ide import docs
from evalens.ide.completion import key_at
from evalens.ide.toml import hover_toml
from evalens.project.source import FileSource
from evalens.syntax.cursor import find_cursor
from evalens.syntax.spans import Position, Span


def hover(source: FileSource, position: Position) -> tuple[str, Span] | None:
    if source.document.language.name == "toml":
        return hover_toml(source, position)
    cursor, root = find_cursor(source.document, position), source.kind.shape
    if cursor is None or root is None:
        return None
    line, column = position
    word, span = (
        cursor.before + cursor.after,
        Span((line, column - len(cursor.before)), (line, column + len(cursor.after))),
    )
    if cursor.is_key:
        key = key_at(root, (*cursor.path, word), cursor.root)
        return (docs.key_docs(key), span) if key else None
    holder = root.at(cursor.path[:-1], cursor.root)[0]
    if cursor.path[-1:] == ("type",) and holder and word in holder.types:
        return docs.type_docs(word, holder.types[word]), span
    return None
