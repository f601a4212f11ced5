// The rig's main volume and its meters, which are wanted most often. They are in their nodes' cards too.

import {control} from './controls.js';
import {getJson} from './link.js';

const MOST_METERS = 3;

export async function frontRows({nodes}) {
  const gains = nodes.filter(node => node.plugin === 'gain' && !node.locked);
  const volume = gains.find(node => node.name === 'volume') ?? gains.find(node => node.from[0] === 'in');
  const meters = nodes.filter(node => node.plugin === 'meter').slice(-MOST_METERS);
  const row = async ({name}, key) => control({...await getJson(`/${name}/${key}`), LABEL: name, VIEW: 'front:'});
  return Promise.all([...volume ? [row(volume, 'gain_db')] : [], ...meters.map(node => row(node, 'peak_db'))]);
}
