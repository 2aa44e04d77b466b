sources = files(
  'cache.cpp',
  'condition.cpp',
  'contents.cpp',
  'import_graph.cpp',
  'import_resolver.cpp',
  'listing.cpp',
  'parts.cpp',
  'projects.cpp',
  'ranking.cpp',
  'report.cpp',
  'rules.cpp',
  'symbols.cpp',
  'walk.cpp',
  'manifests/go.cpp',
  'manifests/manifest.cpp',
  'manifests/maven.cpp',
  'manifests/node.cpp',
  'manifests/python.cpp',
  'manifests/scripts.cpp',
  'manifests/toml.cpp',
  'source/import_statements.cpp',
  'source/language.cpp',
  'source/scanner.cpp',
  'source/tree.cpp',
)
sources += custom_target(
  input: files('rules/builds.json', 'rules/frameworks.json', 'rules/languages.json', 'rules/layouts.json'),
  output: 'rules_stamp.h',
  command: stamp_command,
  capture: true,
)
# toml++ is used as headers alone: the flags in its .pc file select the shared library.
meson.get_compiler('cpp').has_header('toml++/toml.h', required: true)
uses = [git, pthreads, dependency('pugixml', static: true)]
mcp_analysis_library = static_library('mcp_analysis', sources, dependencies: uses, kwargs: part)
mcp_analysis = declare_dependency(link_with: mcp_analysis_library, dependencies: uses)

sources = files('main.cpp')
# Not installed: sandbox-mcp and sandbox-ctl embed it.
program = executable(
  'sandbox-analyze',
  sources,
  dependencies: [mcp_analysis],
  link_args: [static_link_arguments, '-s'],
  kwargs: part,
)
sources = files('embedded.cpp')
sources += custom_target(
  input: helpers_from == '' ? program : helpers_from / 'mcp/analysis/sandbox-analyze',
  output: 'program_stamp.h',
  command: stamp_command,
  capture: true,
)
analyze_program_library = static_library('analyze_program', sources, kwargs: part)
analyze_program = declare_dependency(link_with: analyze_program_library)

sources = files('program.cpp')
uses = [analyze_program, client]
mcp_analyzer_library = static_library('mcp_analyzer', sources, dependencies: uses, kwargs: part)
mcp_analyzer = declare_dependency(link_with: mcp_analyzer_library, dependencies: uses)
