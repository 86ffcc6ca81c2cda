"""Neovim, which counts columns in UTF-8 bytes, with the set-up that the docs give."""

import json
import os
from pathlib import Path

from components.programs import EVALENS, PATIENCE_SECONDS, REPOSITORY, require, run, write_files

SUITE = """\
target: {type: echo}
cases:
  - id: accents
    input: Un café 🙂
    assert: [{type: ends-with, value: é 🙂}, {value: thé 🍵, type: contians}]
"""


def test_editing_and_running_after_non_ascii_text(tmp_path):
    nvim = require("nvim")
    write_files(tmp_path, {"menü.eval.yaml": SUITE})
    environment = os.environ | {
        "PATH": f"{EVALENS.parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_STATE_HOME": str(tmp_path / "state"),
    }
    script = Path(__file__).with_name("neovim.lua")
    setup = REPOSITORY / "docs/neovim.lua"
    command = [nvim, "--clean", "-n", "--headless", "-u", setup, "-l", script, "menü.eval.yaml", PATIENCE_SECONDS]

    seen = json.loads(run(*command, cwd=tmp_path, env=environment))

    assert seen["encoding"] == "utf-8"
    assert seen["typo"]["text"] == "contians"
    assert seen["completed"] == SUITE.splitlines()[-1].replace("contians", "contains")
    assert seen["failure"]["count"] == 1
    assert seen["failure"]["text"] == "{value: thé 🍵, type: contains}"
    assert "Un café 🙂" in seen["failure"]["message"]
    first_assertion = "    assert: [{type: ends-with, value: é 🙂}"
    assert seen["hints"][0]["position"] == {"line": 4, "character": len(first_assertion.encode())}
