"""JavaScript cells, through `execute`, on the system's Node.js and on a newer one."""

import json
import os

import pytest

from support.mcp import Server
from support.pictures import png
from support.site import wait_until


class Cells:
    def __init__(self, server):
        self.server = server

    def call(self, code, **arguments):
        return self.server.call("execute", code=code, language="javascript", **arguments)

    def __call__(self, code):
        return self.server.cell(code, language="javascript")["result"]


@pytest.fixture(params=["system", "newer"])
def js(request, site):
    if request.param == "newer":
        folder = os.path.dirname(request.getfixturevalue("new_node"))
        site.env["PATH"] = f"{folder}:{site.env['PATH']}"
    return Cells(Server(site))


def test_state_and_await(js):
    assert js("const a = await new Promise((done) => setTimeout(done, 1, 6)); let b = 1") is None
    assert js("class C { n = 7 }; function f() { return new C().n }; a * f()") == "42"
    assert js("const a = 'again'; let b = 2n; [a, b, -0, null]") == "[ 'again', 2n, -0, null ]"
    assert js("{ a: 1 }") == "{ a: 1 }"
    assert js("Promise.resolve(3)") == "3"
    assert js("const session = 1, net = 2, running = 3; session + net + running") == "6"
    assert js.server.error("execute", code="a")["type"] == "NameError"
    assert js.server.ok("manage_session", action="reset", language="javascript")
    assert js.call("a")["error"]["type"] == "ReferenceError"


def test_output_belongs_to_its_call(js):
    seen = js.call("""console.log('é'); console.error('bad');
        require('child_process').execSync('echo child', {stdio: 'inherit'}); undefined""")
    assert (seen["stdout"], seen["stderr"]) == ("é\nchild\n", "bad\n")
    long = js.call("process.stdout.write('x'.repeat(500000) + 'end'); 1")
    assert long["stdout"].endswith("xend")
    assert js.call("2")["stdout"] == ""


def test_the_projects_modules(site, js):
    site.write("package.json", json.dumps({"type": "module"}))
    site.write("own.js", "export default 1; export const two = 2, three = 3;")
    site.write("node_modules/old/index.js", "exports.four = 4;")
    assert js("""import one, { two, // it's "two"
          three as drei } from './own.js';
        import * as all from "./own.js"; import 'node:os'; import { four } from 'old'
        export const five = (await import('./own.js')).two + 3;
        [one, two, drei, all.three, four, require('old').four, five].join('')""") == "'1233445'"
    text = "\nimport a from 'b';\nimport('c'); export const d = 1"
    assert js(f"import fs from 'fs'; fs.writeFileSync('made', `{text}`); "
              "({ import(a) { return a } }).import(1)") == "1"
    assert js.server.sh("cat made") == text
    assert "does not export 'none'" in js.call("import { none } from 'old'")["error"]["message"]
    assert js.call("import 'later'")["error"]["category"] == "import"
    assert js.call("require('later')")["error"]["category"] == "import"
    js.server.sh("""mkdir node_modules/later && cd node_modules/later
        echo '{"main": "lib.js"}' >package.json; echo 'exports.six = 6' >lib.js""")
    assert js("require('later').six + (await import('later')).six") == "12"


def test_errors_give_their_line(js):
    error = js.call("import os from\n'os'\nfunction f() {\n  null.a }\nf()")["error"]
    assert (error["type"], error["line"]) == ("TypeError", 4)
    assert "[eval]" not in error["traceback"] and "inspector" not in error["traceback"]
    error = js.call("let ran = true\nlet = = 2")["error"]
    assert (error["type"], error["line"], error["category"]) == ("SyntaxError", 2, "syntax")
    assert js.call("await Promise.reject(5)")["error"]["message"] == "5"
    assert js.call("await fetch('http://unlisted.invalid')")["error"]["category"] == "security"
    late = js.call("""var kept = 1; setTimeout(() => { throw Error('late') }); Promise.reject(2)
        await new Promise((done) => setTimeout(done, 20))""")
    assert late["success"] and "late" in late["stderr"] and js("kept") == "1"
    ended = js.call("process.exit(3)")
    assert ended["state_lost"] and "status 3" in ended["error"]["message"]
    assert js("typeof kept") == "'undefined'"


@pytest.mark.parametrize("code", [
    "for (;;);", "await 1; for (;;);", "await new Promise(() => {})",
    "await new Promise(() => setTimeout(() => { for (;;); }))",
    "require('child_process').execSync('sleep 100')"])
def test_an_interrupt_keeps_the_variables(js, code):
    js("let kept = 1")
    assert js.call(code, timeout=0.5)["verdict"] == "timeout"
    assert js("await new Promise((done) => setTimeout(done, 1, kept))") == "1"


def test_pictures_tables_and_files_are_artifacts(site, js):
    site.write("in.png", png(2, 2, (0, 0, 0)))
    data, blocks = js.server.with_blocks("execute", language="javascript", code="""
        display(fs.readFileSync('in.png'), 'text'); fs.writeFileSync('out.csv', 'a,b');
        [{a: 1}, {a: 2, b: 'x'}]""")
    assert [block["mimeType"] for block in blocks if block["type"] == "image"] == ["image/png"]
    assert data["stdout"] == "'text'\n"
    assert (data["tables"][0]["columns"], data["tables"][0]["rows"]) == (
        ["a", "b"], [[1, None], [2, "x"]])
    js.server.cell("open('python.txt', 'w').write('a')")
    listed = js.server.ok("list_artifacts")["artifacts"]
    assert sorted(each["name"].rpartition(".")[2] for each in listed) == ["csv", "png", "txt"]


def test_a_new_kernel_says_what_was_lost(site, server):
    workspace = server.cell("let a = 1", language="javascript")["workspace_id"]
    server.cell("a = 2")
    site.ctl("stop", workspace)
    wait_until(lambda: not site.workspaces()[workspace]["running"])
    assert "were lost" in server.cell("1", language="javascript")["warnings"][0]
    assert server.value("a") == 2


def test_without_node(site, bare_python):
    site.env["PATH"] = os.path.dirname(bare_python)
    error = Cells(Server(site, "--python", bare_python)).call("1")["error"]
    assert "there is no Node.js" in error["message"]


def test_a_cell_may_take_the_names_of_built_ins(js):
    js("const Promise = 1, Symbol = 2, Set = 3, JSON = 4, Object = 5; function process() {}")
    assert js("import os from 'os'; [{ a: await Symbol }]") == "[ { a: 2 } ]"
    assert js.call("for (;;);", timeout=0.5)["verdict"] == "timeout"
    assert js("Set") == "3"


def test_an_import_follows_its_modules_variable(site, js):
    site.write("count.mjs", "export let n = 0; export function add() { n++ }")
    assert js("#!/usr/bin/env node\nimport { n, add } from './count.mjs'; add(); n") == "1"
    assert js("import { n as again } from './count.mjs'; add(); [n, again]") == "[ 2, 2 ]"
    js("const taken = 0")
    error = js.call("import { n as taken } from './count.mjs'")["error"]
    assert "'taken' has been declared" in error["message"]


def test_nothing_that_is_printed_late_is_lost(js):
    assert "boom" in js.call("(async () => { throw Error('boom') })(); 1")["stderr"]
    js("""void fs.watch('.', () => {
        if (fs.existsSync('go') && !fs.existsSync('done')) {
          console.log('between'); fs.writeFileSync('done', '') }})""")
    js.server.sh("touch go; until test -e done; do sleep 0.01; done")
    assert js.call("1")["stdout"] == "between\n"
