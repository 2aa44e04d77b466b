sources = files(
  'database.cpp',
  'journal.cpp',
)
journal_uses = [base, threads, dependency('sqlite3')]
journal = declare_dependency(
  link_with: static_library(
    'journal',
    sources,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: journal_uses,
  ),
  include_directories: includes,
  dependencies: journal_uses,
)
