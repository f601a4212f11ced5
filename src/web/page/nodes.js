// A card for each node, in the order of the signal. What is folded is fetched and built only when it is opened.

import {bandSummary, isBand, uses} from './bands.js';
import {control} from './controls.js';
import {clamp, html} from './dom.js';
import {matrixGrid} from './grid.js';
import {handlesOf} from './handles.js';
import {countChildren, hasTag, nameOf} from './keys.js';
import {catchingUp, getJson} from './link.js';
import {nodeResponse} from './response.js';

const PAGE = 16, OPEN_CARDS = 24, CARD_WIDTH = 360;
const CURVED = ['convolve', 'loudness', 'filter']; // besides eq
const wasOpen = new Map(); // which folds are open, so that they stay open after a load
let cards = [], heights = [], focusWanted = null;

// `build` gives the contents, and is called whenever the fold opens.
function fold(key, opensAtFirst, attributes, summary, build) {
  const body = html('div', {class: 'body'});
  const refresh = () => catchingUp(async () => {
    body.replaceChildren(...(await build()).filter(Boolean));
    if (document.activeElement === document.body) document.getElementById(focusWanted)?.focus({preventScroll: true});
  });
  const details = html('details', {
    ...attributes, open: wasOpen.get(key) ?? opensAtFirst,
    ontoggle: () => wasOpen.set(key, details.open).get(key) && refresh(),
  }, summary, body);
  return details;
}

// The children of a container, a page at a time.
async function children(path) {
  const entry = await getJson(path);
  if (isBand(entry)) return Object.values(entry.CONTENTS).filter(key => uses(entry, nameOf(key))).map(item);
  const count = countChildren(entry), names = Object.keys(entry.CONTENTS);
  const list = html('div');
  const turnTo = async first => {
    const page = Array.from({length: Math.min(PAGE, count - first)}, (_, i) => names[first + i] ?? first + i + 1);
    const entries = await Promise.all(page.map(name =>
      first === 0 ? entry.CONTENTS[name] : getJson(`${path}/${name}`)));
    list.replaceChildren(...entries.map(item));
    start.value = first + 1;
  };
  const turn = by => () => catchingUp(() => turnTo(clamp(Math.round(Number(start.value)) - 1 + by, 0, count - 1)));
  const start = html('input', {
    type: 'number', min: 1, max: count, 'aria-label': `First shown of ${path}`, onchange: turn(0),
  });
  await turnTo(0);
  const pager = html('div', {class: 'pager'}, html('button', {'aria-label': 'Earlier', onclick: turn(-PAGE)}, '‹'),
                     start, `of ${count}`, html('button', {'aria-label': 'Later', onclick: turn(PAGE)}, '›'));
  return [count > PAGE && pager, list];
}

function item(entry) {
  const path = entry.FULL_PATH, count = countChildren(entry), name = nameOf(entry);
  if (entry.TYPE && (count === 0 || hasTag(entry, 'readout'))) return control(entry);
  if (count === 0) return '';
  // A row of a matrix gets no control of its own, which would set all of its cells.
  const hasControl = Boolean(entry.TYPE) && !/^\d+$/.test(name);
  const summary = html('summary', {title: entry.DESCRIPTION}, html('span', {}, hasControl ? `parts of ${name}` : name),
                       isBand(entry) ? bandSummary(entry) : !hasControl && html('small', {}, `(${count})`));
  const isOpenBand = isBand(entry) && name === '1' && Boolean(entry.CONTENTS.hz.ACCESS & 2);
  const attributes = {class: hasControl ? 'parts' : 'group', id: `fold:${path}`};
  const parts = fold(path, isOpenBand || /\/(controls|bands)$/.test(path), attributes, summary, () => children(path));
  return hasControl ? html('div', {class: 'spread'}, control(entry), parts) : parts;
}

// What a node does, at a glance.
async function figureOf(node) {
  if (!node.linear) return null;
  if (node.plugin === 'eq') return nodeResponse(node, handlesOf(await getJson(`/${node.name}/bands`)));
  return node.plugin === 'mix' ? matrixGrid(node) : CURVED.includes(node.plugin) && nodeResponse(node);
}

async function contents(node) {
  const entriesOf = async () => Object.values((await getJson(`/${node.name}`)).CONTENTS);
  const isFixed = entry => hasTag(entry, 'fixed'), isTrigger = entry => hasTag(entry, 'trigger');
  const entries = await entriesOf();
  const summary = html('summary', {title: 'A change builds the node again'}, html('span', {}, 'setup'));
  return [
    await figureOf(node),
    ...entries.filter(entry => !isFixed(entry) && !isTrigger(entry)).map(item),
    entries.some(isFixed) && fold(`/${node.name}#setup`, false, {class: 'group'}, summary,
                                  async () => (await entriesOf()).filter(isFixed).map(item)),
    entries.some(isTrigger) && html('div', {class: 'triggers'}, entries.filter(isTrigger).map(control)),
  ];
}

function card(node, index) {
  const summary = html('summary', {}, html('h2', {}, node.name), html('small', {}, node.plugin),
                       node.locked && html('span', {class: 'badge', title: 'Only the preset can change it'}, 'locked'));
  const attributes = {class: node.frames ? 'card frames' : 'card', id: `node:${node.name}`};
  return fold(`/${node.name}`, index < OPEN_CARDS, attributes, summary, () => contents(node));
}

// Roughly, beside that of a plain card.
const heightOf = ({plugin, frames}) => plugin === 'eq' ? 2.2 : CURVED.includes(plugin) ? 1.5 : frames ? 0.7 : 1;

// A card stays in its column when a fold opens, as it would not in CSS columns.
export function arrange(place) {
  const count = Math.max(Math.floor(place.clientWidth / CARD_WIDTH), 1);
  const total = heights.reduce((sum, height) => sum + height, 0), columns = Array.from({length: count}, () => []);
  if (place.children.length === count && place.contains(cards[0] ?? null)) return;
  let above = 0, column = 0;
  cards.forEach((each, i) => {
    if (columns[column].length > 0 && above + heights[i] / 2 > total * (column + 1) / count) column++;
    columns[column].push(each);
    above += heights[i];
  });
  place.replaceChildren(...columns.map(own => html('div', {}, own)));
}

export function showNodes(place, rig) {
  focusWanted = document.activeElement.id;
  // The cards fill in one by one, and the page must not shrink and scroll meanwhile.
  place.style.minHeight = `${place.offsetHeight}px`;
  setTimeout(() => place.style.minHeight = '', 1000);
  [cards, heights] = [rig.nodes.map(card), rig.nodes.map(heightOf)];
  arrange(place);
}
