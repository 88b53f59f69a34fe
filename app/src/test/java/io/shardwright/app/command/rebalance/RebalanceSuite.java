package io.shardwright.app.command.rebalance;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Console;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.Router;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** One cluster grows to three nodes and shrinks to two, through the command line. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RebalanceSuite {
    private static final int ACCOUNTS = 12_000;
    private static final int EVENTS = 3_000;

    private static TestCluster test;
    private static Console console;

    @BeforeAll
    static void start() throws Exception {
        test = TestCluster.start(2);
        console = new Console(test.folder());
        test.onEveryNode("""
                CREATE TABLE accounts (id bigint PRIMARY KEY, "Owner's name" text);
                CREATE TABLE events (day date, device text, PRIMARY KEY (day, device));
                CREATE TABLE sessions (id bigint PRIMARY KEY)""");
        execute(test.node(0), """
                INSERT INTO accounts SELECT i, md5(i::text) FROM generate_series(1, %d) i;
                INSERT INTO events SELECT date '2024-01-01' + i / 10, 'd' || i FROM generate_series(1, %d) i""".formatted(ACCOUNTS, EVENTS));
        test.apply("""
                groups:
                  account: {tables: {accounts: {id: hashed}}}
                  event: {tables: {events: {day: 1, device: 1}}}
                  session: {placement: jump, shards: 16, tables: {sessions: {id: hashed}}}""");
    }

    @AfterAll
    static void stop() {
        test.close();
    }

    @AfterEach
    void everyRowIsOnItsOwner() throws SQLException {
        assertThat(test.problems()).isEmpty();
        long total = 0;
        for (int node = 0; node < test.cluster().refresh().nodes().size(); node++) {
            total += count(node, "accounts") + count(node, "events");
        }
        assertThat(total).isEqualTo(ACCOUNTS + EVENTS);
    }

    private static long count(int node, String table) throws SQLException {
        return Long.parseLong(
                rows(test.node(node), "SELECT count(*) FROM " + table).get(0));
    }

    private static List<JsonNode> shards(String group) throws Exception {
        return console.json("shard list --group " + group)
                .path("shards")
                .valueStream()
                .toList();
    }

    private static Router router() {
        return Router.start(test.cluster(), Loopback.address(0));
    }

    @Test
    @Order(1)
    void anEvenClusterNeedsNoPlan() throws Exception {
        assertThat(console.succeeds("rebalance --yes")).contains("Nothing to do.");
        assertThat(console.json("plan list").path("plans")).isEmpty();
        assertThat(console.fails("plan show")).contains("There is no plan yet");
        assertThat(console.fails("rebalance --by load")).contains("too few statements");
        assertThat(shards("account").stream()
                        .mapToLong(shard -> shard.path("rows").asLong())
                        .sum())
                .isEqualTo(ACCOUNTS);
    }

    @Test
    @Order(2)
    void aPlanWaitsForApprovalAndIsNotRunOnceStale() throws Exception {
        console.succeeds("node add");
        JsonNode plan = console.json("rebalance");
        assertThat(plan.path("state").asText()).isEqualTo("proposed");
        assertThat(plan.path("rows").asLong()).isBetween(4_700L, 5_300L);
        assertThat(plan.findValuesAsText("to")).containsOnly("node3");
        assertThat(plan.at("/groups/0/skewBefore").asDouble()).isGreaterThan(1.45);
        assertThat(plan.at("/groups/0/skewAfter").asDouble()).isLessThan(1.05);
        assertThat(console.succeeds("plan show"))
                .contains("To move", "Expected time", "Longest pause", "node1 -> node3");
        assertThat(console.fails("plan pause")).contains("it is proposed");

        console.succeeds("shard split 1 --group account");
        assertThat(console.fails("plan approve " + plan.path("id")))
                .contains("stale", "the shards of group account have changed");

        long approvedLate = console.json("rebalance").path("id").asLong();
        console.succeeds("plan approve " + approvedLate);
        execute(test.superuser(0), "UPDATE shardwright.plan SET created = created - interval '2 days'");
        assertThat(console.fails("plan approve --wait")).contains("stale", "more than 24 hours old");
        assertThat(count(2, "accounts")).isZero();
    }

    @Test
    @Order(3)
    @SuppressWarnings("try")
    void aRouterRunsAnApprovedPlanWhichCanBeThrottledPausedResumedAndCancelled() throws Exception {
        try (Router unused = router()) {
            long plan = console.json("rebalance --rate 20").path("id").asLong();
            console.succeeds("plan approve");
            Waiting.await("rows move", () -> console.rowsMoved(plan) > 0);
            assertThat(console.state(plan)).isEqualTo("running");

            JsonNode paused = console.json("plan pause");
            assertThat(paused.path("state").asText()).isEqualTo("paused");
            long moved = paused.path("rowsMoved").asLong();
            assertThat(moved).isEqualTo(count(2, "accounts")).isLessThan(3_500);
            assertThat(test.problems()).isEmpty();
            assertThat(console.fails("shard move 1 node2 --group event")).contains("is not finished: it is paused");

            console.succeeds("plan approve");
            Waiting.await("more rows move", () -> console.rowsMoved(plan) > moved);
            assertThat(console.json("plan cancel").path("state").asText()).isEqualTo("cancelled");
            assertThat(console.fails("plan approve " + plan)).contains("it is cancelled");
        }
    }

    @Test
    @Order(4)
    void yesRunsAPlanWithNoRouterAndLeavesNothingToDo() throws Exception {
        JsonNode plan = console.json("rebalance --yes");
        assertThat(plan.path("state").asText()).isEqualTo("done");
        assertThat(plan.path("rowsMoved")).isEqualTo(plan.path("rows"));
        assertThat(count(2, "accounts")).isBetween(3_600L, 4_400L);
        assertThat(count(2, "events")).isBetween(900L, 1_100L);
        assertThat(shards("session"))
                .anyMatch(shard -> shard.path("node").asText().equals("node3"));
        assertThat(console.json("rebalance").path("state").asText()).isEqualTo("unneeded");
    }

    @Test
    @Order(5)
    void shardsAreSplitMergedAndMovedByHand() throws Exception {
        int before = shards("event").size();
        console.succeeds("shard split 1 --into 3 --group event");
        List<JsonNode> pieces = shards("event").subList(0, 3);
        assertThat(pieces).allMatch(piece -> piece.path("rows").asLong() > 25);
        String second = pieces.get(1).path("id").asText();
        String third = pieces.get(2).path("id").asText();
        assertThat(console.fails("shard merge 1 " + third + " --group event")).contains("not neighbours");

        console.succeeds("shard move " + second + " node2 --group event");
        assertThat(console.fails("shard merge 1 " + second + " --group event")).contains("on different nodes");
        console.succeeds(
                "shard move " + second + " " + pieces.get(0).path("node").asText() + " --group event");
        console.succeeds("shard merge " + third + " 1 " + second + " --group event");
        assertThat(shards("event")).hasSize(before);

        console.succeeds(
                "shard split --at 2030-01-01 --at [\"2030-01-01\",\"k\"] --at 2030-01-02 --spread --group event");
        assertThat(shards("event").subList(before, before + 3))
                .extracting(shard -> shard.path("node").asText())
                .containsExactlyInAnyOrder("node1", "node2", "node3");
        assertThat(console.json("rebalance").findValuesAsText("to")).isEmpty();
    }

    @Test
    @Order(6)
    void whatCannotBeDoneIsRefusedWithItsReason() {
        assertThat(console.fails("shard move 1 node2")).contains("Give --group with one of: account, event, session");
        assertThat(console.fails("shard move 999 node2 --group event")).contains("has no shard 999");
        assertThat(console.fails("shard move 1 node9 --group event")).contains("There is no node node9");
        assertThat(console.fails("shard split --at soon --group event")).contains("Cannot read \"soon\"");
        assertThat(console.fails("shard split 1 --group session")).contains("placement jump");
        assertThat(console.fails("node drain node9")).contains("node9");
        assertThat(console.fails("plan show 999")).contains("There is no plan 999");
        assertThat(console.fails("rebalance --auto on --window night")).contains("no time window");
        assertThat(console.endsWith(2, "shard split 1 --at 5").err()).contains("either SHARD");
        assertThat(console.endsWith(2, "rebalance --rate -1").err()).contains("--rate must be");
    }

    @Test
    @Order(7)
    @SuppressWarnings("try")
    void aDrainedNodeLeavesTheCluster() throws Exception {
        long rows = count(1, "accounts") + count(1, "events");
        try (Router router = router()) {
            JsonNode plan = console.json("node drain node2");
            assertThat(plan.path("rowsMoved").asLong()).isEqualTo(rows);
            assertThat(plan.findValuesAsText("from")).containsOnly("node2");
            assertThat(test.cluster().refresh().nodeNames()).containsExactly("node1", "node3");
            assertThat(rows(test.user(router.port()), "SELECT count(*) FROM accounts"))
                    .containsExactly(Integer.toString(ACCOUNTS));
        }
    }

    @Test
    @Order(8)
    void aLargeGroupIsWeighedByASampleOfItsLiveRows() throws Exception {
        List<JsonNode> shards = shards("event");
        int last = shards.size() - 1;
        int owner = test.cluster()
                .refresh()
                .nodeNames()
                .indexOf(shards.get(last).path("node").asText());
        execute(test.node(owner), """
                INSERT INTO events SELECT date '2031-01-01' + i / 1000, 'd' || i FROM generate_series(1, 200000) i;
                ANALYZE events""");
        assertThat(shards("event").get(last).path("rows").asLong()).isBetween(195_000L, 205_000L);
        JsonNode plan = console.json("rebalance --max-shard-size 1");
        assertThat(plan.at("/groups/1/splits").asInt()).isGreaterThanOrEqualTo(7);
        assertThat(plan.at("/groups/1/skewAfter").asDouble()).isLessThan(1.05);

        execute(test.node(owner), "DELETE FROM events WHERE day > '2030-12-31'");
        assertThat(shards("event").get(last).path("bytes").asLong()).isZero();
    }

    @Test
    @Order(9)
    void readsAPlanOfFormatOneAndRefusesALaterFormat() throws Exception {
        execute(test.superuser(0), """
                INSERT INTO shardwright.plan (id, format, purpose, state, rate, forecast, course)
                VALUES (50, 1, 'drain node2', 'proposed', 0,
                  '{"rows":7,"bytes":700,"expectedSeconds":1,"longestPauseMillis":3,"groups":[{"name":"g","by":"size",
                    "skewBefore":2.0,"skewAfter":1.0,"splits":0,"merges":0,
                    "moves":[{"shard":1,"lower":"MIN","upper":"MAX","from":"node3","to":"node1","rows":7,"bytes":700}],
                    "jumboKeys":[{"token":"(4)","shard":1,"rows":5,"bytes":500,"load":0.0}],
                    "nodes":[{"name":"node1","before":0,"after":700},{"name":"node3","before":700,"after":0}]}],
                    "handover":null,"notes":[]}',
                  '{"nodes":["node1","node3"],"zones":{},"leaving":null,
                    "steps":[{"group":"g","storedBytes":8192,"had":[],"wanted":[],
                    "before":{"nextId":2,"shards":[{"id":1,"upper":"1/sMAX","node":"node3"}]},
                    "target":{"nextId":2,"shards":[{"id":1,"upper":"1/sMAX","node":"node1"}]}}]}')""");
        assertThat(console.succeeds("plan show 50"))
                .contains("the shards of group g have changed", "700 B in 7 rows", "node3 -> node1", "Jumbo key (4)");
        execute(test.superuser(0), "UPDATE shardwright.plan SET format = 2 WHERE id = 50");
        assertThat(console.fails("plan show 50")).contains("format version 2");
    }
}
