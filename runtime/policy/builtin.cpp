#include "policy/builtin.h"

#include "base/embed.h"
#include "policy/builtin_stamp.h"

namespace sandboxd {
namespace {

EMBED_FILE(default_policy, "policies/default.json")
EMBED_FILE(strict_policy, "policies/strict.json")
EMBED_FILE(debug_policy, "policies/debug.json")
EMBED_FILE(claude_policy, "policies/agents/claude.json")
EMBED_FILE(codex_policy, "policies/agents/codex.json")
EMBED_FILE(gemini_policy, "policies/agents/gemini.json")
EMBED_FILE(opencode_policy, "policies/agents/opencode.json")

}  // namespace

std::optional<std::string_view> builtin_policy(std::string_view name) {
  if (name == "default") return default_policy();
  if (name == "strict") return strict_policy();
  if (name == "debug") return debug_policy();
  return std::nullopt;
}

std::optional<std::string_view> builtin_agent(std::string_view name) {
  if (name == "claude") return claude_policy();
  if (name == "codex") return codex_policy();
  if (name == "gemini") return gemini_policy();
  if (name == "opencode") return opencode_policy();
  return std::nullopt;
}

EMBED_FILE(builtin_toolchains, "policies/toolchains.json")

}  // namespace sandboxd
