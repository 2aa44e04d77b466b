"""The operations on artifacts."""

from __future__ import annotations

import base64
import codecs
import contextlib
import json
import math
import os
import subprocess
import time
from collections import defaultdict

from . import pictures
from .artifact_store import Store, copy_path, described, hash_of, listing, open_regular
from .call import TYPE_CHECKING, Call, Refusal

if TYPE_CHECKING:
    from .call import Record
    from .server import Server

PAGE = 20_000
# In base64 this stays within what clients take as one message.
LARGEST_WHOLE = 6 << 20


def record(server: Server, changes: str, call_id: str) -> Record:
    """`changes` is the daemon's, with one byte of a path in each character."""
    survey = json.loads(changes)
    recorded, warnings = [], []
    with Store(server.retention) as store:
        for change in survey.get("files", []):
            path = os.fsdecode(change["path"].encode("latin-1"))
            if change.get("unsure") and not store.at_path(path):
                continue
            try:
                if artifact := store.add_file(path, change.get("is_new", False),
                                              change.get("was_changed", 0), call_id):
                    recorded.append(artifact)
            except FileNotFoundError:
                pass
            except OSError as error:
                warnings.append(f"{path} was not kept as an artifact: {error}")
    if survey.get("incomplete"):
        warnings.append("there are too many changed files, so not all were kept as artifacts")
    return listing(recorded) | ({"warnings": warnings[-5:]} if warnings else {})


def record_changes(server: Server, call: Call) -> Record:
    try:
        result = record(server, call.source, call.id)
    except (Refusal, OSError) as error:
        return {"warnings": [f"the changed files were not kept as artifacts: {error}"]}
    if call.request.get("report_artifacts"):
        result["artifact_report"] = report(server, call)
    return result


def _newest_first(server: Server, category: str = "") -> list[Record]:
    with Store(server.retention) as store:
        return [artifact for artifact in reversed(store.artifacts)
                if category in ("", artifact["category"])]


def list_artifacts(server: Server, call: Call) -> Record:
    artifacts = _newest_first(server, call.request.get("category", ""))
    offset = call.request.get("offset", 0)
    page = listing(artifacts[offset:], PAGE)
    if page.pop("artifacts_omitted", 0):
        page["next_offset"] = offset + len(page["artifacts"])
    return page | {"total_artifacts": len(artifacts)}


def _summed_up(server: Server, listed_bytes: int) -> Record:
    artifacts = _newest_first(server)
    groups = defaultdict(list)
    for artifact in artifacts:
        groups[artifact["category"]].append(artifact)
    categories = {
        name: {"count": len(group), "size": sum(each["versions"][-1]["size"] for each in group),
               **(listing(group, listed_bytes // len(groups)) if listed_bytes else {})}
        for name, group in sorted(groups.items())}
    size = sum(category["size"] for category in categories.values())
    parts = ", ".join(f"{name} {category['count']}" for name, category in categories.items())
    return {"total_artifacts": len(artifacts), "total_size": size, "categories": categories,
            "summary": f"{parts}; {size} bytes in all" if artifacts else "no artifacts"}


def report(server: Server, _: Call) -> Record:
    return _summed_up(server, 0)


def categorize(server: Server, _: Call) -> Record:
    return _summed_up(server, PAGE)


def _is_unchanged(path: str, version: Record) -> bool:
    try:
        with open_regular(path) as file:
            return bool(hash_of(file) == version["sha256"])
    except OSError:
        return False


def _locate(server: Server, call: Call) -> tuple[str, Record]:
    with Store(server.retention) as store:
        artifact = store.find(call.request["artifact_id"])
    versions = {version["version"]: version for version in artifact["versions"]}
    version = versions.get(call.request.get("version", max(versions)))
    if version is None:
        raise Refusal("NotFoundError", f"{artifact['name']} has no such version",
                      f"its versions are {', '.join(map(str, versions))}")
    path = copy_path(artifact, version) if version["is_copied"] else artifact["path"]
    if not version["is_copied"] and not _is_unchanged(path, version):
        raise Refusal("NotFoundError", f"{path} has changed, and was too large to keep a copy of")
    return path, described(artifact, version) | {"versions": list(versions), "stored_path": path}


def _as_content(content: bytes, is_all: bool) -> tuple[Record, int]:
    """Also gives how many of the bytes it took."""
    with contextlib.suppress(UnicodeDecodeError):
        text, taken = codecs.utf_8_decode(content, "strict", is_all)
        if "\0" not in text:
            return {"content": text, "encoding": "utf-8"}, taken
    taken = len(content) if is_all else len(content) * 3 // 4
    return {"content": base64.b64encode(content[:taken]).decode(), "encoding": "base64"}, taken


def read_page(server: Server, call: Call) -> Record:
    path, result = _locate(server, call)
    offset = call.request.get("offset")
    with open_regular(path) as file:
        if result["mime_type"].startswith("image/") and offset is None:
            if image := pictures.for_message(file.read(64 << 20), result["mime_type"]):
                return result | {"images": [image | {"call_id": result["call_id"]}]}
        file.seek(offset := offset or 0)
        content, taken = _as_content(file.read(PAGE), offset + PAGE >= result["size"])
    if offset + taken < result["size"]:
        result["next_offset"] = offset + taken
    return result | content


def read_whole(server: Server, call: Call) -> Record:
    path, result = _locate(server, call)
    if result["size"] > LARGEST_WHOLE:
        raise Refusal("ResourceLimitError", f"{result['name']} is too large for one message",
                      f"copy {path} out with sandbox-ctl cp")
    with open_regular(path) as file:
        return result | _as_content(file.read(LARGEST_WHOLE), True)[0]


def _is_in_git(path: str) -> bool:
    command = ["git", "--literal-pathspecs", "ls-files", "--", os.path.basename(path)]
    try:
        return bool(subprocess.run(command, cwd=os.path.dirname(path), capture_output=True).stdout)
    except OSError:
        return False


def _is_only_output(server: Server, artifact: Record) -> bool:
    """False for whatever may be a part of the project. "other" has the code of most languages."""
    path = artifact["path"]
    return bool(artifact["made_by_call"] and artifact["category"] not in ("code", "other")
                and server.daemon.is_addition(path)
                and _is_unchanged(path, artifact["versions"][-1]) and not _is_in_git(path))


def clean(server: Server, call: Call) -> Record:
    request = call.request
    newest = time.time() - request.get("max_age_hours", -math.inf) * 3600
    deleted, kept = [], []
    with Store(server.retention) as store:
        chosen = [artifact for artifact in store.artifacts
                  if request.get("category", "") in ("", artifact["category"])
                  and request.get("animation_id") in (None, artifact.get("animation_id"))
                  and artifact["versions"][-1]["time"] <= newest]
        if "animation_id" in request and not chosen:
            raise Refusal("NotFoundError", "there is no such animation",
                          "list_manim_animations shows them")
        for artifact in chosen:
            if (path := artifact["path"]) and os.path.lexists(path):
                if _is_only_output(server, artifact):
                    os.unlink(path)
                    deleted.append(path)
                else:
                    kept.append(path)
            store.remove(artifact)
    return {"cleaned_count": len(chosen), "deleted_files": deleted[:50], "kept_files": kept[:50]}
