# ./dev families. It measures the Transformers that tools/dev/python.sh pins, in some ten minutes.

families() {
  python_package --collect-only --quiet python/tests/chain_test.py >/dev/null
  local script
  for script in sweep sweep_layers sweep_attention generate write_tables; do
    build/python/env/bin/python -W ignore "tools/models/$script.py"
  done
  build/python/env/bin/python -W ignore tools/multimodal/record_towers.py
  build release config_test
  # The first test writes the page that it would have expected.
  build/release/bin/config_test --gtest_filter='Manual.*' >/dev/null || cp "${TMPDIR:-/tmp}/posenc-families.md" docs/families.md
  git status --short
  build/release/bin/config_test --gtest_brief=1
}
