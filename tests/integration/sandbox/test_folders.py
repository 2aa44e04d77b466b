"""The project, grants and the user's toolchains."""

import os

import pytest

from support.site import SECOND_GROUP, ok, refused, wait_until


@pytest.mark.both_accounts
def test_the_project_is_copy_on_write(site):
    kept, gone = site.write("kept", "old"), site.write("gone")
    assert ok(site.sh("pwd; echo new >kept; rm gone; touch made; cat kept; ls", "--discard")) == (
        f"{site.project}\nnew\nkept\nmade\n")
    assert sorted(site.project.iterdir()) == [gone, kept] and kept.read_text() == "old"


@pytest.mark.both_accounts
def test_write_reaches_the_folder_as_its_owner(site):
    ok(site.sh("echo new >made", "--write"))
    made = site.project / "made"
    assert (made.read_text(), made.stat().st_uid) == ("new\n", site.uid)


@pytest.mark.both_accounts
def test_a_private_project_works(site):
    site.write("private", "mine", 0o600)
    site.project.chmod(0o700)
    assert ok(site.sh("echo ' too' >>private; cat private", "--discard")) == "mine too\n"


def test_a_pooled_sandbox_shows_the_latest_files(site):
    for number in range(5):
        site.write(f"folder{number}/file", str(number))
        script = f"python3 -c 'import os; os.rename(\"folder{number}\", \"new\")'; cat new/file"
        assert ok(site.sh(script, "--discard")) == str(number)
        wait_until(lambda: site.status()["cache_stats"]["pooled_sandboxes"] > 0)


@pytest.mark.both_accounts
def test_files_of_another_group_can_be_changed(site):
    if os.geteuid() != 0:
        pytest.skip("start tools/dev test as root: this case gives a file to another group")
    file = site.write("shared/file", "old\n")
    for path in file, file.parent:
        os.chown(path, -1, SECOND_GROUP)
    finished = site.sh("echo new >>shared/file; touch shared/more; cat shared/file", "--discard")
    assert ok(finished) == "old\nnew\n" and "another owner or group" in finished.stderr
    assert file.read_text() == "old\n"


@pytest.mark.both_accounts
def test_a_project_with_a_mount_beneath_it(site):
    site.mkdir("volume")
    finished = site.with_mounts(
        f"mount -t tmpfs -o uid={site.uid} none volume; echo old >volume/f; chmod 666 volume/f",
        "sandbox-run --discard sh -c 'echo new >>volume/f; cat volume/f'; cat volume/f")
    assert ok(finished) == "old\nnew\nold\n" and "is a mount point" in finished.stderr


@pytest.mark.both_accounts
def test_grants(site):
    data = site.write(site.top / "data/file", "old\n").parent
    finished = site.sh("cat /in/file; echo no >/in/file", "--ro", f"{data}:/in")
    assert finished.stdout == "old\n" and "Read-only" in finished.stderr
    ok(site.sh(f"echo new >{data}/file", "--rw", data))
    assert (data / "file").read_text() == "new\n"


@pytest.mark.both_accounts
@pytest.mark.parametrize("mode", ["--discard", "--write"])
def test_hidden_paths_stay_hidden(site, mode):
    site.write(".env", "secret")
    site.write("deep/keys/id", "secret")
    script = "mv deep moved; rm -f .env; cat .env */keys/*; echo done"
    assert site.sh(script, mode, "--hide", ".env", "--hide", "deep/keys").stdout == "done\n"
    assert (site.project / "deep/keys/id").exists()


@pytest.mark.both_accounts
def test_toolchains_work_without_their_credentials(site):
    tools = [".pyenv/versions/3/bin/a", ".nvm/versions/node/v1/bin/b", ".cargo/bin/c",
             ".rustup/toolchains/t/d", "miniconda3/bin/e", ".sdkman/candidates/f", "go/bin/g",
             ".nix-profile/bin/h"]
    secrets = [".cargo/credentials.toml", ".cargo/config.toml", ".npmrc", ".m2/settings.xml",
               "miniconda3/.condarc", ".nvm/versions/node/v1/etc/npmrc", ".ssh/id", ".netrc"]
    site.mkdir(site.home / "miniconda3/conda-meta")
    for tool in tools:
        site.write(site.home / tool, "#!/bin/sh\nprintf $(basename $0)", 0o755)
    for secret in secrets:
        site.write(site.home / secret, "token = hunter2")
    site.home.chmod(0o700)
    script = "; ".join(f"~/{tool}; touch ~/{tool} && printf WRITABLE" for tool in tools)
    assert site.sh(script + "; grep -r hunter2 ~").stdout == "abcdefgh"


@pytest.mark.both_accounts
@pytest.mark.parametrize("cache", [".cargo/registry", "go/pkg/mod", ".m2/repository",
                                   ".npm/_cacache"])
def test_caches_are_copy_on_write(site, cache):
    entry = site.write(site.home / cache / "entry", "old\n")
    assert ok(site.sh(f"echo new >>{entry}; cat {entry}")) == "old\nnew\n"
    assert entry.read_text() == "old\n"


def test_a_toolchain_installed_meanwhile_is_found(site):
    ok(site.run("true"))
    tool = site.write(site.home / ".cargo/bin/late", "#!/bin/sh\necho here", 0o755)
    assert ok(site.run(tool)) == "here\n"


def test_an_active_virtualenv_works(site):
    venv = site.home / "venv"
    ok(site.host("python3", "-m", "venv", "--without-pip", venv))
    site.write(next(venv.glob("lib/*/site-packages")) / "only_here.py", "print('imported')")
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:/usr/bin:/bin"}
    assert ok(site.python("import only_here", env=active)) == "imported\n"


def test_a_variable_cannot_reveal_the_home_folder(site):
    site.write(site.home / "release")
    assert ok(site.sh("ls -A ~", env={"JAVA_HOME": str(site.home)})) == ""


def test_policies_extend_each_other(site):
    site.write(site.top / "data/file", "granted ")
    site.policy("base.json", filesystem={"read_only": ["data:/data"]}, limits={"pids": 50},
                environment={"set": {"A": "base", "B": "base"}})
    child = site.policy(extends="base.json", limits={"memory": "1G"},
                        environment={"set": {"B": "child"}})
    finished = site.reported("--policy", child, "--memory", "3G",
                             "sh", "-c", "cat /data/file; echo $A $B")
    assert ok(finished) == "granted base child\n"
    limits = finished.report["limits"]
    assert (limits["pids"], limits["memory_bytes"]) == (50, 3 << 30)


def test_a_bad_policy_is_located(site):
    file = site.write("p.json", '{\n  "limits": {"memroy": "1G"}\n}')
    refused(site.run("--policy", file.name, "true"), "p.json:2:14", "did you mean 'memory'")
