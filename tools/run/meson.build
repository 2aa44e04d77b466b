run_sources = files(
  'attached_run.cpp',
  'input_relay.cpp',
  'main.cpp',
  'output_relay.cpp',
  'user_terminal.cpp',
)
