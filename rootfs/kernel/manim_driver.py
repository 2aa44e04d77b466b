"""The file that Manim's own command is given, in whatever Python that runs on. It stands alone.

As it is imported, it renders the scenes of the scene.py beside it, and tells what happens as JSON
lines on a descriptor. Then it ends the process.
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


def tell(**event: object) -> None:
    events.write(json.dumps(event) + "\n")


def find_scenes() -> dict[str, Any]:
    module = sys.modules["scene"] = ModuleType("scene")
    module.__file__ = SCENE_FILE
    sys.path.insert(0, os.getcwd())
    # Not as a line of the file, whose numbers would then be wrong.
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

    def play_and_look(*animations: object, **options: object) -> None:
        play(*animations, **options)
        tell(progress=f"{name}: animation {scene.renderer.num_plays} is done")
        image, file = scene.renderer.camera.get_image().convert("RGB"), io.BytesIO()
        image.thumbnail((854, 854))
        image.save(file, "PNG")
        # The last frame is often empty. The one that compresses worst shows the most.
        previews[0] = max(previews[0], file.getvalue(), key=len)

    def hold_a_still() -> None:
        if scene.renderer.num_plays == 0:
            scene.wait(1)
        tear_down()

    scene.play, scene.tear_down = play_and_look, hold_a_still
    tell(progress=f"rendering {name}")
    scene.render()
    with open(preview := os.path.join(FOLDER, f"{name}.png"), "wb") as file:
        file.write(previews[0])
    tell(scene=name, video=str(scene.renderer.file_writer.movie_file_path), preview=preview)


def report(error: BaseException) -> None:
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if frame.filename != __file__]
    lines = [frame.lineno for frame in summary.stack if frame.filename == SCENE_FILE]
    kinds = {"syntax": SyntaxError, "import": ImportError, "runtime": BaseException}
    tell(error={"type": type(error).__name__, "message": str(error).replace(FOLDER + "/", ""),
                "category": next(name for name, kind in kinds.items() if isinstance(error, kind)),
                "line": lines[-1] if lines else getattr(error, "lineno", None),
                "traceback": "".join(summary.format()).replace(FOLDER + "/", "")})


def main() -> None:
    try:
        scenes = find_scenes()
        tell(scenes_found=list(scenes))
        chosen = os.environ["SANDBOX_RENDER_SCENE"]
        for name, kind in scenes.items():
            if chosen not in ("", name):
                continue
            try:
                with manim.tempconfig({"output_file": name, "preview": False, "format": "mp4",
                                       "save_last_frame": False}):
                    render(name, kind())
            except Exception:
                # It may be only a base for the others.
                if chosen or not kind.__subclasses__():
                    raise
    except BaseException as error:
        report(error)
    os._exit(0)


main()
