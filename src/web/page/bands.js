// What the OSCQuery entry of one of an eq's bands says about it.

import {sayHz, signed} from './chart.js';
import {html, say} from './dom.js';
import {overhear} from './link.js';

const valuesBelow = entry => entry.VALUE ?? Object.values(entry.CONTENTS ?? {}).flatMap(valuesBelow);

export const isBand = entry => /^\/[^/]+\/bands\/\d+$/.test(entry.FULL_PATH) && Boolean(entry.CONTENTS?.to_hz);

// Whether a key has any effect on the band.
export function uses({CONTENTS: keys}, key) {
  const [type] = keys.type.VALUE, isBiquad = type === 'biquad';
  if (key === 'gain_db') return /^peak$|shelf$/.test(type);
  if (key === 'q') return !isBiquad && !type.startsWith('lr-') && keys.order.VALUE?.[0] !== 1;
  if (key === 'order') return /shelf$|(low|high|all)pass$/.test(type);
  if (key === 'channels') return valuesBelow(keys.channels).length > 0;
  return {hz: !isBiquad, to_hz: type === 'linkwitz', to_q: type === 'linkwitz', a: isBiquad, b: isBiquad}[key] ?? true;
}

// Gives the band's values, of the keys that it uses, and keeps them up to date while `element` is on the page.
export function followBand(entry, element, changed) {
  const band = {type: entry.CONTENTS.type.VALUE[0], channels: valuesBelow(entry.CONTENTS.channels)};
  const keys = ['hz', 'gain_db', 'q'].filter(key => uses(entry, key));
  for (const key of keys) [band[key]] = entry.CONTENTS[key].VALUE;
  overhear(element, (address, [value]) => {
    const key = keys.find(each => address === `${entry.FULL_PATH}/${each}`);
    if (!key) return;
    band[key] = value;
    changed();
  });
  return band;
}

export const sayBand = ({type, hz, gain_db: gainDb, q, channels}) => [
  type, hz && sayHz(hz), gainDb !== undefined && `${signed(gainDb)} dB`, q && `Q ${say(q, 3)}`,
  channels.length > 0 && `ch ${channels.join(', ')}`,
].filter(Boolean).join(' · ');

export function bandSummary(entry) {
  const element = html('span', {class: 'band'}), show = () => element.textContent = sayBand(band);
  const band = followBand(entry, element, show);
  show();
  return element;
}
