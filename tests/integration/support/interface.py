"""Finds what the programs offer, as the facts of facts.py."""

import json
import re

from . import interface_results as results
from .mcp import Server
from .site import TOP, ok
from .team import Member, Team, fetch

PROGRAMS = ["sandboxd", "sandbox-run", "sandbox-ctl", "sandbox-mcp", "sandbox-policy"]
# No listing has aliases, so these are tried. Add any that a new release brings.
TOOL_ALIASES = {"execute_shell": "shell_execute", "execute_python": "execute",
                "create_workspace": "create_sandbox_workspace",
                "destroy_workspace": "cleanup_workspace", "execute_manim": "create_manim_animation"}
ARGUMENT_ALIASES = {"workspace_id": ["session_id"], "command": ["script"],
                    "code": ["script", "manim_code"], "task_description": ["description"]}
# A value for each policy key that would refuse ["name"].
POLICY_VALUES = {
    "$schema": "schema.json", "version": 1, "description": "text", "extends": "strict",
    "memory": "1G", "cpus": 1, "pids": 99, "disk": "1G", "file_size": "1G", "io_bps": "1G",
    "timeout": "1m", "grace": "1s", "lifetime": "1d", "read_only": ["/usr:/data"],
    "read_write": ["project:/data"], "allow": ["ptrace"], "deny": ["ptrace"], "host_ports": [8080],
    "hosts": {"example.invalid": "192.0.2.1"}, "rootfs": "name", "as_root": False,
    "set": {"NAME": "value"}, "profile": "default"}


def operand_counts(usage):
    """How many operands a usage line allows, up to three."""
    words = [word for word in usage.split() if word.strip("[.]").isupper() and word != "[OPTIONS]"]
    least = sum(not word.startswith("[") for word in words)
    return range(least, 1 + (3 if "..." in usage else len(words)))


def command_line(site, program, *words):
    text = ok(site.host(site.programs / program, *words, "--help")).partition("\nExamples:")[0]
    subject, usage = " ".join([program, *words]), text.splitlines()[0]
    yield from ((subject, f"takes {count} operands") for count in operand_counts(usage))
    # The daemon has some options in its usage line alone.
    yield from ((subject, name) for name in re.findall(r"--\w+", usage))
    for typed in re.findall(r"^  (\S.*?)  +\S", text, re.MULTILINE):
        names, _, value = typed.partition(" ")
        if typed[0] == "-":
            yield from ((subject, name + " VALUE" * bool(value)) for name in names.split(","))
        elif typed[0].islower():
            yield from command_line(site, program, *words, typed)


def options(site):
    for program in PROGRAMS:
        yield from command_line(site, program)


def exit_codes(site):
    site.write("plain", "text")
    site.write("bad.json", '{"limts": {}}')
    for line in [
            *(f"{program} {flag}" for program in PROGRAMS
              for flag in ("--help", "--version", "--no-such-option")),
            "sandbox-run true", "sandbox-run sh -c 'exit 7'", "sandbox-run sh -c 'kill -TERM $$'",
            "sandbox-run --timeout 50ms sleep 60", "sandbox-run ./plain", "sandbox-run no-such",
            "sandbox-run --memory 32M python3 -c 'b\"x\" * 10**9; __import__(\"time\").sleep(60)'",
            "sandbox-run", "sandbox-run --policy bad.json true", "sandbox-run --apply false",
            "sandbox-run --apply touch made", "sandbox-ctl create --name w",
            "sandbox-ctl create . --name w", "sandbox-run --workspace w rm plain",
            "sandbox-ctl diff w", "echo user >plain; sandbox-ctl apply w",
            "sandbox-ctl apply w --force", "sandbox-ctl diff absent", "sandbox-ctl doctor",
            "sandbox-ctl config get absent", "sandbox-ctl stop", "sandbox-mcp </dev/null",
            "sandbox-policy check default", "sandbox-policy check bad.json",
            "sandbox-policy diff default default", "sandbox-policy diff default strict",
            "sandbox-policy explain default mount", "sandbox-policy export default --oci"]:
        finished = site.host("sh", "-c", line, env={"PATH": f"{site.programs}:{site.env['PATH']}"})
        yield line, f"exits with {finished.returncode}"


