"""What a user does with a release. test_released_state.py checks what this leaves."""

import io
import tarfile
import time

from support.crashes import apply_until
from support.mcp import Server
from support.site import ok

FILES = """mkdir -p src old/deep remade; for name in edited gone kept script contested src/lib \
    old/deep/file remade/before; do echo "first $name" >$name; done"""
WORK = r"""echo second >edited; echo second >contested; echo second >src/lib; chmod 755 script
    mkdir new; printf '\377\0' >new/binary; ln -s ../kept new/link; rm gone; rm -r old remade
    mkdir remade; echo second >remade/after"""
POLICY = """// A user's own.
{
  "version": 1,
  "extends": "strict",
  "limits": {"memory": "300M", "timeout": "10m"},
  "filesystem": {"read_only": ["shared:/data"], "hide": ["kept"], "protect_on_apply": ["*.hook"]},
  "environment": {"keep": ["PASSED"], "set": {"MODE": "stored"}},
  "commands": {"deny": ["git push"]},
  "seccomp": {"deny": ["mkdir", "mkdirat"]},
}
"""


def edit(site, folder, script):
    """At a person's pace. A release rightly doubts the times of a file that has just changed."""
    time.sleep(0.05)
    site.host_sh(script, cwd=folder)
    time.sleep(0.05)


def make_source(site, name, script):
    edit(site, folder := site.mkdir(site.top / name), script)
    return folder


def store_changes(site):
    """Each kind has its own source, so that a test can apply one and leave the other."""
    for kind, flags in ("live", ["--live"]), ("clone", []):
        source = make_source(site, kind, FILES)
        site.create(source, "--name", kind, *flags)
        site.inside(kind, "echo early >edited; rm kept; rm -r old")
        ok(site.ctl("snapshot", kind, "early"))
        site.inside(kind, f"echo 'first kept' >kept; {WORK}")
        ok(site.ctl("snapshot", kind, "whole"))
        edit(site, source, "echo user >contested; echo user >later")
    # This one shares the first clone's frozen copy, and adds a layer.
    site.create(site.top / "clone", "--name", "layered")
    ok(site.ctl("fork", "clone", "--name", "fork"))
    for step in "snapshot", "restore":
        ok(site.ctl(step, "fork", "restored"))

    source = make_source(site, "folders", "mkdir quiet busy; echo first | tee quiet/a busy/a")
    site.create(source, "--name", "folders", "--live")
    site.inside("folders", "rm -r quiet busy")
    edit(site, source, "echo user >busy/a")


def store_git_work(site):
    source = make_source(site, "repository", "echo first >file; git init -q --template= -b main")
    site.write(site.home / ".gitconfig", "[user]\nname = Tess\nemail = t@example.invalid\n")
    edit(site, source, "git add file; git commit -qm one")
    for kind, flags in ("live", ["--live"]), ("clone", []):
        site.create(source, "--name", f"git-{kind}", *flags)
        site.inside(f"git-{kind}", "echo committed >file; git commit -qam two; echo staged >file;"
                                   " git add file; echo unstaged >file")


def store_applies(site):
    for kind, flags in ("live", ["--live"]), ("clone", []):
        name = f"applied-{kind}"
        site.create(make_source(site, name, "echo first | tee a b gone"), "--name", name, *flags)
        ok(site.ctl("snapshot", name, "before"))
        site.inside(name, "echo second | tee a b; rm gone")
        ok(site.ctl("apply", name, "a", "gone"))


def store_agent_work(site):
    edit(site, site.project, "echo first >input.txt")
    server = Server(site, "--require-approval")
    server.cell("import json; numbers = {'answer': [4, 2.5, b'\\xff']}")
    server.ok("manage_session", action="save", name="named")
    for row in "1,2", "3,4":
        server.cell(f"with open('table.csv', 'w') as file: file.write('{row}')")
    server.cell("del file; numbers = 'autosaved'")
    workspace = server.ok("get_changes")["workspace_id"]

    site.create("--name", "planned")
    plan = server.ok("create_task_plan", workspace_id="planned", tasks=[
        {"id": "first", "command": "echo first >>steps"},
        {"id": "think", "description": "Think", "dependencies": ["first"],
         "check": "test -e steps"},
        {"id": "last", "dependencies": ["think"], "command": "echo last >>steps",
         "edits": [{"path": "input.txt", "old_text": "first", "new_text": "edited"}]}])["plan_id"]
    ok(site.ctl("plan", "approve", plan, "--edition", "1"))
    assert server.call("execute_task_plan", plan_id=plan)["status"] == "waiting"
    server.close()
    return {"default_workspace": workspace, "plan": plan}


def store_keys(site):
    keys = {name: ok(site.ctl("key", "add", name, "--role", role, "--workspaces", "3")).strip()
            for name, role in (("ada", "developer"), ("vic", "viewer"), ("rex", "admin"))}
    ok(site.ctl("key", "revoke", "rex"))
    return {"keys": keys, "key_list": site.listed("key", "list")["keys"]}


def store_image(site):
    """It has no programs. A test brings a static one."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        entry = tarfile.TarInfo("etc/name")
        entry.size = 5
        tar.addfile(entry, io.BytesIO(b"tiny\n"))
    tarball = site.write(site.top / "tiny.tar", content.getvalue())
    ok(site.ctl("rootfs", "import", "tiny", tarball))
    tarball.unlink()
    run = site.reported("--rootfs", "tiny", "--ro", "/bin/busybox:/busybox", "--", "/busybox", "sh",
                        "-c", "echo second >/etc/added; echo second >made",
                        cwd=make_source(site, "imaged", ":"))
    (site.top / "report.json").unlink()
    return {"kept_run": run.report["workspace_id"],
            "image": site.listed("rootfs", "list")["images"][0]}


def store_settings(site):
    site.write(site.top / "policy.json", POLICY)
    site.write(site.top / "shared/file", "shared\n")
    for key, value in ("pids", "200"), ("memory", "1G"), ("journal_retention", "10d"):
        ok(site.ctl("config", "set", key, value))


def cut_an_apply_short(site):
    """One file is new, and the next has been moved aside."""
    site.create(make_source(site, "cut", "echo first | tee a b c"), "--name", "cut")
    site.inside("cut", "echo second | tee a b c")
    history = site.listed("history", "--limit", "1000")["recent_actions"]
    # The last of each type stands for the rest.
    told = {"events": [*{event["type"]: event for event in reversed(history)}.values()],
            "event_count": len(history), "workspaces": site.workspaces()}
    ok(site.ctl("stop"))
    assert apply_until(site, "cut", "renameat2", 3, "both")
    (site.top / "trace").unlink()
    assert (site.state / "workspaces/cut/apply.json").exists()
    return told


def use(site):
    """Gives what the user was told, such as ids and keys."""
    for store in store_settings, store_changes, store_git_work, store_applies:
        store(site)
    told = store_image(site) | store_agent_work(site) | store_keys(site)
    # The next daemon would recover it, so it comes last.
    return told | cut_an_apply_short(site)
