/** @import { Entry, Page, View } from '../types.js' */
import { get } from '../api.js';
import { h, submitted } from '../dom.js';
import { empty, heading, href, muted, stack, table, when } from '../widgets.js';
import { bytes } from './job.js';

const PAGE_SIZE = 50;
const MOST_INLINE = 80;

/**
 * @param {View} view
 * @returns {Page}
 */
export function storePage(view) {
  const path = ['stores', view.name];
  const prefix = view.query.get('prefix');
  const cursor = view.query.get('cursor');
  const onsubmit = submitted((fields) => (location.hash = href(path, fields)));
  const load = async () => {
    /** @type {{entries: Entry[], next?: string}} */
    const { entries, next } = await get([...path, 'entries'], { prefix, cursor, limit: PAGE_SIZE });
    return () => stack(
      heading(`Store ${view.name}`, {
        detail: 'Keys and values that handlers have committed',
        actions: h('form', { onsubmit }, h('input', { type: 'search', name: 'prefix', value: prefix, placeholder: 'Keys that start with', 'aria-label': 'Keys that start with' })),
      }),
      h('section', { class: 'card' },
        entries.length === 0 ? empty(prefix || cursor ? 'No more keys' : 'This store is empty', 'What a handler writes appears here once its job or step has succeeded.') : table(entries, (entry) => entry.key, [
          ['Key', (entry) => h('code', {}, entry.key), 'wrap lead'],
          ['Value', value, 'wrap lead'],
          ['Expires', (entry) => when(entry.expires_at) ?? muted('never'), 'number'],
        ]),
        next ? h('footer', { class: 'row end' }, h('a', { class: 'button', href: href(path, { prefix, cursor: next }) }, 'Next')) : null));
  };
  // Values can be large, so they are fetched when asked for and not on a timer.
  return { title: `Store ${view.name}`, load, held: () => true };
}

/** @param {Entry} entry */
function value(entry) {
  if (entry.value !== undefined && entry.value.length <= MOST_INLINE) return h('code', {}, entry.value);
  const start = entry.value === undefined ? 'Binary' : h('code', {}, `${entry.value.slice(0, MOST_INLINE)}…`);
  return h('details', {}, h('summary', {}, start), bytes(entry.value, entry.value_base64));
}
