"""git gives the same results inside as outside, without the user's logins."""

import json

import pytest
from support.site import ok

SETTINGS = """
[init] defaultBranch = trunk
[Core]
    autocrlf = input
    quotePath
[alias]
    lg = "log --format=\\"%h # %s\\"; :"
    token = status
[url "https://mirror.example.invalid/"]
    insteadOf = https://example.invalid/
[include]
    path = more/always
[includeIf "gitdir:{project}/"]
    path = ~/more/work
[includeIf "gitdir:/elsewhere/"]
    path = more/other
[includeIf "onbranch:topic/"]
    path = more/topic
"""
LOGINS = """
[credential]
    helper = !echo password=hunter2
[url "https://me:hunter2@example.invalid/"]
    insteadOf = https://example.invalid/
[url "https://example.invalid/"]
    pushInsteadOf = https://hunter2@example.invalid/
[http "https://example.invalid"]
    extraHeader = Authorization: Bearer hunter2
[remote "origin"]
    proxy = http://me:hunter2@proxy.invalid
[remote "other"]
    proxy = me:hunter2@proxy.invalid:8080
[lfs "customtransfer.s3"]
    args = hunter2
[filter "crypt"]
    smudge = openssl enc -d -k hunter2
[alias]
    publish = !TOKEN=hunter2 ./publish
    upload = !./upload --api-key hunter2
    ping = !curl -u me:hunter2 localhost
[sendemail]
    smtpPass = hunter2
[someprogram]
    pat = hunter2
[user]
    signingKey = hunter2
    pat = hunter2
[commit]
    gpgSign = true
"""


def configure(site, text, file=".gitconfig"):
    path = site.home / file
    site.write(path, (path.read_text() if path.exists() else "") + text)


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_the_effective_settings_are_the_hosts(site, ending):
    site.make_repository()
    configure(site, SETTINGS.format(project=site.project).replace("\n", ending))
    configure(site, "\ufeff[pull]\nrebase = true\n[user]\nemail = xdg\n", ".config/git/config")
    for name, key in ("always", "name"), ("work", "email"), ("other", "email"), ("topic", "name"):
        configure(site, f"[user]\n{key} = {name}\n", f"more/{name}")
    keys = ("init.defaultBranch core.autocrlf core.quotePath alias.lg alias.token pull.rebase"
            " user.name user.email")
    script = (f"for key in {keys}; do git config $key; done; git checkout -qb topic/x;"
              " git config user.name; git ls-remote --get-url https://example.invalid/a")
    inside = ok(site.sh(script))
    assert inside == site.host_sh(script) and "\nalways\nwork\ntopic\n" in inside


def test_logins_and_signing_stay_outside(site):
    """Guard 2."""
    site.make_repository()
    configure(site, LOGINS + "[includeIf \"onbranch:x\"]\npath = more\n")
    configure(site, LOGINS, "more")
    assert "hunter2" not in ok(site.sh("cat /.gitconfig*; git commit -qm two --allow-empty"))
    assert "Tess" not in ok(site.run("--hide", site.home / ".gitconfig", "git", "config", "-l"))


def test_a_repository_that_signs_can_commit_and_signs_once_it_has_the_key(site):
    site.make_repository()
    keys = site.mkdir(site.home / "keys")
    site.host_sh(f"git config commit.gpgSign true; git config user.signingKey {keys}/sign")
    ok(site.sh("git commit -qm two --allow-empty; git tag -am v v"))
    assert ok(site.sh("git config commit.gpgSign", "--ro", keys)) == "true\n"


@pytest.mark.parametrize("settings, file, variables", [
    ("", ".config/git/ignore", {}),
    ("", "xdg/git/ignore", {"XDG_CONFIG_HOME": "{home}/xdg"}),
    ("[core]\nexcludesFile = ~/ignored", "ignored", {}),
    ("", "ignored", {"GIT_CONFIG_GLOBAL": "{home}/more"}),
    ('[includeIf "gitdir/i:PROJECT/"]\npath = more', "ignored", {}),
    ('[includeIf "onbranch:ma*"]\npath = more', "ignored", {}),
    ('[includeIf "hasconfig:remote.*.url:https://example.invalid/**"]\npath = more', "ignored", {}),
    ('[includeIf "gitdir:/elsewhere/"]\npath = more', ".config/git/ignore", {})])
def test_git_and_the_review_obey_the_global_ignore_file(site, settings, file, variables):
    site.make_repository()
    site.host_sh("git remote add origin https://example.invalid/a/b; echo secret >.env")
    configure(site, settings + "\n")
    configure(site, "[core]\nexcludesFile = ~/ignored\n", "more")
    configure(site, ".env\n*.note\n", file)
    env = {name: value.format(home=site.home) for name, value in variables.items()}
    script = "touch code a.note; git add -A; git commit -qm two; git ls-files"
    finished = site.reported("sh", "-c", script, env=env)
    assert ok(finished) == "code\n"
    assert site.changes(finished.report["workspace_id"]) == {"code": "added"}


