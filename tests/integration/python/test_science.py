"""Figures, tables and Manim, with the science environment."""

import base64
import struct

import pytest

from support.mcp import Server
from support.official_clients import drive
from support.site import ok

SCENE = "class Same(Scene):\n    def construct(self):\n        self.play(Create({}), run_time={})\n"
DECODE = ("import av\nframes = list(av.open({!r}).decode(video=0))\n"
          "len(frames), frames[-1].height, int(frames[-1].to_ndarray(format='rgb24').max()) > 200")


@pytest.fixture
def server(site, science):
    return Server(site, "--python", science)


def sizes(blocks):
    pictures = [base64.b64decode(block["data"]) for block in blocks if block["type"] == "image"]
    return [struct.unpack(">II", picture[16:24]) if picture[1:4] == b"PNG" else len(picture)
            for picture in pictures]


def finished(server, result):
    while result.get("status") == "running":
        result = server.call("manage_job", action="wait", job_id=result["job_id"])
    return result


def test_plots_belong_to_their_call(server):
    cells = ["import matplotlib.pyplot as plt\nplt.plot([1, 2]); plt.show()",
             "plt.plot([3, 1]); plt.show()\nfig, axes = plt.subplots(); axes.bar([1], [2])\nfig",
             "print('none')"]
    results = [server.with_blocks("execute", code=code) for code in cells]
    assert [len(sizes(blocks)) for _, blocks in results] == [1, 2, 0]
    (first, _), (second, _), (third, _) = results
    assert third["stdout"] == "none\n" and first["stderr"] == second["stderr"] == ""
    calls = [image["call_id"] for image in first["images"] + second["images"]]
    assert calls[0] != calls[1] == calls[2]
    plots = server.ok("list_artifacts", category="plots")["artifacts"]
    assert sorted(plot["call_id"] for plot in plots) == sorted(calls)
    assert len(sizes(server.with_blocks("read_artifact",
                                        artifact_id=plots[0]["artifact_id"])[1])) == 1
    assert server.ok("get_changes")["changes"] == []


def test_images_are_scaled_to_fit_and_frames_become_tables(server):
    _, blocks = server.with_blocks("execute", code=(
        "import io, os\nfrom PIL import Image\nImage.new('RGB', (4000, 1000)).show()\n"
        "display(Image.frombytes('RGB', (1500, 1500), os.urandom(6_750_000)))\n"
        "class Own:\n    def _repr_png_(self): return Image.new('L', (3, 2))._repr_png_()\nOwn()"))
    wide, noise, own = sizes(blocks)
    assert (wide, own) == ((1568, 392), (3, 2)) and noise <= 700_000
    _, blocks = server.with_blocks("execute", code=(
        "class Photo:\n    def _repr_jpeg_(self): return Image.new('L', (3136, 8))._repr_jpeg_()\n"
        "Photo()"))
    assert sizes(blocks) == [(1568, 4)]
    result, blocks = server.with_blocks("execute", code="for _ in range(11): display(Own())")
    assert len(sizes(blocks)) == 8 and "3 of the pictures" in result["warnings"][0]
    deep, = server.cell("import numpy\nImage.fromarray(numpy.uint16([[300, 30000, 60000]]))")[
        "artifacts"]
    assert server.value(f"list(Image.open({deep['path']!r}).tobytes())") == [0, 126, 255]
    table, = server.cell("import pandas as pd\npd.DataFrame({'n': range(999), 'x': float('nan'),"
                         "'when': pd.Timestamp(0), 'never': pd.NaT})")["tables"]
    assert (table["columns"], table["total_rows"]) == (["n", "x", "when", "never"], 999)
    assert table["rows"][1] == [1, None, "1970-01-01 00:00:00", None] and len(table["rows"]) == 50


