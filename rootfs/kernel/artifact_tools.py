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
from .artifact_store import Store, copy_path, describe_artifact, hash_of, listing, open_regular
from .call import TYPE_CHECKING, Call, Daemon, Refusal

if TYPE_CHECKING:
    from .call import Record
    from .context import Context, Retention

PAGE_SIZE = 20_000
# This many bytes, in base64, still fit in the largest message that clients accept.
MAX_READ_SIZE = 6 << 20


def record(retention: Retention, changes: str, call_id: str) -> Record:
    """Stores changed files. `changes` is the daemon's JSON, with one path byte per character."""
    parsed = json.loads(changes)
    recorded, warnings = [], []
    with Store(retention) as store:
        for change in parsed.get("files", []):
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
    if parsed.get("incomplete"):
        warnings.append("there are too many changed files, so not all were kept as artifacts")
    return listing(recorded) | ({"warnings": warnings[-5:]} if warnings else {})


def record_changes(context: Context, call: Call) -> Record:
    try:
        result = record(context.retention, call.source, call.id)
    except (Refusal, OSError) as error:
        return {"warnings": [f"the changed files were not kept as artifacts: {error}"]}
    if call.request.get("report_artifacts"):
        result["artifact_report"] = report(context, call)
    return result


def _newest_first(retention: Retention, category: str = "") -> list[Record]:
    with Store(retention) as store:
        return [artifact for artifact in reversed(store.artifacts)
                if category in ("", artifact["category"])]


def list_artifacts(context: Context, call: Call) -> Record:
    artifacts = _newest_first(context.retention, call.request.get("category", ""))
    offset = call.request.get("offset", 0)
    page = listing(artifacts[offset:], PAGE_SIZE)
    if page.pop("artifacts_omitted", 0):
        page["next_offset"] = offset + len(page["artifacts"])
    return page | {"total_artifacts": len(artifacts)}


def _summarize(retention: Retention, listed_bytes: int) -> Record:
    artifacts = _newest_first(retention)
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


def report(context: Context, _: Call) -> Record:
    return _summarize(context.retention, 0)


def categorize(context: Context, _: Call) -> Record:
    return _summarize(context.retention, PAGE_SIZE)


def _is_unchanged(path: str, version: Record) -> bool:
    try:
        with open_regular(path) as file:
            return bool(hash_of(file) == version["sha256"])
    except OSError:
        return False


def _locate(retention: Retention, call: Call) -> tuple[str, Record]:
    with Store(retention) as store:
        artifact = store.find(call.request["artifact_id"])
    versions = {version["version"]: version for version in artifact["versions"]}
    version = versions.get(call.request.get("version", max(versions)))
    if version is None:
        raise Refusal("NotFoundError", f"{artifact['name']} has no such version",
                      f"its versions are {', '.join(map(str, versions))}")
    path = copy_path(artifact, version) if version["is_copied"] else artifact["path"]
    if not version["is_copied"] and not _is_unchanged(path, version):
        raise Refusal("NotFoundError", f"{path} has changed, and was too large to keep a copy of")
    return path, describe_artifact(artifact, version) | {
        "versions": list(versions), "stored_path": path}


def _as_content(content: bytes, is_final: bool) -> tuple[Record, int]:
    """Encodes the bytes as text or base64. Also returns how many bytes were consumed."""
    with contextlib.suppress(UnicodeDecodeError):
        text, consumed = codecs.utf_8_decode(content, "strict", is_final)
        if "\0" not in text:
            return {"content": text, "encoding": "utf-8"}, consumed
    consumed = len(content) if is_final else len(content) * 3 // 4
    encoded = base64.b64encode(content[:consumed]).decode()
    return {"content": encoded, "encoding": "base64"}, consumed


def read_page(context: Context, call: Call) -> Record:
    path, result = _locate(context.retention, call)
    offset = call.request.get("offset")
    with open_regular(path) as file:
        if result["mime_type"].startswith("image/") and offset is None:
            if image := pictures.for_message(file.read(64 << 20), result["mime_type"]):
                return result | {"images": [image | {"call_id": result["call_id"]}]}
        file.seek(offset := offset or 0)
        content, consumed = _as_content(file.read(PAGE_SIZE), offset + PAGE_SIZE >= result["size"])
    if offset + consumed < result["size"]:
        result["next_offset"] = offset + consumed
    return result | content


def read_whole(context: Context, call: Call) -> Record:
    path, result = _locate(context.retention, call)
    if result["size"] > MAX_READ_SIZE:
        raise Refusal("ResourceLimitError", f"{result['name']} is too large for one message",
                      f"copy {path} out with sandbox-ctl cp")
    with open_regular(path) as file:
        return result | _as_content(file.read(MAX_READ_SIZE), True)[0]


def _is_in_git(path: str) -> bool:
    command = ["git", "--literal-pathspecs", "ls-files", "--", os.path.basename(path)]
    try:
        return bool(subprocess.run(command, cwd=os.path.dirname(path), capture_output=True).stdout)
    except OSError:
        return False


def _is_only_output(daemon: Daemon, artifact: Record) -> bool:
    """True if the file is only a call's output, and cannot be part of the project.

    The category "other" is excluded because most languages' source files fall into it.
    """
    path = artifact["path"]
    return bool(artifact["made_by_call"] and artifact["category"] not in ("code", "other")
                and daemon.is_addition(path)
                and _is_unchanged(path, artifact["versions"][-1]) and not _is_in_git(path))


def clean(context: Context, call: Call) -> Record:
    request = call.request
    newest = time.time() - request.get("max_age_hours", -math.inf) * 3600
    deleted, kept = [], []
    with Store(context.retention) as store:
        chosen = [artifact for artifact in store.artifacts
                  if request.get("category", "") in ("", artifact["category"])
                  and request.get("animation_id") in (None, artifact.get("animation_id"))
                  and artifact["versions"][-1]["time"] <= newest]
        if "animation_id" in request and not chosen:
            raise Refusal("NotFoundError", "there is no such animation",
                          "list_manim_animations shows them")
        for artifact in chosen:
            if (path := artifact["path"]) and os.path.lexists(path):
                if _is_only_output(context.daemon, artifact):
                    os.unlink(path)
                    deleted.append(path)
                else:
                    kept.append(path)
            store.remove(artifact)
    return {"cleaned_count": len(chosen), "deleted_files": deleted[:50], "kept_files": kept[:50]}
