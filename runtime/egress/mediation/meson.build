sources = files(
  'http_reader.cpp',
  'mediator.cpp',
  'redactor.cpp',
  'request_checks.cpp',
  'websocket_filter.cpp',
)
uses = [compression, ipc, dependency('boost', version: '>=1.81', include_type: 'system')]
egress_mediation_library = static_library('egress_mediation', sources, dependencies: uses, kwargs: part)
egress_mediation = declare_dependency(link_with: egress_mediation_library, dependencies: uses)
