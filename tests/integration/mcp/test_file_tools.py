import base64
import os

import pytest

from support.mcp import Server

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQ"
                       "AAAABJRU5ErkJggg==")


def edit(path, old_text, new_text):
    return {"path": path, "old_text": old_text, "new_text": new_text}


def stored(server, path):
    return base64.b64decode(server.sh(f"base64 {path}"))


@pytest.mark.both_accounts
def test_they_see_what_the_sandbox_sees(site):
    secret = site.write(site.home / "secret", "x")
    os.symlink(secret, site.project / "link")
    server = Server(site)
    server.ok("write_file", path="/tmp/new/file", content="é\n")
    assert server.sh("cat /tmp/new/file; echo made >made; mkfifo fifo") == "é\n"
    assert server.ok("read_file", path="made")["content"] == "made\n"
    for path, type in [("link", "NotFoundError"), (str(secret), "NotFoundError"),
                       ("fifo", "InvalidArgumentError"), (".", "InvalidArgumentError")]:
        assert server.error("read_file", path=path)["type"] == type
    assert server.error("write_file", path="/usr/x", content="")["type"] == "FileSystemAccessError"
    assert os.listdir(site.project) == ["link"]


def test_a_write_goes_through_a_link(site):
    server = Server(site)
    server.sh("ln -s new/target link")
    server.ok("write_file", path="link", content="x")
    assert server.sh("test -L link && cat new/target") == "x"


def test_a_long_file_comes_in_pages(site):
    text = "".join(f"line {number}\n" for number in range(9000))
    site.write("long", text)
    server, content, offset = Server(site), "", 0
    assert server.ok("read_file", path="long", offset=5, limit=1)["content"] == "line 5\n"
    while offset is not None:
        page = server.ok("read_file", path="long", offset=offset)
        assert len(page["content"]) < 30_000 and page["total_lines"] == 9000
        content, offset = content + page["content"], page.get("next_offset")
    assert content == text


def test_images_and_binary_files(site):
    server, picture = Server(site), PNG + os.urandom(3_000_000)
    for path, content in ("picture", picture), ("binary", b"\0\xff"):
        server.ok("write_file", path=path, content=base64.b64encode(content).decode(),
                  encoding="base64")
    block = server.response(server.begin_call("read_file", path="picture"))["result"]["content"][1]
    assert (block["mimeType"], base64.b64decode(block["data"])) == ("image/png", picture)
    assert server.ok("read_file", path="binary")["content"] == "AP8="
    error = server.error("write_file", path="x", content="?", encoding="base64")
    assert "not valid base64" in error["message"]


@pytest.mark.both_accounts
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_an_edit_keeps_line_ends_encoding_and_mode(site, encoding):
    server = Server(site)
    for end in "\n", "\r\n":
        name = f"file{len(end)}"
        site.write(name, f"café{end}one{end}two{end}".encode(encoding), 0o750)
        server.ok("edit_files", edits=[edit(name, "one\ntwo", "1\nü"), edit(name, "ü", "ü\n3")])
        assert stored(server, name) == f"café{end}1{end}ü{end}3{end}".encode(encoding)
        assert server.sh(f"stat -c %a {name}") == "750\n"


@pytest.mark.both_accounts
def test_edits_are_all_or_none(site):
    site.write("first", "text")
    site.write("second", "twice\ntwice\n")
    site.write("locked", "text", 0o444)
    server = Server(site)
    for last, type, phrase in [
        (edit("second", "twice", "x"), "ConflictError", "on lines 1 and 2"),
        (edit("second", "absent", "x"), "NotFoundError", "edit 2: second: old_text does not occur"),
        (edit("missing", "a", "x"), "NotFoundError", "missing"),
        (edit("locked", "text", "x"), "FileSystemAccessError", "locked"),
    ]:
        error = server.error("edit_files", edits=[edit("first", "text", "new"), last])
        assert error["type"] == type and phrase in error["message"]
    assert server.ok("get_changes")["changes"] == []
    done = server.ok("edit_files", edits=[edit("first", "text", "1"), edit("second", "e\nt", "")])
    assert done["files_modified"] == ["first", "second"]


def test_search(site):
    for path in "src/a.c", "src/deep/b.h", "notes.txt", "build/c.c", ".git/x":
        site.write(path, "first\r\nNeedle 42\r\n")
    site.write("wide.txt", "needle 7".encode("utf-16"))
    site.write("binary", b"\0needle 1")
    site.write(".gitignore", "build/\n")
    server = Server(site)

    def paths(**arguments):
        return [match["path"] for match in server.ok("search_files", **arguments)["matches"]]

    assert server.ok("search_files", pattern=r"\d+$", glob="a.c")["matches"] == [
        {"path": "src/a.c", "line": 2, "text": "Needle 42"}]
    assert paths(pattern="(?i)needle") == ["notes.txt", "src/a.c", "src/deep/b.h", "wide.txt"]
    assert paths(glob="src/**/*.{c,h}") == ["src/a.c", "src/deep/b.h"]
    assert paths(pattern="Needle", path="build") == ["build/c.c"]
    assert paths(pattern="Needle", offset=1, limit=1) == ["src/a.c"]
    assert server.error("search_files", pattern="(")["type"] == "InvalidArgumentError"


def test_a_step_up_from_a_link_leads_where_it_does_for_programs(server):
    server.sh("mkdir -p a/b; ln -s a/b link")
    server.ok("write_file", path="link/../file", content="x")
    assert server.sh("cat link/../file a/file") == "xx"
