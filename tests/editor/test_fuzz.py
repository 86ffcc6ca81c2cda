"""Seeded edits, positions and arguments. EVALENS_FUZZ_SEEDS=50 makes a long run of it."""

import os
import random
import re
import shutil
from pathlib import Path

import pytest

from support.project import SUITE

EXAMPLES = Path(__file__).parents[2] / "examples"
SEEDS = range(int(os.environ.get("EVALENS_FUZZ_SEEDS", "1")))
ENCODINGS = ("utf-8", "utf-16", "utf-32")
SUFFIXES = (".yaml", ".json", ".jsonl", ".csv", ".toml", ".md")
OTHER_FILES = {
    "arc/suite.toml": 'schema_version = "evalarc.suite-config.v1"\nname = "é"\n\n[[jobs]]\nid = "desk"\n'
    'task = "support-routing"\ncandidate = "bot"\ngate = { min_mean_score = 0.9 }\n',
    "support-bot/flow.cases.json": '[\n {"input": "🙂é", "assert": [{"type": "is-json"}]},\n {"input": "b"}\n]',
    "support-bot/alias.eval.yaml": "cases:\r\n- {id: a, input: &x 🙂, assert: &y [{type: is-json}]}\r\n"
    "- {id: b, input: *x, assert: *y}\r\n",
}
PIECES = [
    *"\n\n\n    :-,\"'#[]{}|>*&!=\\\t🙂é\u2028\x00",
    *("\r\n", "\n  - ", ": ", "{{ ", " }}", "&x ", "*x", "<<: ", "---\n", "? ", "null", "1.10", "file://", "../"),
    *("type: ", "include: ", "each: ", "id: ", "turns:", "assert:", "vars:", "cases:", "[[jobs]]"),
]
AT_A_POSITION = ("completion", "hover", "definition", "references")
OF_A_DOCUMENT = ("codeLens", "documentSymbol", "foldingRange", "documentLink")
CAPABILITIES = {"textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}}}
INVALID_PARAMS = -32602


def edit_at_random(editor, name, chance):
    text = editor.texts[name]
    start = chance.randint(0, len(text))
    end = min(len(text), start + chance.choice([0, 0, 0, 1, 1, 5, 40, 400]))
    source = chance.randint(0, len(text))
    new = chance.choice(["", text[source : source + chance.randrange(120)], *chance.sample(PIECES, 3)])
    # No editor has a position inside a line break, or joins two into one.
    if "\r" not in text[start - 1 : start] + text[end - 1 : end] + new[-1:]:
        editor.splice(name, start, end, new)
    return min(start + len(new), len(editor.texts[name]))


def check_positions(editor, name, reply):
    """Every position in a reply is in its file and between two characters, and no range runs backwards."""
    if isinstance(reply, list):
        for item in reply:
            check_positions(editor, name, item)
    elif isinstance(reply, dict):
        if "uri" in reply and "range" in reply:
            name = editor.name_of(reply["uri"])
        if reply.keys() == {"line", "character"}:
            if reply != {"line": 0, "character": 0}:
                line = re.split("\r\n|\r|\n", editor.text(name))[reply["line"]].encode(editor.codec[0])
                assert 0 <= reply["character"] * editor.codec[1] <= len(line), (name, reply)
                editor.offset(name, reply)
            return
        if reply.keys() == {"start", "end"}:
            assert [*reply["start"].values()] <= [*reply["end"].values()]
        check_positions(editor, name, list(reply.values()))


def ask_everything(editor, name, position, other):
    document, span = editor.document(name), {"start": position, "end": other}
    at = {"textDocument": document, "position": position, "context": {"includeDeclaration": True, "triggerKind": 1}}
    asked = [editor.send_request(f"textDocument/{method}", **at) for method in AT_A_POSITION]
    asked += [editor.send_request(f"textDocument/{method}", textDocument=document) for method in OF_A_DOCUMENT]
    ranged = {"textDocument": document, "range": span, "context": {"diagnostics": []}}
    asked += [editor.send_request(f"textDocument/{method}", **ranged) for method in ("codeAction", "inlayHint")]
    asked += [editor.send_request(f"evalens/{method}", suite=document["uri"]) for method in ("tests", "overview")]
    check_positions(editor, name, [editor.reply_to(number) for number in asked])


def shown(editor, name):
    found = editor.diagnostics(name)
    return sorted(str((one["range"], one["message"])) for one in found)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("seed", SEEDS)
def test_any_edit_and_position_gets_an_answer_inside_the_file(start_editor, project, encoding, seed):
    shutil.copytree(EXAMPLES, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "README.md"))
    for name, text in OTHER_FILES.items():
        project.write(name, text.encode())
    files = [path for path in sorted(project.root.rglob("*")) if path.suffix in SUFFIXES]
    # The encodings share the files out.
    files = files[(seed + ENCODINGS.index(encoding)) % 3 :: 3]
    chance = random.Random(f"{encoding} {seed}")
    # An edited example must not be run, and nothing is needed from the runner.
    editor = start_editor(encoding=encoding, options={"results": True, "trusted": False}, capabilities=CAPABILITIES)
    for name in (path.relative_to(project.root).as_posix() for path in files):
        editor.open(name)
        for _ in range(6):
            position = editor.position(name, edit_at_random(editor, name, chance))
            anywhere = {"line": chance.choice([0, 3, 9, 2**31 - 1]), "character": chance.choice([0, 5, 23, 2**31 - 1])}
            ask_everything(
                editor, name, *chance.choice([(position, position), (position, anywhere), (anywhere, position)])
            )
            check_positions(editor, name, editor.diagnostics(name))
        before, text = shown(editor, name), editor.texts[name]
        editor.close(name)
        ask_everything(editor, name, position, position)
        editor.open(name, on_screen=text)
        # Another tool's file can be damaged past recognition, which counts only when it is next opened.
        is_known = editor.request("textDocument/documentSymbol", textDocument=editor.document(name)) is not None
        assert shown(editor, name) == before or not is_known, text
        editor.close(name)


