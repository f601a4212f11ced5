// One row for each OSCQuery method. A widget is {parts, show}: its elements, and how it shows values.

import {clamp, html, say} from './dom.js';
import {fader} from './fader.js';
import {field} from './field.js';
import {ignoreHeldEnter, isConfirmed} from './gestures.js';
import {agree, countChildren, hasTag, isInDb, labelOf, nameOf, pointAt} from './keys.js';
import {learnButton} from './learn.js';
import {ask, change, overhear, send, splitPart, watch} from './link.js';

const MOST_BARS = 16;
const MOST_VALUES = 4096; // the most values that are kept for one key; they fit one packet
const WIDEST = 1000;      // the widest linear range that gets a fader: beyond it, a small move changes too much

const unitOf = entry => html('span', {class: 'unit'}, entry.UNIT?.[0]);

// The attributes of every control. A key whose limits allow only one value is disabled.
function common(entry) {
  const {MIN = 0, MAX} = entry.RANGE?.[0] ?? {};
  return {'aria-label': entry.FULL_PATH, disabled: !(entry.ACCESS & 2) || MIN === MAX};
}

function number(entry, hasFader) {
  const widgets = [hasFader && fader(entry, common(entry)), field(entry, common(entry), !hasFader)].filter(Boolean);
  return {
    parts: [...widgets.flatMap(widget => widget.parts), unitOf(entry)],
    show: values => widgets.forEach(widget => widget.show(values.length > MOST_VALUES ? [] : values)),
  };
}

// Muting acts at once. Any other press needs confirming, since it may make the sound louder: a bypass can, whether it
// goes on or off.
function toggle(entry) {
  let values = [];
  const onclick = event => {
    const turnsOn = !(agree(values) && values[0]), mutes = turnsOn && nameOf(entry) === 'mute';
    show(values);
    if (mutes || isConfirmed(hint, event)) change(entry, Number(turnsOn));
  };
  const box = html('input', {
    ...common(entry), id: `switch:${entry.FULL_PATH}`, type: 'checkbox', role: 'switch', onclick,
  });
  const hint = html('small', {class: 'hint', role: 'status'}, html('span', {}, 'press again'));
  function show(heard) {
    values = heard;
    [box.checked, box.indeterminate] = [values.some(Boolean), !agree(values)];
  }
  return {parts: [html('div', {class: 'switch'}, box, hint)], show};
}

// A browser lets arrows and letters change a closed list. That is blocked, so that a stray key changes nothing.
// A filter's `type` needs confirming, since another may be far louder at the same Q.
function choice(entry) {
  const commit = () => change(entry, entry.POINTS ? Number(select.value) : select.value);
  let values = [];
  const setAsking = isAsking => {
    [select.hidden, sure.hidden] = [isAsking, !isAsking];
    sure.textContent = `Make it ${select.value}?`;
    if (isAsking) sure.focus({preventScroll: true});
    else show(values);
  };
  const sure = html('button', {
    id: `sure:${entry.FULL_PATH}`, class: 'wide', hidden: true, onblur: () => setAsking(false),
    onkeydown: ignoreHeldEnter, onmousedown: event => event.preventDefault(),
    onclick: () => {
      commit();
      setAsking(false);
    },
  });
  const onkeydown = event => {
    const picks = /^(Arrow.*|Page.*|Home|End|\S)$/.test(event.key);
    if (picks && !event.altKey && !event.ctrlKey && !event.metaKey) event.preventDefault();
  };
  const select = html('select', {
    ...common(entry), id: `choice:${entry.FULL_PATH}`, class: 'wide', onkeydown,
    onchange: () => nameOf(entry) === 'type' ? setAsking(true) : commit(),
  }, entry.RANGE[0].VALS.map(value => html('option', {value: String(value)}, pointAt(entry, value)?.LABEL ?? value)));
  function show(heard) {
    values = heard;
    if (sure.hidden) select.value = agree(values) ? pointAt(entry, values[0])?.VALUE ?? values[0] : '';
  }
  return {parts: [select, sure], show};
}

