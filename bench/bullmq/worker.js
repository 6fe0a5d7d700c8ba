// @ts-check
// Usage: node worker.js ADDRESS CONCURRENCY
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'bullmq';
import { QUEUE, connection, stamp } from './common.js';

const NAP_MS = 10;

/** @type {Record<string, (job: import('bullmq').Job) => Promise<unknown>>} */
const handlers = {
  echo: async (job) => job.data,
  hello: async (job) => ({ greeting: `Hello, ${job.data.name}!` }),
  stamp: async () => stamp(),
  sleep: (job) => sleep(NAP_MS, job.data),
  flow: async (job) => Object.values(await job.getChildrenValues()).reduce((sum, child) => sum + child, 0),
};

const worker = new Worker(QUEUE, (job) => handlers[job.name](job), { connection, concurrency: Number(process.argv[3]) });
worker.on('error', console.error);
await worker.waitUntilReady();
console.log('ready');
