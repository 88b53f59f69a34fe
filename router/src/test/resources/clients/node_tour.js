// Uses each part of node-postgres on the tables of schema.sql, and prints what it gets. The argument is a database's URL.

const { once } = require('node:events');
const { Readable } = require('node:stream');
const { text } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { Pool } = require('pg');
const Cursor = require('pg-cursor');
const copy = require('pg-copy-streams');

// For whatever a URL leaves out, node-postgres would take the default server. With no URL at all, this throws.
const url = new URL(process.argv[2]);
if (!url.hostname) {
  throw new Error("Give a database's URL, with its host.");
}
const pool = new Pool({ connectionString: url.href, max: 4, options: '-c TimeZone=UTC' });
const show = (...values) => console.log(JSON.stringify(values));
const keys = (first, count) => Array.from({ length: count }, (_, i) => first + i);
const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error('it did not fail')),
    (error) => [error.code, error.constraint, error.position],
  );

async function types(client) {
  for (const id of keys(1, 20)) {
    const result = await client.query({
      name: 'open account',
      text: `INSERT INTO accounts (id, name, plan, balance, mood, moods, tags, profile, photo, seen)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING *`,
      values: [id, `naïve '${id}'`, 'pro', id / 4, 'busy', ['calm'], ['a', null, 'b"c'], { n: id },
        Buffer.from([0, id]), new Date(Date.UTC(2024, 2, id))],
    });
    show(result.command, result.rowCount, result.rows);
  }
  const some = await client.query('SELECT id, name FROM accounts WHERE id = ANY($1) ORDER BY id DESC', [[1, 2, 3, 4]]);
  show(some.rows, some.fields.map((field) => [field.name, field.dataTypeID]));
  const page = { text: 'SELECT id, balance FROM accounts ORDER BY balance DESC LIMIT $1 OFFSET $2', values: [3, 2] };
  show((await client.query({ ...page, rowMode: 'array' })).rows);
  show((await client.query('SELECT plan, sum(balance), json_agg(id ORDER BY id) FROM accounts GROUP BY plan')).rows);
  show((await client.query({ text: 'SELECT count(*)::int FROM accounts WHERE id > $1', values: [5], binary: true })).rows);
  const several = await client.query("SELECT count(*) FROM accounts; UPDATE accounts SET name = 'x' WHERE id < 4; SELECT 1");
  show(several.map((result) => [result.command, result.rowCount]));
  show((await client.query('')).command);
}

async function transactions(client) {
  const move = 'UPDATE accounts SET balance = balance + $1 WHERE id = $2';
  await client.query('BEGIN');
  await client.query(move, [2, 1]);
  await client.query(move, [-2, 20]);
  await client.query('SAVEPOINT before');
  show(await failure(client.query(move, [-1000, 3])), await failure(client.query('SELECT 1')));
  await client.query('ROLLBACK TO before');
  show((await client.query('INSERT INTO notes (account_id, body) VALUES ($1, $3), ($2, $3) RETURNING id', [1, 2, 'hi'])).rows);
  await client.query('COMMIT');
  show(await failure(client.query('SELECT id, nothing FROM accounts WHERE id = $1', [1])));
  show(await failure(client.query('SELECT name FROM accounts WHERE id = $1', ['one'])));
  show(await failure(client.query('SELECT name FROM accounts WHERE id = $1', [])));
  show(await failure(client.query('INSERT INTO notes (account_id) VALUES ($1)', [999])));
}

async function cursors(client) {
  for (const condition of ['id > $1', 'id = $1']) {
    const cursor = client.query(new Cursor(`SELECT id, mood FROM accounts WHERE ${condition} ORDER BY id`, [3]));
    show(await cursor.read(4), await cursor.read(4));
    await cursor.close();
  }
  const whole = client.query(new Cursor('SELECT id FROM accounts ORDER BY id'));
  show(await whole.read(15), await whole.read(15), await whole.read(15));

  // A declared cursor is a portal too.
  await client.query('BEGIN');
  await client.query('DECLARE declared CURSOR FOR SELECT mood FROM accounts');
  const heard = [];
  const portal = { type: 'P', name: 'declared' };
  await new Promise((resolve, reject) =>
    client.query({
      submit(connection) {
        connection.describe(portal);
        connection.execute({ portal: portal.name, rows: 12 });
        connection.execute({ portal: portal.name, rows: 12 });
        connection.close(portal);
        connection.sync();
      },
      handleRowDescription: (message) => heard.push(message.fields.map((field) => field.name)),
      handleDataRow: (message) => heard.push(message.fields),
      handlePortalSuspended: () => heard.push('suspended'),
      handleCommandComplete: (message) => heard.push(message.text),
      handleError: reject,
      handleReadyForQuery: resolve,
    }),
  );
  show(heard, await failure(client.query('FETCH declared')));
  await client.query('ROLLBACK');
}

async function copies(client) {
  const lines = keys(100, 50).map((id) => `${id},"a, ""b"""\n`);
  const into = client.query(copy.from('COPY accounts (id, name) FROM STDIN (FORMAT csv)'));
  await pipeline(Readable.from(lines), into);
  show(into.rowCount);
  show(await text(client.query(copy.to('COPY (SELECT id, name FROM accounts WHERE id > 140 ORDER BY id) TO STDOUT'))));
  show(await failure(pipeline(Readable.from(['1\ttwice\n']), client.query(copy.from('COPY accounts (id, name) FROM STDIN')))));
}

async function events(client) {
  client.on('notice', (notice) => show(notice.severity, notice.message));
  await client.query('DROP TABLE IF EXISTS missing');
  await client.query('LISTEN news');
  const [[notification]] = await Promise.all([once(client, 'notification'), pool.query("NOTIFY news, 'hello'")]);
  show(notification.channel, notification.payload);
  await client.query("SET statement_timeout = '200ms'");
  show(await failure(client.query('SELECT pg_sleep(60) FROM accounts')));
  await client.query('DISCARD ALL');
}

async function main() {
  const client = await pool.connect();
  for (const part of [types, transactions, cursors, copies, events]) {
    console.log('==', part.name);
    await part(client);
  }
  client.release();
  await Promise.all(keys(1, 60).map((i) => pool.query('UPDATE accounts SET balance = balance + 1 WHERE id = $1', [1 + (i % 6)])));
  show((await pool.query('SELECT * FROM accounts ORDER BY id')).rows);
  await pool.query('TRUNCATE accounts, notes RESTART IDENTITY');
  await pool.end();
}

main();
