package io.shardwright.app.command.tenant;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.app.Console;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.PaymentsCluster;
import io.shardwright.router.testing.TenantsCluster;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.TimeZone;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** Tenant acme is on the home node, mid on node3, and big on all three. */
class RolloutSuite {
    private static final String ADD_NOTE = "ALTER TABLE events ADD COLUMN note varchar(9) NOT NULL DEFAULT 'none'";
    private static final String HAS_NOTE = "pg_attribute WHERE attname = 'note' AND attrelid = 'events'::regclass";

    private static TenantsCluster cluster;
    private static Console console;
    private static TenantCommands commands;

    @BeforeAll
    static void start() throws Exception {
        cluster = TenantsCluster.shared();
        console = new Console(cluster.nodes.folder());
        commands = new TenantCommands(console);
    }

    @AfterEach
    void cancel() throws Exception {
        if (!cluster.rows("SELECT name FROM shardwright.rollout").isEmpty()) {
            List<String> problems = cluster.nodes.problems();
            commands.succeeds("rollout", "cancel");
            assertThat(problems).isEmpty();
        }
        assertThat(nodesWith(HAS_NOTE)).isEmpty();
    }

    @Test
    void aColumnReachesTheNodesInTurnWhileClientsSeeOneSchema() throws Exception {
        try (Traffic traffic = new Traffic()) {
            List<AtomicLong> readers = new ArrayList<>();
            for (String filter : List.of("tenant = 'acme'", "tenant = 'mid'", "tenant = 'big' ORDER BY id LIMIT 99")) {
                readers.add(traffic.add(cluster::routed, (client, random) -> {
                    try (PreparedStatement star = client.prepareStatement("SELECT * FROM events WHERE " + filter);
                            ResultSet rows = star.executeQuery()) {
                        assertThat(rows.getMetaData().getColumnCount()).isEqualTo(5);
                        assertThat(rows.next()).isTrue();
                    }
                }));
            }
            traffic.awaitMore(8, readers);
            commands.succeeds("rollout", "start", "mid", ADD_NOTE);
            assertThat(nodesWith(HAS_NOTE)).containsExactly("node3");
            traffic.awaitMore(8, readers);
            assertThat(commands.succeeds("rollout", "continue"))
                    .contains("changed:   node3, node2", "remaining: node1");
            traffic.awaitMore(8, readers);
        }
        assertThat(console.succeeds("status")).contains(ADD_NOTE, "remaining: node1");
        assertThat(console.json("status").at("/rollout/changed")).hasToString("[\"node3\",\"node2\"]");

        assertThat(commands.succeeds("rollout", "continue")).contains("Every node has the change");
        assertThat(cluster.rows("SELECT * FROM events")).allMatch(row -> row.endsWith("|none"));
        assertThat(commands.fails("rollout", "continue")).contains("No change is being rolled out");
        cluster.run("ALTER TABLE events DROP note");
    }

    @ParameterizedTest
    @CsvSource({"mid, acme, SIMPLE", "mid, acme, EXTENDED_BINARY", "acme, mid, EXTENDED_BINARY"})
    void onlyTenantsOfChangedNodesCanNameTheColumn(String first, String other, Protocol protocol) throws Exception {
        commands.succeeds("rollout", "start", first, ADD_NOTE);
        try (Connection client = protocol.connect(cluster.routed())) {
            client.setAutoCommit(false);
            String insert =
                    "INSERT INTO events (tenant, project, at, note) VALUES (?, 1, '2026-01-01', ?) RETURNING note";
            assertThat(Jdbc.column(client, insert, first, "new")).containsExactly("new");
            assertThat(Jdbc.column(client, "SELECT DISTINCT note FROM events WHERE tenant = ? ORDER BY 1", first))
                    .containsExactly("new", "none");

            CopyManager copies = client.unwrap(PGConnection.class).getCopyAPI();
            StringWriter copied = new StringWriter();
            copies.copyOut("COPY (TABLE events_old) TO STDOUT", copied);
            long stored = copies.copyIn("COPY events FROM STDIN", new StringReader(copied.toString()));
            assertThat(stored).isEqualTo(copied.toString().lines().count()).isPositive();
            Jdbc.run(client, "DECLARE c CURSOR FOR SELECT * FROM events WHERE tenant = '" + first + "'");
            assertThat(client.createStatement()
                            .executeQuery("FETCH c")
                            .getMetaData()
                            .getColumnCount())
                    .isEqualTo(5);
            client.rollback();

            client.setAutoCommit(true);
            assertFails("0A000", () -> Jdbc.column(client, insert, other, "new"));
            for (String refused : List.of(
                    "SELECT count(note) FROM events",
                    "UPDATE events SET note = 'x' WHERE tenant = 'big'",
                    "SELECT FROM (VALUES ('none')) v (note) WHERE EXISTS (SELECT FROM events WHERE note = 'none')",
                    "SELECT to_jsonb(e) FROM events e WHERE tenant = 'mid'",
                    "SELECT (NULL::events).*",
                    "SELECT FROM events NATURAL JOIN (SELECT 'x' AS note) n")) {
                assertFails("0A000", () -> Jdbc.run(client, refused));
            }
        }
    }

