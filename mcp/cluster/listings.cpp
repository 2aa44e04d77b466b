#include "mcp/cluster/listings.h"

#include <algorithm>
#include <map>

#include "base/names.h"
#include "mcp/protocol/versions.h"
#include "mcp/tools/conventions.h"

namespace sandboxd::cluster {
namespace {

constexpr std::string_view kStatusTool = "get_sandbox_status";
constexpr std::string_view kHistoryTool = "get_execution_history";
constexpr std::size_t kPageBudget = 24 * kKiB;

// Each node's result, or the place in its journal, by the node's name.
using Results = std::map<std::string, Json>;
using Cursors = std::map<std::string, std::string>;

HttpRequest call_of(const HttpRequest& original, const std::string& tool, const Json& arguments) {
  const Json meta{{"io.modelcontextprotocol/protocolVersion", mcp::kModernVersion},
                  {"io.modelcontextprotocol/clientCapabilities", Json::object()}};
  return {"POST",
          "/mcp",
          {{{"Authorization", original.headers.get("authorization")},
            {"Content-Type", "application/json"},
            {"Accept", "application/json"},
            {"MCP-Protocol-Version", std::string(mcp::kModernVersion)},
            {"Mcp-Method", "tools/call"},
            {"Mcp-Name", tool}}},
          dump_json({{"jsonrpc", "2.0"},
                     {"id", 1},
                     {"method", "tools/call"},
                     {"params", {{"name", tool}, {"arguments", arguments}, {"_meta", meta}}}})};
}

// Adds the numbers of `other` to those of `sum`, at any depth.
void add_numbers(Json& sum, const Json& other) {
  if (other.is_object() && !sum.is_number()) {
    for (const auto& [name, value] : other.items()) add_numbers(sum[name], value);
  } else if (other.is_number() && !sum.is_object()) {
    sum = (sum.is_number() ? sum.get<std::int64_t>() : 0) + other.get<std::int64_t>();
  }
}

// One list of all nodes' entries, each with its node.
Json entries_of(const Results& results, const char* name) {
  Json all = Json::array();
  for (const auto& [node, result] : results) {
    for (const Json& entry : member(result, name)) {
      if (!entry.is_object()) continue;
      all.push_back(entry);
      all.back()["node"] = node;
    }
  }
  return all;
}

void sum_up(Json& merged, const Results& results, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    Json sum;
    for (const auto& [node, result] : results) add_numbers(sum, member(result, name));
    if (!sum.is_null()) merged[name] = std::move(sum);
  }
}

void merge_statuses(Json& merged, const Results& results) {
  sum_up(merged, results, {"active_workspaces", "active_plans", "total_workspaces"});
  Json all = entries_of(results, "workspaces");
  auto& list = all.get_ref<Json::array_t&>();
  std::ranges::stable_sort(list, std::greater(),
                           [](const Json& entry) { return text_member(entry, "last_used"); });
  list.resize(mcp::how_many_fit(all, kPageBudget * 2 / 3));
  merged["workspaces"] = std::move(all);
  for (const auto& [node, result] : results) merged["nodes"].push_back(node);
}

// A cursor is TAG.ID for each node, joined by commas.
Result<Cursors> parse_cursors(const std::string& text) {
  Cursors cursors;
  for (const std::string_view part : split(text, ',')) {
    if (part.size() < kNodeTagSize + 2 || part[kNodeTagSize] != '.' ||
        !parse_number<std::uint64_t>(part.substr(kNodeTagSize + 1)))
      return invalid("there is no such cursor", "pass the next_cursor of the last result");
    cursors.emplace(part.substr(0, kNodeTagSize), part.substr(kNodeTagSize + 1));
  }
  return cursors;
}

void merge_histories(Json& merged, const Results& results, Cursors cursors, std::size_t limit) {
  sum_up(merged, results, {"total_actions", "summary"});
  std::map<std::string, std::size_t> taken;
  const auto next_of = [&](const auto& result) -> const Json& {
    static const Json none;
    const Json& entries = member(result.second, "recent_actions");
    return entries.is_array() && taken[result.first] < entries.size() ? entries[taken[result.first]]
                                                                      : none;
  };
  // What such a node has next may be newer than anything that the others have.
  const auto ran_out = [&](const auto& result) {
    return next_of(result).is_null() && member(result.second, "next_cursor").is_string();
  };
  Json page = Json::array();
  for (std::size_t size = 0;
       page.size() < limit && size < kPageBudget && std::ranges::none_of(results, ran_out);) {
    const auto newest = std::ranges::max_element(
        results, {}, [&](const auto& result) { return text_member(next_of(result), "time"); });
    if (!next_of(*newest).is_object()) break;
    page.push_back(next_of(*newest));
    page.back()["node"] = newest->first;
    size += dump_json(page.back()).size();
    cursors[tag_of_node(newest->first)] = dump_json(page.back()["id"]);
    ++taken[newest->first];
  }
  bool has_more = false;
  for (const auto& result : results) {
    has_more = has_more || ran_out(result) || !next_of(result).is_null();
    // This keeps what happens from now on out of the later pages.
    cursors.try_emplace(tag_of_node(result.first),
                        cat(unsigned_value(member(next_of(result), "id")).value_or(0) + 1));
  }
  std::vector<std::string> parts;
  for (const auto& [tag, id] : cursors) parts.push_back(cat(tag, '.', id));
  merged["recent_actions"] = std::move(page);
  merged["next_cursor"] = has_more ? Json(join(parts, ",")) : Json();
}

}  // namespace

