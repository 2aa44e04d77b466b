#!/usr/bin/env python3
"""Prints docs/tools.md from the tool list of the sandbox-mcp that is named."""

import json
import subprocess
import sys
from typing import Any

HEADING = """# Tools

This page is generated from the tools' declarations. [MCP](mcp.md) describes their results."""


def list_tools(server: str) -> Any:
    requests = [{"id": 1, "method": "initialize"}, {"id": 2, "method": "tools/list"}]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests)
    output = subprocess.check_output([server], input=lines, text=True)
    return json.loads(output.splitlines()[1])["result"]["tools"]


def rows(schema: Any, prefix: str = "") -> list[str]:
    lines = []
    required = schema.get("required", [])
    for name in sorted(schema.get("properties", {}), key=lambda name: name not in required):
        field = schema["properties"][name]
        kind = ", ".join(f"`{choice}`" for choice in field.get("enum", [])) or field["type"]
        need = " (required)" if name in required else ""
        lines.append(f"| `{prefix}{name}`{need} | {kind} | {field['description']} |")
        lines += rows(field.get("items", {}), f"{name}[].")
    return lines


def main(server: str) -> None:
    print(HEADING)
    for tool in list_tools(server):
        print(f"\n## {tool['name']}\n\n{tool['description']}")
        if lines := rows(tool["inputSchema"]):
            print("\n| Argument | Type | Meaning |\n|---|---|---|", *lines, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
