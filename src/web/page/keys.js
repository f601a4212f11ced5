// What an OSCQuery entry says about a key, and how a change to it sounds.

import {clamp} from './dom.js';

export const SUDDEN_DB = 6; // the most that one touch, key or typed value may raise a level

export const hasTag = (entry, tag) => entry.TAGS?.includes(tag) ?? false;
export const nameOf = entry => entry.FULL_PATH.split('/').pop();
// A key's second control has a `VIEW`, which tells it from the first.
export const idOf = (kind, entry) => `${kind}:${entry.VIEW ?? ''}${entry.FULL_PATH}`;
export const labelOf = entry => entry.LABEL ?? nameOf(entry);
// OSC carries float32.
export const pointAt = (entry, value) => entry.POINTS?.find(({VALUE}) => Math.fround(VALUE) === Math.fround(value));
export const countChildren = entry => Object.keys(entry.CONTENTS ?? {}).length + (entry.OMITTED ?? 0);
export const agree = values => values.length > 0 && values.every(value => value === values[0]);
export const isInDb = entry => entry.UNIT?.[0] === 'dB';

// G is the unit of a linear gain. A number without a unit or in percent may be one, as a matrix's cells and many LV2
// controls are.
export const isLevel = entry =>
  isInDb(entry) || (entry.TYPE[0] === 'f' && ['', 'G', '%'].includes(entry.UNIT?.[0] ?? ''));

export const riseDb = (entry, from, to) => isInDb(entry) ? to - from : 20 * Math.log10(Math.abs(to / from));

// The curve of the key's /norm address, between positions from 0 to 1 and values.
export function curveOf(entry) {
  const {MIN, MAX} = entry.RANGE[0], ratio = entry.CURVE ?? 1;
  const toValue = at => MIN + (MAX - MIN) * (ratio === 1 ? at : (ratio ** at - 1) / (ratio - 1));
  const toPosition = value => {
    const share = clamp((value - MIN) / (MAX - MIN), 0, 1);
    return ratio === 1 ? share : Math.log1p(share * (ratio - 1)) / Math.log(ratio);
  };
  return {toValue, toPosition};
}
