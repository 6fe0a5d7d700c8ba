# Builds out/hello.wasm, first installing the compiler in node_modules.
set -eu

[ -x node_modules/.bin/asc ] || npm install --include=dev --prefer-offline --no-audit --no-fund
node_modules/.bin/asc
