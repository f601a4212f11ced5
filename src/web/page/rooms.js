// Sources, loudspeakers and the head from above. Ahead is up, and left is left.

import {clamp, html, say, svg} from './dom.js';
import {ask, observe, send} from './link.js';

const MOST_SOURCES = 1024; // that are shown
const EDGE = 0.92;         // a source beyond this share of the view stays at its edge
const KEY_STEP = 0.025;    // the share of the view by which an arrow key moves a source
const TAP_PIXELS = 4;      // a pointer that moves no further has only chosen the source
const KEY_RUN_MS = 500;    // presses this close add up, though warpjack has not yet answered the last
const SIZES_M = [0.5, 1, 1.5, 2, 3, 5, 8, 12, 20, 30, 50, 100, 200, 500, 1100];
const ARROWS = {ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, 1], ArrowRight: [0, -1]};
const zooms = new Map(); // by node, the size that the user chose, so that it outlasts a load

const radians = degrees => degrees * Math.PI / 180;

// Follows a key of `count` numbers, or of one for them all.
function follow(address, count, changed) {
  const numbers = new Array(count).fill(0);
  observe(address, (values, index) => {
    if (index === undefined) numbers.forEach((_, i) => numbers[i] = values[values.length > 1 ? i : 0]);
    else if (index < count) numbers[index] = values[0];
    changed();
  });
  ask(address);
  return numbers;
}

function followHead(name, changed) {
  const [yaw, tare, at] = [['yaw_deg', 1], ['tare_deg', 3], ['head_m', 3]]
    .map(([key, count]) => follow(`/${name}/${key}`, count, changed));
  let sign = 1;
  observe(`/${name}/flip`, axes => {
    sign = axes.some(axis => /^yaw$/i.test(axis)) ? -1 : 1;
    changed();
  });
  ask(`/${name}/flip`);
  return () => ({x: at[0], y: at[1], yawDeg: sign * (yaw[0] - tare[0])});
}

// The drawing runs from -100 to 100 each way.
function drawFloor({speakers = [], radius_m: radiusM}, sizeM) {
  const scale = 100 / sizeM, dot = speakers.length > 64 ? 0.9 : 2.4;
  return [
    svg('path', {class: 'axes', d: 'M-100 0H100M0-100V100'}),
    speakers.length === 0 && svg('circle', {class: 'axes', r: radiusM * scale}),
    ...speakers.map(([x, y], i) => svg('rect', {
      class: 'speaker', x: -y * scale - dot, y: -x * scale - dot, width: 2 * dot, height: 2 * dot, rx: dot / 3,
    }, svg('title', {}, `output ${i + 1}`))),
  ].filter(Boolean);
}

