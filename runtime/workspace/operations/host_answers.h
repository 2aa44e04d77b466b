// A person's answers about the hosts that a sandbox may reach.
#pragma once

#include "workspace/workspace_table.h"

namespace sandboxd {

using OriginFilter = std::function<bool(const EventOrigin&)>;

[[nodiscard]] std::vector<HostQuestion> waiting_questions(const SandboxContext& context,
                                                          const OriginFilter& is_visible);

// The id is a workspace's, which keeps the answer, or else a run's.
Result<Answered> answer_about_host(const WorkspaceContext& context, const WorkspaceTable& table,
                                   const AnswerRequest& request, const std::string& actor);

// Gives a new sandbox the answers that its workspace has kept.
void repeat_answers(const WorkspaceRecord& record, Sandbox& sandbox);

}  // namespace sandboxd
