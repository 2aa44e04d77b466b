#include "mcp/analysis/symbols.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/chunk.h"
#include "base/environment.h"
#include "base/fd.h"
#include "base/path.h"

namespace sandboxd::analysis {
namespace {

constexpr std::uint64_t kLargestTaggedFile = 512 * kKiB;
constexpr std::size_t kMostTagOutput = 32 * kMiB;
constexpr std::size_t kMostSymbolBytes = 16 * kKiB;
constexpr std::size_t kLongestSymbol = 120;
constexpr auto kCtagsTimeout = std::chrono::seconds(15);

// Never picks a program inside the project, even if PATH lists it. Analysis must run no project
// code.
Result<std::string> find_ctags() {
  const std::string project = TRY(current_folder());
  for (const char* name : {"ctags-universal", "universal-ctags", "ctags"}) {
    for (const std::string& path : programs_on_path(name)) {
      const auto real = real_path(path);
      if (real && !is_within(path, project) && !is_within(*real, project)) return *real;
    }
  }
  return fail(ErrorKind::not_found, "Universal Ctags is not installed");
}

Result<std::string> read_with_timeout(const Fd& pipe) {
  const Clock::time_point deadline = Clock::now() + kCtagsTimeout;
  const std::span<char> buffer = chunk_buffer();
  std::string output;
  while (output.size() < kMostTagOutput && wait_readable(pipe.get(), deadline)) {
    const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
    TRY(check(count, "read from ctags"));
    if (count == 0) return output;
    output.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return fail(ErrorKind::resource_limit, "ctags took too long, or said too much");
}

Result<std::string> run_ctags(std::vector<std::string> arguments) {
  Pipe output = TRY(make_pipe());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.writer.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  std::array<char*, 1> no_variables{};
  const int error = posix_spawn(&child, arguments[0].c_str(), &actions, nullptr,
                                exec_array(arguments).data(), no_variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_with_errno(error, "start " + arguments[0]);
  output.writer.reset();
  auto text = read_with_timeout(output.reader);
  if (!text) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (!text || status == 0) return text;
  return fail(ErrorKind::execution, arguments[0] + " failed: it may not be Universal Ctags");
}

bool is_main_kind(std::string_view kind, const File& file) {
  constexpr std::array<std::string_view, 12> kKinds{"class",   "struct", "interface", "trait",
                                                    "enum",    "union",  "type",      "alias",
                                                    "typedef", "func",   "function",  "method"};
  // Ctags uses "member" for Python's methods, but also for other languages' fields.
  return std::ranges::count(kKinds, kind) > 0 ||
         (kind == "member" && file.language()->imports == ImportStyle::python);
}

struct Tag {
  std::string_view kind;
  std::string_view name;
  std::string_view line;
};

// Ctags calls a JavaScript function a class if it uses `this` or gets a prototype, and may tag a
// name again at each such place.
void add_tag(std::vector<Tag>& tags, Tag tag, std::string_view language, std::string_view source) {
  if (tag.kind == "member") tag.kind = "method";
  const bool is_guess = language == "JavaScript" && tag.kind == "class" &&
                        !source.contains("class ") && !source.contains("class{");
  if (is_guess) tag.kind = "function";
  if (is_guess && (!source.contains("function") || source.contains(".prototype"))) return;
  const auto same = std::ranges::find_if(
      tags, [&](const Tag& known) { return known.name == tag.name && known.line == tag.line; });
  if (same == tags.end()) {
    tags.push_back(tag);
  } else if (tag.kind == "method") {
    *same = tag;
  }
}

}  // namespace

Result<std::size_t> add_symbols(Tree& tree, std::span<const std::size_t> files) {
  // The "./" prefix stops Ctags from reading a file name as an option.
  std::map<std::string, File*, std::less<>> wanted;
  for (const std::size_t number : files) {
    File& file = tree.files[number];
    if (file.is_program() && !file.content->symbols && file.stamp.size <= kLargestTaggedFile &&
        printable(file.path) == file.path)
      wanted.emplace("./" + file.path, &file);
  }
  if (wanted.empty()) return 0;
  // Without --options=NONE, Ctags would load option files from the project.
  std::vector<std::string> arguments{TRY(find_ctags())};
  for (const char* option : {"--options=NONE", "--sort=no", "--links=no", "--extras=-{anonymous}",
                             "-x", "--_xformat=%F\t%K\t%N\t%n\t%l\t%.200C"})
    arguments.emplace_back(option);
  for (const auto& [path, file] : wanted) arguments.push_back(path);
  const std::string output = TRY(run_ctags(std::move(arguments)));
  for (const auto& [path, file] : wanted) {
    file->content->symbols.emplace();
    file->content->is_saved = false;
  }
  constexpr std::size_t kMostTagsInFile = 1000;
  std::map<File*, std::vector<Tag>> tags;
  for (const std::string_view line : split(output, '\n')) {
    const auto fields = split(line, '\t');
    const auto found = fields.size() >= 6 ? wanted.find(fields[0]) : wanted.end();
    if (found != wanted.end() && is_main_kind(fields[1], *found->second) &&
        fields[2].size() <= kLongestSymbol && tags[found->second].size() < kMostTagsInFile)
      add_tag(tags[found->second], {fields[1], fields[2], fields[3]}, fields[4], fields[5]);
  }
  for (const auto& [file, found] : tags) {
    std::string& symbols = *file->content->symbols;
    for (const Tag& tag : found) {
      if (symbols.size() < kMostSymbolBytes)
        symbols += cat(tag.kind, ' ', tag.name, ':', tag.line, '\n');
    }
  }
  return wanted.size();
}

}  // namespace sandboxd::analysis
