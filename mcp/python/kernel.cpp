#include "mcp/python/kernel.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/embed.h"
#include "base/path.h"
#include "mcp/python/kernel_stamp.h"

namespace sandboxd::python {
namespace {

EMBED_FILE(kernel_bundle, "rootfs/kernel.bundle")

// Picks the interpreter and executes it. Runs in the project's top folder. $1 is the configured
// interpreter or "", and the rest are the interpreter's arguments.
constexpr const char* kFindInterpreterScript = R"(python=${1:-$SANDBOX_PYTHON}; shift
if [ -z "$python" ]; then
  for folder in "$PWD/.venv" "$PWD/venv" "${VIRTUAL_ENV:-/nonexistent}"; do
    if [ -x "$folder/bin/python" ]; then
      export VIRTUAL_ENV="$folder" PATH="$folder/bin:$PATH"
      exec "$folder/bin/python" "$@"
    fi
  done
  for python in python3 python; do command -v $python >/dev/null && exec $python "$@"; done
  echo "there is no Python in the sandbox, which cells of any language need; the user can install one, or name one with --python" >&2
elif command -v "$python" >/dev/null; then
  exec "$python" "$@"
else
  echo "$python is not visible in the sandbox; the user can grant its folder with --ro" >&2
fi
exit 127)";

// Returns the code that loads the kernel. It defines no name in __main__, and any Python version
// can parse it.
std::string bootstrap(std::string_view reading, std::string_view entry) {
  return cat(R"(__import__("sys").hexversion < 0x3090000 and __import__("sys").exit(
  "the kernel needs Python 3.9 or later; the user can name one with --python")
(lambda bundle, loader: (
  eval(compile(bundle.split(b"\0")[1], "<sandbox kernel>", "exec"), loader),
  loader["start"](bundle, ")",
             entry, R"(")))()", reading, ", {})");
}

void activate(const std::string& prefix, const char* variable, Caller& caller) {
  Environment& environment = caller.environment;
  environment[variable] = prefix;
  environment["PATH"] =
      cat(prefix, "/bin:", environment.contains("PATH") ? environment["PATH"] : "/usr/bin:/bin");
}

// Adds the folder that install_package uses when it cannot install into the interpreter's own
// folders to PYTHONPATH and PATH.
void add_package_paths(Caller& caller) {
  const std::string folder = cat(kDataFolder, "/python");
  Environment& set = caller.policy.set_variables;
  std::string& modules = (set.contains("PYTHONPATH") ? set : caller.environment)["PYTHONPATH"];
  modules += cat(modules.empty() ? "" : ":", folder, "/packages");
  if (caller.environment.contains("PATH")) caller.environment["PATH"] += cat(':', folder, "/bin");
}

}  // namespace

Result<Settings> make_settings(const std::optional<std::string>& interpreter, const Config& config,
                               const PathContext& paths, Caller& caller) {
  Settings settings{interpreter.value_or(""), config.artifact_retention,
                    config.max_total_artifacts};
  if (interpreter == "") return invalid("--python: the path is empty");
  add_package_paths(caller);
  if (!interpreter) return settings;
  std::string& path = settings.interpreter;
  if (path.contains('/')) path = paths.resolve(path);
  if (path.contains('/') && path_exists(path + "/bin/python")) path += "/bin/python";
  // A console that joins the workspace and finds no kernel starts one with this interpreter.
  caller.environment["SANDBOX_PYTHON"] = path;
  if (!path.contains('/')) return settings;
  if (access(path.c_str(), X_OK) < 0 || path_exists(path + "/.")) {
    return invalid(cat("--python: ", path, " is not a program"),
                   "give the path of an interpreter, or of an environment");
  }
  const std::string prefix = parent_of(parent_of(path));
  if (path_exists(prefix + "/pyvenv.cfg")) activate(prefix, "VIRTUAL_ENV", caller);
  if (path_exists(prefix + "/conda-meta")) activate(prefix, "CONDA_PREFIX", caller);
  return settings;
}

ServiceStart service_start(const Settings& settings, Role role, const std::string& service) {
  return {
      .command = {.arguments = {"/bin/sh", "-c", kFindInterpreterScript, "sh", settings.interpreter,
                                "-u", "-c",
                                bootstrap(R"(__import__("os").read(0, 1 << 18)[4:])", "server"),
                                role == Role::kernel ? service : "",
                                cat(to_milliseconds(settings.artifact_retention) / 1000),
                                cat(settings.max_total_artifacts)},
                  .open_files = kAmpleOpenFiles},
      .greeting = std::string(kernel_bundle()),
      .unwatched_folders = {".git", ".hg", ".cache", ".gradle", ".ipynb_checkpoints", ".mypy_cache",
                            ".nox", ".npm", ".pytest_cache", ".ruff_cache", ".tox", "__pycache__",
                            "node_modules", "node-compile-cache", "site-packages"},
      .unwatched_marks = {"CACHEDIR.TAG", "CMakeCache.txt", "conda-meta", "pyvenv.cfg"}};
}

bool kernel_ended_before_call(const JobState& job) {
  return job.report && job.report->verdict != Verdict::cancelled && job.call &&
         job.call->service_ended && !job.call->started;
}

std::string why_it_ended(const Report& report) {
  if (!report.reason.empty()) return report.reason;
  return report.signal ? cat("Python crashed with signal ", *report.signal)
                       : cat("Python exited with status ", report.exit_status());
}

Result<Command> console_command(const Json& answer, bool for_a_program) {
  const Json parts = answer.is_object() ? answer.value("console", Json()) : Json();
  if (!parts.is_array() || parts.size() != 4 || !std::ranges::all_of(parts, &Json::is_string))
    return fail(ErrorKind::execution, "the kernel cannot open a console", "reset the session");
  return Command{
      .arguments = {parts[0], "-c",
                    bootstrap(R"(open(__import__("sys").argv.pop(1), "rb").read())", "console"),
                    parts[1], parts[2], parts[3], for_a_program ? "program" : "person"},
      .open_files = kAmpleOpenFiles};
}

}  // namespace sandboxd::python