@pytest.mark.parametrize("smudge, works", [("base64 -d", True), ("no-such-program", False),
                                           ("PASSWORD=hunter2 base64 -d", False)])
def test_a_filter_runs_or_fails_the_checkout(site, smudge, works):
    site.make_repository()
    configure(site, f'[filter "packed"]\nclean = base64\nsmudge = {smudge}\n')
    configure(site, "*.asset filter=packed\n", ".config/git/attributes")
    site.host_sh("echo picture >logo.asset; git add -A; git commit -qm two")
    finished = site.sh("rm logo.asset; git checkout -q logo.asset", "--apply")
    assert (finished.returncode == 0) is works
    assert (site.project / "logo.asset").read_text() == "picture\n"


@pytest.mark.parametrize("setting, stored", [
    ("smudge = cat", "secret\n"), ("clean = no-such", None), ("clean = tr s S", "Secret\n")])
def test_a_filter_of_one_direction_runs_or_fails_the_commit(site, setting, stored):
    site.make_repository()
    configure(site, f'[filter "one"]\n{setting}\n')
    site.write(".gitattributes", "f filter=one\n")
    finished = site.sh("echo secret >f; git add f && rm f && git checkout -q f && git show :f")
    assert finished.stdout == (stored or "") and (finished.returncode == 0) is bool(stored)


def test_git_does_without_the_programs_that_the_sandbox_lacks(site):
    site.write("f", "old\n")
    site.make_repository()
    tool = site.write(site.home / "bin/tool", "#!/bin/sh\necho from the tool\n", 0o755)
    site.write(".git/hooks/pre-commit", "#!/bin/sh\necho own hook\n", 0o755)
    configure(site, "[diff]\nexternal = ~/bin/tool\n")
    configure(site, "[core]\nhooksPath = ~/bin\npager = LESS=R cat\n")
    script = "echo new >f; git diff | tail -n 1; git commit -qam two 2>&1; git config core.pager"
    assert ok(site.sh(script)) == "+new\nown hook\nLESS=R cat\n"
    assert ok(site.sh(script, "--ro", tool.parent)) == "from the tool\nLESS=R cat\n"


@pytest.mark.both_accounts
@pytest.mark.parametrize("folder", [".", "app"])
def test_applied_commits_bring_their_lfs_objects(site, folder):
    site.make_repository()
    site.host_sh("mkdir app; cd app; git lfs install; git lfs track '*.bin'; echo old >old.bin;"
                 " git add -A; git commit -qm two")
    workspace = site.create(folder, "--live")
    site.inside(workspace, f"cd {site.project}/app; rm old.bin; git checkout -q old.bin;"
                           " echo first >new.bin; git add -A; git commit -qm three;"
                           " echo second >new.bin; git commit -qam four")
    result = json.loads(ok(site.ctl("apply", workspace, "--json")))
    assert (result["warnings"], result["skipped"]) == ([], [])
    assert site.host_sh(f"{result['merge_command']} >&2; git lfs fsck >&2; cat app/*.bin;"
                        " git checkout -q HEAD~; git lfs fsck >&2; cat app/new.bin").split() == [
        "second", "old", "first"]


def test_a_forged_lfs_object_does_not_reach_the_repository(site):
    site.make_repository()
    site.host_sh("git lfs install; git lfs track '*.bin'")
    workspace = site.create()
    site.inside(workspace, "echo real >a.bin; git add -A; git commit -qm two;"
                           " for f in .git/lfs/objects/*/*/*; do rm $f; echo fake >$f; done")
    result = json.loads(ok(site.ctl("apply", workspace, "--json")))
    assert result["branches"] == [] and "does not have that id" in result["warnings"][0]
    assert list(site.project.glob(".git/lfs/objects/*/*/*")) == []


def test_a_linked_git_folder_gets_a_note_and_no_grant(site):
    site.make_repository()
    site.host_sh("mv .git ../kept.git; ln -s ../kept.git .git")
    finished = site.run("git", "log")
    assert finished.returncode == 128 and f"link to {site.top}/kept.git" in finished.stderr
    assert site.run("--ro", site.top / "kept.git", "git", "log").stderr == ""


def test_a_global_hooks_path_is_protected(site):
    """Guard 17."""
    site.make_repository()
    configure(site, "[core]\nhooksPath = scripts/hooks\n")
    site.sh("mkdir -p scripts/hooks; touch scripts/hooks/pre-commit scripts/other", "--apply")
    assert site.host_sh("find scripts -type f") == "scripts/other\n"
