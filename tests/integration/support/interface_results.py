"""The keys and types of real results, as the facts of facts.py."""

import io
import json
import tarfile

from .mcp import Server
from .site import conda_program, ok

TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number",
         float: "number", type(None): "null"}
# Programs branch on the values of these.
CHOICES = ("success", "verdict", "status", "category", "error.type")
# What is in these depends on the host, or on timing.
UNSTEADY = ("warnings", "not_enforced")


def shape(value, path=""):
    if path:
        yield f"{path}: {TYPES[type(value)]}"
    if path.endswith(UNSTEADY):
        return
    if isinstance(value, dict):
        for key, member in value.items():
            yield from shape(member, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for member in value:
            yield from shape(member, f"{path}[]")
    elif value is not None and f".{path}".endswith(tuple(f".{name}" for name in CHOICES)):
        yield f"{path} = {json.dumps(value)}"


class Calls:
    def __init__(self, server):
        self.server = server
        self.facts = []

    def __call__(self, subject, /, **arguments):
        """The subject is a tool, and after a comma the case."""
        result = self.server.call(subject.partition(",")[0], **arguments)
        assert result["success"] or "," in subject, (subject, result)
        self.facts += [(subject, fact) for fact in shape(result)]
        return result


def make_project(site):
    site.write("pyproject.toml", '[project]\nname = "calc"\ndependencies = ["flask"]\n'
               '[project.scripts]\ncalc = "main:run"\n[tool.pytest.ini_options]\n')
    site.write("calc.py", "def add(a, b):\n    return a + b if a else b\n")
    site.write("main.py", "import calc, flask\nif __name__ == '__main__':\n    calc.add(1, 2)\n")
    site.write("tests/test_calc.py", "import calc\n")
    site.write(".gitignore", "*.log\n")
    site.make_repository()


def of_programs(site):
    make_project(site)
    for case, flags, script in (
            ("exited", [], "touch made"), ("signaled", [], "kill -TERM $$"),
            ("timed out", ["--timeout", "50ms"], "sleep 60"),
            ("denied a syscall", [], "unshare -U true; :"),
            ("denied a host", ["--allow-host", "a.invalid"], "getent hosts b.invalid; :")):
        report = site.reported(*flags, "sh", "-c", script).report
        yield from ((f"--report, {case}", fact) for fact in shape(report))

    site.create("--name", "w")
    site.inside("w", "echo '# new' >>calc.py; git commit -qam two; touch .envrc a.log")
    ok(site.ctl("snapshot", "w", "one"))
    ok(site.ctl("key", "add", "ada", "--role", "viewer"))
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("file"))
    ok(site.ctl("rootfs", "import", "tiny", site.write(site.top / "tiny.tar", content.getvalue())))
    plan = Server(site, "--require-approval").ok(
        "create_task_plan", workspace_id="w", tasks=[{"command": "true"}])["plan_id"]
    for line in ("list", "diff w", "analyze w", "snapshot w --list", "apply w",
                 "history", "plan list", "plan show PLAN", "rootfs list", "key list", "doctor",
                 "status", "config show", "gc"):
        printed = site.listed(*line.replace("PLAN", plan).split())
        yield from ((f"sandbox-ctl {line} --json", fact) for fact in shape(printed))


def call_core_tools(call):
    call("shell_execute", command="echo out; touch a.log .envrc")
    call("shell_execute, failing", command="exit 3")
    call("shell_execute, timed out", command="sleep 60", timeout=0.05)
    call("shell_execute, with a bad argument", command="true", unknown=1)
    call("shell_execute, in no workspace", command="true", workspace_id="absent")
    # Early, since it repeats its keys for each tool that has been used.
    call("get_sandbox_status")
    job = call("shell_execute, in the background", command="cat", background=True)["job_id"]
    call("manage_job, list", action="list")
    call("manage_job, output", action="output", job_id=job)
    call("manage_job, input", action="input", job_id=job, input="")
    call("manage_job, signal", action="signal", job_id=job, signal="CONT")
    call("manage_job, stop", action="stop", job_id=job)
    job = call.server.ok("shell_execute", command="true", background=True)["job_id"]
    call("manage_job, wait", action="wait", job_id=job)
    call("write_file", path="note", content="one\ntwo\n")
    call("read_file", path="note", limit=1)
    call("read_file, absent", path="absent")
    call("edit_files", edits=[{"path": "note", "old_text": "one", "new_text": "1"}])
    call("search_files", pattern="calc", limit=1)
    call("search_files, by name", glob="*.py")