// A trigger that has a value is pressed by any other.
function trigger(entry) {
  const {MIN, MAX} = entry.RANGE[0];
  const onclick = () => send(entry.FULL_PATH, ...(entry.VALUE ?? []).map(atRest => atRest === MAX ? MIN : MAX));
  const button = html('button', {...common(entry), class: 'trigger', onclick}, labelOf(entry));
  return {parts: [button], show() {}};
}

// A level is drawn from -60 to 0 dB, and a gain reduction up to 24, whatever they can reach.
function meter(entry) {
  const {MIN, MAX} = entry.RANGE[0], isDb = isInDb(entry), isLevel = isDb && MIN < -60;
  const [low, high] = isLevel ? [-60, 0] : [MIN, isDb && MIN === 0 ? Math.min(MAX, 24) : MAX];
  const bars = html('div', {class: 'bars'}), output = html('output', {class: 'value', 'aria-live': 'off'});
  const show = values => {
    const group = Math.ceil(values.length / MOST_BARS), count = Math.ceil(values.length / group);
    while (bars.children.length < count) bars.append(html('i', {class: isLevel && 'level'}));
    for (let i = 0; i < count; i++) {
      const share = (Math.max(...values.slice(i * group, (i + 1) * group)) - low) / (high - low);
      bars.children[i].style.setProperty('--filled', `${100 * clamp(share, 0, 1)}%`);
    }
    const most = Math.max(...values);
    output.textContent = !values.length ? '–' : isDb ? most.toFixed(1) : say(most, 4);
  };
  return {parts: [bars, output, unitOf(entry)], show};
}

function readout(entry) {
  const output = html('output', {class: 'wide', 'aria-live': 'off'});
  const show = values => output.textContent =
    values.slice(0, 8).map(value => say(value, 4)).join('  ') + (values.length > 8 ? ' …' : '') || '–';
  return {parts: [output, !hasTag(entry, 'message') && unitOf(entry)], show};
}

function widgetFor(entry) {
  const {MIN, MAX, VALS} = entry.RANGE?.[0] ?? {}, hasRange = MIN < MAX;
  if (hasTag(entry, 'trigger')) return trigger(entry);
  if (hasTag(entry, 'message'))
    return entry.ACCESS & 2 ? number({...entry, TYPE: 'f', RANGE: [], UNIT: []}, false) : readout(entry);
  if (hasTag(entry, 'readout')) return hasRange && nameOf(entry) !== 'volume_db' ? meter(entry) : readout(entry);
  if (hasTag(entry, 'switch')) return toggle(entry);
  if (VALS) return choice(entry);
  return number(entry, hasRange && !hasTag(entry, 'fixed') && (entry.CURVE !== 1 || MAX - MIN <= WIDEST));
}

export function control(entry) {
  const {parts, show} = widgetFor(entry), count = countChildren(entry);
  let values = entry.VALUE ?? [];
  const hear = (heard, index) => {
    values = index === undefined ? heard : withPart(values, count, index, heard[0]);
    show(values);
  };
  const hearAny = (address, heard) => {
    const [whole, index] = splitPart(address);
    if (address === entry.FULL_PATH) hear(heard);
    else if (whole === entry.FULL_PATH) hear(heard, index);
  };
  if (entry.VIEW) overhear(parts[0], hearAny);
  else watch(entry.FULL_PATH, hear);
  show(values);
  // OSCQuery leaves a long list of values out.
  if (!entry.VALUE && count > 0 && count <= MOST_VALUES) ask(entry.FULL_PATH);
  const label = !hasTag(entry, 'trigger') && html('span', {class: 'label'}, labelOf(entry));
  const title = entry.LABEL ? `${nameOf(entry)}: ${entry.DESCRIPTION}` : entry.DESCRIPTION;
  return html('div', {class: 'row', title, 'data-path': entry.FULL_PATH}, label, parts,
              !common(entry).disabled && learnButton(entry));
}

// The key's values after one part has changed. A single value stands for all parts. If there are too many parts to
// keep, the result is empty, which shows as mixed.
function withPart(values, count, index, part) {
  if (values.length !== 1) return values.map((value, i) => i === index ? part : value);
  if (values[0] === part) return values;
  return count > MOST_VALUES ? [] : Array.from({length: count}, (_, i) => i === index ? part : values[0]);
}
