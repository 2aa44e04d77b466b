"""The script that is passed to the manim command.

Manim may use a different Python from the kernel's, so this file imports no kernel module. When
imported, it renders the scenes in the scene.py beside it, writes events to a descriptor as JSON
lines, and exits.
"""

from __future__ import annotations

import io
import json
import os
import sys
import traceback
from importlib import import_module
from types import ModuleType
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
SCENE_FILE = os.path.join(FOLDER, "scene.py")
manim: Any = import_module("manim")
events = open(int(os.environ["SANDBOX_RENDER_EVENTS"]), "w", buffering=1)


def emit(**event: object) -> None:
    events.write(json.dumps(event) + "\n")


def find_scenes() -> dict[str, Any]:
    module = sys.modules["scene"] = ModuleType("scene")
    module.__file__ = SCENE_FILE
    sys.path.insert(0, os.getcwd())
    # The import runs separately, because adding it to the file would shift the line numbers.
    exec("from manim import *", vars(module))
    with open(SCENE_FILE, "rb") as file:
        exec(compile(file.read(), SCENE_FILE, "exec", dont_inherit=True), vars(module))
    return {name: value for name, value in vars(module).items()
            if isinstance(value, type) and issubclass(value, manim.Scene)
            and value.__module__ == "scene"
            and getattr(value, "construct") is not manim.Scene.construct}


def render(name: str, scene: Any) -> None:
    previews = [b""]
    play, tear_down = scene.play, scene.tear_down

    def play_and_capture(*animations: object, **options: object) -> None:
        play(*animations, **options)
        emit(progress=f"{name}: animation {scene.renderer.num_plays} is done")
        image, file = scene.renderer.camera.get_image().convert("RGB"), io.BytesIO()
        image.thumbnail((854, 854))
        image.save(file, "PNG")
        # The last frame is often empty, so keep the largest PNG, which has the most detail.
        previews[0] = max(previews[0], file.getvalue(), key=len)

    def tear_down_with_still() -> None:
        if scene.renderer.num_plays == 0:
            scene.wait(1)
        tear_down()

    scene.play, scene.tear_down = play_and_capture, tear_down_with_still
    emit(progress=f"rendering {name}")
    scene.render()
    with open(preview := os.path.join(FOLDER, f"{name}.png"), "wb") as file:
        file.write(previews[0])
    emit(scene=name, video=str(scene.renderer.file_writer.movie_file_path), preview=preview)


def report(error: BaseException) -> None:
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if frame.filename != __file__]
    lines = [frame.lineno for frame in summary.stack if frame.filename == SCENE_FILE]
    kinds = {"syntax": SyntaxError, "import": ImportError, "runtime": BaseException}
    emit(error={"type": type(error).__name__, "message": str(error).replace(FOLDER + "/", ""),
                "category": next(name for name, kind in kinds.items() if isinstance(error, kind)),
                "line": lines[-1] if lines else getattr(error, "lineno", None),
                "traceback": "".join(summary.format()).replace(FOLDER + "/", "")})


def main() -> None:
    try:
        scenes = find_scenes()
        emit(scenes_found=list(scenes))
        chosen = os.environ["SANDBOX_RENDER_SCENE"]
        for name, kind in scenes.items():
            if chosen not in ("", name):
                continue
            try:
                with manim.tempconfig({"output_file": name, "preview": False, "format": "mp4",
                                       "save_last_frame": False}):
                    render(name, kind())
            except Exception:
                # A scene with subclasses may be only a base class, so its failure is ignored.
                if chosen or not kind.__subclasses__():
                    raise
    except BaseException as error:
        report(error)
    os._exit(0)


main()
