// The form on a function's page that runs it, and follows the job to its end.

/** @import { Job, View } from '../types.js' */
import { get, post } from '../api.js';
import { explain } from '../dialogs.js';
import { h, submitted } from '../dom.js';
import { between, capital } from '../format.js';
import { badge, body, card, field, jobLink, muted, notice, row, textField } from '../widgets.js';
import { bytes, logs } from './job.js';

/** @param {View} view */
export function invokeForm(view) {
  /** @type {?Job} */
  let job = null;
  let refusal = '';

  /** @param {string} [wait] */
  const load = async (wait) => {
    if (!job || job.finished_at) return;
    const { id } = job;
    /** @type {?Job} */
    const latest = await get(['jobs', id], { wait }).catch(() => null);
    if (latest && job.id === id && !job.finished_at) job = latest;
  };

  const onsubmit = submitted(async ({ payload, ...options }) => {
    try {
      job = await post(['functions', view.name, 'jobs'], { retries: 0, ...options }, payload);
      refusal = '';
      view.redraw();
      await load('2s');
    } catch (error) {
      job = null;
      refusal = explain(error);
    }
    await view.reload();
  });

  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) /** @type {HTMLFormElement} */ (event.currentTarget).requestSubmit();
  };

  const draw = () => card('Invoke', null, h('form', { class: 'body stack tight', onsubmit, onkeydown },
    field('Payload', h('textarea', { name: 'payload', rows: 4, spellcheck: 'false', placeholder: 'Any text, sent as it is' })),
    h('details', {}, h('summary', {}, 'Options'), h('div', { class: 'fields' },
      textField('Priority', 'priority', { type: 'number', min: -1000, max: 1000 }),
      textField('Retries', 'retries', { type: 'number', min: 0, placeholder: '0' }),
      textField('Delay', 'delay', { placeholder: 'Such as 5m' }),
      textField('Key', 'key'), textField('Lock', 'lock'), textField('Group', 'group'))),
    row(h('button', { class: 'primary' }, 'Invoke'))),
  h('div', { class: 'result', 'aria-live': 'polite' }, refusal !== '' && body(notice('bad', refusal)), job && result(job)));

  return { load, draw };
}

/** @param {Job} job */
function result(job) {
  const took = job.started_at && job.finished_at && `in ${between(job.started_at, job.finished_at)}`;
  return body(
    row(badge(job.state), jobLink(job.id), muted(took || capital(job.reason ?? ''))),
    job.state === 'succeeded' && bytes(job.output, job.output_base64),
    job.error !== '' && h('pre', { class: 'bad', tabindex: 0 }, job.error),
    logs(job.history?.at(-1)?.logs, true));
}
