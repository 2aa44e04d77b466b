# Workers and fronts read these formats too, and need no database.
sources = files(
  'format.cpp',
  'formats.cpp',
  'layer_store.cpp',
  'power_cuts.cpp',
  'workspace_folder.cpp',
)
uses = [policy]
formats_library = static_library('formats', sources, dependencies: uses, kwargs: part)
formats = declare_dependency(link_with: formats_library, dependencies: uses)

sources = files(
  'base_store.cpp',
  'client_file_store.cpp',
  'database.cpp',
  'disk_reserve.cpp',
  'image_store.cpp',
  'journal.cpp',
  'key_file.cpp',
  'store.cpp',
  'undo_store.cpp',
  'workspace_store.cpp',
)
uses = [formats, pthreads, dependency('sqlite3')]
store_library = static_library('store', sources, dependencies: uses, kwargs: part)
store = declare_dependency(link_with: store_library, dependencies: uses)