bool lists_all_nodes(const mcp::Tool& tool, const Json& arguments) {
  const std::string workspace = text_member(arguments, "workspace_id");
  // A named workspace may have been removed, or have been on several nodes in turn.
  return tool.name == kStatusTool ||
         (tool.name == kHistoryTool && node_tag_in(workspace).empty()) ||
         (tool.name == "manage_job" && member(arguments, "action") == "list" && workspace.empty());
}

Result<mcp::ToolResult> list_all_nodes(Nodes& nodes, const HttpRequest& request,
                                       const mcp::Tool& tool, mcp::Call& call) {
  const Json given = call.arguments;
  const Cursors cursors = TRY(parse_cursors(text_member(given, "cursor")));
  const auto arguments_for = [&](const std::string& node) {
    Json arguments = given;
    arguments.erase("cursor");
    if (const auto found = cursors.find(tag_of_node(node)); found != cursors.end())
      arguments["cursor"] = found->second;
    return arguments;
  };
  call.arguments = arguments_for(nodes.own_name());
  mcp::ToolResult merged = TRY(tool.handler(call));
  if (merged.error) return merged;
  Nodes::Answers answers = nodes.ask_all(
      [&](const std::string& node) { return call_of(request, tool.name, arguments_for(node)); });
  Results results{{nodes.own_name(), merged.data}};
  for (const auto& [node, response] : answers.by_node) {
    const Json reply = parse_json(response.body).value_or(Json());
    if (const Json& result = member(member(reply, "result"), "structuredContent");
        member(result, "success") == true) {
      results[node] = result;
    } else {
      answers.missing.push_back(node);
    }
  }
  Json& data = merged.data;
  if (tool.name == kStatusTool) {
    merge_statuses(data, results);
    data["node"] = nodes.own_name();
  } else if (tool.name == kHistoryTool) {
    merge_histories(data, results, cursors, given.value("limit", HistoryRequest{}.limit));
  } else {
    data["jobs"] = entries_of(results, "jobs");
  }
  data["missing_nodes"] = answers.missing;
  if (!answers.missing.empty())
    data["warnings"].push_back(cat("this leaves out the node ",
                                   join(answers.missing, " and the node "),
                                   ", which did not answer", answers.reasons.empty() ? "" : ": ",
                                   join(answers.reasons, "; ")));
  return merged;
}

}  // namespace sandboxd::cluster
