// A plug-in built with Extism's own kit, which knows nothing of Runner.
import { Config, Host, Var } from "@extism/as-pdk";

function trap(message: string | null, file: string | null, line: u32, column: u32): void {
  unreachable();
}

export function greet(): i32 {
  const name = Host.inputString();
  const region = Config.get("region");
  const last = Var.get("last");
  Var.set("last", Uint8Array.wrap(String.UTF8.encode(name)));
  const previous = last ? String.UTF8.decode(last.buffer) : "nobody";
  Host.outputString(`${name} in ${region ? region : "no region"}, after ${previous}`);
  return 0;
}
