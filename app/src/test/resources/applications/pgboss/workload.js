// Runs a billing service whose jobs are kept by pg-boss, against the database of DATABASE_URL.
//
//   node workload.js setup   the service's tables and pg-boss 11's schema, with some jobs waiting
//   node workload.js work    work under pg-boss 11, the upgrade to pg-boss 12, and the same work again
//
// Prints what each operation answered.
const assert = require("node:assert");
const { setTimeout: sleep } = require("node:timers/promises");
const { Pool } = require("pg");

const connectionString = process.env.DATABASE_URL;
const pool = new Pool({ connectionString });
const ACCOUNTS = [1, 2, 3, 4, 5, 6, 7, 8, 9];

function fail(name, error) {
  process.exitCode = 1;
  console.log(`FAILED ${name}: ${error.code ?? ""} ${error.message}`);
}

// Prints an operation's result or its failure, so that one run shows every failure.
async function attempt(operation, ...args) {
  try {
    console.log(operation.name, JSON.stringify(await operation(...args)));
  } catch (error) {
    fail(operation.name, error);
  }
}

async function until(what, condition) {
  for (const deadline = Date.now() + 200_000; !(await condition()); await sleep(50)) {
    assert(Date.now() < deadline, `gave up waiting until ${what}`);
  }
}

// Maintenance is run by hand, so that it meets the same jobs in every run.
async function start(PgBoss, options) {
  const boss = new PgBoss({ connectionString, supervise: false, monitorIntervalSeconds: 1, maintenanceIntervalSeconds: 1, ...options });
  boss.on("error", (error) => fail("pg-boss", error));
  return boss.start();
}

async function transaction(body, end = "COMMIT") {
  const client = await pool.connect();
  try {
    await client.query("BEGIN");
    const result = await body(client, { executeSql: (text, values) => client.query(text, values) });
    await client.query(end);
    return result;
  } catch (error) {
    await client.query("ROLLBACK");
    throw error;
  } finally {
    client.release();
  }
}

async function states(queue) {
  const { rows } = await pool.query("SELECT state, count(*) FROM pgboss.job WHERE name = $1 GROUP BY 1 ORDER BY 1", [queue]);
  return Object.fromEntries(rows.map((row) => [row.state, Number(row.count)]));
}

// An invoice and the job that delivers it are stored together or not at all.
function bill(boss, account, end) {
  return transaction(async (client, db) => {
    const { rows } = await client.query("INSERT INTO invoices (account_id, cents) VALUES ($1, $2) RETURNING id", [account, 100 * account]);
    await client.query("UPDATE accounts SET owed = owed + $2 WHERE id = $1", [account, 100 * account]);
    await boss.send("deliver", { invoice: Number(rows[0].id) }, { db });
  }, end);
}

async function billEveryAccount(boss) {
  for (const account of ACCOUNTS) {
    await bill(boss, account, account % 4 ? "COMMIT" : "ROLLBACK");
  }
  return states("deliver");
}

// Three workers race for the jobs. Every third invoice fails at its first delivery.
async function deliverInvoices(boss) {
  const tried = new Set();
  async function deliver(jobs) {
    const { invoice } = jobs[0].data;
    const retry = tried.has(invoice);
    tried.add(invoice);
    if (invoice % 3 === 0 && !retry) {
      throw { message: "the mail server is busy" };
    }
    await transaction(async (client) => {
      await client.query("SELECT FROM invoices WHERE id = $1 FOR UPDATE", [invoice]);
      await client.query("INSERT INTO deliveries VALUES ($1, 'mail', $2)", [invoice, retry]);
      await client.query("UPDATE invoices SET delivered = true WHERE id = $1", [invoice]);
    }).catch((error) => fail(`delivery of invoice ${invoice}`, error));
  }
  const workers = [];
  for (let i = 0; i < 3; i++) {
    workers.push(await boss.work("deliver", { pollingIntervalSeconds: 0.5 }, deliver));
  }
  await until("every invoice is delivered", async () => {
    workers.forEach((worker) => boss.notifyWorker(worker));
    return Object.keys(await states("deliver")).join() === "completed";
  });
  await boss.offWork("deliver");
  return states("deliver");
}

// A job is taken and completed in the transaction that does its work.
async function chargeFees(boss, release) {
  const queue = `fees-${release}`;
  await boss.createQueue(queue, { partition: true });
  await boss.insert(queue, ACCOUNTS.map((account) => ({ data: { account }, priority: account })));
  const charged = [];
  for (let batch = 0; batch < 3; batch++) {
    await transaction(async (client, db) => {
      const jobs = await boss.fetch(queue, { batchSize: 3, db });
      const accounts = jobs.map((job) => job.data.account).sort();
      await client.query("UPDATE accounts SET owed = owed + 5 WHERE id = ANY ($1)", [accounts]);
      await boss.complete(queue, jobs.map((job) => job.id), null, { db });
      charged.push(accounts);
    });
  }
  return charged;
}

