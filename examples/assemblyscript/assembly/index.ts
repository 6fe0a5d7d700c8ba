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
 * Returns the payload's name, still escaped as JSON: empty if it has none, and
 * null if the payload has another shape. It stands in for a JSON library.
 */
function findName(json: string): string | null {
  const tokens = new Tokens(json);
  let token = tokens.next();
  if (token != "{") return json.trim() == "" ? "" : null;
  for (let depth = 1; token != ""; ) {
    const previous = token;
    token = tokens.next();
    if (token == "{") depth++;
    if (token == "}" && --depth == 0) return "";
    if (depth == 1 && token == ":" && previous == '"name"') {
      const value = tokens.next();
      return value.startsWith('"') ? value.slice(1, -1) : null;
    }
  }
  return null;
}

class Tokens {
  private at: i32 = 0;

  constructor(private text: string) {}

  /** Returns a whole string or one character, or nothing if the text ends first. */
  next(): string {
    const text = this.text;
    while (this.at < text.length && text.charAt(this.at).trim() == "") this.at++;
    const start = this.at;
    if (text.charAt(this.at++) == '"') {
      while (this.at < text.length && text.charAt(this.at) != '"') this.at += text.charAt(this.at) == "\\" ? 2 : 1;
      this.at++;
    }
    return this.at > text.length ? "" : text.slice(start, this.at);
  }
}
