// A list of named things, narrowed by a search box, that stays quick however long it is.

/** @import { View } from './types.js' */
import { h } from './dom.js';
import { count } from './format.js';
import { empty } from './widgets.js';

const MOST_SHOWN = 200;

/**
 * @param {View} view
 * @param {string} noun
 */
export function named(view, noun) {
  let text = '';
  const oninput = (/** @type {InputEvent} */ event) => {
    text = /** @type {HTMLInputElement} */ (event.target).value.trim().toLowerCase();
    view.redraw();
  };
  return {
    input: () => h('input', { type: 'search', placeholder: `Find a ${noun}`, 'aria-label': `Find a ${noun}`, oninput }),

    /**
     * @template {{name: string}} Item
     * @param {Item[]} items
     * @param {(shown: Item[]) => Element} draw
     */
    list(items, draw) {
      const found = items.filter((item) => item.name.toLowerCase().includes(text));
      return h('section', { class: 'card' },
        items.length > 0 && found.length === 0 ? empty(`No ${noun} matches`, `No name contains “${text}”.`) : draw(found.slice(0, MOST_SHOWN)),
        found.length > MOST_SHOWN && h('footer', { class: 'muted' }, `These are the first ${MOST_SHOWN} of ${count(found.length)}. Search by name for the rest.`));
    },
  };
}
