"""The overview, activity, artifacts and usage, and the questions that wait there."""

import os
import subprocess

import pytest

from support.mcp import Server
from support.pictures import png
from support.site import PATIENCE, ok, wait_until

TASKS = [{
    "id": "write",
    "description": "Write the file",
    "command": "echo 1 >made"
}, {
    "id": "check",
    "description": "Check it",
    "command": "cat made",
    "dependencies": ["write"]
}]


def open_live(browser, ui, route=""):
    """Returns once the page gets the daemon's events."""
    browser.run("await Promise.all([page.waitForResponse('**/api/events'), page.goto(%s)])",
                f"{ui.url}#/{route}")


def test_the_overview_follows_the_daemon_through_a_restart(site, ui, browser):
    open_live(browser, ui)
    browser.see("sandbox-run --agent")
    browser.check_looks("empty")
    ok(site.sh("echo 1 >one"))
    browser.see("1 change")
    browser.see("echo 1 >one")
    site.kill_daemon()
    browser.see("The daemon is gone")
    browser.check_looks("gone")
    ok(site.sh("touch two three"))
    browser.see("2 changes")
    browser.see_no("The daemon is gone")
    ok(site.ctl("stop"))
    browser.press("Start it")
    browser.see_no("The daemon is gone")
    # A bookmark has no token.
    browser.run("await page.goto('about:blank'); await page.goto(%s)", f"{ui.origin}/#/activity")
    browser.see("touch two three", ".journal")
    ui.process.kill()
    browser.see("sandbox-ctl ui has ended")


def test_what_waits_comes_first_and_each_answer_reaches_its_call(site, ui, browser):
    server = Server(site, "--require-approval", "--ask")
    open_live(browser, ui)
    server.sh("echo 1 | tee one two")
    applying = server.begin_call("apply_changes")
    plan = server.ok("create_task_plan", description="Make a file", tasks=TASKS)["plan_id"]
    # Looking a name up inside reaches nothing outside.
    lookup = server.begin_call("shell_execute", command="getent ahostsv4 far.test")
    for text in "asks to apply the changes", "Make a file", "asks to reach far.test":
        browser.see(text, ".waiting")
    browser.check_looks("overview")
    browser.press("Allow")
    assert server.outcome(lookup)["stdout"].startswith("198.18.")

    browser.follow("Review")
    browser.press("Decline…")
    browser.confirm("Decline", "stay in the workspace", typed="not two")
    assert server.outcome(applying)["error"]["message"].endswith("nothing was applied: not two")
    applying = server.begin_call("apply_changes")
    browser.see("An agent asks you to apply")
    browser.press("Apply two", role="checkbox")
    browser.press("Apply 1 file")
    assert server.outcome(applying)["applied"] == ["one"] == os.listdir(site.project)

    executing = server.begin_call("execute_task_plan", plan_id=plan)
    browser.follow("Activity")
    browser.see("$ echo 1 >made")
    browser.check_looks("plan")
    browser.press("Approve")
    assert server.outcome(executing)["status"] == "completed"
    browser.see("2 of 2 done")
    second = server.ok("create_task_plan", description="Again", tasks=TASKS)["plan_id"]
    executing = server.begin_call("execute_task_plan", plan_id=second)
    browser.press("Reject…")
    browser.confirm("Reject", "cannot run", typed="once is enough")
    assert "once is enough" in server.outcome(executing)["error"]["message"]


def test_the_page_can_answer_while_the_client_asks(site, ui):
    server = Server(site, capabilities={"elicitation": {}})
    workspace = server.ok("shell_execute", command="touch one")["workspace_id"]
    applying = server.begin_call("apply_changes")
    assert server.receive()["method"] == "elicitation/create"
    assert len(ui.call("waiting")["applies"]) == 1
    ui.call("apply", review=ui.call("review", workspace=workspace)["id"])
    assert server.outcome(applying)["applied"] == ["one"] and ui.call("waiting")["applies"] == []


