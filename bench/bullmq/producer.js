// @ts-check
// Usage: node producer.js ADDRESS
// Answers each line of JSON on stdin with one on stdout. It times itself, so the
// pipe is not charged to BullMQ.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { FlowProducer, Queue } from 'bullmq';
import { QUEUE, connection, stamp } from './common.js';

/** @typedef {{name: string, data: unknown, opts: import('bullmq').JobsOptions}} Job */
/** @typedef {{op: 'enqueue', jobs: Job[], batch: number, callers: number, gap_ms: number}} Enqueue */
/** @typedef {Enqueue | {op: 'pause' | 'resume'} | {op: 'tick', pattern: string}} Order */

const queue = new Queue(QUEUE, { connection });
const flows = new FlowProducer({ connection });
await Promise.all([queue.waitUntilReady(), flows.waitUntilReady()]);

/**
 * @param {Job[]} jobs
 * @returns {Promise<unknown>}
 */
function send(jobs) {
  if (jobs.length > 1) return queue.addBulk(jobs);
  const [{ name, data, opts }] = jobs;
  if (name !== 'flow') return queue.add(name, data, opts);
  const children = Array.from({ length: Number(data) }, (_, i) => ({ name: 'echo', queueName: QUEUE, data: i + 1 }));
  return flows.add({ name, queueName: QUEUE, data, children });
}

/**
 * @param {Enqueue} order
 * @returns {Promise<{calls: number[], end: number}>} When each call began, and the last ended.
 */
async function enqueue({ jobs, batch, callers, gap_ms }) {
  /** @type {number[]} */
  const calls = [];
  const call = async () => {
    while (calls.length * batch < jobs.length) {
      const from = calls.length * batch;
      calls.push(stamp());
      await send(jobs.slice(from, from + batch));
      if (gap_ms > 0) await sleep(gap_ms);
    }
  };
  await Promise.all(Array.from({ length: callers }, call));
  return { calls, end: stamp() };
}

/**
 * @param {Order} order
 * @returns {Promise<object>}
 */
async function obey(order) {
  if (order.op === 'enqueue') return enqueue(order);
  if (order.op === 'tick') await queue.upsertJobScheduler('tick', { pattern: order.pattern }, { name: 'stamp' });
  else await queue[order.op]();
  return {};
}

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await obey(JSON.parse(line)).catch((/** @type {Error} */ error) => ({ error: error.stack }));
  console.log(JSON.stringify(answer));
}
process.exit();
