sources = files('ignore_rules.cpp', 'index.cpp')
uses = [base]
git_library = static_library('git', sources, dependencies: uses, kwargs: part)
git = declare_dependency(link_with: git_library, dependencies: uses)
