// The response of the outputs, or of one node. warpjack works it out, and the page asks again after each change.

import {chart, sayHz, signed, swatch, topOf} from './chart.js';
import {html, say, sleep} from './dom.js';
import {getJson, overhear, roundTrip} from './link.js';

const LEAST_PAUSE_MS = 30, RETRY_MS = 1000, NAMED_PATHS = 4, SILENT_DB = -200;
const DEEP_DB = 36; // a node's curve that falls this far is shaded from below, and any other from 0 dB
const QUANTITIES = {gain_db: ['gain', 'dB'], phase_deg: ['phase', '°'], delay_ms: ['delay', 'ms'], off: ['off']};
const choices = new Map(); // the quantity that is shown, by node, so that it outlasts a load
const waiting = new Set(); // the functions that fetch curves which are out of date
let isFetching = false;

// One request at a time, with a rest as long as it took. So warpjack spends half a core at most on this page.
async function fetchAll() {
  if (isFetching) return;
  isFetching = true;
  for (const fetchCurves of waiting) {
    waiting.delete(fetchCurves);
    const startMs = performance.now();
    await fetchCurves();
    await sleep(Math.max(performance.now() - startMs, LEAST_PAUSE_MS));
  }
  isFetching = false;
}

const list = words => words.slice(0, NAMED_PATHS).join(', ') + (words.length > NAMED_PATHS ? ', …' : '');

function labelsOf(curves, noun) {
  const outs = curves.flatMap(({paths}) => paths.map(([, out]) => out)), isMixed = new Set(outs).size < outs.length;
  return curves.map(({paths}) => isMixed ? list(paths.map(([from, to]) => `${from}→${to}`))
                                         : `${noun} ${list(paths.map(([, out]) => out))}`);
}

// A gain's range holds the `marks` too. A delay counts only where its curve is strong.
function rangeOf(quantity, curves, marks) {
  if (quantity === 'phase_deg') return [-200, 200];
  let [low, high] = [Math.min(...marks), Math.max(...marks)];
  for (const {gain_db: gains, values} of curves) {
    const floorDb = Math.max(SILENT_DB, quantity === 'gain_db' ? -Infinity : Math.max(...gains) - 30);
    const counted = values.filter((_, i) => gains[i] > floorDb);
    [low, high] = [Math.min(low, ...counted), Math.max(high, ...counted)];
  }
  if (low > high) [low, high] = [0, 0];
  if (quantity === 'delay_ms') return [Math.min(1.1 * low, 0) - 0.05, Math.max(1.1 * high, 1)];
  const top = 3 * Math.ceil(high / 3 + 0.7), lowest = Math.min(...marks, top - 45) - 3;
  return [Math.min(Math.max(3 * Math.floor(low / 3 - 0.7), lowest), top - 18), top];
}

function sayNotes({curves, omitted, left_out: leftOut}) {
  return [
    curves.length === 0 && 'no input is heard here',
    omitted > 0 && `${omitted} more paths are not drawn`,
    leftOut.length > 0 &&
      `left out as not linear: ${leftOut.map(({name, plugin}) => `${name} (${plugin})`).join(', ')}`,
  ].filter(Boolean).join(' · ');
}

