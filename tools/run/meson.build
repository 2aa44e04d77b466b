run_sources = files(
  'agent.cpp',
  'main.cpp',
)
