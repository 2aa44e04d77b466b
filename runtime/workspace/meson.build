sources = files(
  'baseline.cpp',
  'bases.cpp',
  'checkout.cpp',
  'codecs.cpp',
  'copy_file.cpp',
  'disk_reserve.cpp',
  'file_changes.cpp',
  'git_index.cpp',
  'hash.cpp',
  'images.cpp',
  'protected_files.cpp',
  'repository.cpp',
  'source_survey.cpp',
  'stand_ins.cpp',
  'store.cpp',
  'walls.cpp',
)
workspace_uses = [spawn]
workspace = declare_dependency(
  link_with: static_library(
    'workspace',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: workspace_uses,
  ),
  include_directories: includes,
  dependencies: workspace_uses,
)
