"""The programs, caches and settings that people keep in their home folders."""

import os
import shutil

import pytest

from support.packages import npm_registry, wheel
from support.site import ok

SECRET = "hunter2"


def script(site, path, text, first_line="#!/bin/sh"):
    return site.write(site.home / path, f"{first_line}\n{text}\n", 0o755)


def put_first(site, *folders):
    site.env["PATH"] = ":".join([*(str(site.home / name) for name in folders), site.env["PATH"]])


def same_inside(site, command, *flags):
    """Gives the output, once it is seen to be the same outside, and to come with no note."""
    finished = site.sh(command, "--discard", *flags)
    assert (ok(finished), finished.stderr) == (site.host_sh(command), "")
    return finished.stdout


def readable_secrets(site, *flags):
    return site.sh(f"grep -Rls {SECRET} {site.top} /run; env | grep {SECRET}", *flags).stdout


@pytest.mark.both_accounts
def test_a_link_in_local_bin_runs_even_if_the_path_gains_it_inside(site):
    script(site, ".local/share/uv/tools/tidy/bin/tidy", "echo tidied")
    site.host_sh("mkdir ~/.local/bin; ln -s ~/.local/share/uv/tools/tidy/bin/tidy ~/.local/bin")
    assert same_inside(site, "PATH=$HOME/.local/bin:$PATH; tidy") == "tidied\n"
    assert site.sh("touch ~/.local/bin/new").returncode == 1


@pytest.mark.parametrize("install", [
    "uv tool install -q --offline --python /usr/bin/python3",
    "python3 -m venv ~/envs/a; ln -s ~/envs/a/bin/tiny ~/.local/bin; ~/envs/a/bin/pip -q install",
    "python3 -m venv ~/p; ~/p/bin/python -m pip -q install --prefix ~/.local",
    "PIP_NO_INDEX=1 pipx install"])
def test_python_tools(site, user_tools, lab, install):
    site.mkdir(site.home / ".local/bin")
    put_first(site, ".local/bin")
    site.host_sh(f"{install} {site.write(site.top / 'tiny-1.0-py3-none-any.whl', wheel('1.0'))}")
    libraries = "PYTHONPATH=$(echo ~/.local/lib/*/site-packages)"
    assert same_inside(site, f"{libraries} tiny") == "tiny 1.0\n"


@pytest.mark.parametrize("install, folder", [
    ("npm install -g --prefix ~/.npm-global", ".npm-global/bin"),
    ("yarnpkg global add --prefix ~/.yarn", ".yarn/bin"),
    ("PNPM_HOME=~/.local/share/pnpm pnpm add -g", ".local/share/pnpm"),
    ("bun add -g", ".bun/bin")])
def test_node_tools(site, user_tools, lab, install, folder):
    lab.http(4873, npm_registry("http://127.0.0.1:4873"))
    site.write(site.home / ".npmrc", f"registry=http://127.0.0.1:4873/\n//a.test/:_auth={SECRET}\n")
    put_first(site, folder)
    site.host_sh(f"{install} tiny")
    assert same_inside(site, "tiny") == "42\n"
    assert readable_secrets(site) == ""


def test_a_script_that_deno_installed(site, user_tools, lab):
    put_first(site, ".deno/bin")
    site.write("hello.ts", "console.log(6 * 7)")
    site.host_sh("deno install -q -g hello.ts")
    assert same_inside(site, "NO_COLOR=1 hello") == "42\n"


@pytest.mark.parametrize("entry", ["shims", "installs/node/99.0.0/bin"])
def test_mises_node_is_not_replaced_by_the_systems(site, user_tools, lab, entry):
    script(site, ".local/share/mise/installs/node/99.0.0/bin/node", "echo v99")
    site.write(site.home / ".config/mise/config.toml",
               f"[env]\nDATABASE = '{SECRET}'\n[tools]\nnode = '99.0.0'\n")
    site.host_sh("mise reshim")
    put_first(site, f".local/share/mise/{entry}")
    assert site.host_sh("node") == ok(site.run("node")) == "v99\n"
    assert readable_secrets(site) == ""


