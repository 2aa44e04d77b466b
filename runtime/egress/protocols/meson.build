sources = files('dns.cpp', 'http_requests.cpp', 'tls_hello.cpp')
uses = [policy]
egress_protocols_library = static_library('egress_protocols', sources, dependencies: uses, kwargs: part)
egress_protocols = declare_dependency(link_with: egress_protocols_library, dependencies: uses)
