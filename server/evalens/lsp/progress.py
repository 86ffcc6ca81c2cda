"""A run's progress bar, for clients that have one."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from evalens.ide.wording import dollars
from evalens.model.results import Summary

# A run that ends sooner than this would only make a notification flash.
_DELAY = 0.15
_INTERVAL = 0.2


async def show_progress(server: LanguageServer, token: str, title: str, so_far: Summary, total: int) -> None:
    """Runs until it is cancelled."""
    window = server.client_capabilities.window
    if not window or not window.work_done_progress:
        return
    await asyncio.sleep(_DELAY)
    progress = server.work_done_progress
    with suppress(JsonRpcException):
        await progress.create_async(token)
        progress.begin(token, types.WorkDoneProgressBegin(title=title, cancellable=True, percentage=0))
        try:
            while True:
                message = f"{so_far.total:,} of {total:,}" + (
                    f", {so_far.failed + so_far.error:,} not passed" * bool(so_far.failed + so_far.error)
                )
                message += f", {dollars(so_far.cost_usd)}" if so_far.cost_usd else ""
                percentage = 100 * so_far.total // max(total, 1)
                progress.report(
                    token, types.WorkDoneProgressReport(cancellable=True, message=message, percentage=percentage)
                )
                await asyncio.sleep(_INTERVAL)
        finally:
            progress.end(token, types.WorkDoneProgressEnd())
