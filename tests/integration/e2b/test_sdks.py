"""E2B's own SDKs, unchanged. The scenarios and their assertions are in tests/e2b."""

import re
from pathlib import Path

import pytest

from support.e2b import SDKS, E2b

each_sdk = pytest.mark.parametrize("sdk", SDKS)


@each_sdk
@pytest.mark.parametrize("scenario", [
    pytest.param("sandboxes.createConnectAndKill", marks=pytest.mark.both_accounts),
    "sandboxes.listByMetadata", "sandboxes.timeouts", "sandboxes.metrics",
    "sandboxes.pauseAndResume", "sandboxes.snapshotsAndForks", "sandboxes.whatIsNotServed",
    pytest.param("commands.streams", marks=pytest.mark.both_accounts),
    "commands.noOutputIsLost", "commands.backgroundAndSignals",
    pytest.param("commands.terminals", marks=pytest.mark.both_accounts), "commands.ports",
    pytest.param("files.readAndWrite", marks=pytest.mark.both_accounts),
    "files.entries", "files.watching", "files.signedUrls",
    "code.cells", "code.javascript", "code.contexts"])
def test_scenario(site, sdk, scenario):
    # The daemon looks for overdue workspaces at an eighth of this.
    site.configure(workspace_idle_timeout="8s")
    E2b(site).scenario(scenario, sdk=sdk)


@each_sdk
def test_plots_and_tables(site, sdk, science):
    E2b(site, "--python", science).scenario("code.plotsAndTables", sdk=sdk)


@each_sdk
def test_a_large_file_is_never_held_in_memory(site, sdk):
    e2b = E2b(site)
    e2b.scenario("files.largeFiles", 200, sdk=sdk)
    status = Path(f"/proc/{e2b.team.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 50 * 1024


def test_no_command_slips_past_a_pause(site):
    E2b(site).scenario("sandboxes.commandsBesideAPause")


def test_an_upload_that_does_not_fit_leaves_the_old_file(site):
    E2b(site, "--file-size", "1M").scenario("files.fullDisk")


def test_more_streams_than_a_key_has_mcp_calls(site):
    site.configure(max_live_workspaces=200)
    e2b = E2b(site, "--memory", "256M", limits=("--workspaces", "140", "--memory", "40G"))
    e2b.scenario("sandboxes.manyAtOnce", 140)
    assert not site.workspaces()
