sources = files('kernel.cpp')
sources += custom_target(
  input: kernel_bundle,
  output: 'kernel_stamp.h',
  command: stamp_command,
  capture: true,
)
uses = [ipc]
mcp_python_library = static_library('mcp_python', sources, dependencies: uses, kwargs: part)
mcp_python = declare_dependency(link_with: mcp_python_library, dependencies: uses)
