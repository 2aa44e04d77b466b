# The scheduler of the cluster trial, which Debian 12 lacks.
channels:
  - conda-forge
dependencies:
  - nomad=1.11