def test_fnm_and_its_links(site, user_tools):
    script(site, ".local/share/fnm/node-versions/v99.0.0/installation/bin/node", "echo v99")
    site.env["XDG_RUNTIME_DIR"] = str(site.mkdir(site.top / "runtime"))
    assert site.host_sh('eval "$(fnm env --shell bash)"; fnm use 99 >&2; sandbox-run node') == (
        "v99\n")


# Laid out as these managers do it, since no index here has them.
@pytest.mark.parametrize("entry, real", [
    (".asdf/shims", ".asdf/installs/nodejs/99/bin/node"),
    (".volta/bin", ".volta/tools/image/node/99/bin/node"),
    (".linuxbrew/bin", ".linuxbrew/Cellar/node/99/bin/node"),
    ("opt/node/bin", "opt/node/libexec/node")])
def test_a_shim_finds_its_installation_and_the_chosen_version(site, entry, real):
    site.write(site.top / ".tool-versions", "nodejs 99\n")
    script(site, real, "cat ../.tool-versions")
    script(site, f"{entry}/node", f"exec ~/{real}")
    put_first(site, entry)
    assert same_inside(site, "node") == "nodejs 99\n"


def test_strict_shows_none_of_it_and_says_so(site):
    script(site, "bin/cat", "echo mine")
    site.write(site.home / ".cache/uv/kept")
    put_first(site, "bin")
    assert ok(site.run("cat")) == "mine\n"
    finished = site.sh("cat </dev/null; ls -A ~", "--policy", "strict")
    assert ok(finished) == "" and f"--ro {site.home}/bin" in finished.stderr
    assert ok(site.run("--policy", "strict", "--ro", site.home / "bin", "cat")) == "mine\n"


CREDENTIALS = """.ssh/id_ed25519 .aws/credentials .netrc .local/share/keyrings/login .local/bin/.env
    .local/share/uv/credentials/credentials.toml .config/gh/hosts.yml bin/notes.txt bin/private/aws
    bin/deploy.pem .local/share/mise/age.txt .config/mise/age.txt .volta/hooks.json .asdf/tmp/x
    .linuxbrew/var/postgres/pgpass .linuxbrew/etc/my.cnf .bun/.npmrc .cache/deno/location_data/kv
    .cache/ms-playwright/mcp-chrome-profile/Cookies .gradle/caches/8.0/cc-keystore/gradle.keystore
    .gradle/daemon/8.0/daemon.log .config/go/telemetry/x .local/share/pnpm/notes .conda/tokens
    .local/share/fnm/x .yarn/x .config/uv/auth .local/pipx/logs/x""".split()
SETTINGS = {
    ".npmrc": "save-exact=true\n//r.test/:_authToken={}\nregistry=https://me:{}@r.test/\nmine={}\n",
    ".config/pnpm/rc": "node-linker=hoisted\n//r.test/:_password={}\n",
    ".yarnrc": 'save-prefix "~"\n"//r.test/:_authToken" "{}"\n',
    ".yarnrc.yml": "npmScopes:\n  a:\n    npmAuthToken: >-\n      {}\n    npmRegistryServer: x\n",
    ".bunfig.toml": '[install]\nregistry = {{ token = "{}", url = "https://r.test" }}\n',
    ".config/uv/uv.toml": "[[index]]\nurl = 'https://me:{}@r.test/simple?t={}' # {}\n",
    ".condarc": "channels:\n- https://r.test/c/t/{}/main\nproxy_servers:\n  http: {}\n",
    ".gradle/gradle.properties": "org.gradle.caching=true\n  nexus={}\norg.gradle.project.a={}\n"
                                 "org.gradle.jvmargs=-Xmx1g \\\n -Dhttps.proxyPass={}\n",
    ".cache/ccache/ccache.conf": "max_size = 1G\nremote_storage = http://r.test|bearer={}\n",
    ".config/go/env": "GOFLAGS=-mod=mod\nGOPROXY=https://me:a/{}@r.test,direct\n"}