@pytest.mark.parametrize("client", ["sdk", "modern"])
def test_a_whole_analysis_through_an_official_client(site, science, client):
    site.write("sales.csv", "month,units\n1,3\n2,5\n3,4\n")

    def calls(*calls):
        return drive(site, client, *calls, flags=["--python", science])["results"]

    loaded, plotted, saved = calls(
        ("execute", {"code": "import pandas as pd\nsales = pd.read_csv('sales.csv')\nsales"}),
        ("execute", {"code": "sales.plot(x='month');"}), ("manage_session", {"action": "save"}))
    assert loaded["structuredContent"]["tables"][0]["rows"] == [[1, 3], [2, 5], [3, 4]]
    assert len(sizes(plotted["content"])) == 1 and "sales" in saved["structuredContent"]["saved"]
    ok(site.ctl("stop"))
    found, rendered, decoded = calls(
        ("execute", {"code": "int(sales.units.sum())"}),
        ("create_manim_animation", {"code": SCENE.format("Square()", 1), "quality": "low"}),
        ("execute", {"code": "import glob, av\nvideo, = glob.glob('/.sandbox/*/*/1/*.mp4')\n"
                             "len(list(av.open(video).decode(video=0)))"}))
    assert found["structuredContent"]["result"] == "12"
    assert sizes(rendered["content"]) == [(854,
                                           480)] and decoded["structuredContent"]["result"] == "15"


def test_concurrent_renders_of_one_name_each_get_their_own_video(server):
    ids = [server.begin("tools/call", {
        "name": "create_manim_animation", "_meta": {"progressToken": seconds},
        "arguments": {"code": SCENE.format("Square()", seconds), "quality": "low_quality"}})
        for seconds in (1, 2)]
    results = [finished(server, server.outcome(id)) for id in ids]
    assert [server.value(DECODE.format(result["video_path"])) for result in results] == [
        (15, 480, True), (30, 480, True)]
    assert results[0]["scenes_found"] == ["Same"]
    assert any("Same" in message.get("params", {}).get("message",
                                                       "") for message in server.set_aside)
    assert len(server.ok("list_manim_animations")["animations"]) == 2
    gone = {"animation_id": results[0]["animation_id"]}
    assert server.ok("cleanup_manim_animation", **gone)["cleaned_count"] == 1
    assert server.error("cleanup_manim_animation", **gone)["type"] == "NotFoundError"
    assert server.ok("get_changes")["changes"] == []


@pytest.mark.parametrize("quality, height",
                         [("", 720), ("high", 1080), ("production_quality", 1440)])
def test_each_quality(server, quality, height):
    result = finished(server, server.call("create_manim_animation", quality=quality,
                                          code=SCENE.format("Square()", 0.2)))
    assert server.value(DECODE.format(result["video_path"]))[1] == height


def test_every_example_renders(site, science):
    server = Server(site, "--python", science, env={"MANIM_QUALITY": "low"})
    examples = server.ok("get_manim_examples")["examples"]
    still = ("config.save_last_frame = True\nclass Base(Scene):\n  def construct(self): "
             "self.draw()\n"
             "class Still(Base):\n  def draw(self): self.add(Dot())")
    result = finished(server, server.call(
        "create_manim_animation", code="\n".join([*(each["code"] for each in examples), still])))
    assert len(result["scenes_rendered"]) == len(examples) + 1 > 4
    for video in result["artifacts"]:
        assert server.value(DECODE.format(video["path"]))[1:] == (480, True), video


def test_failed_renders_say_why(site, science):
    server = Server(site, "--python", science, "--env", "PATH=/nowhere")

    def error(code, **arguments):
        return finished(server,
                        server.call("create_manim_animation", code=code, **arguments))["error"]

    assert "low_quality" in error("", quality="best")["hint"]
    assert error(SCENE.format("Dot()", 1), scene_name="Other")["hint"] == "its scenes are Same"
    failure = error(SCENE.format("Nothing()", 1))
    assert (failure["type"], failure["line"]) == ("NameError", 3)
    assert "texlive" in error(SCENE.format("MathTex('x')", 1))["hint"]
    assert server.ok("list_manim_animations")["animations"] == []


def test_a_missing_manim_is_named_and_a_virtualenvs_comes_first(site, bare_python, science):
    server = Server(site, "--python", bare_python)
    error = server.error("create_manim_animation", code="")
    assert error["type"] == "NotFoundError" and "manim is not installed" in error["message"]
    assert server.ok("get_execution_info")["manim_available"] is False
    site.write(".venv/bin/manim", "#!/bin/sh\necho the projects own >&2; exit 3", 0o755)
    result = Server(site, "--python", science).call("create_manim_animation", code="")
    assert result["stderr"] == "the projects own\n"


def test_the_manim_magic(server):
    printed = finished(server,
                       server.call("execute", code="%%manim low\n" + SCENE.format("Dot()", 0.2)))
    assert printed["stdout"].endswith("/Same.mp4\n")
    assert "1 animations" in server.cell("%manim")["stdout"]
