run_sources = files(
  'main.cpp',
)
