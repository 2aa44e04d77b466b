"""Files that cells make, as tools and resources give them."""

import base64
import hashlib
import json
import time

import pytest

from support.mcp import Server, modern_meta
from support.site import ok

WRITE = """
import os
def write(path, content='x'):
    os.makedirs(os.path.dirname(path) or '.', exist_ok=True)
    with open(path, 'wb') as file: file.write(content.encode() if type(content) is str else content)
"""


@pytest.fixture
def server(site):
    server = Server(site, "--allow-apply")
    server.cell(WRITE)
    return server


def names(result):
    return sorted(artifact["name"] for artifact in result["artifacts"])


def test_a_call_gets_the_files_that_it_made_or_changed(site, server):
    site.write("old.txt", "old")
    server.sh("echo shell > by_shell.txt")
    result = server.cell(
        "for p in ('a.PNG', 'v/b.mkv', 'c.csv', 'd.py', 'e.flac', 'f.xyz', '/tmp/g.pdf', 'old.txt',"
        "'.git/x', 'node_modules/m/i.js', '__pycache__/d.pyc', 'e/pyvenv.cfg', 'e/lib/x.py'):\n"
        "    write(p)\nos.system('echo child > h.md'); os.mkfifo('pipe'); os.symlink('c.csv', 'l')")
    assert {each["name"]: each["category"] for each in result["artifacts"]} == {
        "a.PNG": "images", "b.mkv": "videos", "c.csv": "data", "d.py": "code", "e.flac": "audio",
        "f.xyz": "other", "g.pdf": "documents", "old.txt": "documents", "h.md": "documents"}
    assert server.cell("open('c.csv').read()")["artifacts"] == []
    table, = server.ok("list_artifacts", category="data")["artifacts"]
    assert (table["path"], table["size"], table["mime_type"], table["sha256"]) == (
        str(site.project / "c.csv"), 1, "text/csv", hashlib.sha256(b"x").hexdigest())
    assert table["call_id"].startswith("job-") and table["created"].endswith("Z")
    assert server.error("list_artifacts", category="nope")["type"] == "InvalidArgumentError"
    report = server.ok("get_artifact_report")
    assert (report["total_artifacts"], report["total_size"]) == (9, 14)
    assert names(server.ok("categorize_artifacts")["categories"]["code"]) == ["d.py"]
    assert server.call("execute", code="write('then.txt'); 1 / 0")["artifacts"]


def test_tracking_can_be_left_off(server):
    result = server.ok("execute_with_artifacts", code="write('a.txt')")
    assert result["artifact_report"]["total_artifacts"] == 1
    assert not server.ok("execute_with_artifacts", code="write('b.txt')",
                         track_artifacts=False)["artifacts"]
    assert not server.cell("1")["artifacts"]


@pytest.mark.both_accounts
def test_each_version_can_be_read_and_copied_out(site, server):
    for number in range(1, 4):
        result = server.cell(f"write('n.txt', '{number}')")
        assert result["artifacts"][0]["version"] == number
    id = result["artifacts"][0]["artifact_id"]
    assert not server.cell("write('n.txt', '3')")["artifacts"]
    server.cell("os.remove('n.txt')")
    ok(site.ctl("stop"))
    assert server.ok("read_artifact", artifact_id=id)["content"] == "3"
    first = server.ok("read_artifact", artifact_id=id, version=1)
    ok(site.ctl("cp", f"{result['workspace_id']}:{first['stored_path']}", site.home))
    assert first["content"] == (site.home / "n.txt").read_text() == "1"
    assert "1, 2, 3" in server.error("read_artifact", artifact_id=id, version=7)["hint"]
    assert server.error("read_artifact", artifact_id="../x")["type"] == "NotFoundError"


@pytest.mark.parametrize("content", ["('€' * 30000).encode()", "bytes(range(256)) * 200"])
def test_a_long_artifact_comes_in_pages(server, content):
    id = server.cell(f"write('long', {content})")["artifacts"][0]["artifact_id"]
    whole, page = b"", {"next_offset": 0}
    while "next_offset" in page:
        page = server.ok("read_artifact", artifact_id=id, offset=page["next_offset"])
        whole += (base64.b64decode if page["encoding"] == "base64" else str.encode)(page["content"])
    assert whole == eval(content)


def test_many_files_and_odd_names_give_a_bounded_result(server):
    result = server.cell("for n in range(500): write(f'out/{n}.txt', str(n))\nwrite('a\\udcff\\n')")
    assert "too many" in result["warnings"][0] and len(json.dumps(result)) < 10_000
    listed, page = [], {"next_offset": 0}
    while "next_offset" in page:
        page = server.ok("list_artifacts", offset=page["next_offset"])
        listed += names(page)
    assert len(set(listed)) == page["total_artifacts"] == 200 and "a\\udcff\n" in listed


