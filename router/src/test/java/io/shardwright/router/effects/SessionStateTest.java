package io.shardwright.router.effects;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.run;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Bank;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** What code sets on one node holds for its own client on every node, and for no other client on any. */
class SessionStateTest {
    private static final String ORG = "coalesce(current_setting('app.org', true), 'NULL')";

    private static Bank bank;
    private static Router narrow;
    private static NodeLogin oneConnection;
    private static NodeLogin login;

    @BeforeAll
    static void open() throws Exception {
        bank = Bank.shared();
        login = bank.routed(0);
        narrow = bank.startRouter(new Router.Limits(1, 16));
        oneConnection = bank.nodes().user(narrow.port());
        execute(login, """
                CREATE ROLE teller; GRANT teller TO CURRENT_USER; GRANT SELECT, UPDATE ON accounts TO teller;
                CREATE EXTENSION pg_trgm;
                CREATE FUNCTION flag() RETURNS trigger LANGUAGE plpgsql AS
                  $$BEGIN PERFORM set_config('app.flag', 'raised', TG_ARGV[0]::boolean); RETURN NULL; END$$""");
    }

    @AfterAll
    static void close() throws SQLException {
        narrow.close();
        execute(login, "DROP OWNED BY teller; DROP ROLE teller; DROP EXTENSION pg_trgm; DROP FUNCTION flag CASCADE");
    }