    @Test
    void aBatchIsSpelledOutLikeAnyStatement() throws Exception {
        commands.succeeds("rollout", "start", "mid", ADD_NOTE);
        String insert = """
                INSERT INTO history SELECT 'mid', ?, to_jsonb(e)::text
                FROM (SELECT * FROM events WHERE tenant = 'mid' LIMIT 1) e""";
        try (Connection client = cluster.routed().connect();
                PreparedStatement batch = client.prepareStatement(insert)) {
            client.setAutoCommit(false);
            for (int project = 1; project <= 3; project++) {
                batch.setInt(1, project);
                batch.addBatch();
            }
            assertThat(batch.executeBatch()).containsExactly(1, 1, 1);
            assertThat(Jdbc.column(client, "SELECT what FROM history WHERE what LIKE '%amount%'"))
                    .hasSize(3)
                    .noneMatch(row -> row.contains("note"));
            client.rollback();
        }
    }

    @Test
    void aTimeIsInUtcWhereverTheCommandRuns() throws Exception {
        TimeZone usual = TimeZone.getDefault();
        TimeZone.setDefault(TimeZone.getTimeZone("Asia/Tokyo"));
        try {
            commands.succeeds(
                    "rollout", "start", "mid", "ALTER TABLE events ADD note timestamptz DEFAULT '1970-01-01'");
        } finally {
            TimeZone.setDefault(usual);
        }
        assertThat(cluster.rows("SELECT DISTINCT extract(epoch FROM note)::int FROM events WHERE tenant = 'mid'"))
                .containsExactly("0");
    }

    @Test
    void whatNeedsNodesAlikeIsRefusedButATenantOnLikeNodesCanBeRestored(@TempDir Path folder) throws Exception {
        commands.succeeds("rollout", "start", "mid", "ALTER TABLE history ADD note text");
        assertFails("55006", () -> cluster.run("CREATE TABLE other ()"));
        assertFails("0A000", () -> cluster.run("UPDATE history SET tenant = 'acme' WHERE tenant = 'mid'"));
        assertThatThrownBy(() -> cluster.accounts.to(cluster.accounts.allOn("node2")))
                .hasMessageContaining("column note of history is being rolled out");
        assertThat(commands.fails("rollout", "start", "acme", ADD_NOTE)).contains("is being rolled out");
        assertThat(commands.fails("export", "big", folder.resolve("big"))).contains("other columns on node3");

        cluster.run("UPDATE history SET note = 'kept' WHERE tenant = 'mid'");
        commands.succeeds("export", "mid", folder.resolve("mid"));
        commands.succeeds("restore", "mid", folder.resolve("mid"), "--replace");
        assertThat(cluster.rows("SELECT DISTINCT note FROM history WHERE tenant = 'mid'"))
                .containsExactly("kept");
    }

