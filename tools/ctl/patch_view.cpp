#include "tools/ctl/patch_view.h"

#include <sys/stat.h>

#include "base/chunk.h"
#include "base/path.h"
#include "cli/program.h"
#include "client/workspace_json.h"

namespace sandboxd {

namespace {

std::string coloured(const std::string& text, const char* colour) {
  static const bool is_wanted = isatty(STDOUT_FILENO) == 1 && environment_value("NO_COLOR").empty();
  return colour == nullptr || !is_wanted ? text : cat("\x1b[", colour, 'm', text, "\x1b[m");
}

std::string paint_line(std::string_view line, bool in_header) {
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
  return coloured(text, colour) + "\n";
}

}  // namespace

std::string PatchPainter::paint(std::string_view lines) {
  std::string text;
  for (const std::string_view line : split(lines, '\n')) {
    in_header_ = line.starts_with("diff --git ") ||
                 (in_header_ && !line.starts_with("@@") && !line.starts_with("GIT"));
    text += paint_line(line, in_header_);
  }
  return text;
}

Result<> print_patch(const Fd& patch, const Pager& pager) {
  const bool on_terminal = isatty(STDOUT_FILENO) == 1;
  const std::span<char> chunk = chunk_buffer();
  std::string pending;
  PatchPainter painter;
  for (off_t offset = 0;
       const ssize_t count = pread(patch.get(), chunk.data(), chunk.size(), offset);
       offset += count) {
    TRY(check(count, "read the patch"));
    pending.append(chunk.data(), static_cast<std::size_t>(count));
    const std::string whole_lines = pending.substr(0, pending.rfind('\n') + 1);
    pending.erase(0, whole_lines.size());
    pager.write(on_terminal ? painter.paint(whole_lines) : whole_lines);
  }
  return {};
}

std::string label_of(const Change& change) {
  const bool is_folder = S_ISDIR(change.new_mode != 0 ? change.new_mode : change.old_mode);
  return cat(change.renamed_from, change.renamed_from.empty() ? "" : " => ", change.path,
             is_folder ? "/" : "", change.is_protected ? "  (protected)" : "",
             change.conflict ? "  (conflict)" : "", change.merged ? "  (merged)" : "");
}

std::string format_stat(const Changes& changes, bool for_person) {
  std::vector<std::vector<std::string>> rows;
  std::uint64_t added = 0;
  std::uint64_t removed = 0;
  for (const Change& change : changes.listed) {
    std::string amount = S_ISREG(change.new_mode) ? format_size(change.size) : "";
    if (change.lines_added) amount = cat('+', *change.lines_added, " -", change.lines_removed);
    added += change.lines_added.value_or(0);
    removed += change.lines_removed;
    rows.push_back({std::string(change.renamed_from.empty() ? name_of(change.status) : "renamed"),
                    amount, label_of(change)});
  }
  std::string table = format_table(rows);
  if (!for_person || rows.empty()) return table;

  // The colours come after the padding, which would count their bytes.
  std::string text;
  for (std::size_t row = 0; const std::string_view line : split(table, '\n')) {
    const Change& change = changes.listed[row++];
    const char* colour = change.status == ChangeStatus::deleted ? "31" : nullptr;
    if (change.status == ChangeStatus::added && change.renamed_from.empty()) colour = "32";
    text += coloured(std::string(line), change.conflict || change.is_protected ? "1;33" : colour) +
            "\n";
  }
  return cat(text, count_of(rows.size(), "change"), ", ", coloured(cat('+', added), "32"), ' ',
             coloured(cat('-', removed), "31"), '\n');
}

}  // namespace sandboxd
