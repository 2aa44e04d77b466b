"""A real npm project, with Vite, Prettier and Node's test runner, edited from both sides."""

import os
import re
import shutil
import subprocess
from random import Random
from urllib.request import urlopen

import pytest

from support.official_clients import OfficialClient
from support.running import save
from support.site import PATIENCE, TOP, ok, wait_until

SLOTS = 12
MODULES = ["src/a.js", "src/b.js", "src/lib/c.js"]
MAIN = """import { value0 } from "./a.js";
document.body.textContent = `It says ${value0()}`;
import.meta.hot.accept();
"""
# Vite's watcher drops a file's change for 50 ms after it has reported one, on the host too. Node
# runs timers of one length in order, so /watching answers only once that time is over.
VITE_CONFIG = """const configureServer = ({ middlewares }) => {
  middlewares.use("/watching", (_, response) => setTimeout(() => response.end(), 50));
};
export default { plugins: [{ name: "watching", configureServer }] };
"""
TEST = """import assert from "node:assert";
import test from "node:test";
import { value0 } from "../src/a.js";

test("it has a value", () => assert.ok(value0()));
"""


def module_text(values):
    """As Prettier writes it. Each function is far enough from the next to merge."""
    return "\n".join(f'export function value{slot}() {{\n  return "{value}";\n}}\n'
                     for slot, value in enumerate(values))


def values_in(text):
    return re.findall(r"""return +["'](\w+)["']""", text)


@pytest.fixture
def webapp(site):
    if not (TOP / "tests/webapp/node_modules").exists():
        pytest.skip("run tools/dev test, which installs the packages of tests/webapp")
    shutil.copytree(TOP / "tests/webapp", site.project, symlinks=True, dirs_exist_ok=True)
    subprocess.run(["chown", "-Rh", f"{site.uid}:{site.gid}", site.project], check=True)
    for path, text in {".gitignore": "node_modules\n", "src/main.js": MAIN, "test/a.js": TEST,
                       "index.html": '<script type="module" src="/src/main.js"></script>'}.items():
        site.write(path, text)
    for path in MODULES:
        site.write(path, module_text(["start"] * SLOTS))
    site.make_repository()


