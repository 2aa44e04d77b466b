# The peers that Debian 12 lacks.
channels:
  - conda-forge
dependencies:
  - tokei=14
