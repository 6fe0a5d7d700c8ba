# Builds out/hello.wasm with the first toolchain that has a WASI target. The
# system's is tried too, because rustup hides it.
set -eu

build() {
  "$1" build --release --target "$2" --target-dir target
  mkdir -p out
  cp "target/$2/release/hello.wasm" out/
  exit
}

for rustc in "$(command -v rustc || true)" "${SYSTEM_RUSTC-/usr/bin/rustc}"; do
  # Rust 1.78 and later use the first name, and older versions the second.
  for target in wasm32-wasip1 wasm32-wasi; do
    if [ -d "$("$rustc" --print target-libdir --target "$target" 2>/dev/null)" ] && [ -x "${rustc%/*}/cargo" ]; then
      export RUSTC="$rustc"
      build "${rustc%/*}/cargo" "$target"
    fi
  done
done
build cargo wasm32-wasip1 # fails, and names what is missing
