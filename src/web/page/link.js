// The connection to warpjack: OSC over the WebSocket, and descriptions over HTTP.

import {showError} from './dom.js';
import {hasTag} from './keys.js';

const REQUEST_MS = 8000, ANSWER_MS = 3000, TRIES = 3;
const encoder = new TextEncoder(), decoder = new TextDecoder();
const watchers = new Map();   // address -> function of its values
const partWatchers = new Map(); // address -> Map of the index of a part -> function of its values
const observers = new Map();  // as `watchers`, for a second view of a key
const listeners = new Set();  // {element, listener}, which hear every address
const recorders = new Set();  // one for each part of the page that is being built
const trips = [];             // the functions that wait for answers to /host/status
const asked = new Set();      // addresses that the page itself has queried; their errors are not shown
let socket = null, hooks = null, isOpen = false;

function padded(text) {
  const bytes = encoder.encode(text);
  return [...bytes, ...new Uint8Array(4 - bytes.length % 4)];
}

function encode(address, values) {
  const tags = values.map(value => typeof value === 'string' ? 's' : 'd').join('');
  const data = values.flatMap(value => {
    if (typeof value === 'string') return padded(value);
    const view = new DataView(new ArrayBuffer(8));
    view.setFloat64(0, value);
    return [...new Uint8Array(view.buffer)];
  });
  return new Uint8Array([...padded(address), ...padded(`,${tags}`), ...data]);
}

function decode(buffer) {
  const bytes = new Uint8Array(buffer), view = new DataView(buffer);
  let at = 0;
  const text = () => {
    const start = at, end = bytes.indexOf(0, at);
    at = (end + 4) & ~3;
    return decoder.decode(bytes.subarray(start, end));
  };
  const number = tag => (at += 4, tag === 'f' ? view.getFloat32(at - 4) : view.getInt32(at - 4));
  const address = text();
  return [address, [...text().slice(1)].map(tag => tag === 's' ? text() : number(tag))];
}

export function splitPart(address) {
  const found = /^(.*)\/(\d+)$/.exec(address);
  return found ? [found[1], found[2] - 1] : [];
}

export const isBuilding = () => recorders.size > 0;

// A key and its channels are views of the same values, so each hears of a change to the other.
function deliver(address, values) {
  for (const recorder of recorders) {
    recorder.delete(address);
    recorder.set(address, values);
  }
  watchers.get(address)?.(values);
  for (const [index, watcher] of partWatchers.get(address) ?? []) watcher([values[values.length > 1 ? index : 0]]);
  const [whole, index] = splitPart(address);
  watchers.get(whole)?.(values, index);
  observers.get(address)?.(values);
  observers.get(whole)?.(values, index);
  for (const each of listeners) {
    if (each.element.isConnected || isBuilding()) each.listener(address, values);
    else listeners.delete(each);
  }
}

// `watcher` gets the values, and an index if they are those of one part.
export function watch(address, watcher) {
  watchers.set(address, watcher);
  const [whole, index] = splitPart(address);
  if (whole) partWatchers.set(whole, (partWatchers.get(whole) ?? new Map()).set(index, watcher));
}

export const observe = (address, observer) => observers.set(address, observer);

// `listener` gets every address with its values, for as long as `element` is on the page, or on its way there.
export const overhear = (element, listener) => listeners.add({element, listener});

export function send(address, ...values) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(encode(address, values));
  else showError(`${address}: there is no connection`);
}

// warpjack does not echo a value to its sender.
export function set(address, ...values) {
  send(address, ...values);
  deliver(address, values);
}

// A fixed key changes only if its new node can be built, so its control waits for that.
// An entry that shows a key in another unit has its own `write`.
export const change = (entry, ...values) =>
  entry.write ? entry.write(...values) : (hasTag(entry, 'fixed') ? send : set)(entry.FULL_PATH, ...values);

// Waits until warpjack has taken all that was sent, which a request over HTTP could otherwise overtake.
export const roundTrip = () => new Promise(resolve => {
  if (!isOpen) return resolve();
  trips.push(resolve);
  send('/host/status');
});

// Queries a value. The reply goes to the address's watcher.
export function ask(address) {
  asked.add(address);
  send(address);
}

// A request that is lost is sent again, or its part of the page would stay empty.
const request = (path, tries) => fetch(path, {signal: AbortSignal.timeout(REQUEST_MS)})
  .catch(error => isOpen && tries > 1 ? request(path, tries - 1) : Promise.reject(error));

export async function get(path, tries = TRIES) {
  const response = await request(path, tries);
  if (!response.ok) throw Object.assign(new Error(`${path}: ${await response.text()}`), {status: response.status});
  return response;
}

export const getJson = async (path, tries) => (await get(path, tries)).json();

// Runs `build`, and then delivers again the values that arrived meanwhile, which may be newer than those it fetched.
export async function catchingUp(build) {
  const recorder = new Map();
  recorders.add(recorder);
  try {
    await build();
  } catch (error) {
    if (isOpen) showError(error.message);
  }
  recorders.delete(recorder);
  for (const [address, values] of recorder) deliver(address, values);
}

function receive({data}) {
  if (typeof data === 'string') return JSON.parse(data).COMMAND === 'PATH_CHANGED' && hooks.changed();
  const [address, values] = decode(data);
  if (address === '/host/status') trips.shift()?.();
  const wasAsked = asked.delete(address === '/host/error' ? values[0] : address);
  if (address !== '/host/error') deliver(address, values);
  else if (!wasAsked) hooks.refused(...values);
  if (!isOpen) {
    isOpen = true;
    hooks.opened();
  }
}

function reconnect() {
  if (!socket) return;
  socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
  isOpen = false;
  asked.clear();
  for (const resolve of trips.splice(0)) resolve();
  hooks.closed();
  setTimeout(connect, 1000);
}

// Starts afresh only if the WebSocket gives no answer, since that builds the page again under the user's hand.
export async function checkConnection() {
  const timeout = AbortSignal.timeout(ANSWER_MS);
  timeout.onabort = reconnect;
  await roundTrip();
  timeout.onabort = null;
}

// The connection counts as open once the mute's value arrives, since that shows that LISTEN is in force.
export function connect(given = hooks) {
  hooks = given;
  socket = new WebSocket(`ws://${location.host}/`);
  socket.binaryType = 'arraybuffer';
  socket.onmessage = receive;
  socket.onclose = reconnect;
  socket.onopen = () => {
    socket.send(JSON.stringify({COMMAND: 'LISTEN', DATA: '/'}));
    send('/host/mute');
  };
}
