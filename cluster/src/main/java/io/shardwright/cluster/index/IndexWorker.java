package io.shardwright.cluster.index;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.maintenance.IndexGroups;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodeSessions;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.GlobalIndex;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A router's background work on indexes: it applies the backlogs of asynchronous ones, registers those that DDL made,
 * undoes {@link IndexWork} that was abandoned, and tidies. With nothing to do it opens no connection.
 *
 * <p>A lock on the home node picks one router for it. That only saves connections: each batch is one transaction, so any
 * number of workers could run, and be killed at any point.
 */
public final class IndexWorker implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(IndexWorker.class);
    private static final Duration POLL = Duration.ofMillis(100);
    private static final Duration RETRY = Duration.ofSeconds(1);
    private static final int POLLS_BETWEEN_CHORES = 10;

    private final Cluster cluster;
    private final Supplier<List<GlobalIndex>> indexes;
    private final BooleanSupplier abandoned;
    private final CountDownLatch closed = new CountDownLatch(1);
    private final Thread thread;
    private volatile String lastFailure = "";

    private IndexWorker(Cluster cluster, Supplier<List<GlobalIndex>> indexes, BooleanSupplier abandoned) {
        this.abandoned = abandoned;
        this.cluster = cluster;
        this.indexes = indexes;
        this.thread = Threads.start("index worker", this::run);
        Threads.start("index undoer", this::undo);
    }

    /**
     * Starts one.
     *
     * @param indexes gives those that the router knows, at no cost
     * @param abandoned asks {@link IndexWork#IS_ABANDONED}
     */
    public static IndexWorker start(Cluster cluster, Supplier<List<GlobalIndex>> indexes, BooleanSupplier abandoned) {
        return new IndexWorker(cluster, indexes, abandoned);
    }

    /** It has a thread of its own, as it may wait for clients' transactions. */
    private void undo() {
        do {
            try {
                if (abandoned.getAsBoolean()) {
                    IndexWork.undoAbandoned(cluster);
                }
            } catch (RuntimeException e) {
                failed(e);
            }
        } while (isOpenAfter(RETRY));
    }

    private void run() {
        while (isOpenAfter(POLL)) {
            if (hasWork()) {
                try (NodeSessions sessions = new NodeSessions(cluster);
                        NodeSession home = cluster.homeSession()) {
                    // A router that freezes loses the lock.
                    home.execute("SET idle_session_timeout = '10s'");
                    boolean elected;
                    do {
                        elected = home.test("SELECT pg_try_advisory_lock(" + AdvisoryLocks.INDEX_WORKER + ")");
                    } while (!elected && hasWork() && isOpenAfter(RETRY));
                    if (elected) {
                        work(home, sessions);
                    }
                } catch (RuntimeException e) {
                    failed(e);
                    boolean unused = isOpenAfter(RETRY);
                }
            }
        }
    }

    private boolean hasWork() {
        return !indexes.get().isEmpty()
                || cluster.state().groups().keySet().stream().anyMatch(GlobalIndex::isIndexGroup);
    }

    private void work(NodeSession home, NodeSessions sessions) {
        List<String> nodes = cluster.state().nodeNames();
        boolean behind = false;
        for (int round = 0;
                hasWork()
                        && nodes.equals(cluster.state().nodeNames())
                        && home.name().equals(cluster.state().home().name())
                        && isOpenAfter(behind ? Duration.ZERO : POLL);
                round++) {
            boolean chores = round % POLLS_BETWEEN_CHORES == 0;
            if (chores) {
                home.execute("SELECT");
                try {
                    IndexGroups.settleIfIdle(cluster, home);
                } catch (ShardwrightException e) {
                    failed(e);
                }
            }
            behind = false;
            for (String node : nodes) {
                for (GlobalIndex index : indexes.get()) {
                    try {
                        behind |= !index.sync() && IndexUpkeep.applyBacklog(cluster, sessions, index, node);
                        if (chores) {
                            IndexUpkeep.tidy(sessions.on(node), index);
                        }
                    } catch (ShardwrightException e) {
                        // The other nodes' backlogs need not wait for one that is down.
                        failed(e);
                    }
                }
            }
        }
    }

    private void failed(RuntimeException failure) {
        if (!failure.toString().equals(lastFailure) && isOpenAfter(Duration.ZERO)) {
            LOG.info("The index worker will try again: {}", failure.getMessage());
        }
        lastFailure = failure.toString();
    }

    private boolean isOpenAfter(Duration pause) {
        return !Uninterruptibles.awaitUninterruptibly(closed, pause);
    }

    @Override
    public void close() {
        closed.countDown();
        Uninterruptibles.joinUninterruptibly(thread, RETRY);
    }
}
