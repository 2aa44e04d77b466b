#include "mcp/analysis/program.h"

#include <nlohmann/json.hpp>

#include "base/programs.h"

namespace sandboxd::analyzer {
namespace {

constexpr const char* kProgramName = "sandbox-analyze";
constexpr std::size_t kLongestAbout = 4 * kKiB;

}  // namespace

Command command_for(const Query& query) {
  Command command{.arguments = {kProgramName, "--cache", cat(kDataFolder, "/analysis")},
                  .open_files = kAmpleOpenFiles,
                  .sends_program = true};
  const auto add = [&](const char* option, std::string value) {
    if (!value.empty())
      command.arguments.insert(command.arguments.end(), {option, std::move(value)});
  };
  add("--detail", query.detail);
  add("--path", query.path);
  add("--offset", query.offset == 0 ? "" : cat(query.offset));
  add("--about", query.about.substr(0, kLongestAbout));
  if (query.whole) command.arguments.emplace_back("--whole");
  return command;
}

Result<Fd> sealed_program() { return make_sealed_file(kProgramName, analyze_program(), true); }

Result<Json> answer_in(const Report& report, const JobOutput& output) {
  auto answer = parse_json(output.standard_output);
  if (answer && member(*answer, "error").is_object()) {
    const Json& error = member(*answer, "error");
    return invalid(text_member(error, "message"), text_member(error, "hint"));
  }
  if (report.exit_status() != 0) {
    Error error = failure_of(report).while_doing("the analysis was cut short");
    if (report.reason.empty()) error.remedy = truncate_middle(output.standard_error, kKiB);
    return fail(std::move(error));
  }
  if (!answer || !member(*answer, "analysis").is_object())
    return fail(ErrorKind::execution, "the analyser's answer cannot be read", "try again");
  return answer;
}

}  // namespace sandboxd::analyzer
