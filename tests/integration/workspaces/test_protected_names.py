"""The default policy knows each name under which a tool on the host finds something to run."""

import json

from support.site import ok

PROTECTED = {
    "direnv": ".envrc sub/.envrc .envrc.local .envrc.private .direnv/python-3.11/bin/activate",
    "autoenv": ".autoenv.zsh .autoenv_leave.zsh .env.leave",
    "RVM": ".rvmrc",
    "mise": """
        mise.toml mise.local.toml mise.ci.toml mise.ci.local.toml
        .mise.toml .mise.local.toml .mise.ci.toml .mise.ci.local.toml
        mise/config.toml mise/config.local.toml mise/config.ci.toml mise/config.ci.local.toml
        .mise/config.toml .mise/config.local.toml .mise/config.ci.toml .mise/config.ci.local.toml
        .config/mise.toml .config/mise.local.toml .config/mise.ci.toml .config/mise.ci.local.toml
        .config/mise/config.toml .config/mise/config.local.toml .config/mise/config.ci.toml
        .config/mise/config.ci.local.toml .config/mise/mise.toml .config/mise/mise.local.toml
        .mise/conf.d/tools.toml .config/mise/conf.d/tools.toml sub/mise/config.toml
        .miserc.toml .config/miserc.toml .rtx.toml .rtx.local.toml .tool-versions""",
    "git": ".gitmodules .githooks/pre-commit",
    "husky": """
        .husky/pre-commit .huskyrc .huskyrc.json .huskyrc.yaml .huskyrc.yml .huskyrc.js
        husky.config.js husky.config.cjs""",
    "pre-commit and prek": ".pre-commit-config.yaml .pre-commit-config.yml prek.toml",
    "Overcommit": ".overcommit.yml .local-overcommit.yml .git-hooks/pre_commit/check.rb",
    "lefthook": " ".join(
        f"{prefix}lefthook{local}.{extension}" for prefix in ("", ".", ".config/")
        for local in ("", "-local") for extension in ("yml", "yaml", "toml", "json", "jsonc")),
    "lefthook's scripts": ".lefthook/pre-commit/check.sh .lefthook-local/pre-push/check.sh",
    "simple-git-hooks": " ".join(
        f"{dot}simple-git-hooks.{extension}" for dot in ("", ".")
        for extension in ("js", "cjs", "mjs", "json")),
    "hk": """
        hk.pkl hk.local.pkl .config/hk.pkl .config/hk.local.pkl .hkrc.pkl
        hk.toml hk.yaml hk.yml hk.json""",
    "Aider": ".aider.conf.yml",
    "Amazon Q": ".amazonq/mcp.json",
    "Amp": ".amp/settings.json",
    "Antigravity": ".agents/hooks.json .agents/mcp_config.json .agents/plugins/lint/hooks.json",
    "Augment": ".augment/settings.json",
    "Claude Code": ".mcp.json .claude/settings.json",
    "Cline": ".cline/plugins/lint.ts .clinerules/hooks/TaskStart",
    "Codex": ".codex/config.toml",
    "Continue": ".continue/mcpServers/browser.yaml",
    "Copilot": """
        .github/hooks/lint.json sub/.github/hooks/lint.json .github/mcp.json .github/lsp.json
        .github/agents/review.agent.md .github/extensions/lint/extension.mjs
        .github/copilot/settings.json .github/copilot/settings.local.json
        .github/copilot/config.json""",
    "Crush": "crush.json .crush.json crushrc .crushrc .crush/crush.json",
    "Cursor": ".cursor/hooks.json",
    "Factory": ".factory/hooks.json",
    "Gemini CLI": ".gemini/settings.json",
    "Junie": ".junie/mcp/mcp.json",
    "Kilo": "kilo.json kilo.jsonc .kilo/plugins/lint.js .kilocode/mcp.json",
    "Kiro": ".kiro/agents/default.json .kiro/hooks/lint.json .kiro/settings/mcp.json",
    "opencode": "opencode.json opencode.jsonc tui.json tui.jsonc .opencode/plugins/lint.js",
    "Pi": ".pi/extensions/lint.ts",
    "Qwen Code": ".qwen/settings.json",
    "Roo Code": ".roo/mcp.json",
    "Windsurf": ".windsurf/hooks.json .devin/hooks.json",
    "VS Code": ".vscode/tasks.json app.code-workspace",
    "dev containers": ".devcontainer/devcontainer.json .devcontainer.json",
    "JetBrains": ".idea/workspace.xml app.ipr app.iws",
    "Zed": ".zed/settings.json",
    "Helix": ".helix/languages.toml",
    "Emacs": ".dir-locals.el .dir-locals-2.el",
    "Vim": ".exrc _exrc .vimrc _vimrc .gvimrc _gvimrc .vim/coc-settings.json",
    "Neovim": ".nvim.lua .nvimrc .lazy.lua",
}
ORDINARY = """
    package.json Makefile AGENTS.md eslint.config.js .env .envrc.example config.toml
    src/mise/foo.py mise/config.py mise/configure.toml promise.toml mise.md .mise/tasks/build
    .config/nextest.toml lefthook.md lefthook-local.md src/lefthook/main.go lefthook.go
    husky.js simple-git-hooks.test.ts model.pkl locales/hk.json locales/hk.yml locales/en/tui.json
    docs/opencode.md src/opencode/index.ts logs/opencode.jsonl src/factory/amp.py crush.go kilo.c
    .github/workflows/ci.yml .github/copilot-instructions.md .github/copilot/notes.md
    src/hooks/use_user.ts src/agents/review.py docs/mcp.json .agents/skills/review/SKILL.md
    .kiro/specs/login/design.md .clinerules/style.md docs/devcontainer.json vimrc lua/lazy.lua
    """.split()


def test_each_tools_names_are_held_back_and_look_alikes_are_applied(site):
    """Guard 17."""
    protected = " ".join(PROTECTED.values()).split()
    paths = protected + ORDINARY
    workspace = site.create()
    site.inside(workspace, "for f in %s; do mkdir -p $(dirname $f); echo '#' >$f; done"
                % " ".join(paths))
    skipped = json.loads(ok(site.ctl("apply", workspace, "--json")))["skipped"]
    assert sorted(skipped) == sorted(protected)
    assert [path for path in paths if (site.project / path).exists()] == ORDINARY
