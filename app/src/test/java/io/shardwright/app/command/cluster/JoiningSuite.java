package io.shardwright.app.command.cluster;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertAll;

import io.shardwright.app.Console;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.core.design.DesignFile;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Bank;
import java.io.StringReader;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** A table with rows joins a group that is already spread, while its clients meet no error and no wrong answer. */
class JoiningSuite {
    private static final int ROWS = 6_000;
    private static final String DESIGN = """
            groups: {g: {salt: [part], tables: {accounts: {id: hashed}, cards: {account: hashed}}}}
            functions: {count_cards: {group: g, argument: who}, count_accounts: {group: g}}""";
    private static final String CODE = """
            CREATE FUNCTION count_cards(who int) RETURNS bigint LANGUAGE plpgsql STABLE
                AS 'BEGIN RETURN (SELECT count(*) FROM cards WHERE account = who); END';
            CREATE FUNCTION count_accounts() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN NEW.uses := (SELECT count(*) FROM accounts WHERE id = NEW.account); RETURN NEW; END';
            CREATE TRIGGER counted BEFORE INSERT ON cards FOR EACH ROW EXECUTE FUNCTION count_accounts()""";

    private static final Progress BEFORE_INDEXES = (task, done, total) -> {
        if (task.contains("cards_code_key")) {
            throw new IllegalStateException("interrupted");
        }
    };

    /** Stops a command once some rows have moved. */
    private static final Progress INTERRUPTION = (task, done, total) -> {
        if (done > 0 && task.contains("(joining)")) {
            throw new IllegalStateException("interrupted");
        }
    };

    @Test
    void theTableIsServedThroughoutAlsoAfterAnInterruption() throws Exception {
        try (TestCluster test = TestCluster.start(2);
                Router router = Router.start(test.cluster(), Loopback.address(0))) {
            NodeLogin login = test.user(router.port());
            execute(login, """
                    CREATE TABLE accounts AS SELECT generate_series(1, %d) AS id, 0 AS part;
                    CREATE TABLE cards (account int PRIMARY KEY, uses int NOT NULL DEFAULT 0, code int UNIQUE, part int);
                    INSERT INTO cards SELECT id, 0, id FROM accounts""".formatted(ROWS));
            execute(login, CODE);
            test.apply(DESIGN.replace(", cards: {account: hashed}", ""));
            Reshapes reshapes = new Reshapes(test, "g");
            AtomicLong uses;
            try (Traffic traffic = new Traffic()) {
                uses = traffic.add(
                        () -> login,
                        (connection, random) -> assertThat(Jdbc.column(
                                        connection,
                                        "UPDATE cards SET uses = uses + 1 WHERE account = ? RETURNING 1",
                                        1 + random.nextInt(ROWS)))
                                .hasSize(1));
                AtomicLong joins = traffic.add(
                        () -> login,
                        (connection, random) -> assertThat(Bank.number(
                                        connection, "SELECT count(*) FROM accounts JOIN cards ON account = id"))
                                .isEqualTo(ROWS));
                assertThatThrownBy(() -> Apply.run(test.cluster(), DesignFile.parse(DESIGN), BEFORE_INDEXES))
                        .hasMessage("interrupted");
                Reshapes twin = new Reshapes(test, "g (joining)");
                assertThatThrownBy(() -> twin.to(twin.allOn("node2")))
                        .hasMessageContaining("cards_code_key of cards has no global index yet");
                assertThatThrownBy(() -> Apply.run(test.cluster(), DesignFile.parse(DESIGN), INTERRUPTION))
                        .hasMessage("interrupted");
                traffic.awaitMore(2, List.of(uses, joins));
                reshapes.to(reshapes.allOn("node2"));
                whatNeedsTheWholeGroupIsRefused(test, login);

                assertThat(test.apply(DESIGN).changed()).isTrue();
                assertThat(test.cluster().refresh().groups()).containsKey("g").doesNotContainKey("g (joining)");
                assertThat(test.problems()).isEmpty();
                reshapes.to(reshapes.allOn("node1"));
                traffic.awaitMore(2, List.of(uses, joins));
            }
            assertThat(rows(login, "SELECT sum(count_cards(id)) FROM accounts")).containsExactly("" + ROWS);
            Jdbc.assertFails("23505", () -> execute(login, "INSERT INTO cards VALUES (0, 0, 1)"));
            execute(login, "INSERT INTO cards SELECT -generate_series(1, 50)");
            assertThat(rows(test.node(0), "SELECT count(*), sum(uses) FROM cards"))
                    .containsExactly(ROWS + 50 + "|" + uses.get());
            assertThat(test.problems()).isEmpty();
        }
    }

    private static void whatNeedsTheWholeGroupIsRefused(TestCluster test, NodeLogin login) throws Exception {
        String cause = "has not finished joining group g";
        Console console = new Console(test.folder());
        try (Connection client = login.connect()) {
            assertAll(
                    () -> assertThatThrownBy(() -> rows(login, "SELECT sum(count_cards(id)) FROM accounts"))
                            .hasMessageContaining(cause),
                    () -> assertThatThrownBy(() -> execute(login, "INSERT INTO cards VALUES (-100)"))
                            .hasMessageContaining(cause),
                    () -> assertThatThrownBy(() -> client.unwrap(PGConnection.class)
                                    .getCopyAPI()
                                    .copyIn("COPY cards (account) FROM STDIN", new StringReader("-101\n")))
                            .hasMessageContaining(cause),
                    () -> assertThat(console.fails("tenant erase 1 --yes --group=g"))
                            .contains("cards " + cause),
                    () -> assertThat(console.fails("tenant erase 2 --yes", "--group=g (joining)"))
                            .contains(cause),
                    () -> assertThat(console.fails("hot salt 3 --group=g")).contains(cause),
                    () -> assertThat(console.json("status").path("tables").findValuesAsText("ready"))
                            .containsExactly("true", "false"));
        }
    }
}
