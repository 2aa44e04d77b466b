sources = files('manifest.cpp')
uses = [base]
oci_library = static_library('oci', sources, dependencies: uses, kwargs: part)
oci = declare_dependency(link_with: oci_library, dependencies: uses)
