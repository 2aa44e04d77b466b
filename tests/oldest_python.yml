# The oldest Python that the kernel supports, with the pickler that is the second choice.
channels:
  - conda-forge
dependencies:
  - python=3.9
  - dill
