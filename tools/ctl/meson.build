ctl_sources = files(
  'config_commands.cpp',
  'copy_command.cpp',
  'daemon_commands.cpp',
  'doctor.cpp',
  'history_command.cpp',
  'image_recipe.cpp',
  'main.cpp',
  'repl_command.cpp',
  'review_commands.cpp',
  'rootfs_commands.cpp',
  'trial_run.cpp',
  'workspace_commands.cpp',
)