def test_a_malformed_message_is_refused_and_harms_nothing(editor):
    editor.open(SUITE, "target: {type: echo}\ncases:\n  - {id: a, input: x, assert: [{type: equals, value: x}]}\n")
    uri = editor.uri(SUITE)
    uris = [
        "",
        "x",
        "untitled:a",
        "file://",
        "file:///",
        "file://[",
        uri + "%00",
        uri + "/a",
        editor.uri("no.eval.yaml"),
    ]
    odd = [None, True, -1, 1.5, 2**70, "\ud800", [], [1], {}, {"a": 1}, *uris]
    arguments = [*odd, *({key: one} for key in ("uri", "tests", "run") for one in odd)]
    arguments += [{"uri": uri, key: one} for key in ("case", "line", "sample", "ticket") for one in odd]
    arguments += [{"uri": uri, "case": "a", "turn": one} for one in (-1, 0, 7)]
    arguments += [{"tests": [{"suite": suite, "case": case}]} for suite in (uri, *uris) for case in (None, "", "a[", 1)]
    requests = [
        ("workspace/executeCommand", {"command": command, "arguments": given})
        for command in ("evalens.run", "evalens.cancel", "evalens.nothing")
        for given in (None, [], [1, 2], *([one] for one in arguments))
    ]
    for method in ("evalens/tests", "evalens/overview", "evalens/detail"):
        requests += [(method, {}), *((method, {"suite": one}) for one in odd)]
        requests += [(method, {"suite": uri, "case": one, "target": one}) for one in odd]
    requests += [("workspace/symbol", {"query": one}) for one in ("", "\\", "[^", "a" * 9999)]
    for position in ({}, {"line": -1, "character": 0}, {"line": "a", "character": None}):
        requests.append(("textDocument/hover", {"textDocument": {"uri": uri}, "position": position}))
    for method, params in requests:
        reply = editor.whole_reply(editor.send_request(method, **params))
        assert "result" in reply or reply["error"]["code"] == INVALID_PARAMS, (method, params)
    start = {"line": 0, "character": 0}
    for one in uris:
        editor.notify("textDocument/didChange", textDocument={"uri": one, "version": 1}, contentChanges=[{"text": "x"}])
        editor.notify("textDocument/didClose", textDocument={"uri": one})
        editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": one, "type": 1}])
        editor.notify(
            "textDocument/didOpen", textDocument={"uri": one, "languageId": "", "version": 1, "text": "cases:"}
        )
        editor.request("textDocument/completion", textDocument={"uri": one}, position=start)
    for one in odd:
        editor.notify("evalens/viewport", uri=uri, first=one, last=one)
    assert editor.click(SUITE, "id: a")["passed"] == 1


