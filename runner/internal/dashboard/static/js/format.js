// Numbers, sizes and times as people read them.

const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat('en', { style: 'narrow' });

export const count = (/** @type {number} */ n) => whole.format(n);
export const short = (/** @type {number} */ n) => compact.format(n);
export const capital = (/** @type {string} */ text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @type {[milliseconds: number, symbol: string, unit: Intl.RelativeTimeFormatUnit][]} */
const TIME_UNITS = [[86_400_000, 'd', 'day'], [3_600_000, 'h', 'hour'], [60_000, 'min', 'minute'], [1000, 's', 'second']];

/** @param {number} ms */
export function duration(ms) {
  const [length, symbol] = TIME_UNITS.find(([length]) => ms >= length) ?? [1, 'ms'];
  return `${Number((ms / length).toFixed(ms < 10 * length ? 1 : 0))} ${symbol}`;
}

/**
 * @param {string} from
 * @param {?string} to Null is now.
 */
export const between = (from, to) => duration(Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from)));

/**
 * Returns "5m ago" or "in 3h".
 * @param {string} time
 */
export function fromNow(time) {
  const ms = Date.parse(time) - Date.now();
  const found = TIME_UNITS.find(([length]) => Math.abs(ms) >= length);
  return found ? relative.format(Math.round(ms / found[0]), found[2]) : 'now';
}

/**
 * Returns a date and time with its zone: the reader's, unless one is given.
 * @param {string} time
 * @param {string} [timeZone]
 */
export function moment(time, timeZone) {
  return new Date(time).toLocaleString('en-GB', {
    weekday: 'short', day: 'numeric', month: 'short', year: 'numeric',
    hour: '2-digit', minute: '2-digit', second: '2-digit', timeZoneName: 'short', timeZone,
  });
}

/**
 * @param {string} time
 * @param {'short'|'medium'} timeStyle Medium has seconds.
 */
export const clock = (time, timeStyle) => new Date(time).toLocaleTimeString('en-GB', { timeStyle });

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/**
 * Indents text that is JSON, and returns other text as it is. Only white space
 * changes: parsing and printing would round large integers and drop repeated keys.
 * @param {string} text
 */
export function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.min(depth, 20))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    switch (token) {
      case '{': case '[': depth++; return token + line();
      case '}': case ']': depth--; return line() + token;
      case ',': return token + line();
      case ':': return ': ';
      default: return token.trim();
    }
  });
}
