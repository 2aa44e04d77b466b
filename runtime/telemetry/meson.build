sources = files('audit.cpp', 'event_bus.cpp', 'log.cpp')
uses = [ipc, pthreads, dependency('spdlog', include_type: 'system')]
telemetry_library = static_library('telemetry', sources, dependencies: uses, kwargs: part)
telemetry = declare_dependency(link_with: telemetry_library, dependencies: uses)
