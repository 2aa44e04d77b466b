import json

from support.mcp import Server
from support.site import ok, refused, wait_until


def history(site, *arguments):
    return json.loads(ok(site.ctl("history", "--json", *arguments)))


def test_it_records_what_happened_and_no_secrets(site):
    server = Server(site, "--allow-apply", "--env", "TOKEN=hunter2")
    server.call("shell_execute", command="echo $TOKEN; unshare -m true")
    server.ok("write_file", path="file", content="hunter2")
    server.ok("manage_snapshot", action="create")
    workspace = server.ok("apply_changes")["workspace_id"]
    server.ok("cleanup_workspace")
    server.close()
    ok(site.ctl("stop"))
    actions = history(site, workspace)["recent_actions"][::-1]
    assert [(action["type"], action["summary"].split()[0]) for action in actions] == [
        ("lifecycle", "created"), ("lifecycle", "started"), ("command", "echo"),
        ("security", "denied"), ("file", "write"), ("snapshot", "created"), ("apply", "applied"),
        ("lifecycle", "removed")]
    command = actions[2]
    assert (command["verdict"], command["return_code"], command["success"]) == ("exited", 1, False)
    assert command["cpu_ms"] > 0 and command["peak_memory_bytes"] > 0
    assert not any(b"hunter2" in file.read_bytes() for file in site.state.glob("journal.db*"))


def test_filters_pages_and_sums(site):
    """Guard 27: the commands are SQL."""
    server = Server(site)
    commands = [f"exit {number} #'); DROP TABLE events; --" for number in range(5)]
    for command in commands:
        server.call("shell_execute", command=command)
    ok(site.run("true"))
    seen, cursor = [], ""
    while cursor is not None:
        page = server.ok("get_execution_history", type="command", limit=2, cursor=cursor)
        assert (page["total_actions"], page["summary"]["failed"]) == (5, 4)
        seen += [action["summary"] for action in page["recent_actions"]]
        cursor = page["next_cursor"]
    assert seen == commands[::-1]
    wait_until(lambda: history(site, "--type", "command", "--since", "1h")["total_actions"] == 6)
    assert history(site, "--since", "2999-01-01T00:00:00+01:00")["total_actions"] == 0
    refused(site.ctl("history", "--since", "yesterday"), "not a time")
    refused(site.ctl("history", "--type", "nope"), "the types are")


def test_retention(site):
    site.configure(journal_retention="1s")
    site.create()
    assert history(site)["total_actions"] == 1
    wait_until(lambda: history(site)["total_actions"] == 0)


def test_a_damaged_journal_is_set_aside(site):
    site.write(site.state / "journal.db", "not a database" * 100)
    site.create()
    assert history(site)["total_actions"] == 1
    assert len(list(site.state.glob("journal.db.damaged-*"))) == 1


def test_events_that_could_not_be_written_are_tried_again(site):
    blocker = site.mkdir(site.state / "journal.db")
    site.create()
    refused(site.ctl("history"), "journal")
    blocker.rmdir()
    assert history(site)["total_actions"] == 1