LOGINS = """.local/share/uv/tools/a/uv-receipt.toml .local/pipx/venvs/a/pipx_metadata.json
    .local/share/mise/installs/node/1/etc/npmrc .asdf/plugins/a/.git/config
    .volta/tools/image/node/1/etc/npmrc .gradle/init.d/mirror.gradle
    .local/share/fnm/node-versions/v1/installation/etc/npmrc""".split()
SHOWN = """.cache/uv .cache/pnpm .cache/yarn .cache/node/corepack .cache/deno/npm .yarn/berry
    .cache/ccache .bun/install/cache .gradle/caches/modules-2 .local/share/pnpm/store
    .cache/ms-playwright/chromium-1100 .linuxbrew/Cellar .local/lib""".split()


@pytest.mark.both_accounts
@pytest.mark.parametrize("flags", [[], ["--allow-packages"]])
def test_no_shown_folder_has_its_credentials(site, flags):
    for path in CREDENTIALS:
        site.write(site.home / path, SECRET)
    for path in LOGINS:
        site.write(site.home / path, f"url = https://me:{SECRET}@r.test\n")
    for path, text in SETTINGS.items():
        site.write(site.home / path, text.format(*[SECRET] * 3))
    for folder in SHOWN:
        site.write(site.home / folder / "kept", "kept\n")
    for folder in "bin", ".local/bin", ".local/share/pnpm", ".ssh", ".aws", ".":
        script(site, f"{folder}/in-{folder.strip('.').replace('/', '')}", "echo ran")
        put_first(site, folder)
    site.host_sh("chmod 700 ~/.ssh/id_ed25519; ln -s ~/.ssh/id_ed25519 ~/.aws ~/bin")
    assert readable_secrets(site, *flags) == ""
    kept = site.sh(f"cd; cat {' '.join(f'{folder}/kept' for folder in SHOWN)}; in-bin; in-", *flags)
    assert ok(kept) == "kept\n" * len(SHOWN) + "ran\n" * 2
    assert ok(site.sh(f"cd; head -qn 1 {' '.join(SETTINGS)}", *flags)).count("\n") == len(SETTINGS)


def test_the_projects_own_path_entries_widen_nothing(site):
    """Guard 34."""
    script(site, "elsewhere/bin/tool", f"echo {SECRET}")
    site.host_sh("mkdir bin ~/bin; ln -s ~/elsewhere/bin/tool bin; ln -s $PWD/bin/tool ~/bin/other")
    put_first(site, site.project / "bin", "bin")
    assert readable_secrets(site) == ""
    assert f"--ro {site.home}/elsewhere/bin/tool" in site.run("tool").stderr


def test_a_cache_is_copy_on_write_and_follows_xdg(site):
    site.env["XDG_CACHE_HOME"] = str(site.top / "caches")
    kept = site.write(site.top / "caches/uv/kept", "old\n")
    assert ok(site.sh("cd $XDG_CACHE_HOME; echo new >>uv/kept; mkdir other; cat uv/kept")) == (
        "old\nnew\n")
    assert kept.read_text() == "old\n"


def test_go_env_settings(site):
    site.write("go.mod", "module example.invalid/tags\ngo 1.19\n")
    site.write("main.go", 'package main\nvar edition = "plain"\nfunc main() { println(edition) }\n')
    site.write("extra.go", '//go:build extra\n\npackage main\nfunc init() { edition = "extra" }\n')
    site.host_sh(f"go env -w GOFLAGS=-tags=extra GOCACHE={site.top}/gocache; go build -o /dev/null")
    assert same_inside(site, "GOPROXY=off go run . 2>&1") == "extra\n"
    assert ok(site.sh("go env -w GOFLAGS=-v; go env GOFLAGS")) == "-v\n"


