"""Whenever the user saves, an apply either keeps that or stops with a conflict."""

import itertools
import os
import re
import shutil

import pytest
from support.crashes import HeldWorker
from support.mcp import Server
from support.site import ok, refused

KINDS = pytest.mark.parametrize("kind", [[], ["--live"]], ids=["clone", "live"])


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def texts_in(folder):
    return {str(path.relative_to(folder)): path.read_text()
            for path in folder.rglob("*") if path.is_file()}


@KINDS
@pytest.mark.parametrize("call", ["renameat2", "rename"])
def test_a_save_at_any_step_of_an_apply_is_kept(site, kind, call):
    """Guard 33."""
    saved = ["a", "d/f", "gone", "z"]
    for number in itertools.count(1):
        site.host_sh("rm -rf *; mkdir d; echo old | tee a d/f gone z")
        workspace = site.create(*kind)
        site.inside(workspace, "echo new | tee a z; rm -r d gone")
        ok(site.ctl("stop"))
        held = HeldWorker(site, call, number, "apply", workspace)
        site.host_sh(f"mkdir -p d; for f in {' '.join(saved)}; do echo saved $f >>$f; done")
        status, said = held.finish()
        # A second apply must not take the saves for the workspace's base.
        site.ctl("apply", workspace)
        left = texts_in(site.project)
        assert all(f"saved {name}\n" in left.get(name, "") for name in saved), (number, left, said)
        assert status == 0 or "nothing was applied" in said or "rolled back in part" in said
        assert not [name for name in left if "sandbox-apply" in name]
        assert all(name.split("/")[0] in said for name in left.keys() - saved)
        if not held.workers:
            break
    assert number > 2


def test_a_save_to_the_last_of_many_files_fails_the_apply(site):
    names = [f"{number:04}" for number in range(2000)]
    site.host_sh("xargs touch", input="\n".join(names))
    workspace = site.create("--live")
    site.inside(workspace, "for f in *; do echo new >$f; done")
    ok(site.ctl("stop"))
    held = HeldWorker(site, "renameat2", 10, "apply", workspace)
    append(site.project / names[-1], "saved\n")
    status, said = held.finish()
    assert status == 125 and f"{names[-1]} was changed during the apply" in said
    assert texts_in(site.project) == dict.fromkeys(names, "") | {names[-1]: "saved\n"}


def test_a_file_that_a_program_has_open_for_writing_is_not_replaced(site):
    log = site.write("log", "old\n")
    workspace = site.create()
    site.inside(workspace, "echo new >log")
    with open(log, "a") as writer:
        refused(site.ctl("apply", workspace), "another program is writing to log", "--force")
        writer.write("later\n")
    assert texts_in(site.project) == {"log": "old\nlater\n"}
    with open(log, "a") as writer:
        assert "kept as log.before-apply" in site.ctl("apply", workspace, "--force").stderr
        writer.write("last\n")
    assert texts_in(site.project) == {"log": "new\n", "log.before-apply": "old\nlater\nlast\n"}


@pytest.mark.parametrize("call, number", [("rename", 3), ("renameat2", 3)])
@pytest.mark.parametrize("target", ["e", "../outside"])
def test_a_folder_that_moves_during_an_apply_is_rolled_back_or_named(site, call, number, target):
    site.host_sh("mkdir d; echo old | tee d/a d/b d/c")
    workspace = site.create()
    site.inside(workspace, "echo new | tee d/*")
    ok(site.ctl("stop"))
    held = HeldWorker(site, call, number, "apply", workspace)
    site.host_sh(f"mv d {target}")
    status, said = held.finish()
    assert status == 125 and ("d left the project" in said) is (target != "e")
    if target == "e":
        assert texts_in(site.project) == dict.fromkeys(["e/a", "e/b", "e/c"], "old\n")


@pytest.mark.parametrize("job_ends", [False, True])
def test_a_deletion_in_an_applied_folder_that_a_job_is_in_is_a_change(site, job_ends):
    server = Server(site, "--allow-apply")
    server.sh("mkdir -p app/sub; echo 1 | tee app/old app/kept app/sub/f")
    job = server.ok("shell_execute", command="cd app; touch /tmp/in; sleep 100", background=True)
    server.sh("until test -e /tmp/in; do sleep 0.01; done")
    server.ok("apply_changes")
    server.sh("mv app/old app/new; rm -r app/sub")
    if job_ends:
        server.ok("manage_job", action="stop", job_id=job["job_id"])
    assert site.changes(job["workspace_id"], "app/old") == {"app/old": "deleted"}
    assert server.sh("ls app") == "kept\nnew\n"
    server.ok("apply_changes")
    assert site.host_sh("ls app") == server.sh("ls app") == "kept\nnew\n"


