"""From a name to what it names, and from a file to the places that name it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from evalens.formats.guide import Mention
from evalens.formats.interface import Entry
from evalens.ide.python_names import Location, find_function
from evalens.model.suite import Place
from evalens.project import disk
from evalens.project.link import Link
from evalens.project.source import FileSource
from evalens.project.workspace import Workspace
from evalens.syntax.spans import Position, Span

MOST_PLACES = 200
_TEMPLATE = re.compile(r"\{[{%].*?(?:[}%]\}|$)")
_NAME = re.compile(r"""vars\[\\?(['"]+)(?P<quoted>.*?)\\?\1\]|(?<![\w.|])(?<!\| )(?:vars\.)?(?P<bare>[^\W\d]\w*)""")
# How far a template is looked for on each side of the cursor.
_REACH = 500


def definitions(links: list[Link], source: FileSource | None, file: Path, position: Position) -> list[Location]:
    """A prompt file has links, but no source."""
    workspace, entry = links[0].workspace, source.entry_around(position) if source is not None else None
    if source is not None and entry is not None and (mention := _mention_at(links[0], source, entry, position)):
        if mention.place:
            return [_location(workspace, mention.place)]
        found = find_function(mention.file, mention.function, links[0].root) if mention.function else None
        return [found or Location(mention.file)] if _exists(workspace, mention.file) else []
    if (name := _variable_at(workspace.buffer(file).lines[position[0]], position[1])) is None:
        return []
    path = entry.block.path_at(position) if entry else ()
    places = (place for link in links for place in link.linked.guide.variable(source, entry, path, name))
    return [_location(workspace, place) for place in dict.fromkeys(islice(places, MOST_PLACES))]


def references(links: list[Link], source: FileSource | None, file: Path, position: Position) -> list[Location]:
    """To the file or the target that is named at the cursor, or else to this file."""
    workspace, place = links[0].workspace, None
    if source is not None:
        entry = source.entry_around(position)
        if mention := _mention_at(links[0], source, entry, position):
            file, place = mention.file, mention.place
        elif not entry.block.is_item:
            # On a target in the project file.
            path = entry.block.path_at(position)
            named = (one.place for _, one in _mentions(workspace.users(file), file) if one.place)
            place = next((one for one in named if one.path == path[: len(one.path)]), None)
    found = (where for where, one in _mentions([*links, *workspace.users(file)], file) if one.place == place)
    places = sorted(islice(found, MOST_PLACES), key=lambda one: (one.file, one.block.line))
    return [Location(one.file, _text_span(one), workspace.buffer(one.file)) for one in places]


def file_links(link: Link, source: FileSource, entries: Iterable[Entry]) -> Iterator[tuple[Span, Path]]:
    """Names of files alone. Going to the definition takes a function or a target to its very line."""
    for entry in entries:
        for mention in link.linked.guide.mentions(source, entry):
            is_file = not mention.function and not mention.place and mention.path in entry.block.index
            if is_file and _exists(link.workspace, mention.file):
                yield _text_span(Place(source.path, entry.block, mention.path)), mention.file


def _mentions(links: list[Link], file: Path) -> Iterator[tuple[Place, Mention]]:
    readers = {source: one for one in links for source in one.sources}
    for source, link in readers.items():
        # The entries of a group have the same mentions.
        for entries in ((source.head,), *source.groups.values()):
            for mention in link.linked.guide.mentions(source, next(iter(entries))):
                if mention.file == file:
                    yield from ((Place(source.path, entry.block, mention.path), mention) for entry in entries)


def _mention_at(link: Link, source: FileSource, entry: Entry, position: Position) -> Mention | None:
    path = entry.block.path_at(position)
    return next((one for one in link.linked.guide.mentions(source, entry) if one.path == path), None)


def _variable_at(line: str, column: int) -> str | None:
    for template in _TEMPLATE.finditer(line, max(0, column - _REACH), column + _REACH):
        for name in _NAME.finditer(line, *template.span()):
            if name.start() <= column <= name.end():
                return name["quoted"] or name["bare"]
    return None


def _exists(workspace: Workspace, file: Path) -> bool:
    return workspace.file(file).is_open or disk.stamp(file) is not None


def _location(workspace: Workspace, place: Place) -> Location:
    span = place.span if place.finding else place.block.marker(place.path, "key").span
    return Location(place.file, span, workspace.buffer(place.file))


def _text_span(place: Place) -> Span:
    """Without its quotes."""
    block = place.block
    if (node := block.index.get(place.path)) is None:
        return place.span
    quotes = block.text[node.start] in "\"'"
    return block.span_at((node.start + quotes, node.end - quotes))
