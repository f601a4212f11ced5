// The matrix of a mix as a grid of levels. A tap chooses a cell and changes nothing; its controls are below.

import {signed} from './chart.js';
import {clamp, html} from './dom.js';
import {fader} from './fader.js';
import {field} from './field.js';
import {ignoreHeldEnter, isConfirmed} from './gestures.js';
import {catchingUp, getJson, overhear, set} from './link.js';

const SIDE = 8, OFF_DB = -80; // a level this low stands for a factor of 0
const toDb = factor => 20 * Math.log10(Math.abs(factor));
const count = (first, total) => Array.from({length: Math.min(SIDE, total - first)}, (_, i) => first + i + 1);
const sayCell = factor => factor === 0 ? 'off' : `${signed(toDb(factor))} dB${factor < 0 ? ' inverted' : ''}`;

// The cell's level as a key in dB, within what its limits allow for this sign.
function levelOf(cell, sign) {
  const {MIN, MAX} = cell.entry.RANGE[0];
  const [low, high] = (sign > 0 ? [MIN, MAX] : [-MAX, -MIN]).map(end => Math.max(end, 0));
  const write = db => {
    const size = db <= OFF_DB ? low : clamp(10 ** (db / 20), low, high);
    set(cell.entry.FULL_PATH, size && sign * size);
  };
  const [least, most] = [low, high].map(end => Number(Math.max(toDb(end), OFF_DB).toFixed(2)));
  return {...cell.entry, VIEW: 'level:', UNIT: ['dB'], CURVE: 1, RANGE: [{MIN: least, MAX: most}], write};
}

function editor(cell) {
  const {FULL_PATH: path, ACCESS, RANGE: [{MIN, MAX}]} = cell.entry, element = html('div', {class: 'cell-editor'});
  let sign = 0, widgets = [];
  const onclick = event => isConfirmed(invert, event) && set(path, -cell.factor);
  const invert = html('button', {class: 'invert', id: `invert:${path}`, onclick, onkeydown: ignoreHeldEnter},
                      html('span', {}, 'Invert'), html('span', {}, 'Sure?'));
  function show() {
    const now = Math.sign(cell.factor) || sign || (MAX > 0 ? 1 : -1);
    if (now !== sign) {
      const level = levelOf(cell, sign = now), {MIN: least, MAX: most} = level.RANGE[0];
      const attributes = {'aria-label': `Level of ${path}`, disabled: !(ACCESS & 2) || least === most};
      widgets = [fader(level, attributes), field(level, attributes, false)];
      element.replaceChildren(html('span', {class: 'label'}, cell.name), ...widgets.flatMap(widget => widget.parts),
                              html('span', {class: 'unit'}, 'dB'), invert);
    }
    widgets.forEach(widget => widget.show([Number(Math.max(toDb(cell.factor), OFF_DB).toFixed(4))]));
    invert.ariaPressed = String(cell.factor < 0);
    invert.disabled = !(ACCESS & 2) || cell.factor === 0 || -cell.factor < MIN || -cell.factor > MAX;
  }
  show();
  return {element, show, cell};
}

function showCell({button, factor, name}) {
  button.textContent = factor === 0 ? '·' : `${factor < 0 ? 'ø ' : ''}${signed(toDb(factor))}`;
  button.ariaLabel = button.title = `${name}: ${sayCell(factor)}`;
  button.classList.toggle('inverted', factor < 0);
  button.style.setProperty('--filled', `${factor === 0 ? 0 : clamp(40 + toDb(factor), 8, 50)}%`);
}

export async function matrixGrid({name, inputs, outputs}) {
  const path = `/${name}/matrix`, table = html('table'), below = html('div'), first = {in: 0, out: 0};
  let cells = [], chosen = null, turn = 0;
  function choose(cell) {
    chosen = editor(cell);
    for (const each of cells) each.button.ariaPressed = String(each === cell);
    below.replaceChildren(chosen.element);
  }
  async function fetchRow(out) {
    const {CONTENTS: listed, ...row} = await getJson(`${path}/${out}`), made = [];
    for (const from of count(first.in, inputs)) {
      const entry = inputs === 1 ? row : listed[from] ?? await getJson(`${path}/${out}/${from}`);
      const cell = {entry, from, out, name: `${from}→${out}`, factor: entry.VALUE[0]};
      cell.button = html('button', {id: `cell:${path}/${out}/${from}`, onclick: () => choose(cell)});
      made.push(cell);
    }
    return made;
  }
  async function fill() {
    const own = ++turn, rows = [];
    for (const out of count(first.out, outputs)) rows.push(await fetchRow(out));
    if (own !== turn) return;
    (cells = rows.flat()).forEach(showCell);
    chosen = null;
    below.replaceChildren();
    table.replaceChildren(
      html('tr', {}, html('th', {}, 'dB'), rows[0].map(({from}) => html('th', {scope: 'col'}, `in ${from}`))),
      ...rows.map(row => html('tr', {}, html('th', {scope: 'row'}, `out ${row[0].out}`),
                              row.map(({button}) => html('td', {}, button)))));
  }
  function pager(side, total) {
    const onchange = ({target}) => {
      first[side] = Number(target.value);
      catchingUp(fill);
    };
    const starts = Array.from({length: Math.ceil(total / SIDE)}, (_, i) => i * SIDE);
    return total > SIDE && html('select', {'aria-label': `Shown ${side}puts of ${name}`, onchange}, starts.map(start =>
      html('option', {value: start}, `${side} ${start + 1}–${Math.min(start + SIDE, total)} of ${total}`)));
  }

  const element = html('div', {class: 'matrix', id: `matrix:${name}`},
    html('div', {class: 'pager'}, pager('in', inputs), pager('out', outputs)),
    html('div', {class: 'cells'}, table), below);
  // A message may hold a cell, a row or the whole matrix, or one value for all of them.
  overhear(element, (address, values) => {
    if (!`${address}/`.startsWith(`${path}/`)) return;
    const [out, from] = address.split('/').slice(3).map(Number);
    for (const cell of cells.filter(each => each.out === (out ?? each.out) && each.from === (from ?? each.from))) {
      cell.factor = values[values.length === 1 ? 0 : (out ? 0 : (cell.out - 1) * inputs) + cell.from - 1];
      showCell(cell);
      if (chosen?.cell === cell) chosen.show();
    }
  });
  await fill();
  return element;
}
