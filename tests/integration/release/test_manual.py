"""The manual's examples work as they are written, and what it points to exists."""

import json
import re
import shlex

import pytest

from support import models
from support.api import Api
from support.examples import BLOCK, Reader, examples_of
from support.mcp import Server
from support.site import TOP, ok

README = TOP / "README.md"
DOCS = sorted((TOP / "docs").glob("*.md"))
PAGES = [README, TOP / "CONTRIBUTING.md", TOP / "SECURITY.md", *DOCS]

# The pages whose examples are run, each with the lines that cannot be, and why.
NOT_RUN = {
    "README.md": {
        "tools/dev run -- python3 -c 'print(6*7)'": "it installs packages, and builds in build/",
        "tools/dev test": "it is what runs this test",
    },
    "docs/tutorial.md": {"tools/dev build": "it installs packages, and builds in build/"},
    "docs/commands.md": {"sandbox-run [OPTIONS] [--] COMMAND [ARG...]": "it is a synopsis"},
}
HOSTS = ["example.com", "api.anthropic.com"]


def answer(request):
    """Plays the web site, and the model, which does the task that the pages set."""
    if request.headers["Host"] == "example.com":
        return request.reply()
    models.anthropic(request, "echo 'print(42)' >answer.py")


@pytest.fixture
def internet(site, lab):
    """Leads the pages' hosts to a server in the lab, with no option and without allowing them."""
    api = Api(site, lab, *HOSTS, answer=answer)
    policy = site.policy(extends="default", network={"hosts": dict.fromkeys(HOSTS, lab.address)})
    site.configure(policy=str(policy))
    site.env["SSL_CERT_FILE"] = str(api.authority.file)
    return api


@pytest.mark.usefixtures("agents", "internet")
@pytest.mark.parametrize("page", NOT_RUN)
def test_the_examples_work_as_written(site, page):
    examples = examples_of(TOP / page)
    assert set(NOT_RUN[page]) < {example.command for example in examples}
    # The tutorial shows that this is out of sight.
    site.write(site.home / ".ssh/id_ed25519", "made up")
    with Reader(site) as reader:
        if "tools/dev build" in NOT_RUN[page]:
            # This stands for that build. The page itself must then put it on the PATH.
            reader.enter(f"ln -s {site.programs} build; PATH={site.env['PATH']}")
        for example in examples:
            if example.command not in NOT_RUN[page]:
                reader.follow(example)


def section(page, title):
    return re.search(rf"^#+ {title}\n(.*?)(?=^#|\Z)", page.read_text(), re.M | re.S)[1]


def server_that_is_added(site, setting):
    """The command that a client's JSON, or its own `mcp add`, would have it start."""
    if setting.startswith("{"):
        [servers] = json.loads(setting.replace("${workspaceFolder}", str(site.project))).values()
        return [servers["sandbox"]["command"], *servers["sandbox"]["args"]]
    # An agent runs only inside a sandbox. Its settings are in the home folder there.
    ok(site.sh(setting, "--discard", "--home", "client"))
    stored = ok(site.sh("cat ~/.claude.json ~/.codex/config.toml; rm -r ~/.claude.json ~/.codex; :",
                        "--discard", "--home", "client"))
    command = shlex.split(setting.partition(" -- ")[2])
    assert all(f'"{word}"' in stored for word in command), stored
    return command


@pytest.mark.usefixtures("agents")
def test_each_mcp_clients_setting_starts_a_server_on_the_project(site):
    site.write("notes.txt", "mine\n")
    settings = re.findall(r"\| `([^`]+)` \|$", section(README, "An MCP client"), re.M)
    assert len(settings) == 4
    for setting in settings:
        program, *flags = server_that_is_added(site, setting)
        assert program == "sandbox-mcp" and Server(site, *flags).sh("cat notes.txt") == "mine\n"


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_each_page_once():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", section(README, "Documentation"), re.M)
    assert sorted(TOP / path for path in listed) == DOCS


def test_the_readmes_figures_are_those_of_the_benchmarks():
    figure = re.compile(r"\d+(?:[.,]\d+)?(?: m?s\b)?")
    headlines = set(figure.findall(section(README, "Speed")))
    measured = set(figure.findall((TOP / "docs/benchmarks.md").read_text()))
    assert headlines and headlines - measured == set()


def test_each_guards_test_exists():
    sources = "".join(file.read_text() for file in (TOP / "tests/integration").rglob("*.py"))
    named = re.findall(r"`(test_\w+)`", (TOP / "docs/security.md").read_text())
    assert len(named) > 30 and [name for name in named if f"def {name}(" not in sources] == []
