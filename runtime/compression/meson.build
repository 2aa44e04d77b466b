sources = files('decompressor.cpp')

uses = [base, dependency('zlib', static: true)]
compression_library = static_library('compression', sources, dependencies: uses, kwargs: part)
compression = declare_dependency(link_with: compression_library, dependencies: uses)