def test_artifacts_are_resources_with_links(site, server):
    result, links = server.with_blocks("execute", code="write('a.txt', 'é'); write('b', b'\\xff')")
    assert [link["type"] for link in links] == ["resource_link"] * 2
    assert server.greeting["capabilities"]["resources"] == {}
    listed = server.request("resources/list")["result"]["resources"]
    assert {each["uri"] for each in listed} == {link["uri"] for link in links}
    text, binary = (server.request("resources/read", {"uri": link["uri"]})["result"]["contents"][0]
                    for link in links)
    assert (text["text"], text["mimeType"], binary["blob"]) == ("é", "text/plain", "/w==")
    modern = Server(site, version=None)
    for uri in (f"artifact://{result['workspace_id']}/art-0", "artifact://../x", "file:///etc"):
        assert server.request("resources/read", {"uri": uri})["error"]["code"] == -32002
        assert modern.request("resources/read",
                              {"uri": uri} | modern_meta())["error"]["code"] == -32602
    read = modern.request("resources/read", {"uri": links[0]["uri"]} | modern_meta())["result"]
    assert (read["ttlMs"], read["resultType"]) == (0, "complete")
    old = Server(site, version="2025-03-26")
    assert old.with_blocks("execute", code="open('c', 'w').close()")[1] == []


@pytest.mark.parametrize("kind", ["live", "clone"])
def test_cleaning_never_deletes_the_projects_files(site, server, kind):
    site.write("own.csv", "own")
    site.make_repository()
    where = {"workspace_id": server.ok("create_sandbox_workspace",
                                       live=kind == "live")["workspace_id"]}
    server.ok("write_file", path="by_tool.md", content="agent", **where)
    server.cell(WRITE + "for p in ('own.csv', 'by_tool.md', 'new.py', 'new.rs', 'applied.png',"
                "'added.json', 'edited.txt', 'output.png', '/tmp/t.csv'): write(p)", **where)
    server.ok("apply_changes", paths=["applied.png"], **where)
    server.sh("git add added.json; echo more >> edited.txt", **where)
    assert server.ok("cleanup_temp_artifacts", **where)["cleaned_count"] == 0
    assert server.ok("cleanup_artifacts_by_type", type="images", **where)["cleaned_count"] == 2
    assert server.ok("cleanup_artifacts", **where)["cleaned_count"] == 7
    assert server.sh("ls; cat own.csv; ls /tmp", **where).split() == [
        "added.json", "applied.png", "by_tool.md", "edited.txt", "new.py", "new.rs", "own.csv", "x"]
    assert server.ok("list_artifacts", **where)["artifacts"] == []
    assert server.sh("ls /.sandbox/artifacts", **where).split() == ["index.json", "lock"]


def test_retention_goes_by_size_and_age_and_leaves_the_files(site):
    site.configure(max_total_artifacts="2500")
    server = Server(site)
    for name in "abc":
        server.cell(WRITE + f"write('{name}.txt', 'x' * 1000)")
    assert names(server.ok("list_artifacts")) == ["b.txt", "c.txt"]
    large = server.cell("write('large.txt', 'y' * 3000)")["artifacts"][0]["artifact_id"]
    assert server.ok("read_artifact", artifact_id=large)["content"] == "y" * 3000
    server.close()
    site.configure(artifact_retention="10ms")
    time.sleep(0.02)
    server = Server(site)
    assert server.ok("list_artifacts")["artifacts"] == []
    assert server.sh("ls").split() == ["a.txt", "b.txt", "c.txt", "large.txt"]


def test_format_1_is_read_and_a_damaged_index_is_set_aside(server):
    version = {"version": 1, "size": 1, "sha256": "0", "time": 4e9, "call_id": "c",
               "is_copied": True}
    index = {"format": 1, "artifacts": [{
        "artifact_id": "art-1", "name": "a.txt", "path": None, "category": "documents",
        "mime_type": "text/plain", "created": 4e9, "made_by_call": False, "versions": [version]}]}
    server.ok("write_file", path="/.sandbox/artifacts/index.json", content=json.dumps(index))
    server.ok("write_file", path="/.sandbox/artifacts/art-1/1/a.txt", content="a")
    assert server.ok("read_artifact", artifact_id="art-1")["content"] == "a"
    server.sh("echo '{\"format\": 2}' > /.sandbox/artifacts/index.json")
    assert server.error("list_artifacts")["type"] == "ConflictError"
    server.sh("echo '[' > /.sandbox/artifacts/index.json")
    assert "damaged" in server.cell("write('b.txt')")["warnings"][0]
    assert names(server.cell("write('c.txt')")) == ["c.txt"]


@pytest.mark.both_accounts
def test_the_workspaces_own_folder_counts_as_disk_and_is_no_change(site):
    server = Server(site, "--disk", "20M")
    server.sh("echo x > /.sandbox/note; chmod 0 /.sandbox")
    assert server.ok("get_changes")["changes"] == []
    ok(site.ctl("stop"))
    assert server.call("shell_execute", command="for n in 1 2 3; do head -c 15M /dev/zero "
                       "> /.sandbox/$n; done; sleep 30")["verdict"] == "disk_full"


def test_cleaning_keeps_what_was_moved_or_written_from_outside(site, server):
    site.write("notes.md", "own")
    server.ok("write_file", path="by_tool.md", content="agent")
    server.cell("write('report.md', 'cell')")
    server.ok("write_file", path="report.md", content="agent")
    server.cell(
        "os.rename('by_tool.md', 'moved.md'); print(file=open('report.md', 'a'), flush=True)")
    assert server.ok("cleanup_artifacts")["deleted_files"] == []
    server.cell("write('copy.md', open('notes.md').read())")
    server.cell("os.remove('notes.md')")
    assert server.ok("cleanup_artifacts")["deleted_files"] == []
    assert server.sh("ls").split() == ["copy.md", "moved.md", "report.md"]
