#!/usr/bin/env python3
"""Installs the chart into a real API server, which has no kubelet and so runs nothing.

Usage: check_chart.py BUILD_FOLDER FOLDER_OF_KUBERNETES_PROGRAMS
"""

import json
import os
import secrets
import sys
from pathlib import Path
from typing import Any

from helm_chart import RELEASE, helm, render
from isolation import attempt, await_that, run, run_isolated, start
from scene import require

TOOLS = Path(sys.argv[2])
KUBECTL = TOOLS / "kubectl"
EVERY_OTHER_VALUE: dict[str, object] = {
    "keys": "", "clusterSecret": "", "existingSecret": "mine", "webUrl": "", "e2b": False,
    "replicas": 2, "retired": [f"{RELEASE}-2"], "options": ["--memory", "1G"], "drainSeconds": 0,
    "settings": {"pool_size": 2}, "imagePullSecrets": ["login"], "podAnnotations": {"a": "b"},
    "nodeSelector": {"pool": "sandboxes"}, "tolerations": [{"operator": "Exists"}]}
# Each with a word of the refusal.
BAD_VALUES: list[tuple[dict[str, object], str]] = [
    ({"image": "untagged"}, "/image"), ({"publicUrl": "http://plain.example.org"}, "/publicUrl"),
    ({"webUrl": "apps"}, "/webUrl"), ({"replicas": 0}, "/replicas"), ({"replica": 3}, "'replica'"),
    ({"clusterSecret": "short"}, "/clusterSecret"), ({"clusterSecret": ""}, "give clusterSecret"),
    ({"keys": "sbx_key"}, "/keys"), ({"keys": ""}, "give keys"),
    ({"existingSecret": "mine"}, "either"), ({"options": ["--no-auth"]}, "/options"),
    ({"retired": [f"{RELEASE}-0"]}, "is retired"), ({"volume": {"size": "big"}}, "/volume/size"),
    ({"drainSeconds": -1}, "/drainSeconds"), ({"seccompProfile": "/a.json"}, "/seccompProfile")]
# A text of the rendered chart, what spoils it, and a word of the refusal.
BREAKAGES = [("hostUsers: false", "hostUsers: true", "procMount"),
             ("privileged: false", "privileged: true", "disallowed by cluster policy"),
             ("readinessProbe", "readynessProbe", "unknown field"),
             ("{name: tmp, mountPath", "{name: absent, mountPath", "Not found")]


def start_api_server(folder: Path) -> None:
    token, key, tokens = secrets.token_hex(16), folder / "accounts.key", folder / "tokens.csv"
    tokens.write_text(f"{token},admin,admin,system:masters\n")
    run("openssl", "genrsa", "-out", key)
    start(folder / "etcd.log", TOOLS / "etcd", "--data-dir", folder / "etcd")
    start(folder / "apiserver.log", TOOLS / "kube-apiserver",
          "--etcd-servers=http://127.0.0.1:2379", f"--cert-dir={folder}",
          "--bind-address=127.0.0.1", "--advertise-address=192.0.2.1",
          "--service-cluster-ip-range=198.51.100.0/24", f"--token-auth-file={tokens}",
          "--service-account-issuer=https://issuer.invalid", f"--service-account-key-file={key}",
          f"--service-account-signing-key-file={key}", "--allow-privileged=false")
    os.environ["KUBECONFIG"] = str(folder / "kubeconfig")
    Path(os.environ["KUBECONFIG"]).touch(0o600)
    run(KUBECTL, "config", "set-cluster", "own", "--server=https://127.0.0.1:6443",
        f"--certificate-authority={folder}/apiserver.crt", "--tls-server-name=kubernetes")
    run(KUBECTL, "config", "set-credentials", "own", f"--token={token}")
    run(KUBECTL, "config", "set-context", "own", "--cluster=own", "--user=own")
    run(KUBECTL, "config", "use-context", "own")
    # No controller is there to make the account that a pod needs.
    await_that("the API server is ready",
               lambda: attempt(KUBECTL, "create", "serviceaccount", "default").returncode == 0)


def admit_pod() -> Any:
    """Does what the StatefulSet's controller would, since a pod is checked more strictly."""
    spec = json.loads(run(KUBECTL, "get", "statefulset", RELEASE, "--output=json"))["spec"]
    pod = spec["template"] | {"apiVersion": "v1", "kind": "Pod"}
    pod["metadata"]["name"] = f"{RELEASE}-0"
    for claim in spec["volumeClaimTemplates"]:
        name = claim["metadata"]["name"]
        pod["spec"]["volumes"].append({"name": name, "persistentVolumeClaim": {"claimName": name}})
    return json.loads(run(KUBECTL, "create", "--dry-run=server", "--output=json", "--filename=-",
                          stdin=json.dumps(pod)))["spec"]


def check_accepted(verb: str, **values: object) -> None:
    run(KUBECTL, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors",
        "--server-side", "--force-conflicts", "--filename=-", stdin=render(TOOLS, **values).stdout)
    finished = helm(TOOLS, verb, **values)
    require(finished.returncode == 0, finished)
    pod = admit_pod()
    # A server drops the fields of a feature that is off, and says nothing.
    require(pod.get("hostUsers") is False
            and pod["containers"][0]["securityContext"].get("procMount") == "Unmasked", pod)


def main(folder: Path) -> None:
    for values, word in BAD_VALUES:
        finished = render(TOOLS, **values)
        require(finished.returncode != 0 and word in finished.stderr, (values, finished.stderr))
    start_api_server(folder)
    rendered = render(TOOLS).stdout
    for good, bad, word in BREAKAGES:
        require(good in rendered, f"the chart no longer has '{good}'")
        finished = attempt(KUBECTL, "create", "--dry-run=server", "--validate=strict",
                           "--filename=-", stdin=rendered.replace(good, bad))
        require(finished.returncode != 0 and word in finished.stderr, (bad, finished.stderr))
    check_accepted("install")
    check_accepted("upgrade", **EVERY_OTHER_VALUE)
    version = json.loads(run(KUBECTL, "get", "--raw=/version"))["gitVersion"]
    print(f"kube-apiserver {version} accepted an install, an upgrade and their pods, and refused "
          f"{len(BREAKAGES)} broken charts. Helm refused {len(BAD_VALUES)} sets of bad values.")


if __name__ == "__main__":
    run_isolated(main, Path(sys.argv[1], "chart-logs"))
