package io.shardwright.app.command.rebalance;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Console;
import io.shardwright.cluster.coordinator.Coordinator;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Membership;
import io.shardwright.router.Router;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Load as a real router measures it, and automatic mode on a clock of seconds instead of minutes. */
@SuppressWarnings("try")
class AutomaticModeSuite {
    private static final int ACCOUNTS = 12_000;
    private static final Duration CALM = Duration.ofSeconds(4);
    private static final Coordinator.Timing QUICK = new Coordinator.Timing(Duration.ofMillis(500), CALM, CALM);

    /** It sorts before the router's address, and so is elected. */
    private static final String FIRST = "0";

    private TestCluster test;
    private Console console;
    private Router router;

    @BeforeEach
    void start() throws Exception {
        test = TestCluster.start(2);
        console = new Console(test.folder());
        test.onEveryNode("CREATE TABLE accounts (id bigint PRIMARY KEY, name text)");
        execute(test.node(0), "INSERT INTO accounts SELECT i, 'x' FROM generate_series(1, " + ACCOUNTS + ") i");
        test.apply("groups: {account: {tables: {accounts: {id: 1}}}}");
        router = Router.start(test.cluster(), Loopback.address(0));
    }

    @AfterEach
    void stop() {
        router.close();
        test.close();
    }

    private Traffic reads(int firstAccounts) {
        return Traffic.of(
                test.user(router.port()),
                () -> "SELECT name FROM accounts WHERE id = "
                        + ThreadLocalRandom.current().nextInt(1, firstAccounts));
    }

    /** Every statement on node2 waits some tens of milliseconds. */
    private Traffic overload() {
        return Traffic.of(test.node(1), () -> "BEGIN; LOCK accounts; SELECT pg_sleep(0.15); COMMIT");
    }

    private List<JsonNode> plans() throws Exception {
        return console.json("plan list").path("plans").valueStream().toList();
    }

    private void awaitNote(String text) throws Exception {
        Waiting.await(
                text,
                () -> console.json("plan list").path("automaticNote").asText().contains(text));
    }

    private void assertNoPlanFollows(int plans) throws Exception {
        Thread.sleep(CALM.multipliedBy(2).toMillis());
        assertThat(plans()).hasSize(plans);
    }

    @Test
    void balancesByTheLoadThatARouterCounted() throws Exception {
        try (Traffic unused = reads(ACCOUNTS / 3)) {
            Waiting.await(
                    "the load is known",
                    () -> console.json("shard list").findValues("load").stream()
                                    .mapToDouble(JsonNode::asDouble)
                                    .sum()
                            > 0);
            assertThat(console.succeeds("rebalance")).contains("Nothing to do");
            Waiting.await(
                    "enough statements are counted",
                    () -> console.run("rebalance --by load").status() == 0);
            JsonNode plan = console.json("rebalance --by load --yes");
            assertThat(plan.at("/groups/0/skewBefore").asDouble()).isEqualTo(2);
            assertThat(plan.at("/groups/0/skewAfter").asDouble()).isLessThan(1.15);
            assertThat(plan.findValuesAsText("to")).containsOnly("node2");
        }
        assertThat(Jdbc.rows(test.node(1), "SELECT count(*) FROM accounts WHERE id < " + ACCOUNTS / 3))
                .singleElement()
                .satisfies(count -> assertThat(Integer.parseInt(count)).isBetween(1_600, 2_400));
        assertThat(test.problems()).isEmpty();
    }

    /** The cluster is uneven throughout, so only the trouble holds the plan back. */
    @Test
    void aSlowOrUnreachableNodeStartsNoCascade() throws Exception {
        console.succeeds("node add");
        try (Membership member = test.cluster().join(FIRST, (state, schema) -> {});
                Coordinator coordinator = Coordinator.start(test.cluster(), FIRST, QUICK);
                Traffic reads = reads(ACCOUNTS)) {
            LocalTime later = LocalTime.now(ZoneOffset.UTC).plusHours(2).truncatedTo(ChronoUnit.MINUTES);
            console.succeeds("rebalance --auto on --window " + later + "-" + later.plusHours(1));
            awaitNote("outside the window");
            try (Traffic unused = overload()) {
                assertNoPlanFollows(0);
                console.succeeds("rebalance --auto on --rate 100");
                awaitNote("node2");
                assertNoPlanFollows(0);
                execute(test.superuser(2), "ALTER DATABASE postgres CONNECTION LIMIT 0");
            }
            awaitNote("node3 does not answer");
            assertNoPlanFollows(0);
            execute(test.superuser(2), "ALTER DATABASE postgres CONNECTION LIMIT -1");

            Waiting.await("a plan runs", () -> !plans().isEmpty() && console.rowsMoved(1) > 0);
            try (Traffic unused = overload()) {
                Waiting.await(
                        "it backs off",
                        () -> console.json("plan show").path("note").asText().contains("node2"));
                long moved = console.rowsMoved(1);
                assertNoPlanFollows(1);
                assertThat(console.rowsMoved(1)).isEqualTo(moved).isLessThan(ACCOUNTS / 3);
            }
            console.succeeds("rebalance --auto on");
            Waiting.await("it ends", () -> console.state(1).equals("done"));
            assertNoPlanFollows(1);
            assertThat(plans().get(0).findValuesAsText("to")).containsOnly("node3");
            assertThat(console.succeeds("rebalance --auto off")).contains("is off");
        }
        assertThat(test.problems()).isEmpty();
    }
}
