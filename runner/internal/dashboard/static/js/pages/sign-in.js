import { h, submitted } from '../dom.js';
import { body, notice, textField } from '../widgets.js';

/**
 * @param {string} refusal Why the last token was not accepted, if there was one.
 * @param {(token: string) => void} accept
 */
export function signInForm(refusal, accept) {
  return h('form', { class: 'sign-in card', onsubmit: submitted(({ token }) => accept(token.trim())) }, body(
    h('img', { src: 'static/icon.svg', alt: '', width: 36, height: 36 }),
    h('h1', {}, 'Sign in to Runner'),
    h('p', { class: 'muted' }, 'Enter this server’s ', h('code', {}, 'RUNNER_TOKEN'), ', or open the link that ', h('code', {}, 'runner dev'), ' printed.'),
    refusal !== '' && h('div', { role: 'alert' }, notice('bad', refusal)),
    textField('Token', 'token', { type: 'password', required: true, pattern: '[ -~]+', autocomplete: 'current-password' }),
    h('button', { class: 'primary' }, 'Sign in')));
}
