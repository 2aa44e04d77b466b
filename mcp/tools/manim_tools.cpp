#include "mcp/tools/job_result.h"
#include "mcp/tools/python_link.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

struct Example {
  const char* name;
  const char* description;
  const char* code;
};

// None of these examples needs LaTeX.
constexpr std::array kExamples{
    Example{"shapes", "Draws a shape, and turns it into another.", R"(from manim import *

class Shapes(Scene):
    def construct(self):
        shape = Triangle(color=TEAL, fill_opacity=0.6).scale(2)
        self.play(Create(shape))
        self.play(Transform(shape, Circle(radius=2, color=GOLD, fill_opacity=0.6)))
)"},
    Example{"text", "Writes a title, and underlines it.", R"(from manim import *

class Heading(Scene):
    def construct(self):
        title = Text("Made in a sandbox", gradient=(BLUE, GREEN))
        self.play(Write(title))
        self.play(Create(Underline(title)))
)"},
    Example{"graph", "Plots a function, and moves a dot along it.", R"(from manim import *

class DampedWave(Scene):
    def construct(self):
        axes = Axes(x_range=[0, 10], y_range=[-1, 1, 0.5], tips=False)
        wave = axes.plot(lambda t: np.exp(-t / 4) * np.cos(2 * t), color=YELLOW)
        self.add(axes)
        self.play(Create(wave), MoveAlongPath(Dot(color=RED), wave), run_time=2)
)"},
    Example{"tracker", "Keeps a line attached to a changing value.", R"(from manim import *

class ClockHand(Scene):
    def construct(self):
        angle = ValueTracker(0)
        hand = always_redraw(lambda: Line(ORIGIN, rotate_vector(2 * UP, -angle.get_value())))
        self.add(Circle(radius=2.2, color=GREY), hand)
        self.play(angle.animate.set_value(TAU), run_time=2)
)"},
    Example{"three_d", "Turns a cube in space.", R"(from manim import *

class TurningCube(ThreeDScene):
    def construct(self):
        self.set_camera_orientation(phi=65 * DEGREES, theta=30 * DEGREES)
        self.play(Rotate(Cube(side_length=3, stroke_width=2), PI / 2))
)"},
};

ToolResult examples() {
  ToolResult result;
  for (const auto& [name, description, code] : kExamples)
    result.data["examples"].push_back(
        {{"name", name}, {"description", description}, {"code", code}});
  return result;
}

Result<ToolResult> render(const PythonLink& python, const Call& call) {
  const Json& given = call.arguments;
  return python.in_helper(
      call,
      {"manim_render.create",
       {{"quality", given.value("quality", "")}, {"scene_name", given.value("scene_name", "")}},
       {.source = given["code"], .timeout = TRY(timeout_argument(given))}});
}

}  // namespace

void add_manim_tools(Tools& tools, const PythonLink& python) {
  using enum ParameterType;
  tools.push_back({
      .name = "create_manim_animation",
      .toolset = "manim",
      .description = "Renders Manim scenes to videos, which become artifacts, and shows a frame of "
                     "each. Manim's names need no import. A render that still runs after 45 s "
                     "returns a job_id: follow it with manage_job.",
      .parameters =
          {{.name = "code",
            .description = "Python that defines one or more scenes.",
            .required = true,
            .aliases = {"manim_code", "script"}},
           {"quality", string,
            "low_quality, medium_quality (the default), high_quality or production_quality."},
           {"scene_name", string, "Only this scene; by default all."},
           {"timeout", number, "Seconds until it is stopped; 600 by default."},
           workspace_parameter()},
      .aliases = {"execute_manim"},
      .handler = [&python](Call& call) { return render(python, call); },
  });
  tools.push_back({
      .name = "list_manim_animations",
      .toolset = "manim",
      .description = "Lists the rendered animations, newest first.",
      .parameters = {workspace_parameter()},
      .read_only = true,
      .handler =
          [&python](Call& call) {
            return without_streams(python.in_helper(call, {"manim_render.list_animations"}));
          },
  });
  tools.push_back({
      .name = "cleanup_manim_animation",
      .toolset = "manim",
      .description = "Removes an animation's videos.",
      .parameters = {{"animation_id", string, "The animation.", true}, workspace_parameter()},
      .destructive = true,
      .handler =
          [&python](Call& call) {
            return without_streams(python.in_helper(
                call,
                {"artifact_tools.clean", call.arguments, {.summary = "cleanup_manim_animation"}}));
          },
  });
  tools.push_back({
      .name = "get_manim_examples",
      .toolset = "manim",
      .description = "Gives short scenes that create_manim_animation can render as they are.",
      .read_only = true,
      .handler = [](Call& /*call*/) -> Result<ToolResult> { return examples(); },
  });
}

}  // namespace sandboxd::mcp
