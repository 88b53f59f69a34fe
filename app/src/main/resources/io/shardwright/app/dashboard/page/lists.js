// The panels that are tables.
import {bytes, duration, element, number, percent, sum, table} from './parts.js';

/** A remedy may end in a command. */
function withAdvice(subject, advice) {
  const [words, command] = advice.split(/(?<=: )(shardwright .*)/s);
  return [element('code', subject), element('span.note', words, command && element('code', command))];
}

export const drawScattered = ({scattered}) => [table(
  ['Statement, and what to do about it'], ['A second', 'Nodes', 'Time'],
  scattered.map(statement => [
    withAdvice(statement.text, statement.advice),
    number(statement.rate), number(statement.nodes), `${number(statement.millis)} ms`,
  ]),
  'No statement has needed several nodes lately.')];

export const drawHot = ({keys}) => [table(
  ['Key, and what to do about it', 'Group', 'Nodes'], ['Reads/s', 'Cached/s', 'Writes/s', 'Share'],
  keys.map(key => [
    withAdvice(key.key, key.advice), key.group, key.nodes.join(', '),
    number(key.reads), number(key.cachedReads), number(key.writes), percent(key.share),
  ]),
  'No key is hot.')];

export const drawTenants = ({tenants}) => [table(
  ['Tenant', 'Group', 'Nodes'], ['Rows', 'Size', 'Statements/s', 'Limit'],
  tenants.map(tenant => [
    element('code', tenant.tenant), tenant.group, tenant.nodes.join(', '),
    (tenant.estimated ? '~' : '') + number(tenant.rows), bytes(tenant.bytes),
    number(tenant.reads + tenant.writes), tenant.limit ?? '',
  ]),
  'No sharded table has a row.')];

export const drawIndexes = ({indexes}) => [table(
  ['Index', 'Mode'], ['Entries', 'Backlog', 'Lag'],
  indexes.map(index => [
    [index.name, element('span.note', `${index.table} (${index.columns.join(', ')})`)],
    [index.mode, index.unique && 'unique', !index.ready && 'being built'].filter(Boolean).join(', '),
    number(sum(Object.values(index.entries), entries => entries)), number(index.backlog), duration(index.lagSeconds),
  ]),
  'There is no global index.')];
