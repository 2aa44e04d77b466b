sources = files('filter_cache.cpp', 'id_mapper.cpp', 'init_process.cpp')
uses = [init_program, pthreads, view]
spawn_library = static_library('spawn', sources, dependencies: uses, kwargs: part)
spawn = declare_dependency(link_with: spawn_library, dependencies: uses)
