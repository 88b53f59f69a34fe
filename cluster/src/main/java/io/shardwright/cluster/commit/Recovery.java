package io.shardwright.cluster.commit;

import io.shardwright.cluster.node.NodeConnector;
import io.shardwright.cluster.node.NodePoller;
import io.shardwright.cluster.node.TextStatements;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.text.Quoting;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finishes the prepared transactions that a router left behind. Any number may run at once, with no leader: each
 * inserts "abort" as the decision, and obeys whichever row is there afterwards. While the decider's own transaction is
 * open, its uncommitted row makes that insert wait, so a commit that is merely slow is not disturbed.
 *
 * <p>Abort rows stay for ever, since the router that they overrule may wake at any time. A commit row goes once every
 * node has been seen without its transaction.
 */
public final class Recovery implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final Duration PAUSE = Duration.ofMillis(500);
    private static final Duration IN_DOUBT_AFTER = Duration.ofSeconds(2);
    private static final Duration KEEP_COMMITS = Duration.ofSeconds(60);
    private static final int ROUNDS_BETWEEN_PRUNINGS = 30;

    /** Another recovery, or the transaction's own router, has finished it or is doing so. */
    private static final Set<String> FINISHED_BY_ANOTHER = Set.of("42704", "55000");

    /** What became of a transaction. */
    enum Outcome {
        COMMITTED,
        ABORTED,
        /** The decider cannot be reached, or has not ended its transaction yet. */
        UNKNOWN
    }

    private record Prepared(PreparedName name, String owner, Duration age) {}

    private final String cluster;
    private final NodeConnector connector;
    private final NodePoller poller;
    private long rounds;

    /** Recovery that acts only when called. */
    public Recovery(String cluster, NodeConnector connector) {
        this.cluster = cluster;
        this.connector = connector;
        this.poller = new NodePoller("recovery", connector);
    }

    /** Recovery that also watches all nodes in the background, until closed. */
    public static Recovery start(String cluster, NodeConnector connector) {
        Recovery recovery = new Recovery(cluster, connector);
        recovery.poller.repeat(PAUSE, recovery::round);
        return recovery;
    }

    /** Settles a commit whose decider did not reply. Close the connection to the decider first. */
    Outcome outcome(TransactionId id) {
        try (Connection decider = poller.connect(id.decider())) {
            Outcome outcome = decide(decider, id.name(id.decider()));
            // Much later, "abort" may only mean that the commit's row has been pruned.
            boolean late = id.age().compareTo(KEEP_COMMITS.dividedBy(2)) > 0;
            return outcome == Outcome.ABORTED && late ? Outcome.UNKNOWN : outcome;
        } catch (SQLException | RuntimeException unreachable) {
            LOG.warn("Cannot learn the outcome of {}: {}", id, unreachable.getMessage());
            return Outcome.UNKNOWN;
        }
    }

    /**
     * Finishes a transaction of known outcome on a node where its own connection could not.
     *
     * @return false if the node cannot be reached, in which case the background rounds do it later
     */
    public boolean finish(TransactionId id, String node, boolean commit) {
        try (Connection connection = poller.connect(node)) {
            for (Prepared prepared : prepared(connection)) {
                if (prepared.name().equals(id.name(node))) {
                    finish(connection, prepared, commit);
                }
            }
            return true;
        } catch (SQLException | RuntimeException unreachable) {
            LOG.warn("Cannot finish {} on {} yet: {}", id, node, unreachable.getMessage());
            return false;
        }
    }

    /**
     * Resolves what has been in doubt for at least the given time, for a command that runs when no router may.
     *
     * @return whether every node answered and has no such transaction left
     */
    public boolean resolve(Duration olderThan) {
        List<String> nodes = connector.nodes();
        Map<String, Boolean> clean =
                poller.ask(nodes, Duration.ofSeconds(10), (node, connection) -> resolve(connection, olderThan));
        return clean.size() == nodes.size() && !clean.containsValue(false);
    }

    private void round() {
        poller.ask(connector.nodes(), PAUSE, (node, connection) -> {
            TextStatements.execute(connection, Barrier.ALLOW_LEASES);
            return resolve(connection, IN_DOUBT_AFTER);
        });
        if (++rounds % ROUNDS_BETWEEN_PRUNINGS == 0) {
            prune(KEEP_COMMITS);
        }
    }

    private boolean resolve(Connection participant, Duration olderThan) throws SQLException {
        Map<String, List<Prepared>> byDecider = prepared(participant).stream()
                .filter(prepared -> prepared.age().compareTo(olderThan) >= 0)
                .collect(Collectors.groupingBy(prepared -> prepared.name().decider()));
        boolean clean = true;
        for (Map.Entry<String, List<Prepared>> doubts : byDecider.entrySet()) {
            try (Connection decider = poller.connect(doubts.getKey())) {
                for (Prepared prepared : doubts.getValue()) {
                    Outcome outcome = decide(decider, prepared.name());
                    if (outcome == Outcome.UNKNOWN) {
                        clean = false;
                    } else {
                        finish(participant, prepared, outcome == Outcome.COMMITTED);
                        LOG.info("Recovered {}: {}", prepared.name(), outcome);
                    }
                }
            } catch (SQLException | RuntimeException failure) {
                LOG.warn("Transactions that {} decides stay in doubt: {}", doubts.getKey(), failure.getMessage());
                clean = false;
            }
        }
        return clean;
    }

    private List<Prepared> prepared(Connection connection) throws SQLException {
        List<Prepared> found = new ArrayList<>();
        for (List<String> row : TextStatements.rows(connection, """
                SELECT gid, owner, (extract(epoch FROM clock_timestamp() - prepared) * 1000)::bigint
                FROM pg_catalog.pg_prepared_xacts WHERE database = current_database() ORDER BY prepared""")) {
            Duration age = Duration.ofMillis(Long.parseLong(row.get(2))).abs();
            PreparedName.parse(row.get(0))
                    .filter(name -> name.cluster().equals(cluster))
                    .ifPresent(name -> found.add(new Prepared(name, row.get(1), age)));
        }
        return found;
    }

    private static Outcome decide(Connection decider, PreparedName name) throws SQLException {
        TextStatements.execute(decider, "SET synchronous_commit = on; SET lock_timeout = '50ms'");
        try {
            // Writing even a row that is already there makes the answer wait until it is as durable as a commit.
            List<List<String>> winner = TextStatements.rows(decider, """
                    INSERT INTO shardwright.decision AS d (id, committed) VALUES (?, false)
                    ON CONFLICT (id) DO UPDATE SET committed = d.committed RETURNING committed::text""", name.decision());
            return Boolean.parseBoolean(winner.get(0).get(0)) ? Outcome.COMMITTED : Outcome.ABORTED;
        } catch (SQLException failure) {
            if (SqlState.LOCK_NOT_AVAILABLE.code().equals(failure.getSQLState())) {
                return Outcome.UNKNOWN;
            }
            throw failure;
        }
    }

    private static void finish(Connection participant, Prepared prepared, boolean commit) throws SQLException {
        TextStatements.execute(
                participant, "SET synchronous_commit = on; SET ROLE " + Quoting.identifier(prepared.owner()));
        try {
            TextStatements.execute(
                    participant,
                    (commit ? "COMMIT" : "ROLLBACK") + " PREPARED "
                            + Quoting.literal(prepared.name().toString()));
        } catch (SQLException failure) {
            if (!FINISHED_BY_ANOTHER.contains(String.valueOf(failure.getSQLState()))) {
                throw failure;
            }
        } finally {
            TextStatements.execute(participant, "RESET ROLE");
        }
    }

    /**
     * Deletes the commit rows that nothing needs. All participants had prepared by the time such a row was committed, so
     * if it is in a snapshot taken before the nodes are searched, and the search finds none, all have finished.
     */
    void prune(Duration olderThan) {
        List<String> nodes = connector.nodes();
        Map<String, String> snapshots = poller.ask(
                nodes,
                PAUSE,
                (node, connection) -> TextStatements.rows(connection, "SELECT pg_catalog.pg_current_snapshot()::text")
                        .get(0)
                        .get(0));
        Map<String, List<Prepared>> prepared = poller.ask(nodes, PAUSE, (node, connection) -> prepared(connection));
        if (!connector.knowsEveryNode() || !prepared.keySet().containsAll(connector.nodes())) {
            return;
        }
        String needed = prepared.values().stream()
                .flatMap(Collection::stream)
                .map(transaction -> transaction.name().decision())
                .collect(Collectors.joining(":"));
        poller.ask(
                snapshots.keySet(),
                PAUSE,
                (node, connection) -> TextStatements.rows(
                        connection,
                        """
                DELETE FROM shardwright.decision WHERE id IN (
                    SELECT id FROM shardwright.decision
                    WHERE committed AND decided_at <= now() - ?::interval
                        AND pg_visible_in_snapshot(decided_in, ?::pg_snapshot) AND id <> ALL (string_to_array(?, ':'))
                    LIMIT 200000 FOR UPDATE SKIP LOCKED)""",
                        olderThan.toSeconds() + " seconds",
                        Optional.ofNullable(snapshots.get(node)).orElseThrow(),
                        needed));
    }

    @Override
    public void close() {
        poller.close();
    }
}