@pytest.mark.parametrize("ours", ["rmdir d/sub", "mv d/sub d/moved", "mv d moved"])
def test_what_the_user_puts_in_an_applied_folder_that_a_job_is_in_stays(site, ours):
    job = site.start("--workspace", workspace := site.create("--live"), "sh", "-c",
                     "mkdir -p d/sub; cd d; echo; read line", stdin=-1)
    job.stdout.readline()
    ok(site.ctl("apply", workspace))
    site.write("d/sub/mine", "user")
    site.sh(ours, "--workspace", workspace)
    site.ctl("apply", workspace)
    job.communicate("\n")
    site.inside(workspace, "true")
    site.ctl("apply", workspace)
    assert list(texts_in(site.project).values()) == ["user"]


def test_a_conflict_outlasts_the_removal_of_its_folder(site):
    site.write("d/f", "old")
    workspace = site.create("--live")
    site.inside(workspace, "echo ours >d/f")
    site.write("d/f", "user")
    site.inside(workspace, "rm -r d")
    refused(site.ctl("apply", workspace), "d/f")


def test_a_passing_file_of_the_editors_is_no_conflict(site):
    site.write("d/f")
    run = site.start("--apply", "sh", "-c", "echo; read line; rm -r d", stdin=-1)
    run.stdout.readline()
    site.write("d/.f.swp").unlink()
    run.communicate("\n")
    assert (run.returncode, os.listdir(site.project)) == (0, [])


@pytest.mark.parametrize("second, outcome", [
    ("echo B >>f", {"f": "old\nA\n", "new/a": ""}),
    ("mkdir new; touch new/b", {"f": "old\nA\n", "new/a": "", "new/b": ""})])
def test_a_second_apply_waits_for_the_first(site, second, outcome):
    """Guard 33. The second has a daemon of its own, since the first one's is traced."""
    site.write("f", "old\n")
    first = site.create("--live")
    site.inside(first, "echo A >>f; mkdir new; touch new/a")
    other = {"SANDBOX_HOME": str(site.mkdir(site.top / "other"))}
    shutil.copy(site.sandbox_home / "config.json", other["SANDBOX_HOME"])
    try:
        later = site.reported("sh", "-c", second, env=other).report["workspace_id"]
        ok(site.ctl("stop"))
        held = HeldWorker(site, "rename", 3, "apply", first)
        assert site.host("flock", "--nonblock", ".", "true").returncode == 1
        waiting = site.spawn(site.programs / "sandbox-ctl", "apply", later, env=other)
        assert held.finish()[0] == 0
        assert waiting.wait() == (125 if "B" in second else 0)
    finally:
        site.ctl("stop", env=other)
    assert texts_in(site.project) == outcome


def test_of_two_applies_at_once_each_that_succeeds_is_there(site):
    for round in range(30):
        file = site.write(f"f{round}")
        runs = {word: site.start("--apply", "sh", "-c", f"echo {word} >>{file}") for word in "AB"}
        others = [site.start("--apply", "sh", "-c", f"mkdir -p d{round}; touch d{round}/{word}")
                  for word in "AB"]
        succeeded = {word for word, run in runs.items() if run.wait() == 0}
        assert succeeded and set(file.read_text().split()) == succeeded
        assert [run.wait() for run in others] == [0, 0]


def test_an_edit_just_after_a_commands_write_is_a_conflict(site):
    for round in range(60):
        file = site.write(f"f{round}", "old\n")
        run = site.start("--apply", "sh", "-c", f"echo ours >>{file}; echo; read line", stdin=-1)
        run.stdout.readline()
        append(file, "user\n")
        run.communicate("\n")
        assert (run.returncode, file.read_text()) == (125, "old\nuser\n")


def test_an_edit_just_before_a_command_is_no_conflict(site):
    server = Server(site, "--allow-apply")
    for round in range(40):
        file = site.write(f"f{round}", "user\n")
        server.sh(f"echo ours >>{file}")
        server.ok("apply_changes")
        append(file, "user\n")
        ok(site.sh(f"echo ours >>{file}", "--apply"))
        assert file.read_text() == "user\nours\n" * 2


