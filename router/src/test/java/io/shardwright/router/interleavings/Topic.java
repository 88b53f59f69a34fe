package io.shardwright.router.interleavings;

import static io.shardwright.router.interleavings.Step.free;
import static io.shardwright.router.interleavings.Step.ordered;
import static io.shardwright.router.interleavings.Step.unordered;

import io.shardwright.cluster.testing.Dice;
import java.util.List;

/** A few tables with their first rows, and the statements that clients send to them step by step. */
enum Topic {
    /** Row, table and advisory locks, and writes whose inputs lie elsewhere. */
    ACCOUNTS(
            Topic.RESET_BALANCES + "; UPDATE options SET value = 1; UPDATE rates SET value = 1 WHERE value <> 1",
            "SELECT shop::text, balance FROM accounts UNION ALL TABLE options UNION ALL TABLE rates") {
        @Override
        Step step(Dice dice, int a, int b) {
            String strength = dice.pick("UPDATE", "UPDATE", "NO KEY UPDATE", "SHARE")
                    + dice.pick("", "", "", " NOWAIT", " SKIP LOCKED");
            return dice.pick(List.of(
                    free("SELECT balance FROM accounts WHERE shop = ?", a),
                    free("SELECT shop, balance FROM accounts WHERE shop IN (?, ?)", a, b),
                    free("SELECT sum(balance * shop) + (SELECT value FROM options) FROM accounts"),
                    free("SELECT balance, value FROM accounts, rates WHERE shop = ?", a),
                    ordered("UPDATE accounts SET balance = balance + ? WHERE shop = ? RETURNING balance", b, a),
                    ordered("UPDATE accounts SET balance = balance - ? WHERE shop = ? AND balance >= 100", b, a),
                    ordered(
                            "UPDATE accounts SET balance = (SELECT max(balance) FROM accounts) + 1 WHERE shop = ? RETURNING balance",
                            a),
                    ordered(
                            "UPDATE accounts t SET balance = t.balance + s.balance FROM accounts s WHERE t.shop = ? AND s.shop = ? RETURNING t.balance",
                            a,
                            b),
                    ordered(
                            "INSERT INTO accounts VALUES (?, 1) ON CONFLICT (shop) DO UPDATE SET balance = accounts.balance + 1 RETURNING balance",
                            a),
                    ordered("SELECT balance FROM accounts WHERE shop = ? FOR " + strength, a),
                    ordered(
                            "SELECT shop, balance FROM accounts WHERE shop IN (?, ?) ORDER BY shop"
                                    + dice.pick("", " DESC") + " FOR " + strength,
                            a,
                            b),
                    ordered("SELECT shop, balance FROM accounts ORDER BY balance DESC, shop LIMIT 2 FOR " + strength),
                    unordered("UPDATE accounts SET balance = balance + 1 RETURNING shop, balance"),
                    unordered(
                            "UPDATE accounts SET balance = balance + 2 WHERE balance <= (SELECT avg(balance) FROM accounts) RETURNING shop, balance"),
                    ordered(
                            "UPDATE " + dice.pick("options", "rates")
                                    + " SET value = value + (SELECT balance FROM accounts WHERE shop = ?) RETURNING value",
                            a),
                    ordered("SELECT value FROM " + dice.pick("options", "rates") + " FOR " + strength),
                    ordered("SELECT "
                            + dice.pick(
                                    "pg_advisory_xact_lock",
                                    "pg_advisory_xact_lock_shared",
                                    "pg_try_advisory_xact_lock")
                            + "(1)")));
        }
    },

    /** Claims with a limit. */
    QUEUE(
            "DELETE FROM tasks; INSERT INTO tasks (id, shop) SELECT g, g FROM generate_series(1, 6) g",
            "SELECT * FROM tasks") {
        @Override
        Step step(Dice dice, int a, int b) {
            String free =
                    "SELECT id FROM tasks WHERE state = 'ready' ORDER BY " + dice.pick("id", "id DESC", "tries, id");
            String lock = " FOR UPDATE" + dice.pick("", " NOWAIT", " SKIP LOCKED", " SKIP LOCKED");
            return dice.pick(List.of(
                    free("SELECT state, count(*), sum(tries) FROM tasks GROUP BY 1"),
                    ordered(free + " LIMIT ?" + lock, dice.between(1, 3)),
                    ordered(free + " LIMIT 1" + lock),
                    ordered(free + " LIMIT 1 OFFSET 1" + lock),
                    ordered("UPDATE tasks SET state = 'done' WHERE id = (" + free + " LIMIT 1" + lock
                            + ") RETURNING id"),
                    ordered(
                            "WITH free AS (" + free
                                    + " LIMIT 2 FOR UPDATE SKIP LOCKED) DELETE FROM tasks t USING free WHERE t.id = free.id RETURNING t.id"),
                    ordered(
                            "UPDATE tasks SET state = ?, tries = tries + 1 WHERE id = ?",
                            dice.pick("ready", "done"),
                            a),
                    ordered("DELETE FROM tasks WHERE shop = ? AND id = ?", a, a)));
        }
    },

