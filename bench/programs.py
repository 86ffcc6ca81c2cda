"""Times evalens beside EvalArc on durable-kv: `python bench/programs.py [--backend docker --image NAME]`.

Both evaluate the same candidate, EvalArc's reference, from the same suite.toml. Each audits its own pack.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

EVALARC = "evalarc==0.22.0"
USUAL_SEEDS = [17, 41, 97]
SUITE = """\
schema_version = "evalarc.suite-config.v1"
name = "benchmark"

[[jobs]]
id = "kv"
task = "durable-kv"
candidate = "theirs"
seeds = {seeds}
runtime = {{ backend = "{backend}", image = "{image}" }}
"""


def seconds(folder: Path, *command: object) -> float:
    shutil.rmtree(folder / "out", ignore_errors=True)
    started = time.perf_counter()
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("local", "docker"), default="local")
    parser.add_argument("--image", default="python:3.12-slim", help="EvalArc needs /bin/sh in it.")
    parser.add_argument("--seeds", type=int, nargs="+", default=USUAL_SEEDS)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--evalarc", type=Path, help="Its executable. Default: a fresh installation.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, ours, theirs = Path(name), Path(sys.executable).with_name("evalens"), given.evalarc
        if theirs is None:
            venv.create(folder / "env", with_pip=True, symlinks=True)
            seconds(folder, folder / "env/bin/pip", "install", EVALARC)
            theirs = folder / "env/bin/evalarc"
        seconds(folder, theirs, "init", "theirs", "--task", "durable-kv", "--reference")
        seconds(folder, ours, "init", "ours", "--task", "durable-kv", "--reference")
        (folder / "suite.toml").write_text(SUITE.format(backend=given.backend, image=given.image, seeds=given.seeds))
        pack = folder / "ours/evals/durable-kv.eval.yaml"
        pack.write_text(pack.read_text().replace(str(USUAL_SEEDS), str(given.seeds)))
        where = ["--backend", given.backend, "--image", given.image]
        if given.backend == "local":
            where.append("--trust-local")
        rows = {
            "evaluate": (["run", "suite.toml"], ["evaluate", "theirs"]),
            "audit": (["audit", "ours"], ["audit"]),
        }
        print(f"| durable-kv, {given.backend} | evalens | EvalArc | Ratio |\n| --- | --- | --- | --- |")
        for title, (our_words, their_words) in rows.items():
            commands = (
                [ours, *our_words, *where],
                [theirs, *their_words, "--task", "durable-kv", "--output", "out", *where, "--seeds", *given.seeds],
            )
            # In turn, so that both meet the same load.
            pairs = [[seconds(folder, *command) for command in commands] for _ in range(given.repeat)]
            our_time, their_time = map(statistics.median, zip(*pairs, strict=True))
            print(f"| {title} | {our_time:.2f} s | {their_time:.2f} s | {our_time / their_time:.2f} |", flush=True)


if __name__ == "__main__":
    main()
