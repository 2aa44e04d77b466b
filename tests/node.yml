# The inspector and the conformance suite need a newer Node.js than Debian's.
channels:
  - conda-forge
dependencies:
  - nodejs=22
