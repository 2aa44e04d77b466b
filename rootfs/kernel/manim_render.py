"""Renders Manim scenes, each call in a folder of its own, and keeps the videos as artifacts."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from importlib.machinery import PathFinder

from . import LIBRARY_PATH, PACKAGE, bundle, pictures
from .artifact_store import Store, describe_artifact, listing
from .call import TYPE_CHECKING, Call, Refusal, shorten
from .storage import random_id

if TYPE_CHECKING:
    from .call import Record
    from .context import Context

# Each quality's letter in Manim's --quality option.
QUALITIES = {"low": "l", "medium": "m", "high": "h", "production": "p"}
MAX_PREVIEWS = 4
LATEX_HINT = ("Tex, MathTex and the numbers on axes need LaTeX: the user can install texlive, "
              "texlive-latex-extra and dvisvgm on the host; or use Text")


def find_manim(project: str) -> list[str] | None:
    """Returns the command that runs Manim, preferring a virtualenv's to the system's."""
    own = [sys.executable, "-m", "manim"] if PathFinder.find_spec("manim", LIBRARY_PATH) else None
    if own and sys.prefix != sys.base_prefix:
        return own
    for folder in (f"{project}/.venv", f"{project}/venv", os.environ.get("VIRTUAL_ENV")):
        if folder and os.access(program := f"{folder}/bin/manim", os.X_OK):
            return [program]
    on_path = shutil.which("manim")
    # A pyenv shim proves nothing: it exists if any of pyenv's Python versions has the program.
    return own or ([on_path] if on_path and "/shims/" not in on_path else None)


def parse_quality(given: str) -> str:
    name = given or os.environ.get("MANIM_QUALITY") or "medium"
    quality = name.strip().lower().removesuffix("_quality")
    if quality not in QUALITIES:
        setting = "quality" if given else "MANIM_QUALITY"
        raise Refusal("InvalidArgumentError", f"{setting}: there is no quality {name[:40]!r}",
                      f"use {', '.join(f'{known}_quality' for known in QUALITIES)}")
    return quality


def _run(command: list[str], scene: str, context: Context) -> tuple[Record, list[Record]]:
    """Runs Manim. Returns the driver's overall outcome, and its event for each video."""
    outcome: Record = {}
    videos = []
    reader, writer = os.pipe()
    environment = {"SANDBOX_RENDER_EVENTS": str(writer), "SANDBOX_RENDER_SCENE": scene}
    with open(reader) as events, open(writer, "w") as child_end:
        manim = subprocess.Popen(command, env=os.environ | environment, pass_fds=[writer],
                                 cwd=context.project, stdin=subprocess.DEVNULL)
        child_end.close()
        try:
            for event in map(json.loads, events):
                if "progress" in event:
                    context.call.report_progress(event["progress"])
                elif "video" in event:
                    videos.append(event)
                else:
                    outcome |= event
        except BaseException:
            manim.kill()
            raise
        finally:
            status = manim.wait()
    if status != 0 or not outcome:
        raise Refusal("CommandExecutionError", f"Manim ended with status {status}", "see stderr")
    return outcome, videos


def _with_hint(error: Record) -> Record:
    lacks_latex = error["type"] == "FileNotFoundError" and re.search(
        r"latex|dvisvgm", error["message"])
    if lacks_latex:
        error["message"] = f"LaTeX is not installed ({error['message']})"
    return error | {"message": shorten(error["message"], 1000),
                    "traceback": shorten(error["traceback"], 5000),
                    "hint": LATEX_HINT if lacks_latex else "get_manim_examples has working scenes"}


def _store_videos(context: Context, videos: list[Record], quality: str) -> Record:
    animation = {"animation_id": random_id("anim"), "quality": f"{quality}_quality"}
    kept, images = [], []
    with Store(context.retention) as store:
        for video in videos:
            with open(video["video"], "rb") as file:
                kept.append(store.add_copy(
                    file, os.path.basename(video["video"]),
                    animation | {"category": "manim", "scene": video["scene"]}, context.call.id))
    for video in videos[:MAX_PREVIEWS]:
        with open(video["preview"], "rb") as file:
            if image := pictures.for_message(file.read(), "image/png"):
                images.append(image | {"call_id": context.call.id, "scene": video["scene"]})
    return animation | listing(kept) | {
        "video_path": describe_artifact(kept[0])["path"], "images": images,
        "scenes_rendered": [video["scene"] for video in videos]}


def render(context: Context, source: str, quality: str, scene: str) -> Record:
    quality = parse_quality(quality)
    manim = find_manim(context.project)
    if manim is None:
        raise Refusal("NotFoundError", f"manim is not installed for {sys.executable}, or on PATH",
                      "the user can build the science environment of docs/python.md, and start "
                      "sandbox-mcp with its --python")
    with tempfile.TemporaryDirectory(prefix=".render-", dir="/var/tmp") as folder:
        for name, content in (("scene.py", source.encode()),
                              ("driver.py", bundle.sources[f"{PACKAGE}.manim_driver"])):
            with open(f"{folder}/{name}", "wb") as file:
                file.write(content)
        outcome, videos = _run(
            [*manim, "render", f"--quality={QUALITIES[quality]}", f"--media_dir={folder}/media",
             "--disable_caching", "--progress_bar=none", "--verbosity=ERROR", "--silent",
             f"{folder}/driver.py"], scene, context)
        if "error" in outcome:
            outcome["error"] = _with_hint(outcome["error"])
        if videos or "error" in outcome:
            return outcome | (_store_videos(context, videos, quality) if videos else {})
    found = outcome["scenes_found"]
    return outcome | {"error": Refusal(
        "InvalidArgumentError", f"the code has no scene{f' {scene[:64]!r}' if found else ''}",
        f"its scenes are {', '.join(found)}" if found
        else "define a subclass of Scene with a construct method").error}


def create(context: Context, call: Call) -> Record:
    return render(context, call.source, call.request["quality"], call.request["scene_name"])


def list_animations(context: Context, _: Call) -> Record:
    groups = defaultdict(list)
    with Store(context.retention) as store:
        for artifact in store.artifacts:
            if "animation_id" in artifact:
                groups[artifact["animation_id"]].append(artifact)
    animations = [{"animation_id": name, "quality": videos[0]["quality"],
                   "scenes": [video["scene"] for video in videos],
                   "video_path": describe_artifact(videos[0])["path"],
                   "size": sum(describe_artifact(video)["size"] for video in videos),
                   "created": describe_artifact(videos[0])["created"]}
                  for name, videos in reversed(groups.items())]
    return {"animations": animations[:80], "total_animations": len(animations)}
