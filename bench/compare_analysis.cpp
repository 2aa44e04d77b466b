// analyze_codebase against tokei on the same trees, in the same run: the counts, and then the time.
// Usage: compare-analysis FOLDER_OF_PROGRAMS [TREE...]

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/path.h"
#include "bench/harness.h"

namespace sandboxd::bench {
namespace {

constexpr int kRounds = 5;
constexpr double kTolerancePercent = 2;
// A main language has at least this share of a tree's code.
constexpr double kMainShare = 0.05;

// From its table, whose rows end with files, lines, code, comments and blanks. Code that is
// embedded in another language has rows of its own, which are left out.
std::map<std::string, double> code_lines_by_tokei() {
  const std::string table = output_of({"tokei"});
  std::map<std::string, double> code;
  for (const std::string_view row : split(table, '\n')) {
    const auto words = split(row, ' ');
    if (words.size() < 6 || words[0] == "|-" || words[0] == "Total") continue;
    if (const auto lines = parse_number<double>(words[words.size() - 3]))
      code[join(std::span(words).first(words.size() - 5), " ")] = *lines;
  }
  return code;
}

Json ask(McpClient& client, std::string_view tool, const Json& arguments) {
  return must(parse_json(client.call(tool, dump_json(arguments))))["result"]["structuredContent"];
}

void compare_counts(const Json& languages) {
  const std::map<std::string, double> theirs = code_lines_by_tokei();
  double total = 0;
  for (const auto& [language, lines] : theirs) total += lines;
  for (const auto& [language, lines] : theirs) {
    if (lines < kMainShare * total) continue;
    const double ours = languages.value(language, Json::object()).value("code", 0.0);
    const double percent = 100 * (ours - lines) / lines;
    std::printf("%-44s %16.0f    %16.0f    %+6.2f%% %6.0f%% %s\n",
                cat("code lines of ", language).c_str(), ours, lines, percent, kTolerancePercent,
                std::abs(percent) <= kTolerancePercent ? "met" : "MISSED");
  }
}

void compare_times(McpClient& client, const std::string& kind, const Json& workspace) {
  const auto call = [&](const char* tool, Json arguments) {
    arguments["workspace_id"] = workspace;
    return ask(client, tool, arguments);
  };
  const std::string edited =
      call("analyze_codebase", {{"detail", "complexity"}})["analysis"]["complexity"]["hot_spots"]
          .at(0)["file"];
  Samples peer;
  Samples first;
  Samples repeat;
  for (int round = 0; round < kRounds; ++round) {
    peer.time([] { run({"tokei"}); });
    call("shell_execute", {{"command", "rm -r /.sandbox/analysis"}});
    first.time([&] { call("analyze_codebase", {}); });
    // The edits land in the workspace, and the tree stays as it is.
    call("shell_execute", {{"command", cat("echo >>'", edited, "'")}});
    // As after an agent's turn, the edit is old enough to be cached, so the cache is written too.
    std::this_thread::sleep_for(Millis(100));
    repeat.time([&] { call("analyze_codebase", {}); });
  }
  print_ratio(kind + ": the default analysis", first, peer, 1.5);
  print_ratio(kind + ": a repeat, after one edit", repeat, peer, 0.2);
  call("cleanup_workspace", {});
}

void compare_on(const Scene& scene, const std::string& tree) {
  must(check(chdir(tree.c_str()), tree));
  McpClient client({scene.program("sandbox-mcp")});
  print_heading("tokei on " + name_of(tree));
  const Json live = ask(client, "analyze_codebase", {{"detail", "languages"}});
  compare_counts(live["analysis"]["languages"]);
  compare_times(client, "live", live["workspace_id"]);
  const Json clone = ask(client, "create_sandbox_workspace", Json::object());
  sync();
  compare_times(client, "clone", clone["workspace_id"]);
}

}  // namespace

}  // namespace sandboxd::bench

int main(int count, char** arguments) {
  using namespace sandboxd;
  // The scene changes the current folder.
  const std::string here = current_folder().value_or("/");
  return bench::run_benchmark(count, arguments, [&](const bench::Scene& scene) {
    if (count <= 2) {
      // A copy, since the files that are edited must be the user's own.
      bench::run({"cp", "-r", "/usr/include", scene.folder()});
      sync();
      bench::compare_on(scene, scene.folder() + "/include");
    }
    for (int index = 2; index < count; ++index)
      bench::compare_on(scene, absolute_path(arguments[index], here));
  });
}
