#include <nlohmann/json.hpp>

#include "cli/policy_options.h"
#include "cli/program.h"
#include "client/captured_run.h"
#include "mcp/analysis/program.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct AnalyzeOptions {
  bool json = false;
  std::string workspace;
  std::optional<std::string> detail;
  std::optional<std::string> path;
};

Result<Json> run_analyzer(const Locations& locations, const AnalyzeOptions& options) {
  if (options.workspace.empty())
    return invalid("the workspace's id is empty", "sandbox-ctl list shows them");
  const RunRequest request{
      .workspace_id = options.workspace,
      .caller = make_caller(TRY(PolicyOptions().resolve(locations, "/")), locations),
      .command = analyzer::command_for({.detail = options.detail.value_or(""),
                                        .path = options.path.value_or(""),
                                        .whole = true}),

      .joins_running = true};
  const CapturedRun run = TRY(run_captured(TRY(connect_to_daemon(locations)), request, {},
                                           TRY(analyzer::sealed_program())));
  return analyzer::answer_in(run.report, run.output);
}

bool fits_a_line(const Json& value) {
  return value.is_primitive() || std::ranges::all_of(value, [&](const Json& element) {
           return element.is_primitive() ||
                  (value.is_object() && element.is_array() && fits_a_line(element));
         });
}

std::string as_line(const Json& value) {
  if (value.is_primitive())
    return printable(value.is_string() ? value.get<std::string>() : dump_json(value));
  std::vector<std::string> parts;
  for (const auto& [key, element] : value.items())
    parts.push_back(cat(value.is_object() ? printable(key) + "=" : "", as_line(element)));
  return join(parts, value.is_object() ? "  " : ", ");
}

void add_outline(std::string& text, const Json& value, const std::string& indent) {
  constexpr std::size_t kLongestLine = 120;
  for (const auto& [key, element] : value.items()) {
    if (element.is_structured() && element.empty()) continue;
    const std::string label = cat(indent, value.is_object() ? printable(key) + ":" : "-");
    const std::string line = fits_a_line(element) ? as_line(element) : "";
    if (element.is_primitive() || (!line.empty() && line.size() <= kLongestLine)) {
      text += cat(label, ' ', line, '\n');
    } else {
      text += label + '\n';
      add_outline(text, element, indent + "  ");
    }
  }
}

Result<int> analyze(const Locations& locations, const AnalyzeOptions& options) {
  const Json answer = TRY(run_analyzer(locations, options));
  if (options.json) {
    print_listing(true, answer, {});
    return 0;
  }
  std::string text;
  add_outline(text, answer["analysis"], "");
  print(text);
  for (const Json& warning : member(answer, "warnings")) print_note(as_line(warning));
  return 0;
}

}  // namespace

void add_analyze_command(Commands& commands) {
  static const std::string parts = "One part in full: " + join(analysis::kParts, ", ");
  auto& options = commands.options<AnalyzeOptions>();
  CommandLine& command =
      commands.add("analyze", "Say what a workspace's project is, and how to build and test it",
                   analyze, options);
  command.required("ID", options.workspace, "The workspace");
  command.value("--detail", "PART", options.detail, parts);
  command.value("--path", "DIR", options.path, "Only this folder of the project");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace sandboxd
