#include "base/base64.h"
#include "base/encoding.h"
#include "client/workspace_json.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

// Sends the request, and fills in the result fields that all four file tools share.
Result<FileReply> perform(DaemonLink& link, const Call& call, FileRequest request, Json& data) {
  const Json& arguments = call.arguments;
  request.workspace_id = TRY(link.workspace_of(call));
  request.path = path_from_text(arguments.value("path", ""));
  request.offset = arguments.value("offset", std::uint64_t{0});
  if (arguments.contains("limit")) request.limit = arguments["limit"];
  if (request.limit == 0)
    return invalid("limit: it must be 1 or more", "leave it out for the default");
  const auto has_nul = [](const auto& part) { return part.path.contains('\0'); };
  if (has_nul(request) || std::ranges::any_of(request.edits, has_nul))
    return invalid("a path cannot hold a NUL");
  if (arguments.contains("path") && request.path.empty() &&
      request.operation != FileOperation::search)
    return invalid("the path is empty");

  FileReply reply = TRY(link.ask<FileReply>(call, request));
  data["workspace_id"] = request.workspace_id;
  if (reply.next_offset) data["next_offset"] = *reply.next_offset;
  if (!reply.warnings.empty()) data["warnings"] = reply.warnings;
  add_both_changed(data, reply.both_changed);
  if (!reply.modified.empty()) data["files_modified"] = paths_as_json(reply.modified);
  return reply;
}

Result<ToolResult> read_file(DaemonLink& link, const Call& call) {
  ToolResult result;
  const FileReply reply = TRY(perform(link, call, {.operation = FileOperation::read}, result.data));
  result.data.update({{"path", call.arguments["path"]}, {"size", reply.size}});
  if (!reply.image_type.empty()) {
    result.data["mime_type"] = reply.image_type;
    result.images.push_back({reply.image_type, to_base64(reply.content)});
  } else if (reply.encoding.empty()) {
    result.data.update({{"content", to_base64(reply.content)}, {"encoding", "base64"}});
  } else {
    result.data.update(
        {{"content", reply.content}, {"encoding", reply.encoding}, {"total_lines", reply.lines}});
  }
  return result;
}

Result<ToolResult> write_file(DaemonLink& link, const Call& call) {
  const auto& content = call.arguments["content"].get_ref<const std::string&>();
  const std::string name = call.arguments.value("encoding", "utf-8");
  const auto encoding =
      static_cast<Encoding>(std::ranges::find(kEncodingNames, name) - kEncodingNames.begin());
  FileRequest request{
      .operation = FileOperation::write,
      .content = TRY(in_context(
          name == "base64" ? from_base64(content) : encode_text(content, encoding), "content"))};
  ToolResult result;
  const FileReply reply = TRY(perform(link, call, std::move(request), result.data));
  result.data["size"] = reply.size;
  return result;
}

Result<ToolResult> edit_files(DaemonLink& link, const Call& call) {
  FileRequest request{.operation = FileOperation::edit};
  for (const Json& edit : call.arguments["edits"])
    request.edits.push_back(
        {path_from_text(edit["path"].get<std::string>()), edit["old_text"], edit["new_text"]});
  if (request.edits.empty()) return invalid("there are no edits");
  ToolResult result;
  TRY(perform(link, call, std::move(request), result.data));
  return result;
}

Result<ToolResult> search_files(DaemonLink& link, const Call& call) {
  const FileRequest request{.operation = FileOperation::search,
                            .content = call.arguments.value("pattern", ""),
                            .glob = call.arguments.value("glob", ""),
                            .context = call.arguments.value("context", std::uint64_t{0})};
  if (request.context > kMostContextLines)
    return invalid(cat("context: it can be at most ", kMostContextLines),
                   "read more with read_file");
  ToolResult result{{{"matches", Json::array()}}};
  for (const Match& match : TRY(perform(link, call, request, result.data)).matches) {
    Json entry{{"path", path_as_text(match.path)}};
    if (match.line > 0) entry.update({{"line", match.line}, {"text", match.text}});
    if (match.line > 0 && request.context > 0)
      entry.update({{"before", match.before}, {"after", match.after}});
    result.data["matches"].push_back(std::move(entry));
  }
  return result;
}

}  // namespace

void add_file_tools(Tools& tools, DaemonLink& link) {
  using enum ParameterType;
  const Parameter path{"path", string, "Absolute, or from the project's top folder.", true};
  std::vector<std::string> encodings(kEncodingNames.begin(), kEncodingNames.end());
  encodings.emplace_back("base64");
  tools.push_back({
      .name = "read_file",
      .toolset = "workspace",
      .description = "Reads a file as the sandbox sees it, about 24K at a time. An image comes "
                     "back as an image, and another binary file as base64.",
      .parameters = {path,
                     {"offset", integer, "Lines to skip, or bytes of a binary file."},
                     {"limit", integer, "The most lines, or bytes, to read."},
                     workspace_parameter()},
      .read_only = true,
      .handler = [&link](Call& call) { return read_file(link, call); },
  });
  tools.push_back({
      .name = "write_file",
      .toolset = "workspace",
      .description = "Creates or replaces a file in the sandbox, and the folders above it.",
      .parameters =
          {path,
           {"content", string, "The whole content.", true},
           {"encoding", string,
            "How to store the text; utf-8 by default. With base64, the content is decoded.", false,
            encodings},
           workspace_parameter()},
      .handler = [&link](Call& call) { return write_file(link, call); },
  });
  tools.push_back({
      .name = "edit_files",
      .toolset = "workspace",
      .description = "Replaces text in one or more files of the sandbox, in order, all or none. "
                     "Each file keeps its line ends and encoding.",
      .parameters = {{.name = "edits",
                      .type = objects,
                      .description = "The replacements.",
                      .required = true,
                      .members = {path,
                                  {"old_text", string, "Text that occurs exactly once in the file.",
                                   true},
                                  {"new_text", string, "What takes its place.", true}}},
                     workspace_parameter()},
      .handler = [&link](Call& call) { return edit_files(link, call); },
  });
  tools.push_back({
      .name = "search_files",
      .toolset = "workspace",
      .description = "Finds lines that match a regular expression, or without one lists files. It "
                     "passes over .git, ignored files and binary content.",
      .parameters = {{"pattern", string,
                      "A Perl-compatible regular expression; start it with (?i) to ignore case."},
                     {"glob", string, "Only files that match, such as *.{c,h} or src/**/*.py."},
                     {"path", string,
                      "The folder or file to search, even an ignored one; by default the project."},
                     {"context", integer, "Lines to give before and after each match; at most 20."},
                     {"offset", integer, "Matches to skip: the last result's next_offset."},
                     {"limit", integer, "The most matches; 200 by default."},
                     workspace_parameter()},
      .read_only = true,
      .handler = [&link](Call& call) { return search_files(link, call); },
  });
}

}  // namespace sandboxd::mcp
