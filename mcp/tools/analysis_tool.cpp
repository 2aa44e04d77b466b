#include "client/workspace_json.h"
#include "mcp/analysis/program.h"
#include "mcp/tools/job_result.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {

Result<ToolResult> analyze(DaemonLink& link, const Call& call, const analyzer::Query& query) {
  const RunRequest request{
      .workspace_id = TRY(link.workspace_of(call)),
      .command = analyzer::command_for(query),
      .timeout = kDefaultTimeout,
      .job = JobOptions{.wait = kLongestWait, .label = "analysis", .excerpt = kModelExcerpt}};
  const Fd program = TRY(analyzer::sealed_program());
  const JobState job =
      TRY(expect<JobState>(TRY(link.exchange(call, request, std::array{program.get()})).message));
  if (!job.report) return job_result(job);
  Fd connection = TRY(link.borrow());
  const JobOutput output = TRY(whole_output(connection, job));
  link.give_back(std::move(connection));
  ToolResult result{TRY(analyzer::answer_in(*job.report, output))};
  result.data["workspace_id"] = request.workspace_id;
  add_both_changed(result.data, job.both_changed);
  return result;
}

void add_analysis_tool(Tools& tools, DaemonLink& link) {
  using enum ParameterType;
  tools.push_back({
      .name = "analyze_codebase",
      .toolset = "plans",
      .description =
          "Says what the project is: its languages, frameworks, dependencies, layout, "
          "entry points, most used modules and hot spots, and the commands that install, "
          "build, lint and test it. It runs none of the project's code, and a repeat "
          "reads only the files that changed.",
      .parameters = {{"detail",
                      string,
                      "Give this one part in full, not the overview.",
                      false,
                      {analysis::kParts.begin(), analysis::kParts.end()}},
                     {"path", string, "Only this folder of the project."},
                     {"offset", integer, "With detail: the last result's next_offset."},
                     workspace_parameter()},
      .read_only = true,
      .handler =
          [&link](Call& call) {
            const Json& given = call.arguments;
            return analyze(link, call,
                           {.detail = given.value("detail", ""),
                            .path = path_from_text(given.value("path", "")),
                            .offset = given.value("offset", std::uint64_t{0})});
          },
  });
}

}  // namespace sandboxd::mcp
