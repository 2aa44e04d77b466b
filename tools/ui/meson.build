page_files = files(
  'page/activity.js',
  'page/api.js',
  'page/artifacts.js',
  'page/choices.js',
  'page/diff.js',
  'page/dom.js',
  'page/file_tree.js',
  'page/file_view.js',
  'page/highlighter.js',
  'page/icon.svg',
  'page/index.html',
  'page/journal.js',
  'page/live.js',
  'page/main.js',
  'page/overview.js',
  'page/patch.js',
  'page/plans.js',
  'page/review.js',
  'page/style.css',
  'page/syntax.js',
  'page/usage.js',
)
foreach library : ['highlight.js/highlight.min.js', 'chart.js/chart.min.js']
  page_files += files(get_option('javascript_dir') / library)
endforeach
page_bundle = custom_target(
  input: page_files,
  output: 'page.bundle',
  command: [meson.project_source_root() / 'rootfs/bundle.sh', '@INPUT@'],
  capture: true,
)
sources = files('embedded.cpp')
sources += custom_target(input: page_bundle, output: 'page_stamp.h', command: stamp_command, capture: true)
page_library = static_library('page', sources, kwargs: part)

sources = files(
  'activity_routes.cpp',
  'artifact_routes.cpp',
  'page_server.cpp',
  'review_routes.cpp',
  'route.cpp',
  'stream_routes.cpp',
)
uses = [attach, mcp_http, mcp_plans]
ui_library = static_library('ui', sources, dependencies: uses, kwargs: part)
ui = declare_dependency(link_with: [ui_library, page_library], dependencies: uses)