    /** Rows that change their shard key while others wait for them. */
    KEY_CHANGES(QUEUE.setUp(), "SELECT * FROM tasks") {
        @Override
        Step step(Dice dice, int a, int b) {
            return dice.pick(List.of(
                    free("SELECT shop, tries FROM tasks WHERE id = ?", a),
                    free("SELECT id FROM tasks WHERE shop = ?", a),
                    ordered("UPDATE tasks SET shop = ? WHERE id = ? RETURNING tries", b, a),
                    ordered("UPDATE tasks SET shop = shop % 6 + 1 WHERE id = ? RETURNING shop", a),
                    ordered("UPDATE tasks SET tries = tries + 1 WHERE id = ? RETURNING shop, tries", a),
                    ordered("SELECT shop FROM tasks WHERE id = ? FOR UPDATE" + dice.pick("", " SKIP LOCKED"), a),
                    ordered("DELETE FROM tasks WHERE id = ? AND tries > 0", a),
                    unordered("UPDATE tasks SET tries = tries + 1 RETURNING id")));
        }
    },

    /** Unique values that clients give, under any shop. */
    GIVEN_IDS(
            "DELETE FROM tickets; DELETE FROM payments",
            "SELECT id::text, shop FROM tickets UNION ALL SELECT id::text, shop FROM payments") {
        @Override
        Step step(Dice dice, int a, int b) {
            int id = dice.between(1, 2);
            String uuid = "'00000000-0000-0000-0000-00000000000" + id + "'";
            return dice.pick(List.of(
                    free("SELECT shop FROM tickets WHERE id = ?", id),
                    free("SELECT shop FROM tickets WHERE code = 'x'"),
                    ordered("INSERT INTO tickets VALUES (?, ?)", id, a),
                    ordered("INSERT INTO tickets VALUES (?, ?)", id, b),
                    ordered("INSERT INTO tickets VALUES (?, ?, 'x')", dice.between(100, 1_000_000_000), a),
                    ordered("INSERT INTO payments VALUES (" + uuid + ", ?)", a),
                    ordered("DELETE FROM tickets WHERE id = ?", id),
                    ordered("DELETE FROM tickets WHERE code = 'x'"),
                    ordered("DELETE FROM payments WHERE id = " + uuid)));
        }
    },

    /** Clean-up deletes whose subquery reads another group. */
    FILES(
            "DELETE FROM files; DELETE FROM uses; INSERT INTO files VALUES (1), (2), (4); INSERT INTO uses VALUES (4, 1), (1, 2)",
            "SELECT 0, file FROM files UNION ALL TABLE uses") {
        @Override
        Step step(Dice dice, int a, int b) {
            return dice.pick(List.of(
                    free("SELECT f.file, count(u.shop) FROM files f LEFT JOIN uses u USING (file) GROUP BY 1"),
                    ordered("INSERT INTO files VALUES (?) ON CONFLICT DO NOTHING", a),
                    ordered("INSERT INTO uses VALUES (?, ?) ON CONFLICT DO NOTHING", b, a),
                    ordered("INSERT INTO uses SELECT ?, file FROM files WHERE file = ? ON CONFLICT DO NOTHING", b, a),
                    ordered("DELETE FROM uses WHERE shop = ? AND file = ?", a, b),
                    ordered("SELECT FROM files WHERE file = ? FOR UPDATE", a),
                    ordered(
                            "DELETE FROM files WHERE file = ? AND NOT EXISTS (SELECT FROM uses WHERE uses.file = files.file)",
                            a),
                    ordered("LOCK files IN SHARE MODE"),
                    unordered(dice.pick(FILE_SWEEPS))));
        }
    },

    /** A foreign key by id. Each order belongs to the shop of its number. */
    ORDERS(
            "DELETE FROM lines; DELETE FROM orders; INSERT INTO orders VALUES (1, 1), (2, 2), (4, 4); INSERT INTO lines (shop, order_id) VALUES (4, 4)",
            "SELECT id, 0 FROM orders UNION ALL SELECT order_id, shop FROM lines") {
        @Override
        Step step(Dice dice, int a, int b) {
            return dice.pick(List.of(
                    free("SELECT o.id, count(l.id) FROM orders o LEFT JOIN lines l ON l.order_id = o.id GROUP BY 1"),
                    ordered("INSERT INTO orders VALUES (?, ?)", a, a),
                    ordered("INSERT INTO lines (shop, order_id) VALUES (?, ?)", a, a),
                    ordered("INSERT INTO lines (shop, order_id) SELECT shop, id FROM orders WHERE id = ?", a),
                    ordered("SELECT shop FROM orders WHERE id = ? FOR " + dice.pick("UPDATE", "NO KEY UPDATE"), a),
                    ordered("DELETE FROM orders WHERE id = ?", a),
                    unordered(dice.pick(ORDER_SWEEPS))));
        }
    },

