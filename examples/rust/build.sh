# Builds out/hello.wasm with the first toolchain that has a WASI target. The
# system's is tried too, because rustup hides it.
set -eu

for rustc in "$(command -v rustc || true)" "${SYSTEM_RUSTC-/usr/bin/rustc}"; do
  # Rust 1.78 and later use the first name, and older versions the second.
  for target in wasm32-wasip1 wasm32-wasi; do
    if [ -d "$("$rustc" --print target-libdir --target "$target" 2>/dev/null)" ] && [ -x "${rustc%/*}/cargo" ]; then
      RUSTC=$rustc "${rustc%/*}/cargo" build --release --target "$target" --target-dir target
      mkdir -p out
      cp "target/$target/release/hello.wasm" out/
      exit
    fi
  done
done

cat >&2 <<'END'
No Rust toolchain with a WASI target was found. Install one:
  with https://rustup.rs   rustup target add wasm32-wasip1
  Debian                   apt install cargo rustc libstd-rust-dev-wasm32 lld
END
exit 1