def test_activity(site, ui, browser):
    server = Server(site)
    workspace = server.ok("shell_execute", command="echo 1 >file")["workspace_id"]
    open_live(browser, ui, f"activity/{workspace}")
    browser.press("Take a snapshot")
    browser.see("Restore…")
    server.call("shell_execute", command="echo 2 >file; curl -s far.test")
    browser.see("Denied: far.test", ".commands")
    browser.see("exit 6", ".commands")
    job = server.ok("shell_execute", command="echo first; cat", background=True)["job_id"]
    browser.see("first", ".output")
    server.ok("manage_job", action="input", job_id=job, input="\033[31msecond\033[0m\n")
    browser.see("second", ".output")
    assert browser.texts(".output") == ["first\nsecond\n"]
    browser.check_looks("activity")
    browser.press("Stop…")
    browser.confirm("Stop", "It is killed")
    assert server.call("manage_job", action="wait", job_id=job)["verdict"] == "cancelled"
    browser.press("Restore…")
    browser.confirm("Restore", "changed since is lost")
    browser.see("Restored")
    assert server.sh("cat file") == "1\n"
    browser.choose("Type", "security")
    wait_until(lambda: len(browser.texts(".journal li")) == 1)
    assert "denied far.test" in browser.texts(".journal li")[0]


def test_a_command_at_a_shell_can_be_stopped_too(site, ui, browser):
    open_live(browser, ui, "activity")
    run = site.start("cat", stdin=subprocess.PIPE)
    browser.press("Stop…")
    browser.confirm("Stop", "It is killed")
    assert run.wait(PATIENCE) == 137
    browser.see("cancelled", ".commands")


def test_artifacts(site, ui, browser, science):
    server = Server(site, "--python", science)
    workspace = server.cell("1")["workspace_id"]
    open_live(browser, ui, f"artifacts/{workspace}")
    browser.see("None yet.")
    server.cell("import matplotlib.pyplot as plt; plt.plot([1, 4, 2, 8]); plt.show()")
    for rows in 'item,price\r\n"tea, green",3\r\n', "item;price\ncake;4\n":
        server.cell(f"open('prices.csv', 'w', newline='').write({rows!r})")
    server.cell(f"open('tile.png', 'wb').write({png(40, 20, (60, 120, 200))})\n"
                "import av, numpy\nwith av.open('clip.webm', 'w') as film:\n"
                "    stream = film.add_stream('libvpx-vp9', 10, width=64, height=48)\n"
                "    for shade in range(0, 250, 10):\n"
                "        picture = numpy.full((48, 64, 3), shade, 'uint8')\n"
                "        film.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))\n"
                "    film.mux(stream.encode())")
    browser.see("4 artifacts")
    browser.wait_until("document.querySelector('video')?.duration > 2 && "
                       "[...document.images].filter(image => image.naturalWidth).length == 2")
    browser.see("cake")
    browser.check_looks("artifacts")
    browser.choose("Category", "data")
    browser.see("1 artifact")
    browser.choose("Version", "1")
    browser.see("tea, green")
    assert browser.texts("td") == ["tea, green", "3"]
    saved = site.top / "saved"
    assert browser.run("const [file] = await Promise.all([page.waitForEvent('download'), page."
                       "getByText('Download').click()]); await file.saveAs(%s); "
                       "return file.suggestedFilename()", str(saved)) == "prices.csv"
    assert saved.read_bytes() == b'item,price\r\n"tea, green",3\r\n'


@pytest.mark.unsanitized(reason="a sanitizer's daemon samples too slowly")
def test_usage(site, ui, browser):
    open_live(browser, ui, "usage")
    browser.see("cgroup v2")
    # It stops by itself, at 400M or after a minute.
    run = site.start("--memory", "200M", "python3", "-c", (
        "import select, sys, time; held = b'x' * 170_000_000; end = time.time() + 60\n"
        "while time.time() < end and not select.select([0], [], [], 0)[0]: pass\n"
        "more = b'y' * 230_000_000; time.sleep(30)"), stdin=subprocess.PIPE)
    browser.see("% of 200 MiB", ".alerts")
    wait_until(lambda: float(browser.texts("figcaption")[1].split()[1]) > 0.05)
    assert browser.texts("figcaption")[0].endswith("MiB of 200 MiB")
    run.stdin.close()
    browser.see("out of memory (limit 200M)", ".alerts")
    browser.check_looks("usage")
