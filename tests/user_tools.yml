# Package and version managers that people install for themselves, and Debian lacks.
channels:
  - conda-forge
dependencies:
  - bun
  - conda
  - deno
  - fnm
  - mise
  - pnpm=10
  - uv
  - yarn=4
