sources = files(
  'cache.cpp',
  'condition.cpp',
  'contents.cpp',
  'import_graph.cpp',
  'import_resolver.cpp',
  'import_statements.cpp',
  'language.cpp',
  'listing.cpp',
  'manifest.cpp',
  'manifest_go.cpp',
  'manifest_maven.cpp',
  'manifest_node.cpp',
  'manifest_python.cpp',
  'manifest_scripts.cpp',
  'manifest_toml.cpp',
  'parts.cpp',
  'projects.cpp',
  'ranking.cpp',
  'report.cpp',
  'rules.cpp',
  'scanner.cpp',
  'symbols.cpp',
  'tree.cpp',
  'walk.cpp',
)
sources += custom_target(
  input: files('rules/builds.json', 'rules/frameworks.json', 'rules/languages.json', 'rules/layouts.json'),
  output: 'rules_stamp.h',
  command: stamp_command,
  capture: true,
)
# toml++ is used as headers alone: the flags in its .pc file select the shared library.
meson.get_compiler('cpp').has_header('toml++/toml.h', required: true)
mcp_analysis_uses = [base, threads, dependency('pugixml', static: true)]
mcp_analysis = declare_dependency(
  link_with: static_library(
    'mcp_analysis',
    sources,
    implicit_include_directories: false,
    dependencies: mcp_analysis_uses,
  ),
  dependencies: mcp_analysis_uses,
)
# Not installed: sandbox-mcp and sandbox-ctl embed it.
analyze_program = executable(
  'sandbox-analyze',
  'main.cpp',
  implicit_include_directories: false,
  dependencies: mcp_analysis,
  link_args: [static_link_arguments, '-s'],
)

sources = files('program.cpp')
sources += custom_target(input: analyze_program, output: 'program_stamp.h', command: stamp_command, capture: true)
mcp_analyzer_library = static_library(
  'mcp_analyzer',
  sources,
  implicit_include_directories: false,
  dependencies: wire,
)
mcp_analyzer = declare_dependency(link_with: mcp_analyzer_library, dependencies: wire)