    @Test
    void aCheckThatALaterNodeFailsCanBeCancelled() throws Exception {
        String has = "pg_constraint WHERE conname = 'plain'";
        String check = "ALTER TABLE projects ADD CONSTRAINT plain CHECK (plan <> 'rare')";
        assertThat(commands.fails("rollout", "start", "zeta", check)).contains("is violated", "no node is changed");
        commands.succeeds("rollout", "start", "mid", check);
        assertFails("23514", () -> cluster.run("UPDATE projects SET plan = 'rare' WHERE tenant = 'mid'"));
        assertThat(commands.fails("rollout", "continue", "--all")).contains("node1", "is violated");
        assertThat(nodesWith(has)).containsExactly("node2", "node3");
        assertThat(cluster.nodes.problems()).isEmpty();
        commands.succeeds("rollout", "cancel");
        assertThat(nodesWith(has)).isEmpty();
    }

    @Test
    void anIndexGoesOnFromWhatTheNodesHave() throws Exception {
        String has = "pg_index WHERE indisvalid AND indexrelid = to_regclass('by_what')";
        commands.succeeds("rollout", "start", "mid", "CREATE INDEX CONCURRENTLY by_what ON history (shout(what))");
        assertThat(nodesWith(has)).containsExactly("node3");
        // As if commands had been killed after one node's change, and in the middle of another's.
        execute(cluster.nodes.node(1), "CREATE INDEX by_what ON history (shout(what))");
        assertFails(
                "22012",
                () -> execute(cluster.nodes.node(0), "CREATE INDEX CONCURRENTLY by_what ON history ((project / 0))"));
        commands.succeeds("rollout", "continue", "--all");
        assertThat(nodesWith(has)).hasSize(3);
        cluster.run("DROP INDEX by_what");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ALTER TABLE events DROP amount                          | cannot be rolled out
            CREATE UNIQUE INDEX i ON history (tenant, project)      | cannot be rolled out
            ALTER TABLE events ADD note int; DROP TABLE stars       | one statement
            ALTER TABLE events ADD note int, DROP amount            | nothing else
            ALTER TABLE events ADD note int DEFAULT 1 UNIQUE        | nothing else
            ALTER TABLE events ADD note int NOT NULL                | Without a default
            ALTER TABLE events ADD note serial                      | number its own rows
            ALTER TABLE events ADD note timestamptz DEFAULT now()   | must be a constant
            ALTER TABLE events ADD note date DEFAULT 'today'        | must be a constant
            ALTER TABLE events ADD amount int                       | already in use
            ALTER TABLE events ADD note no_such_type                | no node is changed
            ALTER TABLE events ADD                                  | syntax error
            ALTER TABLE plans ADD note int                          | not a sharded table
            ALTER TABLE posts ADD note int                          | not a table of group account
            """)
    void aChangeThatIsNotCompatibleIsRefused(String statement, String cause) throws Exception {
        assertThat(commands.fails("rollout", "start", "mid", statement)).contains(cause);
        assertThat(cluster.rows("SELECT name FROM shardwright.rollout")).isEmpty();
    }

    /** One PostgreSQL without the column is the measure. */
    @EnabledIfSystemProperty(named = "rolloutCases", matches = "true")
    @ParameterizedTest
    @CsvSource({"transactions, 1, SIMPLE", "customers, 0, EXTENDED_BINARY"})
    void theSqlCasesGetTheSameAnswerOrARefusal(String table, int node, Protocol protocol) throws Exception {
        PaymentsCluster payments = PaymentsCluster.shared();
        Console ofPayments = new Console(payments.nodes().folder());
        String change = "ALTER TABLE " + table + " ADD rolled_out int DEFAULT 7";
        String tenant = Long.toString(payments.customerOn(node));
        ofPayments.succeeds("tenant rollout start --group customer", tenant, change);
        try {
            Comparison comparison = Comparison.of(payments, protocol, PaymentsCluster.file("cases.sql"));
            assertThat(comparison.wrong()).allMatch(difference -> difference.contains("but got 55006"));
            assertThat(comparison.refused()).hasSizeLessThanOrEqualTo(8);
        } finally {
            ofPayments.succeeds("tenant rollout cancel");
        }
    }

    private static List<String> nodesWith(String catalogRows) throws SQLException {
        List<String> nodes = new ArrayList<>();
        for (int node = 0; node < 3; node++) {
            if (!rows(cluster.nodes.node(node), "SELECT 1 FROM " + catalogRows).isEmpty()) {
                nodes.add("node" + (node + 1));
            }
        }
        return nodes;
    }
}
