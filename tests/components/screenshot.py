"""Take the docs' screenshots in real VS Code: python -m components.screenshot VSIX FOLDER [THEME...]."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from components.programs import EVALENS, REPOSITORY
from components.vscode import VSCode, Window, chromium

THEMES = {"dark": "Dark Modern", "light": "Light Modern"}
SETTINGS = {
    "evalens.serverPath": str(EVALENS),
    "breadcrumbs.enabled": False,
    "editor.hover.above": False,
    "editor.occurrencesHighlight": "off",
    "editor.renderLineHighlight": "none",
    "editor.scrollbar.horizontal": "hidden",
    "editor.scrollbar.vertical": "hidden",
    "window.commandCenter": False,
    "workbench.layoutControl.enabled": False,
}
# Where Inter is installed, it stands in for the interface fonts of macOS and Windows.
FONTS = """<fontconfig><include>/etc/fonts/fonts.conf</include>
<match><test name="family"><string>sans-serif</string></test>
<edit name="family" mode="prepend" binding="strong"><string>Inter</string></edit></match></fontconfig>"""
# The example passes, so its bot gets regressions to catch, and a second router to be compared with.
NEXT_ROUTER = """

def route_next(text):
    return "refund" if "?" not in text and "my" not in text.lower() else route(text)
"""
EDITS = [
    ("app.py", "within 14 days", "within 30 days"),
    ("app.py", "\n\ndef search", NEXT_ROUTER + "\n\ndef search"),
    ("routing.eval.yaml", "target: router", "target: [router, router-next]"),
    ("evalens.yaml", "  orders:", '  router-next: {type: python, function: "app.py:route_next"}\n  orders:'),
]


def scenes(window: Window, app: Path) -> Iterator[str]:
    """Sets up each scene, and gives its name."""
    window.lens(re.compile("Run all")).click()
    window.lens(re.compile("Run all.*failed")).wait_for()
    window.run_command("Testing: Focus on Test Explorer View")
    window.expand_test("faq.eval.yaml")
    window.hover_over("14 days")
    yield "failure"

    window.page.set_viewport_size({"width": 1440, "height": 880})
    window.run_command("View: Toggle Primary Side Bar Visibility")
    panel = open_results(window, "routing.eval.yaml")
    panel.locator(".row > .failed").first.click()
    window.run_command("View: Focus First Editor Group")
    window.go_to_file("tickets.csv")
    yield "results"
    panel.get_by_role("button", name="Metrics").click()
    yield "metrics"

    panel.get_by_role("button", name="Cases").click()
    app.write_text(app.read_text().replace("30 days", "14 days").replace("is {order['status']}", "is on its way"))
    open_results(window, "agent.eval.yaml")
    panel.get_by_role("row", name="returns-an-order").click()
    window.run_command("View: Focus First Editor Group")
    window.go_to_file("return.turns.yaml")
    yield "transcript"


def open_results(window: Window, suite: str):
    window.run_command("View: Focus First Editor Group")
    window.go_to_file(suite)
    window.run_command("evalens: Run File")
    window.lens(re.compile("Run all.* in ")).first.wait_for()
    window.lens("☰ Results").click()
    return window.panel()


def take_screenshots(vsix: Path, images: Path, theme: str) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "fonts.conf").write_text(FONTS)
        os.environ["FONTCONFIG_FILE"] = str(Path(folder, "fonts.conf"))
        browser = stack.enter_context(chromium())
        project = Path(folder, "support-bot")
        shutil.copytree(REPOSITORY / "examples/support-bot", project, ignore=shutil.ignore_patterns(".*", "__*"))
        for name, old, new in EDITS:
            (project / name).write_text((project / name).read_text().replace(old, new))
        vscode = VSCode(browser, Path(folder, "vscode"), vsix)
        settings = SETTINGS | {"workbench.colorTheme": THEMES[theme]}
        size = {"viewport": {"width": 1280, "height": 780}, "device_scale_factor": 1.5}
        with vscode.open(project, "faq.eval.yaml", settings=settings, **size) as window:
            for name in scenes(window, project / "app.py"):
                window.page.wait_for_timeout(2000)
                window.page.screenshot(path=images / f"{name}-{theme}.png")


if __name__ == "__main__":
    vsix, images, *themes = sys.argv[1:]
    for theme in themes or THEMES:
        take_screenshots(Path(vsix), Path(images), theme)