@pytest.mark.parametrize("between", [None, "get_changes", "shell_execute"])
def test_a_job_that_writes_later_does_not_undo_an_edit(site, between):
    server = Server(site)
    for round in range(15):
        file = site.write(f"f{round}", "old\n")
        job = server.ok("shell_execute", background=True,
                        command=f"text=$(cat {file}); read line; echo $text job >{file}")
        server.sh("true")
        append(file, "user\n")
        if between:
            server.ok(between, **({"command": "true"} if between == "shell_execute" else {}))
        server.ok("manage_job", action="input", job_id=job["job_id"], input="\n", timeout=30)
        assert site.changes(job["workspace_id"], file.name) == {file.name: "modified conflict"}


def test_a_new_command_beside_an_old_job_builds_on_the_users_edit(site):
    site.write("f", "old\n")
    server = Server(site)
    workspace = server.ok("shell_execute", command="sleep 100", background=True)["workspace_id"]
    site.write("f", "user\n")
    server.sh("echo ours >>f")
    ok(site.ctl("apply", workspace))
    server.sh("echo more >>f")
    ok(site.ctl("apply", workspace))
    assert texts_in(site.project) == {"f": "user\nours\nmore\n"}


def test_hints_stay_within_the_paths_that_were_named(site):
    site.host_sh("mkdir d; echo old | tee -- \"it's\" -x other")
    server = Server(site, "--allow-apply")
    server.sh("echo new | tee -- \"it's\" -x other d/.envrc .envrc")
    workspace, = site.workspaces()
    site.host_sh("echo user | tee -- \"it's\" -x other")
    hints = [site.ctl("apply", workspace, "it's").stderr,
             server.error("apply_changes", paths=["-x"])["hint"],
             site.ctl("apply", workspace, "d").stderr]
    for hint in hints:
        site.host_sh(re.search("sandbox-ctl apply .*", hint)[0])
    assert texts_in(site.project) == {
        "it's": "new\n", "-x": "new\n", "other": "user\n", "d/.envrc": "new\n"}


@KINDS
@pytest.mark.parametrize("ours", ["rm -r d", "rm -r d; mkdir d"])
def test_an_empty_folder_that_the_user_made_stays(site, kind, ours):
    site.write("d/f")
    workspace = site.create(*kind)
    site.inside(workspace, ours)
    site.mkdir("d/mine")
    assert site.ctl("apply", workspace).returncode == (125 if kind else 0)
    assert (site.project / "d/mine").is_dir()


@pytest.mark.parametrize("then", ["sandbox-ctl apply {} d/ours",
                                  "sandbox-ctl apply {0} beside; sandbox-run --workspace {0} true"])
def test_a_conflict_in_a_replaced_folder_outlasts_other_applies(site, then):
    site.write("d/old")
    workspace = site.create("--live")
    site.inside(workspace, "rm -r d; mkdir d; touch d/ours beside")
    site.write("d/mine", "user")
    site.host_sh(then.format(workspace))
    refused(site.ctl("apply", workspace), "d/mine")


def test_a_link_cannot_stand_for_a_folder_above_a_protected_path(site):
    """Guard 17."""
    site.sh("mkdir -p stuff/hooks; touch stuff/hooks/a.json; ln -s stuff .github", "--apply")
    assert os.listdir(site.project) == ["stuff"]
    site.host_sh("ln -s stuff .github")
    site.sh("touch stuff/hooks/b.json", "--apply")
    assert os.listdir(site.project / "stuff/hooks") == ["a.json"]


@pytest.mark.parametrize("folder", ["made", "made/deeper"])
@pytest.mark.parametrize("moment", ["before the apply", "while it waits for its lock"])
@pytest.mark.parametrize("afterwards", [":", "touch made/x; rm made/x"], ids=["moved", "and used"])
def test_a_folder_that_is_moved_in_where_the_workspace_made_one_is_a_conflict(
        site, folder, moment, afterwards):
    """Its files keep their old times. Another workspace's apply brings a folder in that way too."""
    site.write(site.top / f"away/{folder}/f", "precious")
    workspace = site.create("--live")
    site.inside(workspace, f"mkdir -p {folder}; echo agent >{folder}/f")
    ok(site.ctl("stop"))
    move = f"mv ../away/made .; {afterwards}"
    site.host_sh(move if moment == "before the apply" else ":")
    held = HeldWorker(site, "flock", 1, "apply", workspace)
    assert held.workers
    site.host_sh(":" if moment == "before the apply" else move)
    status, message = held.finish()
    assert status == 125 and f"{folder}/f" in message
    assert (site.project / folder / "f").read_text() == "precious"
