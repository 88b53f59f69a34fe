package io.shardwright.cluster.index;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.maintenance.IndexGroups;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.IndexCatalog;
import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.TokenSample;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.topology.CommonSnapshot;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.placement.Boundaries;
import io.shardwright.core.schema.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Builds and drops indexes while clients go on reading and writing.
 *
 * <p>Writers are kept off the table for one moment, on all nodes at once. In it the triggers are attached and a snapshot
 * is taken, so each change is either in the snapshot or counted by a trigger. A unique index is enforced once the
 * snapshot's entries are in. A build that is cut short leaves an index that is not ready, which the next one drops.
 */
record IndexBuild(Maintenance maintenance, Progress progress) {
    private static final int BATCH = 10_000;
    private static final long SAMPLE_PER_SHARD = 500;
    private static final int FIRST_TIMEOUT_MILLIS = 50;
    private static final int LONGEST_TIMEOUT_MILLIS = 2_000;

    /** @param replaced serve until the new index is ready */
    void build(GlobalIndex index, List<GlobalIndex> replaced) {
        IndexSql sql = new IndexSql(index);
        try {

            Group group = group(index);
            everywhere(index.table(), sql.create() + IndexCatalog.putSql(index), () -> {});
            IndexGroups.register(maintenance.cluster(), maintenance::node, index, group);
            maintenance.publish(maintenance.state());
            maintenance.requireCurrentLayout();
            fill(index, group);
            // No removal that has missed its entry may be left uncommitted.
            maintenance.requireCurrentLayout();
            for (NodeSession node : maintenance.nodes()) {
                IndexUpkeep.tidy(node, index);
                if (index.unique()) {
                    progress.step("Checking index " + index.name() + " for duplicates");
                    node.execute(sql.enforce(true));
                }
                node.execute("ANALYZE " + sql.entries());
            }
        } catch (ShardwrightException e) {
            try {
                drop(List.of(index));
            } catch (ShardwrightException also) {
                e.addSuppressed(also);
            }
            throw e.state() == SqlState.UNIQUE_VIOLATION ? duplicates(index.name(), e) : e;
        }
        String dropReplaced =
                replaced.stream().map(old -> new IndexSql(old).drop()).collect(Collectors.joining());
        change(index.table(), dropReplaced + IndexCatalog.putSql(index.withReady(true)));
    }

    static ShardwrightException duplicates(String index, ShardwrightException cause) {
        String detail = cause.getMessage()
                .lines()
                .filter(line -> line.contains("=("))
                .findFirst()
                .orElse("");
        return new ShardwrightException(
                SqlState.UNIQUE_VIOLATION,
                "Index " + index + " cannot be unique, as the table has duplicates. "
                        + detail.strip()
                                .replaceFirst("^Detail: Key \\(t1[t\\d, ]*\\)=", "")
                                .replace("Detail: ", ""),
                "Remove them, and run this command again.",
                cause);
    }

    void drop(List<GlobalIndex> indexes) {
        indexes.forEach(index -> change(index.table(), new IndexSql(index).drop()));
    }

    /** Runs statements on every node as one transaction, and has the routers load the result. */
    void change(TableName table, String sql) {
        everywhere(table, sql + "; SELECT shardwright.refresh_keys()", () -> {});
        maintenance.publish(maintenance.state());
        IndexGroups.settle(maintenance.cluster(), maintenance::node);
    }

    private Group group(GlobalIndex index) {
        List<String> nodes = maintenance.state().nodeNames();
        Group group = index.firstGroup(nodes);
        if (!index.options().ranged()) {
            return group;
        }
        int shards = group.placement().shardCount(nodes.size());
        KeyedTable table = KeyedTable.of(
                ClusterSchema.read(maintenance.home()).table(index.table()), group.fields(), index.columns());
        double share = (double) (SAMPLE_PER_SHARD * shards) / Math.max(1, estimateRows(index));
        List<Token> sample = new ArrayList<>();
        maintenance.nodes().forEach(node -> sample.addAll(TokenSample.of(node, table, share)));
        sample.removeIf(token -> token.get(0).equals(KeyValue.NULL));
        return sample.isEmpty()
                ? group
                : group.withMap(group.placement().draw(nodes, Boundaries.quantiles(sample, shards)));
    }

