"""Real VS Code for tests: code-server, shown in Chromium and driven by Playwright as a user would drive it."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote, urlencode

import psutil
from playwright.sync_api import Browser, FrameLocator, Locator, Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from components.programs import PATIENCE_SECONDS, free_port, kill_tree, require, run, serve, wait_until, write_files

QUIET_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    # Suggestions can then come only from a language server.
    "editor.wordBasedSuggestions": "off",
    "extensions.autoCheckUpdates": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "always",
    # What opens that panel starts some seconds after the window, so the layout would depend on the machine's speed.
    "testing.automaticallyOpenTestResults": "neverOpen",
    "workbench.colorTheme": "Light Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}

# VS Code sets much of itself up in idle time after it shows the text. Until then it ignores some actions.
IS_SET_UP = "performance.getEntriesByName('code/didCreateWorkbenchContributions/3').length"
# How long one try waits for its effect, in an action that is safe to repeat.
TRY_MS = 5000

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    program = require("chromium")
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", loopback_only])


class VSCode:
    """One installation, with its own settings, extensions and storage under `home`."""

    def __init__(self, browser: Browser, home: Path, vsix: Path) -> None:
        self.browser = browser
        self.home = home
        self.data = home / "data"
        self.environment = {
            **{name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")},
            "EXTENSIONS_GALLERY": "{}",
            # Keep this environment as it is, as a start from a terminal does, and read no login shell's.
            "VSCODE_CLI": "1",
        }
        folders = ["--user-data-dir", self.data, "--extensions-dir", home / "extensions"]
        self.command = [*code_server_command(), "--config", home / "config.yaml", *folders]
        self.install(vsix)

    def install(self, vsix: Path) -> None:
        run(*self.command, "--install-extension", vsix, "--force", env=self.environment)

    def uninstall(self) -> None:
        run(*self.command, "--uninstall-extension", "evalens.evalens", env=self.environment)

    @contextlib.contextmanager
    def start(
        self,
        settings: dict[str, object] | None = None,
        environment: dict[str, str] | None = None,
        ask_for_trust: bool = False,
        cwd: Path | None = None,
        **page_options,
    ) -> Iterator["VSCode"]:
        """Keep VS Code ready to open windows. `settings` are the user's, not a workspace's."""
        text = json.dumps(QUIET_SETTINGS | (settings or {}))
        write_files(self.data, {"User/settings.json": text, "Machine/settings.json": text})
        self.address = f"127.0.0.1:{free_port()}"
        command = [*self.command, "--bind-addr", self.address, "--auth", "none", "--disable-telemetry"]
        command += ["--disable-update-check", "--disable-proxy", "--disable-getting-started-override"]
        command += [] if ask_for_trust else ["--disable-workspace-trust"]
        options = {"env": self.environment | (environment or {}), "cwd": cwd or self.home}
        with (
            serve(command, f"http://{self.address}/healthz", self.home / "code-server.log", **options) as self.server,
            self.browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **page_options}) as self.context,
        ):
            self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
            yield self

    @contextlib.contextmanager
    def window(self, workspace: Path, file: str, waits_for_set_up: bool = True) -> Iterator["Window"]:
        """Open a folder, with one of its files, in a VS Code that has been started."""
        # Without the address in the file's URI, its diagnostics are never drawn.
        payload = json.dumps([["openFile", f"vscode-remote://{self.address}{quote(str(workspace / file))}"]])
        query = urlencode({"folder": workspace, "payload": payload}, quote_via=quote)
        with self.context.new_page() as page:
            try:
                page.goto(f"http://{self.address}/?{query}")
                page.locator(".view-line").first.wait_for()
                if waits_for_set_up:
                    page.wait_for_function(IS_SET_UP, polling=100)
                yield Window(page)
            except Exception:
                screenshot = workspace.with_name("failure.png")
                page.screenshot(path=screenshot)
                print(f"Screenshot: {screenshot}\nThe extension's log:\n{self.log()}")
                raise
        # code-server would keep the window's extension host, and so its language server, for hours.
        for child in self.server.children():
            if "--type=extensionHost" in command_of(child):
                kill_tree(child)

    @contextlib.contextmanager
    def open(self, workspace: Path, file: str, **options) -> Iterator["Window"]:
        """Start VS Code for one window."""
        with self.start(cwd=workspace, **options), self.window(workspace, file) as window:
            yield window

    def language_server(self) -> psutil.Process:
        [found] = (one for one in self.server.children(recursive=True) if command_of(one)[-1:] == ["lsp"])
        return found

    def log(self) -> str:
        return "".join(path.read_text() for path in sorted(self.data.glob("logs/**/evalens.log")))


def command_of(process: psutil.Process) -> list[str]:
    """Empty for one that has ended."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []


def code_server_command() -> list[Path]:
    program = require("code-server").resolve()
    # conda-forge's launcher splits arguments at spaces and takes whichever Node is on PATH, so go round it.
    entry = program.parents[1] / "share/code-server/out/node/entry.js"
    return [program.with_name("node"), entry] if entry.exists() else [program]


# Each error squiggle with the text above it. Monaco draws the two in separate layers, so they are matched by place.
# An inlay hint starts with a hair space.
UNDERLINED_TEXT = """() => [...document.querySelectorAll('.editor-instance .squiggly-error')].map(squiggle => {
    const box = squiggle.getBoundingClientRect();
    const walker = document.createTreeWalker(document.querySelector('.editor-instance .view-lines'), 4);
    const range = document.createRange();
    let text = '';
    for (let node; (node = walker.nextNode()); ) {
        for (let i = 0; i < node.length; i++) {
            range.setStart(node, i);
            range.setEnd(node, i + 1);
            const {x, y, width, height} = range.getBoundingClientRect();
            const [middleX, middleY] = [x + width / 2, y + height / 2];
            if (middleX > box.left && middleX < box.right && middleY > box.top && middleY < box.bottom) {
                text += node.data[i];
            }
        }
    }
    return [box.top, box.left, text.replaceAll('\\u00a0', ' ').split('\\u200a')[0].trim()];
}).sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(found => found[2])"""


def exactly(text: str) -> re.Pattern[str]:
    return re.compile(f"^{re.escape(text)}$")


def keep_trying(action: Callable[[], object], what: str) -> None:
    """For an action that ends with a short wait for its effect."""

    def worked() -> bool:
        with contextlib.suppress(PlaywrightTimeout):
            action()
            return True
        return False

    wait_until(worked, what)


