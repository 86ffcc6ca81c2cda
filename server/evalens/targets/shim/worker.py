"""Calls a project's Python functions, one JSON line at a time. It runs on Python 3.8 and later."""

from __future__ import annotations

import ast
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import sys
import time
import traceback
from pathlib import Path
from typing import Any


def arguments_for(function: Any, offered: list[Any]) -> list[Any]:
    """The first argument, and the others if the function asks for them. A parameter with a default has its own use."""
    if len(offered) == 1:
        return offered
    try:
        signature = inspect.signature(function)
        last = list(signature.bind(*offered).arguments)[-1]
    except (TypeError, ValueError):
        return offered[:1]
    is_wanted = signature.parameters[last].default is signature.empty or last in ("context", "ctx")
    return offered if is_wanted else offered[:1]


def with_all_arguments(function: Any) -> Any:
    """For a function whose parameters another tool lays down."""
    return lambda *arguments: function(*arguments)


class EndlessStream(Exception):
    pass


class Stream:
    """The pieces that a generator gives, up to a limit on their length."""

    def __init__(self, limit: int) -> None:
        self.pieces: list[Any] = []
        self.room = limit

    def add(self, piece: Any) -> None:
        self.room -= max(1, len(piece if isinstance(piece, str) else to_json(piece)))
        if self.room < 0:
            raise EndlessStream
        self.pieces.append(piece)

    def joined(self) -> Any:
        # A model's stream has pieces with no text, such as its last, which apps pass on as None.
        texts = [piece for piece in self.pieces if piece is not None]
        if not all(isinstance(piece, str) for piece in texts):
            return self.pieces
        return "".join(texts) if texts or not self.pieces else None


async def finish(result: Any, limit: int) -> Any:
    """Awaits what is async, and joins what is streamed."""
    if inspect.isawaitable(result):
        result = await result
    if not inspect.isasyncgen(result):
        return result
    stream = Stream(limit)
    async for piece in result:
        stream.add(piece)
    return stream.joined()


def collect(result: Any, limit: int) -> Any:
    if not inspect.isgenerator(result):
        return result
    stream = Stream(limit)
    for piece in result:
        stream.add(piece)
    return stream.joined()


def to_json(result: Any) -> str:
    def plain(value: Any) -> Any:
        if hasattr(value, "model_dump"):
            return value.model_dump(mode="json")
        if hasattr(value, "__dataclass_fields__"):
            return {name: getattr(value, name) for name in value.__dataclass_fields__}
        for method in ("tolist", "isoformat"):
            if hasattr(value, method):
                return getattr(value, method)()
        raise TypeError(f"it returned a {type(value).__name__}, which is neither text nor JSON")

    return json.dumps(result, default=plain, allow_nan=False)


def describe(error: BaseException) -> dict[str, str]:
    """The error's last line, and its traceback without the frames that led into the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = (
        str(Path(__file__).parents[1]),
        "<frozen",
        str(Path(os.__file__).parent / "asyncio"),
        importlib.__file__,
    )
    own = [frame for frame in frames if not frame.filename.startswith(ours)]
    summary = "".join(traceback.format_exception_only(type(error), error))
    return {"error": type(error).__name__, "detail": "".join(traceback.format_list(own)) + summary}


def inline(parameters: list[str], body: str) -> Any:
    """A function with this body. Indenting its text would change any string of several lines in it."""
    tree: Any = ast.parse(f"def inline({', '.join(parameters)}): pass")
    tree.body[0].body = ast.parse(body, "<inline>").body
    names: dict[str, Any] = {"json": json}
    exec(compile(tree, "<inline>", "exec"), names)
    return names["inline"]


class Project:
    def __init__(self, root: str) -> None:
        self.root = Path(root)
        self.modules: dict[str, str] = {}
        self.functions: dict[str, Any] = {}
        self.loop: Any = None
        self._read_own_sources()

    def _read_own_sources(self) -> None:
        """Cached bytecode misses an edit that keeps the file's size within the same second, so skip it."""
        loader: Any = importlib.machinery.SourceFileLoader
        usual = loader.get_code
        packages = (path for path in sys.path if path.endswith("-packages"))
        installed = (str(Path(os.__file__).parent), str(Path(__file__).parents[2]) + os.sep, *packages)

        def get_code(source_loader: Any, name: str) -> Any:
            path = source_loader.get_filename(name)
            if path.startswith(installed):
                return usual(source_loader, name)
            source = source_loader.get_data(path)
            self.modules[path] = hashlib.sha256(source).hexdigest()
            return source_loader.source_to_code(source, path)

        loader.get_code = get_code

    def load(self, module_name: str, name: str) -> Any:
        found = self._import(module_name)
        for part in name.split("."):
            found = getattr(found, part)
        if not callable(found):
            raise TypeError(f"{name} is not a function")
        return found

    def _import(self, name: str) -> Any:
        if not name.endswith(".py"):
            return importlib.import_module(name)
        path = Path(name)
        parts, folder = [path.stem], path.parent
        while (folder / "__init__.py").is_file():
            parts, folder = [folder.name, *parts], folder.parent
        if str(folder) not in sys.path[:1]:
            sys.path.insert(0, str(folder))
        if len(parts) > 1:
            return importlib.import_module(".".join(parts))
        if getattr(sys.modules.get(path.stem), "__file__", None) == name:
            return sys.modules[path.stem]
        spec: Any = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(path.stem, module)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            if sys.modules[path.stem] is module:
                del sys.modules[path.stem]
            raise
        return module

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        if "body" in question:
            self.functions[question["function"]] = inline(question["parameters"], question["body"])
            return {}
        if "module" in question:
            adapter = _load_adapter(*question["adapter"]) if "adapter" in question else None
            function = self.load(question["module"], question["name"])
            if question.get("all_arguments"):
                function = with_all_arguments(function)
            self.functions[question["function"]] = adapter.adapt(function) if adapter else function
            return {}
        function = self.functions[question["function"]]
        started = time.perf_counter()
        result = collect(function(*arguments_for(function, question["arguments"])), question["limit"])
        if inspect.isawaitable(result) or inspect.isasyncgen(result):
            import asyncio

            # One loop for all calls, since an async client stays bound to the first loop that it met.
            self.loop = self.loop or asyncio.new_event_loop()
            result = self.loop.run_until_complete(finish(result, question["limit"]))
        seconds = time.perf_counter() - started
        return {"json": to_json(result), "seconds": seconds, "modules": self.modules}


def _load_adapter(name: str, path: str) -> Any:
    """Under its own name, so that the project's code can import it where evalens is not installed."""
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def main() -> None:
    # The pipes are ours alone: the user's code reads nothing, and what it prints goes to stderr.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    project = Project(sys.argv.pop())
    sys.path[:] = [
        str(Path.cwd()),
        str(project.root),
        *(path for path in sys.path if path != str(Path(__file__).parent)),
    ]
    pid = os.getpid()
    for line in questions:
        try:
            answer = project.answer(json.loads(line))
        except BaseException as error:
            answer = dict(describe(error), modules=project.modules)
        if os.getpid() != pid:
            # The function forked, and this copy's answer would be taken for that of the next case.
            os._exit(0)
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
