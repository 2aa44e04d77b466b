#!/usr/bin/env python3
"""How soon the review page shows a large change, and how it scrolls.

Usage: compare_page.py FOLDER_OF_PROGRAMS
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from results import print_figure, print_ratio
from scene import Scene, milliseconds, new_scene, require

ROUNDS = 9
LINE = "int value_& = compute(&);  // a comment"
# What the project has, and what the workspace does to it.
CHANGES = {
    "5,000 files": ("for d in $(seq 50); do mkdir $d; for f in $(seq 100); do "
                    f"seq 20 | sed 's|.*|{LINE}|' >$d/$f.c; done; done",
                    "sed -i '3,5s/compute/measure/' */*.c"),
    "30,000 lines": (f"seq 15000 | sed 's|.*|{LINE}|' >long.c", "sed -i s/compute/measure/ long.c"),
}
# From a click on the overview, until the frame after the first line of code has been drawn.
OPEN = """
await page.goto(%s + "#/");
await page.locator(`a[href^="#/review/"]`).first().waitFor();
return page.evaluate(async () => {
  const frame = () => new Promise(requestAnimationFrame), start = performance.now();
  document.querySelector(`a[href^="#/review/"]`).click();
  await new Promise((done) => new MutationObserver(() => document.querySelector(".code") && done())
    .observe(document.body, {childList: true, subtree: true}));
  await frame();
  await new Promise((done) => setTimeout(done));
  return performance.now() - start;
});"""
SCROLL = """
return page.evaluate(async () => {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < 600; ) {
    scrollBy(0, 60);
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  return {times, distance: scrollY};
});"""


def in_browser(browser: subprocess.Popen[str], code: str) -> Any:
    assert browser.stdout
    print(json.dumps(code), file=browser.stdin, flush=True)
    reply = json.loads(browser.stdout.readline())
    require(not reply["errors"], reply)
    return reply["value"]


def compare(scene: Scene, browser: subprocess.Popen[str], name: str, url: str) -> None:
    before, change = CHANGES[name]
    subprocess.run(before, shell=True, cwd=scene.project, check=True)
    workspace = scene.ctl("create")
    scene.run("sandbox-run", "--workspace", workspace, "sh", "-c", change)
    page, shell = [], []
    for _ in range(ROUNDS):
        in_browser(browser, "await page.goto('about:blank')")
        shell.append(milliseconds(lambda: scene.ctl("diff", "--stat", workspace)))
        page.append(in_browser(browser, OPEN % json.dumps(url)))
    print_ratio(f"The page's first file, of {name}", page, "sandbox-ctl diff --stat", shell, 2)
    scrolled = in_browser(browser, SCROLL)
    require(scrolled["distance"] > 30_000, scrolled["distance"])
    times = sorted(scrolled["times"])
    print_figure(f"A frame while scrolling {name}, median", times[len(times) // 2], "ms")
    print_figure(f"A frame while scrolling {name}, p95", times[len(times) * 95 // 100], "ms")


def main() -> None:
    driver = Path(__file__).resolve().parent.parent / "tests/page/drive.js"
    with subprocess.Popen(["node", driver, str(shutil.which("chromium"))], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
        for name in CHANGES:
            with new_scene(Path(sys.argv[1]).resolve()) as scene, scene.start(
                    "sandbox-ctl", "ui", "--port", 0, "--no-open") as ui:
                try:
                    assert ui.stdout
                    compare(scene, browser, name, ui.stdout.readline().decode().strip())
                finally:
                    ui.kill()


if __name__ == "__main__":
    main()
