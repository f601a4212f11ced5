// A panel for each frame node. It asks for pictures only while it is open and on the screen.

import {html, say, sleep} from './dom.js';
import {get} from './link.js';
import {findPeak, plot} from './plot.js';
import {isSpectrum, spectrumView} from './spectrum.js';
import {hasPlaces, placesView} from './tracks.js';

const OPEN_PANELS = 3, WATERFALL_ROWS = 256, PAUSE_MS = 60, LETTER_PX = 7;
const AS_CURVES = -1; // in the place of a colour scale's range
const choices = new Map(); // the user's view settings by node, so that they outlast a load

async function fetchPicture(name, slice, seen, isWide) {
  const response = await get(`/picture.bin?node=${name}&slice=${slice}&seen=${seen}&wide=${Number(isWide)}`);
  if (response.status === 204) return null;
  const buffer = await response.arrayBuffer(), end = new Uint8Array(buffer).indexOf(10);
  const header = JSON.parse(new TextDecoder().decode(buffer.slice(0, end)));
  return {...header, values: new Float32Array(buffer.slice(end + 1))};
}

// A waterfall that is still filling keeps its scale, with nothing yet below.
function padded(picture) {
  const {x, y} = picture, missing = WATERFALL_ROWS - y.count, values = new Float32Array(WATERFALL_ROWS * x.count);
  values.set(picture.values, missing * x.count);
  return {...picture, values, y: {...y, start: y.start - missing * y.step, count: WATERFALL_ROWS}};
}

function plotView(frames, chosen) {
  const canvas = html('canvas', {role: 'img'}), isWaterfall = frames.kind === 'waterfall';
  const show = picture => {
    const {x, y} = picture, newest = {...picture, values: picture.values.subarray(-x.count)};
    const peak = findPeak(isWaterfall ? newest : picture);
    const at = (axis, value) =>
      `${axis.name} ${say(Math.abs(value) < Math.abs(axis.step) / 1e3 ? 0 : value, 4)} ${axis.unit}`.trim();
    plot(canvas, isWaterfall ? padded(picture) : picture, chosen.rangeDb, frames.power);
    canvas.ariaLabel = `peak at ${at(x, peak.x)}${isWaterfall ? '' : `, ${at(y, peak.y)}`}`;
    return canvas.ariaLabel;
  };
  return {element: canvas, show};
}

function tableView({columns}) {
  const body = html('tbody'), head = html('thead', {}, html('tr', {}, columns.map(name => html('th', {}, name))));
  const show = ({values, x, y}) => {
    const cells = row =>
      [...values.subarray(row * x.count, (row + 1) * x.count)].map(value => html('td', {}, say(value, 4)));
    body.replaceChildren(...Array.from({length: y.count}, (_, row) => html('tr', {}, cells(row))));
    return `${y.count} row${y.count === 1 ? '' : 's'}`;
  };
  const table = html('table', {}, head, body);
  table.style.minWidth = `${columns.length * Math.max(10, ...columns.map(name => name.length)) * LETTER_PX}px`;
  return {element: html('div', {class: 'table', tabindex: 0}, table), show};
}

function scalePicker(name, frames, chosen, redraw) {
  const options = [...isSpectrum(frames) ? [AS_CURVES] : [], 0, 20, 40, 60, 80, 120].map(db =>
    html('option', {value: db, selected: db === chosen.rangeDb},
         db === AS_CURVES ? 'curves' : db ? `${db} dB` : 'linear'));
  const onchange = ({target}) => {
    chosen.rangeDb = Number(target.value);
    redraw();
  };
  return html('select', {'aria-label': `Colour scale of ${name}`, onchange}, options);
}

function slicePicker(axis, chosen) {
  const label = html('span');
  const slider = html('input', {type: 'range', max: axis.count - 1, value: chosen.slice, oninput: pick});
  function pick() {
    chosen.slice = Number(slider.value);
    label.textContent = `${axis.name} ${say(axis.start + chosen.slice * axis.step, 4)} ${axis.unit}`;
  }
  pick();
  return html('label', {class: 'slice'}, label, slider);
}