def test_ccache_hits_inside(site):
    site.write("a.c", "int a;")
    site.host_sh("ccache -o max_size=7G; ccache gcc -c a.c")
    printed = ok(site.sh("ccache gcc -c a.c; ccache -k max_size; ccache --print-stats"))
    assert printed.startswith("7.0") and "direct_cache_hit\t1" in printed


def test_a_new_program_shows_in_the_next_run(site):
    script(site, "bin/one", "echo one")
    put_first(site, "bin")
    assert ok(site.run("one")) == "one\n"
    shutil.copy("/bin/echo", site.mkdir(site.home / "tools") / "two")
    os.symlink(site.home / "tools/two", site.home / "bin/two")
    assert ok(site.run("two", "two")) == "two\n"


def test_a_link_that_led_nowhere_works_once_its_program_is_back(site):
    os.symlink(site.mkdir(site.home / "app") / "tool", site.mkdir(site.home / "bin") / "tool")
    put_first(site, "bin")
    assert site.run("tool").returncode == 127
    script(site, "app/tool", "echo back")
    assert ok(site.run("tool")) == "back\n"


def test_libraries_that_cannot_be_searched_for_credentials_are_not_shown(site):
    script(site, "app/bin/tool", "cat ~/app/lib/.env; echo ran")
    site.write(site.home / "app/lib/.env", SECRET).parent.chmod(0o311)
    put_first(site, "app/bin")
    assert ok(site.run("tool")) == "ran\n"


def test_an_installation_in_a_folder_that_is_on_the_path(site):
    script(site, "bin/node-99/bin/node", 'cat "$(dirname "$(realpath "$0")")/../lib/version"')
    site.write(site.home / "bin/node-99/lib/version", "v99\n")
    site.write(site.home / "bin/node-99/lib/.env", SECRET)
    site.write(site.home / "bin/words.txt", SECRET)
    site.host_sh("ln -s node-99/bin/node ~/bin")
    put_first(site, "bin")
    assert same_inside(site, "node") == "v99\n" and readable_secrets(site) == ""
    assert site.sh("cat ~/bin/words.txt").returncode == 1


def test_no_variable_or_prefix_shows_a_folder_that_all_programs_share(site):
    for path in ".cache/other/token", "local/share/other/login":
        site.write(site.home / path, SECRET)
    site.write(site.home / ".cache/pnpm")
    script(site, "local/bin/tool", "echo ran")
    put_first(site, "local/bin")
    site.env |= {"UV_CACHE_DIR": f"{site.home}/.cache", "XDG_DATA_HOME": f"{site.home}/local/share"}
    assert same_inside(site, "tool") == "ran\n" and readable_secrets(site) == ""


@pytest.mark.parametrize("flags", [[], ["--allow-packages"]])
def test_hide_and_ro_win_over_a_copy(site, flags):
    text = f"@auth0:registry=https://a.test/\n//a.test/:_authToken={SECRET}\n"
    settings = site.write(site.home / ".npmrc", text)
    site.write(site.home / "dotfiles/uv/uv.toml", "offline = true\n")
    site.host_sh("mkdir ~/.config; ln -s ../dotfiles/uv ~/.config")
    assert ok(site.sh("cat ~/.npmrc", *flags)) == "@auth0:registry=https://a.test/\n"
    assert site.sh("cat ~/.npmrc", "--hide", settings, *flags).stdout == ""
    assert ok(site.sh("cat ~/.npmrc", "--ro", settings, "--ro", "~/.config", *flags)) == text


def test_an_init_scripts_comments_open_nothing_and_its_absence_is_told(site, lab):
    lab.http(8000)
    site.write(site.home / ".gradle/init.gradle", "// http://localhost:8000\nprintln 1\n")
    site.write(site.home / ".gradle/init.d/a.gradle", f"develocity {{ accessKey = '{SECRET}' }}")
    finished = site.sh("curl -s localhost:8000 || grep -r . ~/.gradle -h; : gradle",
                       "--allow-packages")
    assert ok(finished) == "println 1\n" and "a.gradle is left out" in finished.stderr
