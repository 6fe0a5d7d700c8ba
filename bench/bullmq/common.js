// @ts-check
// What the producer and the worker share. Both take the address of Redis first.

export const QUEUE = 'bench';

const [host, port] = process.argv[2].split(':');
export const connection = { host, port: Number(port) };

// Date.now() has only milliseconds, so the fine clock is set at one of its ticks.
// The first tick only warms the calls up.
let origin = 0;
for (let tick = 0; tick < 2; tick++) {
  const before = Date.now();
  while (Date.now() === before);
  origin = Date.now() - performance.now();
}

/** @returns {number} The time in Unix microseconds. */
export function stamp() {
  return Math.round((origin + performance.now()) * 1000);
}
