// Runner's handler ABI, version 1: payload, output, failure and HTTP. Any other
// call is declared and made as callHttp is.

@external("runner/v1", "input")
declare function copyInput(to: usize, size: i32): void;
@external("runner/v1", "reply")
declare function copyReply(to: usize, size: i32): void;
@external("runner/v1", "output")
declare function setOutput(from: usize, size: i32): void;
@external("runner/v1", "fail")
declare function callFail(request: usize, size: i32): u64;
@external("runner/v1", "http")
declare function callHttp(request: usize, size: i32): u64;

/** What runner_v1_run returns so that its instance can run another job. */
export const KEEP: i32 = 0;

/** Returns the job's payload, given the size that runner_v1_run was called with. */
export function payload(size: i32): ArrayBuffer {
  const buffer = new ArrayBuffer(size);
  copyInput(changetype<usize>(buffer), size);
  return buffer;
}

/** Sets the job's output. */
export function output(buffer: ArrayBuffer): void {
  setOutput(changetype<usize>(buffer), buffer.byteLength);
}

export enum Failure {
  /** Spends a retry. */
  Retry,
  /** Fails the job at once. */
  Permanent,
}

/** Fails the attempt once the handler returns. */
export function fail(kind: Failure, message: string): void {
  const retryAfter = 0, stack = "";
  const request = new Writer().number<u32>(kind).number<i64>(retryAfter).text(message).text(stack);
  callFail(request.data.dataStart, request.data.length);
}

/** A status of 0 means that there was no response, and the body says why. */
export class Response {
  constructor(public status: u32, public body: ArrayBuffer) {}
}

/** Makes a request to one of the function's allowed_hosts. Each header is [name, value]. */
export function http(method: string, url: string, headers: string[][], body: ArrayBuffer): Response {
  const timeout = 0, redirects = 10;
  const request = new Writer().text(method).text(url).number<u32>(headers.length);
  for (let i = 0; i < headers.length; i++) request.text(headers[i][0]).text(headers[i][1]);
  request.bytes(body).number<i64>(timeout).number<u32>(redirects);

  const result = callHttp(request.data.dataStart, request.data.length);
  const reply = new ArrayBuffer(<i32>result);
  copyReply(changetype<usize>(reply), reply.byteLength);
  if (result >> 32 != 0) return new Response(0, reply);

  const view = new DataView(reply);
  let at = 8;
  for (let strings = 2 * view.getUint32(4, true); strings > 0; strings--) at += 4 + view.getUint32(at, true);
  return new Response(view.getUint32(0, true), reply.slice(at + 4));
}

class Writer {
  data: u8[] = [];

  number<T extends number>(n: T): Writer {
    store<T>(this.extend(sizeof<T>()), n);
    return this;
  }

  bytes(buffer: ArrayBuffer): Writer {
    const to = this.number<u32>(buffer.byteLength).extend(buffer.byteLength);
    memory.copy(to, changetype<usize>(buffer), buffer.byteLength);
    return this;
  }

  text(text: string): Writer {
    return this.bytes(String.UTF8.encode(text));
  }

  private extend(size: usize): usize {
    this.data.length += <i32>size;
    return this.data.dataStart + this.data.length - size;
  }
}
