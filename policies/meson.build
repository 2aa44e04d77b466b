builtin_policies = files(
  'default.json',
  'seccomp/default.json',
  'seccomp/front.json',
  'seccomp/gateway.json',
  'seccomp/worker.json',
  'toolchains.json',
)
install_data(builtin_policies, install_dir: get_option('datadir') / 'sandboxd/policies', preserve_path: true)
