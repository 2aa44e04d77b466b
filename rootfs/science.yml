# The science environment. docs/python.md has the command that builds it.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cloudpickle
  - dill
  - flask
  - ipython
  - manim
  - matplotlib-base
  - pandas
  - pip
  - streamlit
