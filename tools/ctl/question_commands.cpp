#include <nlohmann/json.hpp>
#include <set>

#include "base/names.h"
#include "client/workspace_json.h"
#include "tools/attach/host_prompt.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {
namespace {

struct QuestionOptions {
  bool json = false;
  bool always = false;
  std::string id;
  std::optional<std::string> host;
};

Result<int> list_questions(const Locations& locations, const QuestionOptions& options) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows{{"ID", "HOST", "TIME LEFT", "PROJECT"}};
  for (const HostQuestion& question : TRY(ask<Waiting>(locations, WaitingRequest{})).hosts) {
    listed.push_back({{"id", question.id()},
                      {"host", question.host},
                      {"expires", format_time(question.expires)},
                      {"source_path", path_as_text(question.origin.source)}});
    rows.push_back({question.id(), question.host,
                    cat((question.expires - unix_milliseconds()) / 1000, " s"),
                    question.origin.source});
  }
  print_listing(options.json, {{"requests", listed}}, rows);
  return 0;
}

// With no id, it is the one that asks about this host, or else the usual workspace.
Result<std::string> choose_id(const Locations& locations, const std::optional<std::string>& id,
                              const std::string& host) {
  const std::string name = TRY(parse_allowed_host(host)).pattern;
  std::set<std::string> asking;
  for (const HostQuestion& question : TRY(ask<Waiting>(locations, WaitingRequest{})).hosts) {
    if (question.host == name && question.id().starts_with(id.value_or("")))
      asking.insert(question.id());
  }
  if (!id && asking.size() > 1)
    return invalid(cat(join(asking, " and "), " ask about ", name),
                   "give one of these before the host");
  if (asking.size() == 1 && (!id || is_random_id(*asking.begin(), "run"))) return *asking.begin();
  return TRY(WorkspaceChoice::load(locations)).named_or_usual(id);
}

template <bool kAllows>
Result<int> answer(const Locations& locations, const QuestionOptions& options) {
  const std::string host = options.host.value_or(options.id);
  const std::string id =
      TRY(choose_id(locations, options.host ? std::optional(options.id) : std::nullopt, host));
  const Answered answered = TRY(send_answer(locations, {id, host, kAllows}, options.always));
  print_note(cat(kAllows ? "allowed " : "denied ", answered.host, " for ", id,
                 options.always ? ", and for later runs in " + answered.source : ""));
  return 0;
}

}  // namespace

void add_question_commands(Commands& commands) {
  auto& options = commands.options<QuestionOptions>();
  commands.add("requests", "List the hosts that wait for your answer", list_questions, options)
      .flag("--json", options.json, "Print JSON");
  for (CommandLine* command :
       {&commands.add("allow", "Open a host for a workspace or a run", answer<true>, options),
        &commands.add("deny", "Refuse a host that waits, or take an earlier yes back",
                      answer<false>, options)}) {
    command->required("ID", options.id, "The workspace or run; it can be left out");
    command->value("HOST[:PORT]", "", options.host, "The host [ports 80 and 443]");
    command->flag("--always", options.always, "For the project's later runs too");
  }
}

}  // namespace sandboxd
