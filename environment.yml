# What scripts/setup.sh installs, with micromamba or conda, when the machine lacks any of it.
name: doorbuster
channels:
  - conda-forge
  - nodefaults
dependencies:
  # For the browser bundle only, if the active toolchain lacks the wasm32 target. The compiler accepts only a standard
  # library of its own version, and this is the newest matching pair.
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - mysql-server
  - mysql-client
  - redis-server
