ctl_sources = files(
  'config_commands.cpp',
  'daemon_commands.cpp',
  'doctor.cpp',
  'main.cpp',
  'trial_run.cpp',
)
