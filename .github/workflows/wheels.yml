name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

jobs:
  wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      # It builds in a manylinux image, repairs each wheel with auditwheel, and tests it; see pyproject.toml.
      - run: pipx run cibuildwheel==4.4.0 --output-dir dist
      - run: pipx run build --sdist --outdir dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