    /** Child tables with a constraint, a deferred one and none, whose parents come, go and change their key. */
    FAMILIES(
            "DELETE FROM watchers; DELETE FROM notes; DELETE FROM cards; DELETE FROM jobs; DELETE FROM projects;"
                    + " INSERT INTO projects VALUES (1, 1), (2, 2), (3, 4); INSERT INTO jobs VALUES (1, 1), (2, 2), (3, 3);"
                    + " INSERT INTO notes VALUES (1, 1), (2, 2), (3, 3); INSERT INTO cards VALUES (1, 1)",
            "SELECT 'p', id, shop FROM projects UNION ALL SELECT 'j', id, project + 10 * tries FROM jobs"
                    + " UNION ALL SELECT 'c', id, project FROM cards UNION ALL SELECT 'n', job, tries FROM notes") {
        @Override
        Step step(Dice dice, int a, int b) {
            int one = dice.between(1, 4);
            int other = dice.between(1, 4);
            return dice.pick(List.of(
                    free(
                            "SELECT shop, j.id, n.tries FROM projects p JOIN jobs j ON project = p.id LEFT JOIN notes n ON job = j.id"),
                    free("SELECT c.id FROM cards c JOIN projects p ON project = p.id WHERE shop = ?", a),
                    free("SELECT tries FROM notes WHERE job = ?", one),
                    free("SELECT project FROM jobs WHERE id = ?", one),
                    ordered("UPDATE projects SET shop = ? WHERE id = ?", a, one),
                    ordered("UPDATE projects SET shop = ? WHERE id = ?", b, one),
                    ordered("UPDATE jobs SET project = ? WHERE id = ?", one, other),
                    ordered("UPDATE jobs SET tries = tries + 1 WHERE id = ? RETURNING project", one),
                    ordered("INSERT INTO projects VALUES (?, ?)", one, a),
                    ordered("INSERT INTO jobs VALUES (?, ?)", one, other),
                    ordered("INSERT INTO notes (job) VALUES (?)", one),
                    ordered("INSERT INTO cards VALUES (?, ?)", a, one),
                    ordered("DELETE FROM jobs WHERE id = ?", one),
                    unordered("UPDATE notes SET tries = tries + 1 WHERE job = ?", one),
                    unordered("UPDATE notes SET job = ? WHERE job = ?", one, other),
                    unordered("DELETE FROM projects WHERE id = ?", one)));
        }

        @Override
        boolean movesFamilies() {
            return true;
        }
    },

    /** Foreign keys to rows of other shops and of another group. */
    WATCHERS(
            FAMILIES.setUp()
                    + "; DELETE FROM folders; INSERT INTO folders VALUES (1), (2), (4); INSERT INTO watchers VALUES (4, 1, 2)",
            "SELECT 'w', shop, job, folder FROM watchers UNION ALL SELECT 'j', id, project, 0 FROM jobs"
                    + " UNION ALL SELECT 'f', id, 0, 0 FROM folders") {
        @Override
        Step step(Dice dice, int a, int b) {
            int job = dice.between(1, 4);
            int folder = dice.pick(List.of(1, 2, 4));
            return dice.pick(List.of(
                    free("SELECT j.id, count(shop) FROM jobs j LEFT JOIN watchers ON job = j.id GROUP BY 1"),
                    ordered("INSERT INTO watchers (shop, job) VALUES (?, ?)", a, job),
                    ordered("INSERT INTO watchers (shop, folder) VALUES (?, ?)", a, folder),
                    ordered("INSERT INTO jobs VALUES (?, ?)", job, dice.between(1, 3)),
                    ordered("INSERT INTO folders VALUES (?)", folder),
                    ordered("UPDATE projects SET shop = ? WHERE id = ?", a, job),
                    ordered("DELETE FROM folders WHERE id = ?", folder),
                    unordered("UPDATE watchers SET shop = ? WHERE job = ?", b, job),
                    unordered("DELETE FROM watchers WHERE shop = ?", a),
                    unordered("DELETE FROM jobs WHERE id = ?", job)));
        }

        @Override
        boolean movesFamilies() {
            return true;
        }
    },

