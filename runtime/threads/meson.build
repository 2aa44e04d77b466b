sources = files('threads.cpp')
uses = [telemetry]
threads_library = static_library('threads', sources, dependencies: uses, kwargs: part)
threads = declare_dependency(link_with: threads_library, dependencies: uses)
