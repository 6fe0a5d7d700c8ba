# Builds out/hello.wasm, with wasi-sdk if WASI_SDK_PATH is set and with the
# system's clang otherwise.
set -eu

compile() {
  "${WASI_SDK_PATH:+$WASI_SDK_PATH/bin/}clang" --target="$target" -mexec-model=reactor -O2 -Wall "$@"
}

mkdir -p out
# Newer toolchains use the first name, and older ones the second.
target=wasm32-wasip1
echo '#include <stdio.h>' | compile -x c -fsyntax-only - 2>/dev/null || target=wasm32-wasi
compile src/*.c -Wl,--strip-debug,--stack-first,-z,stack-size=1048576 -o out/hello.wasm
