// A typed value. It acts on Enter alone, since on the way to -18 it reads -1.

import {html, say} from './dom.js';
import {SUDDEN_DB, agree, countChildren, hasTag, idOf, isInDb, isLevel, riseDb} from './keys.js';
import {change} from './link.js';

// Gives the values, or else a text that says what is wrong. A value out of range is refused, not clamped: a level typed
// without its minus sign would be clamped to the loudest.
function parse(entry, text) {
  if (entry.TYPE[0] === 's' || entry.WORDS?.includes(text)) return [text];
  const point = Number.isNaN(Number(text)) && entry.POINTS?.find(({LABEL}) => LABEL === text);
  if (point) return parse({...entry, POINTS: []}, String(point.VALUE));
  const {MIN = -Infinity, MAX = Infinity} = entry.RANGE?.[0] ?? {};
  const numbers = text.split(/,\s+|\s+/).map(word => Number(word.replace(',', '.')));
  if (!numbers.every(Number.isFinite)) return `"${text}" is not a number`;
  if (numbers.some(number => number < MIN || number > MAX)) return `The range is ${say(MIN)} to ${say(MAX)}`;
  return entry.TYPE[0] === 'i' ? numbers.map(Math.round) : numbers;
}

function sayRise(entry, before, after) {
  if (!isLevel(entry) || hasTag(entry, 'message') || before.length === 0) return null;
  const most = Math.max(...Array.from({length: Math.max(before.length, after.length)}, (_, i) =>
    riseDb(entry, before[i] ?? before[0], after[i] ?? after[0]) || 0));
  if (most <= SUDDEN_DB) return null;
  if (isInDb(entry)) return `is ${say(most, 3)} dB higher`;
  return Number.isFinite(most) ? `is ${say(10 ** (most / 20), 3)} times as much` : 'is up from 0';
}

// Says why a change needs confirming, or gives an empty text if it does not.
function sayRisk(entry, before, after) {
  const differ = before.length ? !agree(before) : countChildren(entry) > 0;
  const evens = differ && after.length === 1 && 'gives all channels the same value';
  return [sayRise(entry, before, after), evens].filter(Boolean).join(', and ');
}

export function field(entry, attributes, isWide) {
  let values = [], shown = '', isEdited = false, risk = null;
  const tell = text => {
    input.setCustomValidity(text);
    input.reportValidity();
  };
  const edit = isTyped => {
    [isEdited, risk] = [isTyped, null];
    input.setCustomValidity('');
    if (!isTyped) input.value = shown;
  };
  const commit = () => {
    const text = input.value.trim();
    if (!isEdited || !text) return edit(false);
    const wanted = parse(entry, text), confirmed = risk;
    if (typeof wanted === 'string') return tell(wanted);
    risk = sayRisk(entry, values, wanted);
    if (risk && risk !== confirmed) return tell(`This ${risk}. Press Enter again to set it.`);
    edit(false);
    change(entry, ...wanted);
  };
  const input = html('input', {
    ...attributes, id: idOf('field', entry), class: isWide ? 'wide' : 'value', autocomplete: 'off',
    spellcheck: 'false', enterkeyhint: 'done', oninput: () => edit(true), onblur: () => edit(false),
    onkeydown: ({key, repeat}) => key === 'Enter' ? repeat || commit() : key === 'Escape' && edit(false),
  });
  const show = heard => {
    values = heard;
    const words = (agree(values) ? [values[0]] : values).map(value =>
      entry.WORDS?.[value] ?? say(value, isWide ? 7 : 4));
    shown = words.length > (isWide ? 8 : 1) ? '' : words.join(' ');
    input.placeholder = values.length || entry.OMITTED ? 'mixed' : '–';
    if (!isEdited) input.value = shown;
  };
  return {parts: [input], show};
}