function panel({name, locked, room}) {
  const count = Math.min(room.sources, MOST_SOURCES);
  let isStale = false, held = null, keyed = null, sizeM = 0;
  const changed = () => {
    if (!isStale) requestAnimationFrame(draw);
    isStale = true;
  };
  const [azimuths, elevations, distances, mutes] = ['azimuth_deg', 'elevation_deg', 'distance_m', 'mute']
    .map(key => follow(`/${name}/${key}`, count, changed));
  const headNow = room.head && followHead(name, changed);
  const placeOf = i => {
    const azimuth = radians(azimuths[i]), elevation = radians(elevations[i]);
    const across = distances[i] * Math.cos(elevation);
    return [across * Math.cos(azimuth), across * Math.sin(azimuth), distances[i] * Math.sin(elevation)];
  };
  const shownPlaceOf = i => {
    const [x, y, z] = placeOf(i), shrink = Math.min(1, EDGE * sizeM / Math.max(Math.abs(x), Math.abs(y)));
    return [x * shrink, y * shrink, z, shrink < 1];
  };
  // The marker follows what warpjack sends back, so it shows where limits have held the source.
  const moveBy = (i, [x, y, z], ahead, left) => send(`/${name}/xyz`, i + 1, x + ahead, y + left, z);

  // A source moves by as much as the pointer does, so that taking hold of it changes nothing.
  const marker = i => html('button', {
    class: 'source', id: `source:${name}:${i + 1}`, disabled: locked,
    onpointerdown: event => {
      if (event.button !== 0 || held) return;
      event.target.setPointerCapture(event.pointerId);
      held = {pointer: event.pointerId, x: event.clientX, y: event.clientY, from: shownPlaceOf(i)};
    },
    onpointermove: event => {
      if (held?.pointer !== event.pointerId) return;
      held.hasLeft ||= Math.hypot(event.clientX - held.x, event.clientY - held.y) > TAP_PIXELS;
      if (!held.hasLeft) return;
      const perPixel = 2 * sizeM / floor.clientWidth;
      moveBy(i, held.from, (held.y - event.clientY) * perPixel, (held.x - event.clientX) * perPixel);
    },
    onlostpointercapture: event => held?.pointer === event.pointerId && (held = null),
    onkeydown: event => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      const [x, y, z] = keyed?.i === i && event.timeStamp - keyed.atMs < KEY_RUN_MS ? keyed.place : placeOf(i);
      const [ahead, left] = ARROWS[event.key].map(way => way * KEY_STEP * 2 * sizeM);
      keyed = {i, atMs: event.timeStamp, place: [x + ahead, y + left, z]};
      moveBy(i, [x, y, z], ahead, left);
    },
    onfocus: changed,
    onblur: changed,
  }, String(i + 1));

  const markers = Array.from({length: count}, (_, i) => marker(i)), fixed = svg('g');
  const head = svg('path', {
    class: 'head', visibility: room.head ? 'visible' : 'hidden',
    d: 'M-2-6.7L0-10L2-6.7A7 7 0 0 1 6.7-2h1.8v4h-1.8A7 7 0 0 1-6.7 2h-1.8v-4h1.8A7 7 0 0 1-2-6.7Z',
  });
  const floor = html('div', {class: count > 32 ? 'floor crowded' : 'floor'},
                     svg('svg', {viewBox: '-100 -100 200 200', 'aria-hidden': 'true'}, fixed, head), markers);
  const note = html('span', {class: 'note'});

  function draw() {
    isStale = false;
    markers.forEach((element, i) => {
      const [x, y, , isBeyond] = shownPlaceOf(i);
      Object.assign(element.style, {left: `${50 - 50 * y / sizeM}%`, top: `${50 - 50 * x / sizeM}%`});
      element.classList.toggle('beyond', isBeyond);
      element.classList.toggle('muted', Boolean(mutes[i]));
      element.ariaLabel =
        `source ${i + 1}: ${say(azimuths[i], 3)}°, ${say(elevations[i], 2)}° up, ${say(distances[i], 3)} m`;
    });
    const rest = room.sources > count ? `, the first ${count} sources` : '';
    note.textContent = markers.includes(document.activeElement) ? document.activeElement.ariaLabel
                                                                : `${2 * sizeM} m across${rest}`;
    if (!headNow) return;
    const {x, y, yawDeg} = headNow();
    head.setAttribute('transform', `translate(${-100 * y / sizeM} ${-100 * x / sizeM}) rotate(${-yawDeg})`);
  }

  function resize(size) {
    sizeM = size;
    fixed.replaceChildren(...drawFloor(room, sizeM));
    changed();
  }
  const zoom = (label, text, by) => html('button', {'aria-label': `${label} ${name}`, onclick: () => {
    resize(SIZES_M[clamp(SIZES_M.indexOf(sizeM) + by, 0, SIZES_M.length - 1)]);
    zooms.set(name, sizeM);
  }}, text);
  const reachM = Math.max(1.9 * room.radius_m, ...(room.speakers ?? []).flat().map(metres => 1.1 * Math.abs(metres)));
  resize(zooms.get(name) ?? SIZES_M.find(size => size >= reachM) ?? SIZES_M.at(-1));
  return html('figure', {class: 'card', id: `room:${name}`},
    html('figcaption', {}, html('h2', {}, name), note, zoom('Zoom out of', '−', 1), zoom('Zoom into', '+', -1)), floor);
}

export function showRooms(place, rig) {
  const panels = rig.nodes.filter(node => node.room).map(panel);
  place.hidden = panels.length === 0;
  place.replaceChildren(...panels);
}