    private long estimateRows(GlobalIndex index) {
        return maintenance.nodes().stream()
                .mapToLong(node -> TableSize.of(node, index.table()).estimatedRows())
                .sum();
    }

    private void fill(GlobalIndex index, Group group) {
        IndexSql sql = new IndexSql(index);
        long expected = estimateRows(index);
        String entries = maintenance.nodes().stream().anyMatch(node -> AsOwner.isNeeded(node, index.table()))
                ? sql.entriesAsOwner("true")
                : sql.entriesOf(index.table().sql());
        List<NodeSession> readers = new ArrayList<>();
        try {
            maintenance.state().nodeNames().forEach(node -> readers.add(maintenance.anotherSession(node)));
            everywhere(
                    index.table(),
                    sql.attach(),
                    () -> readers.forEach(reader -> reader.execute(
                            "ROLLBACK; %s; SET LOCAL lock_timeout = %d; %s; DECLARE entries CURSOR FOR %s"
                                    .formatted(
                                            CommonSnapshot.BEGIN, FIRST_TIMEOUT_MILLIS, IndexSql.SETTINGS, entries))));
            String task = "Building index " + index.name();
            long done = 0;
            for (NodeSession reader : readers) {
                for (List<Entry> batch = fetch(reader, index); !batch.isEmpty(); batch = fetch(reader, index)) {
                    batch.stream()
                            .collect(Collectors.groupingBy(entry -> entry.nodeIn(group)))
                            .forEach((node, its) -> OwnTransaction.write(maintenance.node(node), its));
                    done += batch.size();
                    progress.report(task, done, Math.max(expected, done + 1));
                }
            }
            progress.report(task, done, done);
        } finally {
            readers.forEach(NodeSession::close);
        }
    }

    private static List<Entry> fetch(NodeSession reader, GlobalIndex index) {
        return reader.query(
                "FETCH " + BATCH + " FROM entries",
                row -> new Entry(
                        index.id(), 1, Arrays.asList((String[]) row.getArray(1).getArray()), row.getString(2)));
    }

    /**
     * Runs statements that may lock a table, on every node in one transaction. Each try waits briefly for its locks, so
     * that clients do not queue behind it.
     *
     * @param whileLocked runs before the commit
     */
    private void everywhere(TableName table, String sql, Runnable whileLocked) {
        String holders = LockWaits.holdersOf(List.of(table));
        for (int timeout = FIRST_TIMEOUT_MILLIS; ; timeout = Math.min(LONGEST_TIMEOUT_MILLIS, timeout * 5 / 4)) {
            List<NodeSession> nodes = maintenance.nodes();
            NodeSession waiting = nodes.get(0);
            try {
                for (NodeSession node : nodes) {
                    waiting = node;
                    node.begin();
                    node.execute(
                            "SET LOCAL lock_timeout = %d; SET LOCAL idle_in_transaction_session_timeout = '10s'; %s"
                                    .formatted(timeout, sql));
                }
                whileLocked.run();
                maintenance.cluster().commit(nodes, AccessSet.NOTHING);
                return;
            } catch (ShardwrightException e) {
                if (!LockWaits.lostLock(e)) {
                    throw e;
                }
            } finally {
                nodes.forEach(NodeSession::end);
            }
            Poll.every(Duration.ofMillis(timeout)).pause();
            LockWaits.outlast(
                    waiting,
                    holders + " AND pid NOT IN (SELECT pid FROM pg_stat_activity"
                            + " WHERE application_name = current_setting('application_name'))",
                    LockWaits.waitingFor(waiting, progress));
        }
    }
}
