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
mcp_python_library = static_library(
  'mcp_python',
  sources,
  include_directories: includes,
  implicit_include_directories: false,
  dependencies: mcp_python_uses,
)
mcp_python = declare_dependency(
  link_with: mcp_python_library,
  include_directories: includes,
  dependencies: mcp_python_uses,
)
