"""The chart, with values that are made up."""

import json
import subprocess
from pathlib import Path

from isolation import DEPLOY, attempt

RELEASE = "sandboxd"
VALUES: dict[str, object] = {
    "image": "registry.example.org/sandboxd:1", "publicUrl": "https://sandbox.example.org",
    "webUrl": "https://*.apps.example.org", "keys": "{}", "clusterSecret": "made-up-" * 4}


def helm(tools: Path, *command: str, **values: object) -> subprocess.CompletedProcess[str]:
    return attempt(tools / "helm", *command, RELEASE, DEPLOY / "chart", "--values=-",
                   stdin=json.dumps(VALUES | values))


def render(tools: Path, *options: str, **values: object) -> subprocess.CompletedProcess[str]:
    return helm(tools, "template", "--kube-version=1.33.0", *options, **values)
