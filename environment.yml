# The development environment: `make` builds it in .conda/, and conda or mamba take it as it is.
name: clef
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - mlir-python-bindings=19.1.7
  - mlir=19.1.7
  - llvm-tools=19.1.7
  - llvm-openmp
  - lld=19
  - rocm-device-libs=6.4
  - graphviz
  - pip:
      - -e .[dev]
