builtin_policies = files(
  'debug.json',
  'default.json',
  'policy.schema.json',
  'seccomp/default.json',
  'seccomp/front.json',
  'seccomp/gateway.json',
  'seccomp/worker.json',
  'strict.json',
  'toolchains.json',
)
install_data(builtin_policies, install_dir: get_option('datadir') / 'sandboxd/policies', preserve_path: true)
