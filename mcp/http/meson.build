sources = files('byte_stream.cpp', 'http_connection.cpp', 'http_server.cpp', 'relay.cpp')
uses = [base, pthreads, dependency('boost', version: '>=1.81', include_type: 'system'), dependency('openssl')]
mcp_http_library = static_library('mcp_http', sources, dependencies: uses, kwargs: part)
mcp_http = declare_dependency(link_with: mcp_http_library, dependencies: uses)