def settings(site):
    """A key counts only if the programs take it."""
    for key, value in site.listed("config", "show").items():
        if site.ctl("config", "set", key, value).returncode == 0:
            yield "config", key
    schema = json.loads((TOP / "policies/policy.schema.json").read_text())
    for name, section in schema["properties"].items():
        for key in section.get("properties", [None]):
            value = POLICY_VALUES.get(key or name, ["name"])
            file = site.policy(**{name: {key: value} if key else value})
            if site.host(site.programs / "sandbox-policy", "show", file).returncode == 0:
                yield "policy", f"{name}.{key}" if key else name
    for name in "default", "strict", "debug":
        if site.host(site.programs / "sandbox-policy", "show", name).returncode == 0:
            yield "built-in policy", name


def arguments(schema, prefix=""):
    for name, field in schema.get("properties", {}).items():
        yield f"{prefix}{name}: {field['type']}"
        if name in schema.get("required", []):
            yield f"requires {prefix}{name}"
        if "enum" in field:
            yield from (f"{prefix}{name} = {choice}" for choice in field["enum"])
        elif field["type"] == "string":
            yield f"{prefix}{name} = any"
        if "items" in field:
            yield f"{prefix}{name}[]: {field['items']['type']}"
            yield from arguments(field["items"], f"{prefix}{name}[].")


def tools(site):
    server = Server(site)

    def refusal(tool, argument):
        """An alias is refused a bad value in the same words as what it stands for."""
        reply = server.request("tools/call", {"name": tool, "arguments": {argument: [[]]}})
        return json.dumps(reply.get("result", {}).get("content"))

    for tool in server.request("tools/list")["result"]["tools"]:
        name, schema = tool["name"], tool["inputSchema"]
        yield from ((name, fact) for fact in ["is a tool", *arguments(schema)])
        # A viewer's key may use only these.
        if tool.get("annotations", {}).get("readOnlyHint"):
            yield name, "is read-only"
        for argument in schema.get("properties", {}):
            for alias in ARGUMENT_ALIASES.get(argument, []):
                if refusal(name, alias).replace(alias, argument) == refusal(name, argument):
                    yield name, f"{argument} is also {alias}"
    for alias, name in TOOL_ALIASES.items():
        if refusal(alias, "unknown") == refusal(name, "unknown"):
            yield name, f"is also {alias}"
    for toolset in "core", "workspace", "python", "artifacts", "manim", "web", "plans":
        listed = Server(site, "--toolsets", toolset).request("tools/list")["result"]["tools"]
        yield from ((tool["name"], f"is in {toolset}") for tool in listed)


def routes(site):
    team = Team(site)
    member = team.member("ada")
    member.sh("true")
    for method in "GET", "HEAD":
        for path in "/healthz", "/metrics":
            for who, headers in ("no key", {}), ("a key", member.headers):
                status = fetch(team.base + path, method, headers=headers).status
                yield f"{method} {path}", f"with {who}: {status}"
    metrics = fetch(team.base + "/metrics", headers=member.headers).text
    yield from (("GET /metrics", line) for line in re.findall(r"^# TYPE (.*)", metrics, re.M))
    listing = member.modern("tools/list")
    yield "POST /mcp", f"with a key: {member.post(*listing).status}"
    yield "POST /mcp", f"with no key: {Member(team).post(*listing).status}"
    for version in "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25":
        session = member.open_session(version)
        status = member.post({"id": 1, "method": "tools/list"}, session).status
        yield "POST /mcp", f"in a session of {version}: {status}"
    status = fetch(team.url, "DELETE", headers=member.headers | session).status
    yield "DELETE /mcp", f"in a session: {status}"


PARTS = {"options": options, "exit_codes": exit_codes, "settings": settings, "tools": tools,
         "routes": routes, "reports": results.of_programs, "results": results.of_tools,
         "science_results": results.of_science_tools}