def call_workspace_tools(call):
    call("create_sandbox_workspace", workspace_id="w")
    call("create_sandbox_workspace, twice", workspace_id="w")
    for action in "create", "list", "restore", "delete":
        call(f"manage_snapshot, {action}", action=action, name="one")
    call("get_changes", patch=True)
    call("apply_changes")
    call("cleanup_workspace", workspace_id="w")
    call("analyze_codebase")
    for part in ("languages", "dependencies", "frameworks", "imports", "entry_points", "symbols",
                 "complexity", "structure", "commands"):
        call(f"analyze_codebase, {part}", detail=part)


def call_python_tools(call):
    write = "open('{}', 'w').write('1,2')".format
    artifact = call("execute", code=f"x = 1; {write('a.csv')}")["artifacts"][0]["artifact_id"]
    call("execute, failing", code="1 / 0")
    call("execute, with a missing module", code="import absent")
    call("execute_with_artifacts", code=write("b.csv"))
    call("debug_execute, failing", code="def f(n): return 1 / n\nf(0)")
    call("get_execution_info")
    call("clear_cache")
    # A function is saved only where there is cloudpickle, and an open file nowhere.
    call.server.cell("del f; file = open('a.csv')")
    for action in "save", "list", "load", "delete", "reset":
        call(f"manage_session, {action}", action=action, name="one")
    call("read_artifact", artifact_id=artifact)
    for tool in "list_artifacts", "get_artifact_report", "categorize_artifacts":
        call(tool)
    call("cleanup_temp_artifacts")
    call("cleanup_artifacts_by_type", type="data")
    call.server.cell(write("c.csv"))
    call("cleanup_artifacts")
    call("install_package, with no network", package_name="tiny")
    call("get_manim_examples")
    for tool in "start_repl", "start_enhanced_repl":
        call.server.call("manage_job", action="stop", job_id=call(tool)["job_id"])


def call_plan_tools(call):
    call("create_task_plan, from a description", task_description="change calc")
    plan = call("create_task_plan", tasks=[
        {"id": "a", "command": "touch made"},
        {"id": "b", "command": "touch undone; false", "dependencies": ["a"]}])["plan_id"]
    call("execute_task_plan, failing", plan_id=plan)
    call("update_task_plan", plan_id=plan, tasks=[{"id": "b", "command": "true"}])
    call("execute_task_plan", plan_id=plan)


def of_tools(site):
    make_project(site)
    call = Calls(Server(site, "--allow-apply"))
    for calls in call_core_tools, call_workspace_tools, call_python_tools, call_plan_tools:
        calls(call)
    call("get_execution_history", limit=1000)
    call.server.close()
    call.server = Server(site)
    call.server.sh("touch other")
    call("apply_changes, with nobody to ask")
    return call.facts


def of_science_tools(site):
    call = Calls(Server(site, "--python", conda_program("science")))
    call("execute, with a table", code="import pandas; pandas.DataFrame({'a': [1]})")
    call("execute, with an image", code="import PIL.Image; PIL.Image.new('RGB', (1, 1))")
    app = "import flask\napp = flask.Flask(__name__)"
    call("start_web_app", code=app)
    call("export_web_app", code=app)
    render = call.server.call("create_manim_animation", quality="low_quality", code=(
        "class Still(Scene):\n  def construct(self): self.wait(0.2)"))
    # On a busy machine it may outlast the call.
    while render.get("status") == "running":
        render = call.server.call("manage_job", action="wait", job_id=render["job_id"])
    call.facts += [("create_manim_animation", fact) for fact in shape(render)]
    call("list_manim_animations")
    call("cleanup_manim_animation", animation_id=render["animation_id"])
    return call.facts
