# The whole environment. `scripts/run` builds it, and builds it again when a pin changes.
name: teecost
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15
  - pip=26.2.1
  - postgresql=18.6
  - openssh=10.5p1
  - go-nocgo=1.26.3
  - 7zip=26.01
  - fio=3.41
  - redis-server=8.8.0
  - socat=1.8.1.3
  - valgrind=3.27.1
  - cxx-compiler=2.0.0
  - gxx=15.3.0
  # An old C library, so that what we compile here also starts on older hosts.
  - sysroot_linux-64=2.28
  - libhwy=1.4.0
  - gtest=1.18.0
  - shellcheck=0.11.0
  # Without conda, this list alone makes the environment, so every pin must suit Python 3.11.
  - pip:
      - -c envs/constraints.txt
      # workflow and hosts
      - snakemake==9.27.2
      - fabric==3.2.3
      - paramiko==5.1.0
      # It warns that a later one will refuse the serial number 0, which AMD's certificates have.
      - cryptography==51.0.1
      # Beside JupyterLab, later ones build dozens of parsers on import, at the start of each job.
      - jsonschema==4.24.1
      - pyyaml==6.0.5
      # experiments
      - cmake==4.5.1
      - ninja==1.13.2
      - tpchgen-cli==4.0.0
      - duckdb==2.0.1
      - duckdb-cli==2.0.1
      # analysis
      - numpy==2.4.6
      - pandas==3.1.2
      - pyarrow==27.0.0
      - scipy==1.17.1
      - pyperf==2.11.0
      - matplotlib==3.11.2
      - seaborn==0.13.2
      - ipywidgets==8.1.9
      - jupyterlab==4.7.0
      - ipykernel==7.4.0
      - papermill==2.7.0
      - nbconvert==7.18.0
      # tests and linters
      - pytest==9.2.0
      - pytest-xdist==3.9.0
      - hatchling==1.33.0
      - hypothesis==6.177.3
      - playwright==1.66.1
      - ruff==0.17.8
      - mypy==2.5.0
      - import-linter==2.18
      - snakefmt==2.1.0
      - clang-format==23.1.5
      - types-jsonschema==4.26.0.20261006
      - types-pyyaml==6.0.12.20261223
