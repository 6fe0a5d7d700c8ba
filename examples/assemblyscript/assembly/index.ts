// Greets the name in a payload such as {"name":"Ada"}. If NOTIFY_URL is set, it
// posts the greeting there too.
import { Failure, KEEP, fail, http, output, payload } from "./runner";

/** Runs each job. */
export function runner_v1_run(payloadSize: i32): i32 {
  const name = findName(String.UTF8.decode(payload(payloadSize)));
  if (name === null) {
    fail(Failure.Permanent, 'the payload must look like {"name":"Ada"}');
    return KEEP;
  }
  const greeting = String.UTF8.encode(`{"greeting":"Hello, ${name}!"}`);
  console.log(`made a greeting of ${greeting.byteLength} bytes`); // the job's log
  if (process.env.has("NOTIFY_URL")) notify(process.env.get("NOTIFY_URL"), greeting);
  output(greeting);
  return KEEP;
}

function notify(url: string, greeting: ArrayBuffer): void {
  const response = http("POST", url, [["Content-Type", "application/json"]], greeting);
  const body = String.UTF8.decode(response.body);
  if (response.status == 0) {
    fail(Failure.Retry, body);
  } else if (response.status >= 300) {
    fail(Failure.Retry, `NOTIFY_URL answered ${response.status}: ${body}`);
  }
}

/**
 * Returns the payload's name, still escaped as JSON, or null if the payload has
 * another shape. It stands in for a JSON library.
 */
function findName(rest: string): string | null {
  if (rest.trim() == "") return "";
  const before = ["{", '"name"', ":", '"'];
  for (let i = 0; i < before.length; i++) {
    rest = rest.trimStart();
    if (!rest.startsWith(before[i])) return null;
    rest = rest.slice(before[i].length);
  }
  for (let end = 0; end < rest.length; end += rest.charAt(end) == "\\" ? 2 : 1) {
    if (rest.charAt(end) == '"') return rest.slice(0, end);
  }
  return null;
}
