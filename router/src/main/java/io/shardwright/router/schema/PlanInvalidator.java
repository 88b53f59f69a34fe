package io.shardwright.router.schema;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.MapMaker;
import io.shardwright.cluster.ownership.InvalidationSql;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.effects.ChangedNames;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a statement from running by a meaning that its names have lost since it was routed. A node cannot tell, as it looks
 * a name up only after the wait for its lock; so a change of meaning does not commit while any such statement exists.
 *
 * <ol>
 *   <li>Just before it commits, the change stores its names on the home node, and its number on every node.
 *   <li>Each router holds back new statements with those names, stops those that run, and says that it is ready.
 *   <li>A router that does not say so in time loses its connections, which the nodes know by a lock.
 *   <li>A new connection tells a router the latest number, so one that wakes cannot go on unaware.
 * </ol>
 */
public final class PlanInvalidator {
    private static final Logger LOG = LoggerFactory.getLogger(PlanInvalidator.class);
    private static final Duration POLL = Duration.ofMillis(5);
    private static final Duration TIME_TO_FINISH = Duration.ofMillis(100);
    private static final Duration TIME_TO_STOP = Duration.ofSeconds(2);
    private static final Duration ROUTER_PATIENCE = Duration.ofSeconds(5);

    private final Value routerId = number(new SecureRandom().nextInt(Integer.MAX_VALUE));
    private final Cluster cluster;
    private final NodePools pools;
    private final Runnable reloadSchema;
    private final LockClaims claims;
    private final Set<StatementWatch> watches =
            Collections.newSetFromMap(new MapMaker().weakKeys().makeMap());
    private final Object heeding = new Object();
    private volatile Invalidation latest = new Invalidation(Long.MIN_VALUE, null, false);
    private long readyFor;

    PlanInvalidator(Cluster cluster, NodePools pools, Runnable reloadSchema) {
        this.cluster = cluster;
        this.pools = pools;
        this.reloadSchema = reloadSchema;
        this.claims = new LockClaims(pools, this::home, this::wakeRouters);
    }

    /** The other thing that a schema change asks of all routers. */
    public LockClaims claims() {
        return claims;
    }

    public void register(StatementWatch watch) {
        watches.add(watch);
    }

    Invalidation latest() {
        return latest;
    }

    /** Marks a connection as this router's, and gives the number of the latest change that its node knows of. */
    long introduce(NodeConnection connection) {
        return Long.parseLong(connection.selectValue(InvalidationSql.INTRODUCE, routerId));
    }

    /** Asks the home node for the latest change. */
    synchronized Invalidation learn() {
        Invalidation known = latest;
        Row row = askHome(InvalidationSql.LATEST).get(0);
        long number = Long.parseLong(row.string(0));
        boolean open = row.isTrue(1);
        if (number != known.number) {
            Set<String> names = askHome(InvalidationSql.NAMES, number(number)).stream()
                    .map(name -> name.string(0))
                    .collect(toSet());
            reloadSchema.run();
            Invalidation found = new Invalidation(number, names.isEmpty() ? null : new ChangedNames(names), open);
            known.next = number == known.number + 1 ? found : missedBefore(found);
            latest = found;
        } else if (known.open && !open) {
            reloadSchema.run();
            known.open = false;
        }
        return latest;
    }

    private static Invalidation missedBefore(Invalidation found) {
        Invalidation missed = new Invalidation(found.number - 1, null, false);
        missed.next = found;
        return missed;
    }

    /** Does this router's part for a change that is waiting to commit, if there is one. */
    void heed() {
        claims.read();
        synchronized (heeding) {
            Invalidation change = learn();
            if (change.open && change.number != readyFor) {
                stopOvertakenStatements();
                askHome(InvalidationSql.SAY_READY, number(change.number), routerId);
                readyFor = change.number;
            }
        }
    }

    private void stopOvertakenStatements() {
        List<StatementWatch> left = new ArrayList<>(watches);
        Poll poll = Poll.every(POLL);
        left.removeIf(watch -> !watch.isOvertaken());
        while (!left.isEmpty() && !poll.hasLasted(TIME_TO_STOP)) {
            if (poll.hasLasted(TIME_TO_FINISH)) {
                // A cancel that overtakes its statement does nothing, so it is repeated.
                left.forEach(StatementWatch::stop);
            }
            poll.pause();
            left.removeIf(watch -> !watch.isOvertaken());
        }
        left.forEach(StatementWatch::sever);
    }

    /**
     * Returns once a transaction may commit a change of these names. If it throws, the transaction must roll back.
     *
     * @param home the transaction's own connection
     */
    public void clearTheWay(NodeConnection home, ChangedNames changed, List<String> nodes) {
        String transaction = home.selectValue(InvalidationSql.OWN_TRANSACTION);
        Value number = Value.text(
                pools.selectValue(home(), InvalidationSql.announce(changed.names()), Value.text(transaction)));
        nodes.forEach(node -> pools.select(node, InvalidationSql.SPREAD, number));
        heed();
        if (isAnyUnready(nodes, InvalidationSql.UNREADY)) {
            wakeRouters();
            if (!awaitNone(nodes, InvalidationSql.UNREADY) && !endUnready(nodes)) {
                throw new ShardwrightException(
                        SqlState.OBJECT_IN_USE,
                        "a router does not answer, and its connections to the nodes could not be ended",
                        "Stop that router, and run the transaction again.");
            }
        }
    }

    private boolean endUnready(List<String> nodes) {
        LOG.warn("Ending the connections of a router that has not answered a schema change");
        return awaitNone(nodes, InvalidationSql.END_UNREADY);
    }

    private boolean awaitNone(List<String> nodes, String query) {
        return Poll.backingOffFrom(POLL).until(ROUTER_PATIENCE, () -> !isAnyUnready(nodes, query));
    }

    private boolean isAnyUnready(List<String> nodes, String query) {
        Value ready = Value.text(askHome(InvalidationSql.READY).get(0).string(0));
        boolean found = false;
        for (String node : nodes) {
            found |= !pools.select(node, query, ready).isEmpty();
        }
        return found;
    }

    private void wakeRouters() {
        try {
            if (cluster.catalog().isConnected()) {
                cluster.catalog().signal();
            }
        } catch (ShardwrightException e) {
            LOG.debug("The routers will notice by polling", e);
        }
    }

    private List<Row> askHome(String sql, Value... values) {
        return pools.select(home(), sql, values);
    }

    private String home() {
        return cluster.state().home().name();
    }

    private static Value number(long number) {
        return Value.text(String.valueOf(number));
    }
}
