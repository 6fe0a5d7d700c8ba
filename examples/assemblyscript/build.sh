# Builds out/hello.wasm, first installing the compiler in node_modules.
set -eu

if ! command -v npm >/dev/null; then
  cat >&2 <<'END'
npm was not found. Install Node.js 20 or later from https://nodejs.org
END
  exit 1
fi
[ -x node_modules/.bin/asc ] || npm install --include=dev --prefer-offline --no-audit --no-fund
node_modules/.bin/asc
