sources = files(
  'attached_run.cpp',
  'input_relay.cpp',
  'output_relay.cpp',
  'user_terminal.cpp',
)
attach_uses = [cli]
attach = declare_dependency(
  link_with: static_library(
    'attach',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: attach_uses,
  ),
  include_directories: includes,
  dependencies: attach_uses,
)
