# Builds suri from conda-forge, without root. docs/installing.md has the commands.
name: suri
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkgconf
  # For GPUs. Only the build needs them.
  - libvulkan-headers
  - shaderc
  # The library.
  - fmt
  - libjpeg-turbo
  - libpng
  - libutf8proc
  - nlohmann_json >=3.11
  - pcre2
  - xxhash
  - zlib # libpng's pkg-config file names it
  # The command and its server.
  - cli11
  - libboost-devel >=1.81
  - libcurl >=7.84
  - libedit
  - openssl
