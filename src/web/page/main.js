import {control} from './controls.js';
import {byId, html, showError} from './dom.js';
import {frontRows} from './front.js';
import {ignoreHeldEnter, isConfirmed} from './gestures.js';
import {showGraph} from './graph.js';
import {showLearnt} from './learn.js';
import {ask, catchingUp, connect, getJson, send, set, watch} from './link.js';
import {arrange, showNodes} from './nodes.js';
import {showPictures} from './pictures.js';
import {outputsPanel} from './response.js';
import {showRooms} from './rooms.js';
import {followStatus} from './status.js';

const stem = path => path.split('/').pop().replace(/\.ya?ml$/i, '');
const PANIC_MS = 1000; // presses of Mute this soon after muting are ignored, so they cannot unmute
let turn = 0, mutedAtMs = -Infinity;

function showPresets(rig) {
  const playing = rig.preset?.split('/').pop(), names = [...new Set([playing ?? [], rig.presets].flat())];
  names.sort((a, b) => a.localeCompare(b, undefined, {numeric: true}));
  byId('presets').replaceChildren(...names.map(name =>
    html('option', {value: name, selected: name === playing}, stem(name))));
  byId('name').textContent = playing ? `${rig.name} / ${stem(playing)}` : rig.name;
  document.title = byId('name').textContent;
}

function showAll(place, elements) {
  place.replaceChildren(...elements.filter(Boolean));
  place.hidden = place.children.length === 0;
}

const rebuild = () => catchingUp(async () => {
  const own = ++turn, rig = await getJson('/rig.json');
  const front = await frontRows(rig).catch(() => []); // it fails if the next load has come
  if (own !== turn) return;
  showPresets(rig);
  showAll(byId('front'), front);
  showGraph(byId('graph'), rig);
  showRooms(byId('rooms'), rig);
  showPictures(byId('pictures'), rig, spectra => showAll(byId('responses'), [outputsPanel(rig), ...spectra]));
  showNodes(byId('nodes'), rig);
  showLearnt(rig);
});

// After a refusal, the control goes back to warpjack's value.
function refused(address, reason) {
  showError(`${address}: ${reason}`);
  const hasControl = document.querySelector(`[data-path="${CSS.escape(address)}"] :is(input, select)`);
  if (hasControl || /^\/[^/]+\/(bands|matrix)\//.test(address)) ask(address);
}

function setOffline(isOffline) {
  document.body.classList.toggle('offline', isOffline);
  for (const element of document.querySelectorAll('.needs-link')) element.inert = isOffline;
  Object.assign(byId('state'), {className: '', textContent: isOffline ? 'no connection; trying again' : 'connected'});
}

function pressMute(event) {
  if (byId('mute').ariaPressed !== 'true') {
    mutedAtMs = event.timeStamp;
    set('/host/mute', 1);
  } else if (event.timeStamp - mutedAtMs > PANIC_MS && isConfirmed(byId('mute'), event)) {
    set('/host/mute', 0);
  }
}

watch('/host/mute', ([isMuted]) => byId('mute').ariaPressed = String(Boolean(isMuted)));
byId('mute').onclick = pressMute;
byId('mute').onkeydown = ignoreHeldEnter;
addEventListener('resize', () => arrange(byId('nodes')));
byId('load').onclick = () => send('/host/load', byId('presets').value);

function opened() {
  setOffline(false);
  catchingUp(async () => byId('volume').replaceChildren(control(await getJson('/host/volume_db'))));
  rebuild();
}

connect({opened, closed: () => setOffline(true), changed: rebuild, refused});
followStatus();
