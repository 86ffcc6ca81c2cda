"""Typing in real VS Code, in a large suite with all its results showing, beside the same file without the extension.

It drives VS Code as tests/components does, and needs what those tests need.
"""

import re
import statistics
import sys
import time
from collections import defaultdict

import psutil
from common import CASE, EVALENS, HEAD, REPOSITORY, SUITE, Table, cases_text, project, stopwatch

sys.path.append(str(REPOSITORY / "tests"))

from components.programs import run, wait_until
from components.vscode import VSCode, Window, chromium

CASES = 10_000
ROUNDS = 8
WORDS = " by train"
# A quick typist, who then stops long enough for whatever waits for a pause to start.
KEY_GAP_MS, PAUSE_MS = 100, 1500
IDLE_CPU_SECONDS = 0.25
IN_A_WORD, NEW_LINE, SQUIGGLE = "Key to character (ms)", "Enter to new line (ms)", "Key to squiggle (ms)"

# A key's time stamp is from before it waited for the page. Each clock stops once the frame with the change is drawn.
CLOCKS = """() => {
    const editor = document.querySelector('.editor-instance .monaco-editor');
    const text = () => [...editor.querySelectorAll('.view-line')].map(line => line.style.top + line.textContent).join();
    const until = (isShown, start) => new Promise(resolve => {
        const check = () => requestAnimationFrame(() => {
            // The editor may draw later in this frame, so look when it is over.
            const {port1, port2} = new MessageChannel();
            port1.onmessage = () => isShown() ? resolve(performance.now() - start) : check();
            port2.postMessage(null);
        });
        check();
    });
    addEventListener('keydown', ({timeStamp}) => {
        const before = text();
        window.textShown = until(() => text() !== before, timeStamp);
        window.squiggleShown = window.wantsSquiggle && until(() => editor.querySelector('.squiggly-error'), timeStamp);
    }, {capture: true});
}"""


def typing() -> Table:
    yield [f"In {CASES:,} cases", "Without evalens", "Worst", "With results showing", "Worst"]
    # Each window has a copy of its own, or VS Code would bring back the other's unsaved edits.
    text = HEAD + cases_text(CASES)
    with project({f"with/{SUITE}": text, f"without/{SUITE}": text}) as file, chromium() as browser:
        home = file.parents[1]
        vsix = home / "evalens.vsix"
        run("make", "vsix", f"VSIX={vsix}", cwd=REPOSITORY)
        run(EVALENS, "run", cwd=home / "with")
        vscode = VSCode(browser, home / "vscode", vsix)
        # A suggestion that is open would take the Enter.
        settings = {"evalens.serverPath": EVALENS, "editor.acceptSuggestionOnEnter": "off"}
        with vscode.start(settings, viewport={"width": 1600, "height": 900}):
            with vscode.window(home / "with", SUITE, waits_for_set_up=False) as window:
                loads = show_results(window)
                ours = time_keys(window, has_server=True)
            vscode.uninstall()
            with vscode.window(home / "without", SUITE) as window:
                plain = time_keys(window, has_server=False)
    for measure, times in ours.items():
        yield [measure, *median_and_worst(plain[measure]), *median_and_worst(times)]
    yield ["Text on screen to all stored results (ms)", "", "", loads[0], ""]


def show_results(window: Window) -> list[float]:
    loads: list[float] = []
    with stopwatch(loads):
        window.status().filter(has_text=f"{CASES:,} passed").wait_for()
    window.run_command("Testing: Focus on Test Explorer View")
    window.expand_test(SUITE)
    window.expect_tests({"parcel-0": "Passed"})
    window.page.locator(".result-summary .codicon-testing-passed-icon").wait_for()
    window.status().click()
    window.panel().get_by_text(f"{CASES:,} of {CASES:,} passed").wait_for()
    window.run_command("View: Focus First Editor Group")
    return loads


def time_keys(window: Window, has_server: bool) -> dict[str, list[float]]:
    """Each round is in another case: it adds words to the input, misspells a type, mends it, and adds a line."""
    page, times = window.page, defaultdict(list)

    def press(key: str, measure: str) -> None:
        window.press(key)
        times[measure].append(page.evaluate("textShown"))
        page.wait_for_timeout(KEY_GAP_MS)

    wait_until_idle()
    page.evaluate(CLOCKS)
    for done in range(ROUNDS):
        number = (done + 1) * CASES // (ROUNDS + 1)
        id_line = HEAD.count("\n") + number * CASE.count("\n") + done + 1
        window.go_to_line(id_line + 1)
        if has_server:
            window.lens(re.compile("^▶ Run · ✓ passed")).first.wait_for()
        page.wait_for_timeout(PAUSE_MS)
        for key in WORDS:
            press(key, IN_A_WORD)

        window.go_to_line(id_line + 5)
        page.evaluate("wanted => window.wantsSquiggle = wanted", has_server)
        press("x", IN_A_WORD)
        if has_server:
            times[SQUIGGLE].append(page.evaluate("(window.wantsSquiggle = false, squiggleShown)"))
        press("Backspace", IN_A_WORD)
        page.locator(".squiggly-error").wait_for(state="detached")
        press("Enter", NEW_LINE)
    return times


def wait_until_idle() -> None:
    """VS Code colours a long file in the background, which would slow whichever window had had less time for it."""
    processes = psutil.Process().children(recursive=True)

    def cpu_seconds() -> float:
        return sum(sum(one.cpu_times()[:2]) for one in processes if one.is_running())

    def is_idle() -> bool:
        before = cpu_seconds()
        time.sleep(2)
        return cpu_seconds() - before < IDLE_CPU_SECONDS

    wait_until(is_idle, "VS Code is idle")


def median_and_worst(times: list[float]) -> list[float | str]:
    return [statistics.median(times), max(times)] if times else ["", ""]
