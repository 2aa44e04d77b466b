# The oldest Python that the kernel supports, with the pickler that the science environment lacks.
channels:
  - conda-forge
dependencies:
  - python=3.9
  - cloudpickle
