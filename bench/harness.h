// What the comparisons share: a private daemon, whole-process timing, and a table of ratios.
#pragma once

#include <functional>

#include "base/fd.h"
#include "base/json.h"

namespace sandboxd::bench {

using Words = std::vector<std::string>;

// A scratch folder with its own SANDBOX_HOME, and a project in it as the current folder.
class Scene {
 public:
  explicit Scene(const std::string& programs);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene();

  [[nodiscard]] std::string program(std::string_view name) const;
  [[nodiscard]] const std::string& folder() const { return folder_; }

 private:
  std::string programs_;
  std::string folder_;
};

// The body of main. The first argument is the folder of the programs.
int run_benchmark(int count, char** arguments, const std::function<void(const Scene&)>& body);

// These end the benchmark if anything fails: a failure is often faster than the work.
[[noreturn]] void give_up(const std::string& why);
template <class T>
T must(Result<T> result) {
  if (!result) give_up(result.error().describe());
  return *std::move(result);
}
pid_t spawn(Words command, int input, int output);
void run(const Words& command);
std::string output_of(const Words& command);

// A sandbox-mcp, spoken to over its pipes.
class McpClient {
 public:
  explicit McpClient(const Words& command);
  McpClient(const McpClient&) = delete;
  McpClient& operator=(const McpClient&) = delete;
  ~McpClient();

  // The line of the response, which must be a success. `arguments` is JSON.
  std::string call(std::string_view tool, std::string_view arguments);

 private:
  std::string exchange(std::string_view method, std::string_view params);

  Pipe requests_;
  Pipe responses_;
  pid_t server_;
  int next_id_ = 1;
};

struct Samples {
  std::vector<double> milliseconds;

  void time(const std::function<void()>& action);
  [[nodiscard]] double percentile(double fraction) const;
  [[nodiscard]] double median() const { return percentile(0.5); }
};

// 30,000 files of 0.1 to 8K, two folders deep.
void make_large_tree(const std::string& top);

void print_heading(std::string_view peer);
// It also adds a line of JSON to the file that BENCH_RESULTS names. `fraction` picks the
// percentile.
void print_ratio(std::string_view measure, const Samples& ours, const Samples& peer, double target,
                 double fraction = 0.5);

}  // namespace sandboxd::bench
