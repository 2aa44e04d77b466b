builtin_policies = files('debug.json', 'default.json', 'strict.json', 'toolchains.json')
builtin_policies += files(
  'agents/claude.json',
  'agents/codex.json',
  'agents/gemini.json',
  'agents/opencode.json',
)
builtin_profiles = files(
  'seccomp/default.json',
  'seccomp/front.json',
  'seccomp/gateway.json',
  'seccomp/pull.json',
  'seccomp/worker.json',
)
install_data(
  builtin_policies + builtin_profiles + files('policy.schema.json'),
  install_dir: get_option('datadir') / 'sandboxd/policies',
  preserve_path: true,
)