    /** A foreign key to a reference table. */
    REGIONS(
            "DELETE FROM regions; INSERT INTO regions VALUES (1), (2); INSERT INTO branches VALUES (4, 1)",
            "SELECT 0, code, label FROM regions UNION ALL SELECT shop, region, 0 FROM branches") {
        @Override
        Step step(Dice dice, int a, int b) {
            int region = dice.between(1, 2);
            return dice.pick(List.of(
                    // A lasting snapshot can hold two rows with one key. The plan must not count on the key then.
                    free(
                            "SELECT code, label, count(shop) FROM (SELECT code + 0 AS code, label FROM regions) r LEFT JOIN branches ON region = code GROUP BY 1, 2"),
                    ordered("INSERT INTO branches VALUES (?, ?)", a, region),
                    ordered("INSERT INTO branches VALUES (?, ?)", b, region),
                    ordered("INSERT INTO regions VALUES (?) ON CONFLICT DO NOTHING", region),
                    ordered("UPDATE regions SET label = label + 1 WHERE code = ? RETURNING label", region),
                    ordered(
                            "SELECT label FROM regions WHERE code = ? FOR "
                                    + dice.pick("UPDATE", "NO KEY UPDATE", "SHARE"),
                            region),
                    unordered("DELETE FROM regions WHERE code = ?", region)));
        }
    },

    /** Roles and settings, and row security that depends on them. No statement here takes a lock. */
    SESSIONS("SELECT 1", "SELECT current_user, shop FROM secrets") {
        @Override
        Step step(Dice dice, int a, int b) {
            String shop = "nullif(current_setting('app.shop', true), '')";
            if (dice.chance(50)) {
                return dice.pick(List.of(
                        free("SELECT current_user, " + shop),
                        free("SELECT current_user, " + shop + ", count(*) FROM secrets WHERE shop = ?", a),
                        free("SELECT current_user, " + shop + ", shop FROM secrets")));
            }
            String role = dice.pick("clerk", "clerk", "none");
            String local = dice.pick("", "LOCAL ");
            return dice.pick(List.of(
                    free("SET " + local + "ROLE " + role),
                    free("SET " + local + "app.shop = " + a),
                    free("SELECT set_config('app.shop', ?, ?)", String.valueOf(a), dice.chance(50)),
                    free(
                            "SELECT set_config(n, v, ?) FROM (VALUES ('app.shop', '" + a + "')) s (n, v)",
                            dice.chance(50)),
                    free("SELECT become(?, ?)", a, role),
                    free("SELECT enter(?)", a),
                    free(dice.pick("RESET ROLE", "RESET app.shop", "DISCARD ALL")),
                    new Step(dice.chance(30) ? Client.RECONNECT : Sql.of("SELECT 1"), Step.Locks.NONE)));
        }

        /** Dynamic SQL may read any setting, and one with a computed name cannot be fetched for it. */
        @Override
        boolean mayRefuse(Sql sql, List<Sql> earlier) {
            return sql.text().matches("SELECT (become|enter).*")
                    && earlier.stream().anyMatch(other -> other.text().contains("set_config(n,"));
        }
    };

    /** Of each account, at first. */
    static final int BALANCE = 100;

    static final String RESET_BALANCES = "UPDATE accounts SET balance = " + BALANCE;

    static final List<String> FILE_SWEEPS = List.of(
            "DELETE FROM files f WHERE NOT EXISTS (SELECT FROM uses u WHERE u.file = f.file) RETURNING file",
            "DELETE FROM files WHERE file NOT IN (SELECT file FROM uses) RETURNING file",
            "DELETE FROM files f WHERE (SELECT count(*) FROM uses u WHERE u.file = f.file) = 0 RETURNING file");

    static final List<String> ORDER_SWEEPS = List.of(
            "DELETE FROM orders o WHERE NOT EXISTS (SELECT FROM lines l WHERE l.order_id = o.id) RETURNING id",
            "DELETE FROM orders WHERE id NOT IN (SELECT order_id FROM lines) RETURNING id");

    private final String setUp;
    private final String contents;

    Topic(String setUp, String contents) {
        this.setUp = setUp;
        this.contents = contents;
    }

    String setUp() {
        return setUp;
    }

    /** A query for all that the steps can change. */
    String contents() {
        return contents;
    }

    /** Whether a cluster may answer 0A000 to a client that has sent the earlier statements. */
    boolean mayRefuse(Sql sql, List<Sql> earlier) {
        return false;
    }

    /** Whether rows follow their parents. That locks rows which one server does not, and so others may wait or give up. */
    boolean movesFamilies() {
        return false;
    }

    /** Any statement, about the shops or rows with the given numbers. */
    abstract Step step(Dice dice, int a, int b);
}
