sources = files(
  'kernel.cpp',
)
sources += custom_target(
  input: kernel_bundle,
  output: 'kernel_stamp.h',
  command: stamp_command,
  capture: true,
)
mcp_python_uses = [wire]
mcp_python = declare_dependency(
  link_with: static_library(
    'mcp_python',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: mcp_python_uses,
  ),
  include_directories: includes,
  dependencies: mcp_python_uses,
)