def a_case(chance, number):
    word = chance.choice("ab")
    if chance.random() < 0.2:
        rows = 'each: rows.csv, input: "{{ q }}"'
        return f"  - {{id: c{number}, {rows}, assert: [{{type: contains, value: {word}}}]}}\n"
    name = chance.choice([f"id: c{number}, ", f"id: c{number}, ", "id: twin, ", ""])
    check = chance.choice([f"{{type: contains, value: {word}}}", "{include: shared.assert.yaml}"])
    return f"  - {{{name}input: {chance.choice('ab')}, assert: [{check}]}}\n"


def change_a_line(editor, name, chance, first, new):
    """Insert one, or delete, move or alter one, from the line numbered `first` on."""
    lines = editor.texts[name].splitlines(keepends=True)
    at, how = chance.randrange(first, len(lines)), chance.choice(["insert", "delete", "swap", "alter", "alter"])
    start, old = len("".join(lines[:at])), lines[at]
    if how == "insert":
        editor.splice(name, start, start, new)
    elif how == "delete" and len(lines) > first + 1:
        editor.splice(name, start, start + len(old), "")
    elif how == "swap" and at + 1 < len(lines):
        editor.splice(name, start, start + len(old + lines[at + 1]), lines[at + 1] + old)
    elif letters := list(re.finditer(r"\b[ab]\b", old)):
        letter = start + chance.choice(letters).start()
        editor.splice(name, letter, letter + 1, chance.choice(["a", "b", "[a"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_is_edited_and_run_only_what_would_pass_shows_as_passed(start_editor, project, seed):
    chance, editor = random.Random(seed), start_editor(options={"results": True})
    editor.open("rows.csv", "q,n\na,1\nb,2\na,3\n")
    editor.open("shared.assert.yaml", "- {type: contains, value: a}\n")
    head = "target: {type: echo}\nassert: [{type: not-contains, value: z}]\ncases:\n"
    editor.open(SUITE, head + "".join(a_case(chance, number) for number in range(6)))
    passes = 0
    for step in range(12):
        runs = []
        for _ in range(chance.randint(1, 4)):
            if step == 0 or chance.random() < 0.3:
                runs.append(editor.start({"command": "evalens.run", "arguments": [{"uri": editor.uri(SUITE)}]}))
            name, first, new = chance.choice(
                [
                    *[(SUITE, 3, a_case(chance, chance.randrange(9)))] * 3,
                    ("rows.csv", 1, f"{chance.choice('ab')},9\n"),
                    ("shared.assert.yaml", 0, "- {type: not-contains, value: b}\n"),
                ]
            )
            change_a_line(editor, name, chance, first, new)
        for run in runs:
            editor.reply_to(run)
        # Another project, so that the editor hears nothing of this run.
        for name, text in editor.texts.items():
            project.write(f".truth/{name}", text)
        project.write(".truth/evalens.yaml", "{}")
        passed = {one["case"] for one in project.run(f".truth/{SUITE}").results if one["status"] == "passed"}

        def green():
            return {case for case, state in editor.states().items() if state == "passed"}

        editor.until(
            lambda passed=passed: green() <= passed, lambda passed=passed: f"{green() - passed} in {editor.texts}"
        )
        passes += len(green())
        for name, text in list(editor.texts.items()):
            if "[a" in text.replace("[{", ""):
                editor.splice(name, 0, len(text), text.replace("[a", "a"))
    assert passes
