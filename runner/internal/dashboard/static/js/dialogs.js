// Asking before a change, and saying how it went.

/** @import { Child } from './dom.js' */
/** @import { View } from './types.js' */
import { byId, h, submitted } from './dom.js';
import { capital } from './format.js';
import { button, notice } from './widgets.js';

/** @param {unknown} error */
export const explain = (error) => capital(error instanceof Error ? error.message : String(error));

/**
 * @param {string} tone
 * @param {Child} message
 */
function toast(tone, message) {
  const element = byId('toasts').appendChild(notice(tone, message));
  setTimeout(() => element.remove(), tone === 'bad' ? 12_000 : 5000);
}

/**
 * Makes a change, says what came of it, and reloads the page.
 * @param {View} view
 * @param {() => Promise<Child>} change Returns what to say, or nothing if the user thought better of it.
 */
export async function perform(view, change) {
  try {
    const message = await change();
    if (message) toast('good', message);
  } catch (error) {
    toast('bad', explain(error));
  }
  await view.reload();
}

/**
 * Shows a form over the page, and resolves to whether it was accepted.
 * @param {object} options
 * @param {string} options.title
 * @param {Child} options.content
 * @param {string} options.verb The label of the button that accepts.
 * @param {boolean} [options.dangerous]
 * @param {(fields: Record<string, string>) => Promise<unknown>} [options.accept] If it throws, the form stays open and says why.
 * @returns {Promise<boolean>}
 */
export function ask({ title, content, verb, dangerous, accept }) {
  return new Promise((resolve) => {
    const refusal = h('p', { class: 'notice bad', role: 'alert', hidden: true });
    const onsubmit = submitted(async (fields) => {
      try {
        await accept?.(fields);
        dialog.close('accepted');
      } catch (error) {
        refusal.textContent = explain(error);
        refusal.hidden = false;
      }
    });
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === 'accepted');
    };
    /** @type {HTMLDialogElement} */
    const dialog = h('dialog', { 'aria-label': title, onclose },
      h('form', { class: 'stack', onsubmit },
        h('h2', {}, title), h('div', { class: 'stack tight' }, content), refusal,
        h('div', { class: 'row end' },
          button('Back', () => dialog.close()),
          h('button', { class: dangerous ? 'primary bad' : 'primary' }, verb))));
    document.body.appendChild(dialog).showModal();
  });
}
