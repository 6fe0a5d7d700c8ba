// Building elements, and bringing a page up to date in place. Strings only
// ever become text nodes and attribute values, never markup.

/** @typedef {Node|string|number|false|null|undefined} Leaf */
/** @typedef {Leaf|Leaf[]} Child */
/** @typedef {Record<string, string|number|boolean|null|undefined|((event: never) => unknown)>} Attributes */

const HANDLERS = ['onclick', 'onchange', 'oninput', 'onsubmit', 'onkeydown', 'onblur', 'onpointermove', 'onpointerleave', 'onclose'];

/**
 * Makes an HTML element. A child that is false, null or undefined leaves an
 * empty node, so that its siblings keep their places for {@link patch}.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * Makes an SVG element.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) Reflect.set(element, name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : String(value));
  }
  for (const child of children.flat()) {
    element.append(child instanceof Node ? child : child === false || child == null ? new Comment() : String(child));
  }
  return element;
}

/**
 * Makes a node on the page look like a newly built one, changing as little as
 * it can, so that focus, scrolling, selected text and half-typed input survive.
 * Elements with different `data-key`s are never reused for each other.
 * @param {ChildNode} shown
 * @param {ChildNode} wanted
 */
export function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  if (shown.getAttribute('data-key') !== wanted.getAttribute('data-key')) return shown.replaceWith(wanted);

  patchAttributes(shown, wanted);
  const shownChildren = [...shown.childNodes];
  const wantedChildren = [...wanted.childNodes];
  wantedChildren.forEach((child, i) => (shownChildren[i] ? patch(shownChildren[i], child) : shown.append(child)));
  shownChildren.slice(wantedChildren.length).forEach((child) => child.remove());
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchAttributes(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // Whether <details> is open is up to the reader.
    if (name === 'open' || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
    // A control that has been used no longer follows these attributes.
    if (name === 'value') Reflect.set(shown, name, value ?? '');
    if (name === 'checked' || name === 'selected') Reflect.set(shown, name, value !== null);
  }
  for (const name of HANDLERS) Reflect.set(shown, name, Reflect.get(wanted, name));
}

/**
 * Returns an element of index.html.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Makes a form's submit handler, which is passed the fields that are not empty.
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => unknown} handle
 */
export function submitted(handle) {
  return (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    const filled = [...new FormData(form)].filter(([, value]) => value !== '');
    handle(Object.fromEntries(filled.map(([name, value]) => [name, String(value)])), form);
  };
}
