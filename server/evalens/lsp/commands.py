"""The handlers for lenses, and for the commands that they carry."""

from __future__ import annotations

from typing import Any

from lsprotocol import types
from msgspec import Struct
from pygls.exceptions import JsonRpcInvalidParams

from evalens.ide.lenses import LensMaker
from evalens.lsp import replies
from evalens.lsp.orders import Argument
from evalens.lsp.progress import TOKEN_PREFIX
from evalens.lsp.state import server
from evalens.lsp.transport import read_params
from evalens.model.results import Summary
from evalens.project.loading import UsageError

_UNTRUSTED = "This workspace is not trusted, so evalens runs nothing in it. Trust it to run evals."


class _Cancel(Struct):
    run: int | None = None


@server.feature(types.TEXT_DOCUMENT_CODE_LENS)
def code_lenses(params: types.CodeLensParams) -> Any:
    server.editor.note_lenses_taken()
    if (source := server.find(params.text_document.uri)) is None:
        return []
    editor = server.editor
    maker = LensMaker(source, editor.links(source.path), editor.board, server.runs.running, server.display.is_wanted)
    lenses = list(maker.lenses(editor.viewport(source.path)))
    if lenses and server.live.is_trusted:
        server.live.runner.warm_up()
    return [replies.code_lens(lens, params.text_document.uri) for lens in lenses]


@server.command(replies.RUN)
async def run(*arguments: Any) -> dict[str, Any]:
    given = read_params(arguments[0], Argument) if len(arguments) == 1 else None
    if given is None or (given.uri is None) == (given.tests is None):
        raise JsonRpcInvalidParams("evalens.run takes one argument: {uri, case?, line?, turn?} or {tests, exclude?}.")
    try:
        if not server.live.is_trusted:
            raise UsageError(_UNTRUSTED)
        summary = await server.runs.run(given)
    except UsageError as error:
        summary = Summary(stopped=str(error))
    _announce(summary)
    return {name: getattr(summary, name) for name in ("passed", "failed", "error", "skipped", "stopped")}


def _announce(summary: Summary) -> None:
    """What no result tells of."""
    if summary.stopped and not summary.is_cancelled:
        server.display.tell(summary.stopped)
    elif summary.faults:
        server.display.tell(("" if summary.total else "Nothing ran. ") + summary.faults[0].message)


@server.command(replies.CANCEL)
def cancel(*arguments: Any) -> None:
    server.runs.cancel(read_params(arguments[0], _Cancel).run if arguments else None)


@server.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)
def cancel_from_progress(params: types.WorkDoneProgressCancelParams) -> None:
    if (number := str(params.token).removeprefix(TOKEN_PREFIX)).isdecimal():
        server.runs.cancel(int(number))