    /** The distinct values that an expression has on the nodes. */
    private static Set<String> everywhere(Connection client, String expression) throws SQLException {
        Set<String> values = new HashSet<>();
        for (int node = Bank.NODES - 1; node >= 0; node--) {
            values.addAll(column(client, "SELECT " + expression + " FROM accounts WHERE id = " + bank.accountOn(node)));
        }
        return values;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void whatDynamicSqlSetsFollowsItsClientAndReachesNoOther(int node) throws Exception {
        String state = "concat_ws(' ', current_user, current_setting('work_mem'), " + ORG + ")";
        try (Connection first = oneConnection.connect()) {
            run(first, bank.dynamically(node, "SET work_mem = '11MB'; SET app.org = 7; SET ROLE teller"));
            assertThat(everywhere(first, state)).containsExactly("teller 11MB 7");
            try (Connection second = oneConnection.connect()) {
                assertThat(everywhere(second, state)).containsExactly("postgres 4MB NULL");
            }
            assertThat(everywhere(first, state)).containsExactly("teller 11MB 7");
            run(first, "DISCARD ALL");
            assertThat(everywhere(first, state)).containsExactly("postgres 4MB ");
            run(first, bank.dynamically(node, "SET app.org = 8; SET ROLE teller; CREATE TEMP TABLE left_over ()"));
        }
        try (Connection newcomer = oneConnection.connect()) {
            assertThat(everywhere(newcomer, state)).containsExactly("postgres 4MB NULL");
            run(newcomer, bank.dynamically(node, "CREATE TEMP TABLE left_over ()"));
        }
    }

    @Test
    void aChangeOnAnotherNodeLastsAsLongAsOnOneServer() throws Exception {
        try (Connection client = login.connect()) {
            run(client, "BEGIN; " + bank.dynamically(1, "SET app.org = 1") + "; SAVEPOINT s");
            assertThat(everywhere(client, ORG)).containsExactly("1");
            run(client, bank.dynamically(2, "SET LOCAL app.org = 2"));
            assertThat(everywhere(client, ORG)).containsExactly("2");
            run(client, "ROLLBACK TO s");
            assertThat(everywhere(client, ORG)).containsExactly("1");
            run(client, "SET LOCAL app.org = 3; COMMIT");
            assertThat(everywhere(client, ORG)).containsExactly("1");

            run(client, "BEGIN; " + bank.dynamically(2, "SET app.org = 4") + "; ROLLBACK");
            assertThat(everywhere(client, ORG)).containsExactly("1");
            run(client, bank.dynamically(1, "SET app.org = 5") + "; SET app.org = 6");
            assertThat(everywhere(client, ORG)).containsExactly("6");
            run(client, "SET app.org = 7; " + bank.dynamically(2, "SET app.org = 8"));
            assertThat(column(client, "SHOW app.org")).containsExactly("8");

            run(client, bank.dynamically(1, "SET app.unseen = 9") + "; RESET ALL");
            assertThat(everywhere(client, "current_setting('app.unseen')")).containsExactly("");
            run(client, bank.dynamically(2, "SET app.late = 10"));
            assertThat(column(client, "SHOW app.late")).containsExactly("10");
        }
    }

    @Test
    void aCursorSetsWhenItIsFetched() throws Exception {
        try (Connection client = login.connect()) {
            run(client, "BEGIN; SET LOCAL app.org = 1; DECLARE c CURSOR FOR " + bank.dynamically(1, "SET app.org = 2"));
            assertThat(everywhere(client, ORG)).containsExactly("1");
            run(client, "FETCH c");
            assertThat(everywhere(client, ORG)).containsExactly("2");
        }
    }

    @Test
    void anExtensionsSettingReturnsToItsDefaultWhereOnlySomeNodesHaveLoadedIt() throws Exception {
        String limit = "SELECT show_limit() FROM accounts WHERE id = " + bank.accountOn(1);
        try (Router fresh = bank.startRouter(Router.Limits.DEFAULT);
                Connection client = bank.nodes().user(fresh.port()).connect()) {
            run(client, "BEGIN; SET LOCAL pg_trgm.similarity_threshold = 0.5");
            assertThat(column(client, limit)).containsExactly("0.5");
            run(client, "COMMIT");
            assertThat(column(client, limit)).containsExactly("0.3");
        }
    }

    @Test
    void aRoleThatCodeHasSetCommitsOnSeveralNodes() throws Exception {
        try (Connection client = login.connect()) {
            run(client, "BEGIN; " + bank.dynamically(2, "SET ROLE teller"));
            run(client, bank.add(1, 1) + "; " + bank.add(2, -1) + "; COMMIT");
            assertThat(everywhere(client, "current_user")).containsExactly("teller");
            assertThat(Bank.number(client, Bank.TOTAL)).isZero();
        }
        bank.awaitNothingInDoubt();
    }

    @Test
    void aSettingThatWasLostWithItsConnectionIsNotTakenForUnset() throws Exception {
        try (Connection first = oneConnection.connect();
                Connection second = oneConnection.connect()) {
            run(first, bank.dynamically(1, "SET app.org = 7"));
            run(second, bank.balance(1));

            assertFails("0A000", () -> everywhere(first, ORG));
            run(first, "SET app.org = 8");
            assertThat(everywhere(first, ORG)).containsExactly("8");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"'app.floor'", "'app' || '.' || 'floor'"})
    void aSettingWithAComputedNameHoldsOnEveryNode(String name) throws Exception {
        try (Connection client = login.connect()) {
            run(client, "BEGIN; SELECT set_config(n, v, true) FROM (VALUES (" + name + ", '-1')) s (n, v)");
            assertThat(
                            column(
                                    client,
                                    "UPDATE accounts SET note = note WHERE id > current_setting('app.floor', true)::int RETURNING id"))
                    .hasSize(Bank.ACCOUNTS);
            assertFails("0A000", () -> everywhere(client, "current_setting('app.' || note, true)"));
            run(client, "ROLLBACK");
            assertThat(everywhere(client, "current_setting('app.floor')")).containsExactly("");
            assertFails("0A000", () -> run(client, bank.dynamically(1, "SHOW app.floor")));
            run(client, "DISCARD ALL");
            run(client, bank.dynamically(1, "SHOW app.floor"));
        }
    }

    @Test
    void whatATriggerSetsIsSeenByItsClientAlone() throws Exception {
        String flag = "coalesce(current_setting('app.flag', true), 'NULL')";
        execute(login, """
                CREATE TRIGGER flag AFTER UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION flag('true');
                CREATE CONSTRAINT TRIGGER flag AFTER INSERT ON entries INITIALLY DEFERRED
                  FOR EACH ROW EXECUTE FUNCTION flag('false')""");
        try (Connection client = oneConnection.connect();
                Connection other = oneConnection.connect()) {
            run(client, "BEGIN; UPDATE accounts SET note = note");
            assertThat(everywhere(client, flag)).containsExactly("raised");
            run(client, "COMMIT");
            assertThat(everywhere(client, flag)).containsExactly("");

            run(client, "BEGIN; INSERT INTO entries VALUES (" + bank.accountOn(1) + ", -1, 0)");
            assertThat(everywhere(client, flag)).containsExactly("");
            run(client, "SET CONSTRAINTS ALL IMMEDIATE");
            assertThat(everywhere(client, flag)).containsExactly("raised");
            run(client, "ROLLBACK");

            client.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn("COPY entries FROM STDIN", new StringReader(bank.accountOn(2) + "\t-1\t0\n"));
            assertThat(everywhere(other, flag)).containsExactly("NULL");
            assertThat(everywhere(client, flag)).containsExactly("raised");
        } finally {
            execute(
                    login,
                    "DROP TRIGGER flag ON accounts; DROP TRIGGER flag ON entries; DELETE FROM entries WHERE transfer = -1");
        }
    }

    @Test
    void aStatementOfSeveralNodesMaySetOnlyWhatItDoesNotRead() throws Exception {
        try (Connection client = login.connect()) {
            run(client, "SELECT set_config('app.org', count(*)::text, false) FROM accounts");
            assertThat(everywhere(client, ORG)).containsExactly(String.valueOf(Bank.ACCOUNTS));
            assertFails(
                    "0A000",
                    () -> run(
                            client,
                            "WITH s AS (SELECT set_config('app.org', '1', true))"
                                    + " UPDATE accounts SET note = current_setting('app.org') FROM s"));
        }
    }

    @Test
    void anExtensionsSettingAndTheSeedStayWithTheirClient() throws Exception {
        String limit = "show_limit() + id * 0";
        try (Connection first = oneConnection.connect();
                Connection second = oneConnection.connect()) {
            run(first, "SELECT set_limit(0.5)");
            assertThat(everywhere(second, limit + " < 0.4")).containsExactly("t");
            assertThat(everywhere(first, limit)).containsExactly("0.5");

            List<String> seeded = column(first, "SELECT random() FROM setseed(0.25)");
            for (String seed : List.of("SELECT setseed(0.25)", "SET seed = 0.25")) {
                try (Connection leaver = login.connect()) {
                    run(leaver, seed);
                }
                try (Connection newcomer = login.connect()) {
                    assertThat(column(newcomer, "SELECT random()")).isNotEqualTo(seeded);
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"SET LOCAL app.org = %d", "SELECT set_config('app.org', '%d', true)"})
    void clientsThatSetOneNameShareConnectionsAndOthersStillReadNull(String set) throws Exception {
        String served = "SELECT current_setting('app.org') FROM accounts WHERE id = " + bank.accountOn(1);
        List<Long> sessions = new ArrayList<>();
        try (Router router = bank.startRouter(new Router.Limits(2, 16));
                Connection plain = bank.nodes().user(router.port()).connect()) {
            for (int org = 0; org < 6; org++) {
                try (Connection client = bank.nodes().user(router.port()).connect()) {
                    run(client, "BEGIN");
                    run(client, set.formatted(org));
                    assertThat(column(client, served)).containsExactly(String.valueOf(org));
                    run(client, "COMMIT");
                }
                assertThat(everywhere(plain, ORG)).containsExactly("NULL");
                sessions.add(newestClient());
            }
        }
        assertThat(sessions.subList(1, sessions.size())).containsOnly(sessions.get(1));
    }

    /** When the latest connection of a client to the second node began. */
    private static long newestClient() throws SQLException {
        try (Connection direct = bank.direct(1).connect()) {
            return Bank.number(
                    direct,
                    "SELECT (extract(epoch FROM max(backend_start)) * 1e6)::int8 FROM pg_stat_activity WHERE usename = '"
                            + login.address().user() + "' AND pid <> pg_backend_pid()");
        }
    }
}