class Window:
    def __init__(self, page: Page) -> None:
        self.page = page

    def lens(self, title: str | re.Pattern[str]) -> Locator:
        """The lenses with exactly this title, or with one that matches the pattern."""
        pattern = exactly(title) if isinstance(title, str) else title
        return self.page.locator(".codelens-decoration a:visible", has_text=pattern)

    def notification(self, text: str) -> Locator:
        return self.page.locator(".notification-list-item", has_text=text)

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name).filter(visible=True)

    def show_log(self) -> Locator:
        """Press a notification's Show Log."""
        self.button("Show Log").click()
        return self.page.locator(".output-view .view-lines")

    def suggestion(self, label: str) -> Locator:
        return self.page.locator(".suggest-widget .label-name", has_text=exactly(label))

    def expect_underlined(self, *texts: str) -> None:
        """Wait until the error squiggles on screen are under exactly these texts, one for each line."""
        with contextlib.suppress(PlaywrightTimeout):
            check = f"wanted => JSON.stringify(({UNDERLINED_TEXT})()) === JSON.stringify(wanted)"
            self.page.wait_for_function(check, arg=list(texts), polling=100)
            return
        raise AssertionError(f"underlined: {self.page.evaluate(UNDERLINED_TEXT)}, not {texts}")

    def hover_over_squiggle(self) -> Locator:
        hover = self.page.locator(".editor-instance .monaco-hover:visible", has=self.page.locator(".marker"))

        def point() -> bool:
            if box := self.page.locator(".squiggly-error").first.bounding_box():
                self.page.mouse.move(box["x"] + 12, box["y"] + box["height"] / 2, steps=4)
            self.page.wait_for_timeout(500)
            return hover.is_visible()

        # Lenses that arrive late push the text away from under the mouse.
        wait_until(point, "the squiggle's hover opens")
        return hover

    def hover_over(self, text: str) -> Locator:
        hover = self.page.locator(".editor-instance .monaco-hover:visible .hover-row")

        def point() -> bool:
            self.page.locator(".editor-instance .view-line").get_by_text(text).first.hover()
            self.page.wait_for_timeout(500)
            return hover.count() > 0

        wait_until(point, f"the hover of {text} opens")
        return self.page.locator(".editor-instance .monaco-hover:visible")

    def line(self, text: str) -> Locator:
        """A line of the editor, with its inlay hints."""
        return self.page.locator(".editor-instance .view-line", has_text=text)

    def status(self) -> Locator:
        return self.page.locator('[id="evalens.evalens.status"]')

    def cursor(self) -> Locator:
        return self.page.locator('[id="status.editor.selection"]')

    def gutter(self, state: str) -> Locator:
        return self.page.locator(f".testing-run-glyph.codicon-testing-{state}-icon")

    def tests(self) -> Locator:
        """The rows of the Testing view."""
        return self.page.locator(".test-explorer-tree .monaco-list-row")

    def test(self, name: str) -> Locator:
        # A label holds the name as text, and any icon or description in an element of its own.
        label = f"xpath=.//*[@class='label'][text()[normalize-space()='{name}']]"
        return self.tests().filter(has=self.page.locator(label))

    def expand_test(self, name: str) -> None:
        row = self.test(name)

        def expand() -> None:
            if row.get_attribute("aria-expanded") != "true":
                row.locator(".monaco-tl-twistie").click()
            row.and_(self.page.locator("[aria-expanded=true]")).wait_for(timeout=TRY_MS)

        # VS Code may expand it just before the click, which then collapses it.
        keep_trying(expand, f"{name} is expanded")

    def click_under_mouse(self, holder: Locator, button: Locator) -> None:
        """For a button that shows only while the mouse is on its holder, which may move or be drawn again."""

        def click() -> None:
            self.page.mouse.move(0, 0)
            holder.hover()
            button.click(timeout=TRY_MS)

        keep_trying(click, f"{button} is clicked")

    def run_test(self, name: str) -> None:
        self.click_under_mouse(self.test(name), self.test(name).get_by_label("Run Test"))

    def expect_tests(self, states: dict[str, str]) -> None:
        for name, state in states.items():
            expect(self.test(name)).to_have_attribute("aria-label", re.compile(rf"\({state}\)"))

    def panel(self) -> FrameLocator:
        return self.page.frame_locator("iframe.webview").frame_locator("#active-frame")

    def problems(self) -> Locator:
        """The rows of the Problems panel."""
        self.run_command("Problems: Focus on Problems View")
        return self.page.locator(".markers-panel .marker-message-details-container")

    def run_command(self, title: str) -> None:
        self.pick(f">{title}", title)

    def pick(self, query: str, label: str) -> None:
        def click() -> None:
            self.quick_open(query)
            self.page.locator(".quick-input-list .label-name", has_text=exactly(label)).first.click(timeout=2 * TRY_MS)

        # A palette that opens before the extensions are registered never lists their commands.
        keep_trying(click, f"the palette lists {label}")

    def open_file(self, name: str) -> None:
        self.page.get_by_role("treeitem", name=name, exact=True).dblclick()
        expect(self.page.locator(".tab.active")).to_contain_text(name)

    def go_to_file(self, name: str) -> None:
        self.pick(name, name)
        expect(self.page.locator(".editor-group-container.active .tab.active")).to_contain_text(name)

    def go_to_line(self, line: int, column: int = 1000) -> None:
        """Put the cursor on a line, by default at its end. Both count from 1."""

        def offer() -> None:
            self.quick_open(f":{line}:{column}")
            self.page.locator(".quick-input-list", has_text=f"line {line}").wait_for(timeout=TRY_MS)

        keep_trying(offer, f"the palette offers line {line}")
        self.press("Enter")
        expect(self.page.locator(".editor-group-container.active .monaco-editor.focused")).to_be_visible()
        expect(self.cursor()).to_contain_text(f"Ln {line},")

    def quick_fix(self, title: str) -> None:
        action = self.page.locator(".action-widget .monaco-list-row", has_text=title)

        def offer() -> None:
            self.press("Escape", "Control+.")
            action.wait_for(timeout=TRY_MS)

        keep_trying(offer, f"{title} is offered")
        # The menu ignores a click until the mouse has moved over it.
        action.hover(force=True)
        action.click()

    def choose(self, title: str) -> None:
        """Pick from an open context menu."""
        item = self.page.get_by_role("menuitem", name=title)
        item.hover()
        expect(item).to_be_focused()
        self.press("Enter")

    def replace_line_end(self, line: int, old: str, new: str) -> None:
        self.go_to_line(line)
        self.press(*["Shift+ArrowLeft"] * len(old))
        self.page.keyboard.type(new)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def quick_open(self, text: str) -> None:
        """Call it in `keep_trying`: the box closes if something that was still opening takes the focus."""
        box = self.page.locator(".quick-input-box input")
        if box.is_visible():
            self.press("Escape")
        self.press("F1")
        box.fill(text, timeout=TRY_MS)