async function exhaustRetries(boss, release) {
  const queue = `remind-${release}`;
  await boss.createQueue(queue, { retryLimit: 1, deadLetter: "undeliverable" });
  await boss.send(queue, { release });
  for (let i = 0; i < 2; i++) {
    const [job] = await boss.fetch(queue);
    await boss.fail(queue, job.id, { reason: "no such address" });
  }
  return [await states(queue), await states("undeliverable")];
}

async function keepPolicies(boss, release) {
  const queue = `statement-${release}`;
  await boss.createQueue(queue, { policy: "stately", partition: true });
  const ids = [];
  for (const singletonKey of ["a", "a", "b"]) {
    ids.push(await boss.send(queue, {}, { singletonKey }));
  }
  await boss.cancel(queue, ids[0]);
  await boss.resume(queue, ids[0]);
  await boss.deleteJob(queue, ids[2]);
  await boss.subscribe("month-ended", queue);
  await boss.publish("month-ended", { release }, { singletonKey: "c" });
  await boss.unsubscribe("month-ended", queue);
  await boss.schedule(queue, "0 0 29 2 *", { release });
  return [ids.map(Boolean), await states(queue), (await boss.getSchedules(queue)).length];
}

async function maintain(boss, release) {
  const queue = `export-${release}`;
  await boss.createQueue(queue, { partition: true, expireInSeconds: 1, retryLimit: 0, deleteAfterSeconds: 1 });
  await boss.insert(queue, [{ data: { part: 1 } }, { data: { part: 2 } }]);
  const [done] = await boss.fetch(queue, { batchSize: 2 });
  await boss.complete(queue, done.id);
  await until("the jobs are old", async () => {
    const { rows } = await pool.query("SELECT max(coalesce(completed_on, started_on)) < now() - interval '1 s' AS old FROM pgboss.job WHERE name = $1", [queue]);
    return rows[0].old;
  });
  await boss.supervise();
  const left = await states(queue);
  await boss.deleteAllJobs(queue);
  await boss.deleteQueue(queue);
  return left;
}

async function work(boss, release) {
  for (const operation of [billEveryAccount, deliverInvoices, chargeFees, exhaustRetries, keepPolicies, maintain]) {
    await attempt(operation, boss, release);
  }
}

// The upgrade builds its indexes in the background.
async function finishUpgrade(boss) {
  await until("the upgrade's indexes are built", async () => {
    const steps = await boss.getBamEntries();
    assert.deepEqual(steps.filter((step) => step.status === "failed"), []);
    return steps.every((step) => step.status === "completed");
  });
  return [await boss.schemaVersion(), (await boss.detectSchemaDrift()).ok];
}

async function installAfresh(PgBoss) {
  const boss = await start(PgBoss, { schema: "reports" });
  try {
    await boss.createQueue("monthly", { partition: true });
    await boss.send("monthly", { month: 3 });
    return (await boss.fetch("monthly")).map((job) => job.data);
  } finally {
    await boss.stop();
  }
}

const phases = {
  async setup() {
    await pool.query(`
      CREATE TABLE accounts (id bigint PRIMARY KEY, owed bigint NOT NULL DEFAULT 0);
      CREATE TABLE invoices (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, account_id bigint NOT NULL REFERENCES accounts,
        cents bigint NOT NULL, delivered boolean NOT NULL DEFAULT false);
      CREATE TABLE deliveries (
        invoice_id bigint REFERENCES invoices ON DELETE CASCADE, channel text, retried boolean NOT NULL,
        PRIMARY KEY (invoice_id, channel))`);
    await pool.query("INSERT INTO accounts (id) SELECT unnest($1::bigint[])", [ACCOUNTS]);
    const boss = await start(require("pg-boss-11"));
    await boss.createQueue("undeliverable");
    await boss.createQueue("deliver", { retryLimit: 2, deadLetter: "undeliverable" });
    await attempt(billEveryAccount, boss);
    await boss.stop();
  },

  async work() {
    const old = await start(require("pg-boss-11"));
    await work(old, 11);
    await attempt(billEveryAccount, old);
    await old.stop();

    const { PgBoss } = require("pg-boss");
    const boss = await start(PgBoss);
    await attempt(finishUpgrade, boss);
    await work(boss, 12);
    await boss.stop();
    await attempt(installAfresh, PgBoss);
  },
};

phases[process.argv[2]]().then(
  () => pool.end(),
  (error) => {
    fail(process.argv[2], error);
    process.exit();
  },
);