// `name` is that of the node, or empty. `matters` tells whether an address bears on the curves. `handles`, if there
// are any, lie over the gain: see handles.js.
function view(name, noun, matters, quantityAtFirst, handles) {
  const canvas = html('canvas', {role: 'img', 'aria-label': `Response of ${name || 'the outputs'}`});
  const plot = html('div', {class: 'plot'}, canvas, handles?.element);
  const legend = html('div', {class: 'legend'}, 'working it out…'), note = html('p', {class: 'remark'});
  const heard = new Map(); // by key, its last message: readouts repeat themselves
  let quantity = choices.get(name) ?? quantityAtFirst, data = null, scale = null, range = null;
  let isStale = true, isVisible = false, pointerX = null;

  function drawLegend() {
    const hz = scale && pointerX > scale.left && pointerX < scale.right ? scale.hzAt(pointerX) : 0;
    const at = hz ? data.hz.findLastIndex(each => each <= hz) : -1, unit = QUANTITIES[quantity][1];
    const read = curve => unit === 'dB' ? signed(curve.gain_db[at]) : say(curve[quantity][at], 3);
    const items = labelsOf(data.curves, noun).map((label, index) =>
      swatch(index, label, at >= 0 && html('b', {}, `${read(data.curves[index])} ${unit}`)));
    legend.replaceChildren(...items, at >= 0 ? html('b', {}, `at ${sayHz(data.hz[at])}`) : '');
  }
  function draw() {
    plot.hidden = legend.hidden = quantity === 'off' || data === false;
    if (plot.hidden || !data || !canvas.clientWidth) return;
    const rangeHz = [data.hz[0], topOf(data.hz.at(-1))], isGain = quantity === 'gain_db';
    const count = data.hz.findLastIndex(hz => hz <= rangeHz[1]) + 1, hz = data.hz.slice(0, count);
    const curves = data.curves.map((curve, index) => ({...curve, hz, values: curve[quantity].slice(0, count), index}));
    if (!range || !handles?.isHeld()) range = rangeOf(quantity, curves, isGain && handles?.marks() || []);
    const fillsTo = !isGain ? undefined : name && range[0] > -DEEP_DB ? 0 : range[0];
    scale = chart(canvas, {rangeHz, range, unit: QUANTITIES[quantity][1], fillsTo}, curves);
    handles?.place(isGain && scale, data.curves);
    drawLegend();
  }
  async function fetchCurves() {
    if (!isVisible || !element.isConnected || quantity === 'off') return;
    isStale = false;
    try {
      await roundTrip();
      data = await getJson(`/response.json${name && `?node=${name}`}`);
      note.textContent = sayNotes(data);
    } catch (error) {
      data = false;
      note.textContent = `not drawn: ${error.message.replace(/^\S+: /, '')}`;
      if (error.status !== 422) setTimeout(outdate, RETRY_MS);
    }
    draw();
  }
  async function refresh() {
    await fetchCurves();
    element.ariaBusy = String(waiting.has(refresh));
  }
  function outdate() {
    isStale = true;
    element.ariaBusy = 'true';
    waiting.add(refresh);
    fetchAll();
  }

  const onchange = () => {
    choices.set(name, quantity = picker.value);
    note.textContent = '';
    draw();
    outdate();
  };
  const picker = html('select', {'aria-label': `What is shown of ${name || 'the outputs'}`, onchange},
    Object.entries(QUANTITIES).map(([value, [word, unit]]) =>
      html('option', {value, selected: value === quantity}, unit ? `${word} (${unit})` : word)));
  const element = html('div', {class: 'response', id: `response:${name}`}, plot,
                       html('div', {class: 'key'}, legend), note);
  plot.onpointermove = plot.onpointerleave = ({type, pointerType, clientX}) => {
    pointerX = type === 'pointermove' && pointerType === 'mouse' ? clientX - plot.getBoundingClientRect().x : null;
    if (data) drawLegend();
  };
  new ResizeObserver(draw).observe(canvas);
  new IntersectionObserver(changes => (isVisible = changes.at(-1).isIntersecting) && isStale && outdate())
    .observe(element);
  overhear(element, (address, values) => {
    const key = address.split('/', 3).join('/'), message = `${address} ${values}`;
    if (!matters(address) || heard.get(key) === message) return;
    heard.set(key, message);
    outdate();
  });
  if (handles) handles.onrelease = draw;
  draw();
  return {element, picker};
}

export function nodeResponse({name}, handles) {
  const {element, picker} = view(name, 'ch', address => address.startsWith(`/${name}/`), 'gain_db', handles);
  element.querySelector('.key').append(picker);
  return element;
}

// Where sources move, it would be worked out over and over, so there it is off until it is asked for.
export function outputsPanel(rig) {
  const linear = new Set(rig.nodes.filter(node => node.linear).map(node => node.name));
  if (!rig.inputs || !rig.outputs || linear.size === 0) return null;
  const matters = address => linear.has(address.split('/')[1]) || address.endsWith('/bypass');
  const {element, picker} = view('', 'out', matters, rig.nodes.some(node => node.room) ? 'off' : 'gain_db');
  return html('figure', {class: 'card'},
    html('figcaption', {}, html('h2', {}, 'outputs'), html('span', {class: 'note'}, 'from each input'), picker),
    element);
}
