#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/chunk.h"
#include "base/files.h"
#include "base/path.h"
#include "cli/policy_options.h"
#include "cli/program.h"
#include "client/client.h"
#include "client/workspace_json.h"
#include "tools/attach/apply_report.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct ReviewOptions {
  bool json = false;
  bool stat = false;
  std::optional<std::string> digest;
  ApplyRequest request;
};

// A workload wrote these lines, so control characters are escaped before they reach the terminal.
std::string for_terminal(std::string_view line, bool in_header) {
  std::string text;
  for (std::size_t tab = 0; (tab = line.find('\t')) != std::string_view::npos;
       line.remove_prefix(tab + 1))
    text += printable(line.substr(0, tab)) + "\t";
  text += printable(line);
  const char* colour = nullptr;
  if (text.starts_with('+')) colour = "32";
  if (text.starts_with('-')) colour = "31";
  if (text.starts_with('@')) colour = "36";
  if (in_header) colour = "1";
  return colour == nullptr || !environment_value("NO_COLOR").empty()
             ? text + "\n"
             : cat("\x1b[", colour, 'm', text, "\x1b[m\n");
}

Result<> print_patch(const Fd& patch) {
  const bool on_terminal = isatty(STDOUT_FILENO) == 1;
  const std::span<char> chunk = chunk_buffer();
  std::string pending;
  bool in_header = false;
  for (off_t offset = 0;
       const ssize_t count = pread(patch.get(), chunk.data(), chunk.size(), offset);
       offset += count) {
    TRY(check(count, "read the patch"));
    pending.append(chunk.data(), static_cast<std::size_t>(count));
    const std::string whole_lines = pending.substr(0, pending.rfind('\n') + 1);
    pending.erase(0, whole_lines.size());
    std::string text = on_terminal ? "" : whole_lines;
    for (const std::string_view line :
         split(on_terminal ? whole_lines : std::string_view(), '\n')) {
      in_header = line.starts_with("diff --git ") ||
                  (in_header && !line.starts_with("@@") && !line.starts_with("GIT"));
      text += for_terminal(line, in_header);
    }
    TRY(write_all(STDOUT_FILENO, text));
  }
  return {};
}

std::vector<std::vector<std::string>> stat_rows(const Changes& changes) {
  std::vector<std::vector<std::string>> rows;
  for (const Change& change : changes.listed) {
    const bool is_folder = S_ISDIR(change.new_mode != 0 ? change.new_mode : change.old_mode);
    rows.push_back(
        {std::string(name_of(change.status)),
         S_ISREG(change.new_mode) ? format_size(change.size) : "",
         cat(change.path, is_folder ? "/" : "", change.is_protected ? "  (protected)" : "",
             change.conflict ? "  (conflict)" : "")});
  }
  return rows;
}

Result<int> diff(const Locations& locations, const ReviewOptions& options) {
  const ChangesRequest request{options.request.workspace_id, options.request.paths,
                               !options.stat && !options.json,
                               TRY(PolicyOptions().resolve(locations, "/"))};
  const Fd daemon = TRY(connect_to_daemon(locations));
  TRY(send_request(daemon, request));
  Received<Reply> reply = TRY(receive_reply(daemon));
  Changes changes = TRY(expect<Changes>(std::move(reply.message)));
  if (request.patch) {
    TRY(print_patch(reply.descriptors.at(0)));
    changes.count = changes.listed.size();
  } else {
    print_listing(options.json, public_json(changes), stat_rows(changes));
  }
  if (options.json) return 0;
  for (const std::string& warning : changes.warnings) print_note(warning);
  if (const std::string summary = summary_of_unlisted(changes); !summary.empty())
    print_note(summary);
  if (changes.count + changes.commits > 0 && isatty(STDERR_FILENO) == 1)
    print_note("to apply exactly this, give apply --digest " + changes.digest);
  return 0;
}

Result<int> apply(const Locations& locations, const ReviewOptions& options) {
  ApplyRequest request = options.request;
  if (options.digest == "")
    return invalid("the digest is empty", "sandbox-ctl diff --json gives it");
  request.digest = options.digest.value_or("");
  request.policy = TRY(PolicyOptions().resolve(locations, "/"));
  const Applied applied = TRY(ask<Applied>(locations, request));
  if (options.json) print_listing(true, public_json(applied), {});
  TRY(report_applied(request, applied, options.json));
  return 0;
}

}  // namespace

void add_review_commands(Commands& commands) {
  auto& options = commands.options<ReviewOptions>();
  CommandLine& showing = commands.add(
      "diff", "Print a workspace's changes as a patch that git apply takes", diff, options);
  CommandLine& applying =
      commands.add("apply", "Write a workspace's changes to its source", apply, options);
  for (CommandLine* command : {&showing, &applying}) {
    command->required("ID", options.request.workspace_id, "The workspace");
    command->values(
        "PATH", "", options.request.paths,
        "Only these, from the project's top folder; ignored files come only when named");
    command->flag("--json", options.json, "Print JSON");
  }
  showing.flag("--stat", options.stat, "List the changed paths instead");
  applying.flag("--force", options.request.force,
                "Overwrite paths that have changed in the source too");
  applying.flag("--include-protected", options.request.include_protected,
                "Also write files that the host may run, such as git hooks");
  applying.value("--digest", "HASH", options.digest,
                 "Write nothing unless the changes are still those with this digest");
}

}  // namespace sandboxd
