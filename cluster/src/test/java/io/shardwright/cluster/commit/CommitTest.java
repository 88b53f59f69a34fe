package io.shardwright.cluster.commit;

import static io.shardwright.cluster.commit.TestNodes.CLUSTER;
import static io.shardwright.cluster.commit.TestNodes.NODES;
import static io.shardwright.cluster.commit.TestNodes.column;
import static io.shardwright.cluster.commit.TestNodes.execute;
import static io.shardwright.cluster.commit.TestNodes.prepareSql;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.node.NodeConnector;
import io.shardwright.cluster.testing.Waiting;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommitTest {
    private static final List<String> UNCHANGED = List.of("0", "0", "0");
    private static final List<String> CHANGED = List.of("1", "1", "1");
    private static TestNodes nodes;

    private final TransactionId id = TransactionId.create(CLUSTER, "node1");
    private final Recovery recovery = new Recovery(CLUSTER, nodes);
    private Map<String, Connection> client;

    @BeforeAll
    static void createNodes() throws SQLException {
        nodes = new TestNodes();
        nodes.onAll("app", """
                CREATE TABLE account (balance int); INSERT INTO account VALUES (0); GRANT ALL ON account TO PUBLIC;
                CREATE TABLE late (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)""");
    }

    @BeforeEach
    void writeOnEveryNode() throws SQLException {
        nodes.onAll("app", "UPDATE account SET balance = 0");
        client = nodes.beginOnAll("app");
        for (Connection connection : client.values()) {
            execute(connection, "UPDATE account SET balance = 1");
        }
    }

    @AfterEach
    void leaveNothingInDoubt() throws Exception {
        nodes.close();
        await(() -> recovery.resolve(Duration.ZERO));
        recovery.close();
    }

    @Test
    void commitsEverywhere() throws SQLException {
        nodes.commit(client);
        assertThat(balances()).isEqualTo(CHANGED);
        assertThat(inDoubt()).isZero();
        assertThat(client.get("node2").getAutoCommit()).isFalse();
    }

    @Test
    void aDeferredConstraintThatFailsUndoesEveryNode() throws SQLException {
        execute(client.get("node3"), "INSERT INTO late VALUES (1), (1)");
        assertThatThrownBy(() -> nodes.commit(client)).hasFieldOrPropertyWithValue("SQLState", "23505");
        assertThat(balances()).isEqualTo(UNCHANGED);
    }

    @Test
    void aTemporaryTableCanBeOnlyOnTheDecider() throws SQLException {
        execute(client.get("node3"), "CREATE TEMPORARY TABLE scratch (n int)");
        assertThatThrownBy(() -> nodes.commit(client)).hasFieldOrPropertyWithValue("SQLState", "0A000");
        assertThat(balances()).isEqualTo(UNCHANGED);
        assertThat(inDoubt()).isZero();

        writeOnEveryNode();
        execute(client.get("node1"), "CREATE TEMPORARY TABLE scratch (n int); NOTIFY channel");
        nodes.commit(client);
        assertThat(balances()).isEqualTo(CHANGED);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void aRouterThatDiesAfterAnyStepLeavesTheTransactionWhole(int steps) throws Exception {
        List<Map.Entry<String, String>> protocol = List.of(
                Map.entry("node2", prepareSql(id, "node2")),
                Map.entry("node1", id.decideSql()),
                Map.entry("node3", prepareSql(id, "node3")),
                Map.entry("node1", "COMMIT"),
                Map.entry("node2", id.commitPreparedSql("node2")));
        for (Map.Entry<String, String> step : protocol.subList(0, steps)) {
            client.get(step.getKey()).setAutoCommit(step.getValue().startsWith("COMMIT PREPARED"));
            execute(client.get(step.getKey()), step.getValue());
        }
        nodes.close();
        await(() -> recovery.resolve(Duration.ZERO));
        assertThat(balances()).isEqualTo(steps >= 4 ? CHANGED : UNCHANGED);
        assertThat(recovery.outcome(id)).isEqualTo(steps >= 4 ? Recovery.Outcome.COMMITTED : Recovery.Outcome.ABORTED);
    }

    @Test
    void aSlowCommitIsLeftAlone() throws SQLException {
        decideAndPrepare();
        assertThat(recovery.resolve(Duration.ZERO)).isFalse();
        assertThat(recovery.outcome(id)).isEqualTo(Recovery.Outcome.UNKNOWN);
        client.get("node1").commit();
        assertThat(recovery.finish(id, "node2", true) && recovery.finish(id, "node3", true))
                .isTrue();
        assertThat(balances()).isEqualTo(CHANGED);
    }

    @Test
    void aRouterThatWakesAfterRecoveryCannotCommit() throws SQLException {
        execute(client.get("node2"), prepareSql(id, "node2"));
        assertThat(recovery.resolve(Duration.ZERO)).isTrue();
        recovery.prune(Duration.ZERO);
        assertThatThrownBy(() -> execute(client.get("node1"), id.decideSql()))
                .hasFieldOrPropertyWithValue("SQLState", "40001");
    }

    @Test
    void backgroundRecoveriesOutlastAFrozenRouter() throws Exception {
        decideAndPrepare();
        try (Recovery one = Recovery.start(CLUSTER, nodes);
                Recovery another = Recovery.start(CLUSTER, nodes)) {
            await(() -> inDoubt() == 0);
            assertThat(List.of(one.outcome(id), another.outcome(id))).containsOnly(Recovery.Outcome.ABORTED);
        }
        assertThatThrownBy(() -> client.get("node1").commit()).isInstanceOf(SQLException.class);
        assertThat(balances()).isEqualTo(UNCHANGED);
    }

    @Test
    void aDecisionOutlivesANodeThatIsDown() throws Exception {
        decideAndPrepare();
        client.get("node1").commit();
        nodes.setDown("node3", true);
        try {
            assertThat(recovery.resolve(Duration.ZERO)).isFalse();
            assertThat(nodes.query("node2", "TABLE account")).containsExactly("1");
            recovery.prune(Duration.ZERO);
        } finally {
            nodes.setDown("node3", false);
        }
        recovery.prune(Duration.ZERO);
        await(() -> recovery.resolve(Duration.ZERO));
        assertThat(balances()).isEqualTo(CHANGED);

        Connection decider = nodes.begin("node1", "router");
        await(() -> {
            recovery.prune(Duration.ZERO);
            return column(decider, "SELECT id FROM shardwright.decision WHERE committed")
                    .isEmpty();
        });
    }

    @Test
    void aDecisionOutlivesARouterThatHasNotHeardOfANode() throws Exception {
        decideAndPrepare();
        client.get("node1").commit();
        NodeConnector behind = new NodeConnector() {
            @Override
            public List<String> nodes() {
                return List.of("node1", "node2");
            }

            @Override
            public boolean knowsEveryNode() {
                return false;
            }

            @Override
            public Connection connect(String node) throws SQLException {
                return nodes.connect(node);
            }
        };
        try (Recovery unaware = new Recovery(CLUSTER, behind)) {
            await(() -> unaware.resolve(Duration.ZERO));
            unaware.prune(Duration.ZERO);
        }
        await(() -> recovery.resolve(Duration.ZERO));
        assertThat(balances()).isEqualTo(CHANGED);
    }

    @Test
    void nothingIsGuessedWhileTheDeciderIsDown() throws Exception {
        decideAndPrepare();
        client.get("node1").commit();
        nodes.setDown("node1", true);
        try {
            assertThat(recovery.resolve(Duration.ZERO)).isFalse();
            assertThat(recovery.outcome(id)).isEqualTo(Recovery.Outcome.UNKNOWN);
        } finally {
            nodes.setDown("node1", false);
        }
        await(() -> recovery.resolve(Duration.ZERO));
        assertThat(balances()).isEqualTo(CHANGED);
    }

    @Test
    void anotherClustersTransactionIsNotTouched() throws SQLException {
        decideAndPrepare();
        client.get("node1").rollback();
        try (Recovery other = new Recovery("other", nodes)) {
            assertThat(other.resolve(Duration.ZERO)).isTrue();
        }
        assertThat(inDoubt()).isEqualTo(2);
    }

    @Test
    void theNameOfAPreparedTransactionDoesNotLetAClientDecideIt() throws SQLException {
        execute(client.get("node2"), prepareSql(id, "node2"));
        Connection guest = nodes.begin("node1", "guest");
        column(guest, "SELECT shardwright.decide(?)", id.name("node2").decision());
        guest.commit();
        assertThatThrownBy(() -> execute(guest, "TABLE shardwright.decision"))
                .hasFieldOrPropertyWithValue("SQLState", "42501");
        assertThat(recovery.outcome(id)).isEqualTo(Recovery.Outcome.ABORTED);
    }

    @Test
    void aRoleThatRecoveryCannotBecomeIsToldTheGrant() {
        assertThatThrownBy(() -> execute(nodes.begin("node2", "guest"), prepareSql(id, "node2")))
                .hasFieldOrPropertyWithValue("SQLState", "42501")
                .hasMessageContaining("GRANT guest TO router");
    }

    @Test
    void theDecisionIsDurableWhateverTheClientSet() throws SQLException {
        Connection decider = client.get("node1");
        execute(decider, "SET synchronous_commit = off; " + id.decideSql());
        assertThat(column(decider, "SHOW synchronous_commit")).containsExactly("on");
        decider.commit();
        assertThat(column(decider, "SHOW synchronous_commit")).containsExactly("off");
        assertThat(column(decider, "SHOW idle_in_transaction_session_timeout")).containsExactly("0");
    }

    @Test
    void aSuperuserIsNeverToldToGrantItself() {
        assertThatThrownBy(() -> execute(nodes.begin("node2", "postgres"), prepareSql(id, "node2")))
                .hasFieldOrPropertyWithValue("SQLState", "0A000")
                .hasMessageNotContaining("GRANT");
    }

    @Test
    void aDeferredConstraintWaitsBeforeTheBarrier() throws Exception {
        Connection rival = nodes.begin("node2", "app");
        execute(rival, "INSERT INTO late VALUES (7)");
        execute(client.get("node2"), "INSERT INTO late VALUES (7)");
        Future<Boolean> commit = Waiting.inBackground(() -> {
            nodes.commit(client);
            return true;
        });
        await(() -> !nodes.query("node2", "SELECT pid FROM pg_locks WHERE NOT granted")
                .isEmpty());
        for (String node : NODES) {
            assertThat(nodes.query(node, "SELECT shardwright.is_absent(2)")).containsExactly("t");
        }
        rival.rollback();
        assertThat(commit.get()).isTrue();
    }

    private void decideAndPrepare() throws SQLException {
        execute(client.get("node1"), id.decideSql());
        execute(client.get("node2"), prepareSql(id, "node2"));
        execute(client.get("node3"), prepareSql(id, "node3"));
    }

    private static List<String> balances() throws SQLException {
        List<String> balances = new ArrayList<>();
        for (String node : NODES) {
            balances.addAll(nodes.query(node, "TABLE account"));
        }
        return balances;
    }

    private static int inDoubt() throws SQLException {
        return nodes.query("node1", "SELECT gid FROM pg_prepared_xacts").size();
    }
}