function panel({name, plugin, frames}, opensAtFirst, isAnalyser) {
  const key = JSON.stringify([name, plugin, frames.kind, frames.axes.length, isSpectrum(frames)]);
  const chosen = choices.get(key) ??
    {isOpen: opensAtFirst, rangeDb: isAnalyser ? AS_CURVES : frames.complex ? 60 : 0, slice: frames.slice};
  choices.set(key, chosen);
  const view = frames.kind === 'table' ? tableView(frames) : plotView(frames, chosen);
  const above = hasPlaces(frames) ? placesView(frames) : null;
  const curves = isSpectrum(frames) ? spectrumView(frames) : null, isWide = () => chosen.rangeDb === AS_CURVES;
  const note = html('span', {class: 'note'});
  let picture = null, isVisible = false;
  const redraw = () => {
    if (picture?.isWide !== isWide()) picture = null;
    if (curves) [curves.element.hidden, view.element.hidden] = [!isWide(), isWide()];
    if (picture) above?.show(picture);
    note.textContent = picture ? (isWide() ? curves : view).show(picture) : 'waiting for a frame';
  };
  const element = html('figure', {class: 'card frames', id: `picture:${name}`, hidden: !chosen.isOpen},
    html('figcaption', {}, html('h2', {}, name), note,
         frames.kind !== 'table' && scalePicker(name, frames, chosen, redraw)),
    above?.element, curves?.element, view.element, frames.axes.length === 3 && slicePicker(frames.axes[0], chosen));
  const chip = html('button', {'aria-pressed': String(chosen.isOpen), onclick: () => {
    element.hidden = !(chosen.isOpen = !chosen.isOpen);
    chip.ariaPressed = String(chosen.isOpen);
  }}, name);

  async function follow() {
    const observers = [
      new IntersectionObserver(changes => isVisible = changes.at(-1).isIntersecting),
      new ResizeObserver(() => element.hidden || redraw()),
    ];
    observers.forEach(observer => observer.observe(element));
    for (let slice = chosen.slice; element.isConnected; await sleep(PAUSE_MS)) {
      if (!isVisible || document.hidden) continue;
      const wanted = chosen.slice, wantsWide = isWide();
      const fresh = await fetchPicture(name, wanted, picture?.serial ?? 0, wantsWide).catch(error => {
        note.textContent = error.message;
        return sleep(1000);
      });
      if (fresh) [picture, slice] = [{...fresh, isWide: wantsWide}, wanted];
      if (fresh) redraw();
      else if (slice !== wanted) note.textContent = 'waiting for a frame of this slice';
    }
    observers.forEach(observer => observer.disconnect());
  }
  return {element, chip, follow, isAnalyser};
}

// An *analyser* is the spectrum of a signal, or a mean of it, that no other node takes. It is drawn as curves and
// handed to `showAnalysers`, and the nodes before it are closed at first.
export function showPictures(place, rig, showAnalysers) {
  const nodes = rig.nodes.filter(node => node.frames);
  const before = node => nodes.filter(each => each.name === node.from[0]).flatMap(each => [each, ...before(each)]);
  const analysers = nodes.filter(node => isSpectrum(node.frames) && before(node).at(-1)?.plugin === 'frame' &&
                                         !rig.nodes.some(each => each.from.includes(node.name)));
  const others = nodes.filter(node => !analysers.some(each => each === node || before(each).includes(node)));
  const panels = nodes.map(node =>
    panel(node, analysers.includes(node) || others.slice(-OPEN_PANELS).includes(node), analysers.includes(node)));
  const elementsOf = areAnalysers => panels.filter(each => each.isAnalyser === areAnalysers).map(each => each.element);
  showAnalysers(elementsOf(true));
  place.hidden = panels.length === 0;
  place.replaceChildren(html('div', {class: 'chips'}, html('span', {}, 'pictures'), panels.map(each => each.chip)),
                        html('div', {class: 'panels'}, elementsOf(false)));
  panels.forEach(each => each.follow());
}