@pytest.mark.parametrize("is_project", [False, True], ids=["first run", "project"])
def test_vite_shows_a_save_in_chromium(site, webapp, is_project):
    if is_project:
        ok(site.ctl("init"))
    site.write("vite.config.js", VITE_CONFIG)
    run = site.start("--publish", "0:5173", "npm", "run", "dev")
    port = re.search(r"127.0.0.1:(\d+)", run.stderr.readline())[1]
    wait_until(lambda: "ready in" in run.stdout.readline())
    browser = subprocess.Popen(
        ["node", TOP / "tests/clients/follow.js", shutil.which("chromium"),
         f"http://127.0.0.1:{port}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def expect(word):
        print("It says", word, file=browser.stdin, flush=True)
        assert browser.stdout.readline() == "1\n"
        urlopen(f"http://127.0.0.1:{port}/watching", timeout=PATIENCE).close()

    with browser:
        expect("start")
        save(site, "src/a.js", module_text(["renamed"]))
        expect("renamed")
        # Truncating it first would be a second change.
        with open(site.project / "src/a.js", "r+") as file:
            file.write(module_text(["rewritten"]))
        expect("rewritten")
        site.write("src/new/d.js", module_text(["added"]))
        save(site, "src/a.js", 'export { value0 } from "./new/d.js";\n')
        expect("added")
        save(site, "src/new/d.js", module_text(["again"]))
        expect("again")
    assert run.poll() is None


class Day:
    """The person has the even slots of each module, and the agent the odd ones."""

    def __init__(self, site, applies):
        self.site, self.applies = site, applies
        self.agent = OfficialClient(site, "sdk", "--apply" if applies else "--allow-apply")
        self.values = {path: ["start"] * SLOTS for path in MODULES}
        self.chance = Random(1)
        started = self.agent.ok("start_web_app", command="npm run dev -- --port $PORT", port=5173)
        self.url, self.workspace = started["url"], started["workspace_id"]
        self.commits = []

    def choose(self, side, token):
        path, slot = self.chance.choice([*self.values]), self.chance.randrange(side, SLOTS, 2)
        self.values[path][slot] = token
        # The untidy text gives the formatter work.
        return path, rf"(value{slot}\(\) {{\s+return )[^\n]*", rf"\1 '{token}'"

    def person_edits(self, token):
        path, old, new = self.choose(0, token)
        if not (self.site.project / path).exists():
            self.agent_applies(token)
        # Only a line that the formatter has not just rewritten can merge.
        text = re.sub(old, new.replace(f" '{token}'", f'"{token}";'),
                      (self.site.project / path).read_text())
        self.chance.choice([save, type(self.site).write])(self.site, path, text)

    def person_adds(self, token):
        self.values[f"src/{token}/index.js"] = [token] * SLOTS
        self.site.write(f"src/{token}/index.js", module_text([token] * SLOTS).replace(";", ""))

    def agent_adds(self, token):
        self.values[f"src/{token}/index.js"] = [token] * SLOTS
        self.agent.ok("write_file", path=f"src/{token}/index.js",
                      content=module_text([token] * SLOTS))

    def agent_edits(self, token):
        path, old, new = self.choose(1, token)
        text = re.sub(old, new, self.agent.sh(f"cat {path}"))
        self.agent.ok("write_file", path=path, content=text)

    def agent_formats(self, _):
        self.agent.sh("npm run format")
        # It has rewritten lines of the person's, whose next edit of them would overlap.
        if any(";" not in (self.site.project / path).read_text()
               for path in self.values if (self.site.project / path).exists()):
            self.agent_applies(None)

    def agent_tests(self, _):
        assert "fail 0" in self.agent.sh("npm test")

    def agent_applies(self, _):
        self.agent.ok("apply_changes")

    def agent_commits(self, token):
        self.agent.sh(f"git add -A; git commit -qm {token} --allow-empty")
        self.commits.append(token)

    def person_commits(self, token):
        self.site.host_sh(f"git add -A; git commit -qm {token} --allow-empty")
        self.commits.append(token)

    def check(self):
        result = self.agent.ok("shell_execute", command="cat " + " ".join(self.values))
        assert values_in(result["stdout"]) == sum(self.values.values(), [])
        assert set(result.get("shadowed", [])) <= {".git"}
        for path, values in self.values.items():
            wait_until(lambda: values_in(ok(self.site.host("curl", "-sS", self.url + path)).split(
                "sourceMappingURL")[0]) == values)
        if self.applies:
            self.check_project()

    def check_project(self):
        assert {path: values_in((self.site.project / path).read_text())
                for path in self.values} == self.values


@pytest.mark.parametrize("applies", [False, True], ids=["reviewed", "--apply"])
def test_fifty_turns_through_the_official_client(site, webapp, applies):
    day = Day(site, applies)
    turns = ([day.person_edits] * 15 + [day.agent_edits] * 12 + [day.agent_formats] * 6
             + [day.agent_tests] * 4 + [day.agent_commits, day.person_commits] * 3
             + [day.person_adds, day.agent_adds] * 2 + [day.agent_applies] * 3)
    assert len(turns) == 50
    Random(os.environ.get("DAY_SEED", "1")).shuffle(turns)
    for number, turn in enumerate(turns):
        print(number, turn.__name__)
        turn(f"turn{number}")
        day.check()
    day.agent_applies(None)
    day.check_project()
    assert site.changes(day.workspace) == {}
    assert set(day.commits) <= set(site.host_sh("git fsck; git log --all --format=%s").split())
    assert applies or any("merged" in str(result) for result in day.agent.seen["results"])
