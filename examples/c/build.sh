# Builds out/hello.wasm, with wasi-sdk if WASI_SDK_PATH is set and with the
# system's clang otherwise.
set -eu

compile() {
  "${WASI_SDK_PATH:+$WASI_SDK_PATH/bin/}clang" --target="$target" -mexec-model=reactor -O2 -Wall "$@"
}

mkdir -p out
# Newer toolchains use the first name, and older ones the second.
for target in wasm32-wasip1 wasm32-wasi; do
  if echo '#include <stdio.h>' | compile -x c - -o out/probe.wasm 2>/dev/null; then
    rm out/probe.wasm
    compile src/*.c -Wl,--strip-debug,--stack-first,-z,stack-size=1048576 -o out/hello.wasm
    exit
  fi
done

cat >&2 <<'END'
No C compiler for WebAssembly was found. Install one:
  Debian, Ubuntu   apt install clang lld wasi-libc libclang-rt-dev-wasm32
  elsewhere        unpack https://github.com/WebAssembly/wasi-sdk and set WASI_SDK_PATH to it
END
exit 1
