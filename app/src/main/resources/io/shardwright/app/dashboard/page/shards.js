// The shard map: for each group a bar for each node, made of that node's shards in key order.
import {bar, bytes, count, element, groupTitle, most, note, number, rate, sum} from './parts.js';

/** More would be narrower than a pixel. */
const MOST_SEGMENTS = 400;

/** @param {'bytes' | 'load'} measure */
export function drawShards({shards, unmeasured}, nodes, measure) {
  const groups = [...Map.groupBy(shards, shard => shard.group)];
  return groups.length === 0
    ? [note('No table is sharded yet. "shardwright advise" finds a key, and "shardwright apply" spreads the rows.')]
    : groups.flatMap(([name, own]) => measure === 'bytes' && unmeasured.includes(name)
      ? [element('h3', groupTitle(name)), note('Its sizes cannot be read while a node is down or it is being spread.')]
      : drawGroup(name, own, nodes, measure));
}

function drawGroup(name, shards, nodes, measure) {
  const byNode = Map.groupBy(shards, shard => shard.node);
  const rows = [...new Set([...nodes, ...byNode.keys()])].map(node => {
    const own = byNode.get(node) ?? [];
    return {node, own, total: sum(own, shard => shard[measure])};
  });
  const highest = most(rows, row => row.total);
  const average = sum(rows, row => row.total) / rows.length;
  const skew = highest === 0 ? '' : `, the highest node at ${(highest / average).toFixed(2)} of the average`;
  return [
    element('h3', groupTitle(name), element('small', count(shards.length, 'shard') + skew)),
    element('div.bars', rows.flatMap(({node, own, total}) => [
      element('span', node),
      bar(own.length > MOST_SEGMENTS
        ? [{width: total / highest, node, title: count(own.length, 'shard')}]
        : own.map(shard => ({width: shard[measure] / highest, node, title: describe(shard)}))),
      element('span.number', (measure === 'bytes' ? bytes : rate)(total)),
    ])),
  ];
}

const describe = shard => `Shard ${shard.id}, from ${shard.lower} to ${shard.upper}
${number(shard.rows)} rows, ${bytes(shard.bytes)}, ${number(shard.load)} statements a second`;
