package io.shardwright.router.execute;

import com.google.common.base.Ascii;
import io.shardwright.cluster.Cluster;
import io.shardwright.cluster.index.IndexChanges;
import io.shardwright.cluster.index.IndexChanges.Facts;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.index.LocalIndex;
import io.shardwright.cluster.metadata.AdvisoryLocks;
import io.shardwright.cluster.move.Progress;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.node.NodeConnection;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Has the global indexes follow one DDL statement: a new unique key gets one, and others change with their tables. */
public final class IndexDdl {
    /** The worker holds the lock for a moment after each new index. */
    private static final String KEEP_COMMANDS_OUT = """
            SELECT EXISTS (SELECT FROM pg_catalog.generate_series(1, 40) attempt
                           WHERE CASE WHEN pg_catalog.pg_try_advisory_xact_lock_shared(%s) THEN true
                                      ELSE pg_catalog.pg_sleep(0.05) IS NULL END)""".formatted(AdvisoryLocks.COMMAND);

    private final IndexWrites writes;
    private final Transaction transaction;
    private final Sql sql;
    private final List<String> before;

    /** Looks at the indexes, if the statement can matter to them. It must be about to run. */
    IndexDdl(IndexWrites writes, Sql sql, NodeConnection home) {
        this.writes = writes;
        this.transaction = writes.transaction();
        this.sql = sql;
        Layout layout = writes.schema().context().layout();
        boolean matters = !layout.indexes().isEmpty()
                || (!layout.shardedTables().isEmpty()
                        && Stream.of("unique", "primary").anyMatch(Ascii.toLowerCase(sql.text())::contains));
        this.before = matters ? read(home) : List.of();
    }

    private static List<String> read(NodeConnection home) {
        Row row = home.select(IndexChanges.QUERY).get(0);
        return IntStream.range(0, row.size()).mapToObj(row::string).toList();
    }

    /** Follows a statement that has run on every node, in its transaction. */
    public void follow() {
        if (before.isEmpty()) {
            return;
        }
        NodeConnection home = transaction.joinForSchema(transaction.home(), true);
        List<String> after = read(home);
        if (!after.equals(before)) {
            apply(changes(after, home), home);
        }
    }

    private IndexChanges changes(List<String> after, NodeConnection home) {
        boolean partitionsEmptied = sql.statement() instanceof Statement.Utility utility
                && List.of("DROP TABLE", "ALTER TABLE").contains(utility.command());
        return IndexChanges.between(
                Facts.parse(before), Facts.parse(after), SchemaSnapshot.read(home), partitionsEmptied);
    }

    private void apply(IndexChanges changes, NodeConnection home) {
        if (changes.builds() && !transaction.isReadCommitted()) {
            throw ShardwrightException.refusal(
                    "This statement builds a global index, which could miss rows at this isolation level.",
                    "Run it at READ COMMITTED.");
        } else if (changes.builds() && !home.select(KEEP_COMMANDS_OUT).get(0).isTrue(0)) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "a global index cannot be built while the layout of the cluster changes",
                    "Run the statement again when the apply, plan or node add has ended.");
        }
        if (!changes.sql().isEmpty()) {
            writes.define(changes.sql());
            writes.schema().changedEverywhere();
            writes.schema().refresh();
            writes.drain();
        }
    }

    /**
     * Follows a statement that has run outside a transaction, such as CREATE INDEX CONCURRENTLY. A new global index is
     * built online too. If that fails, the ordinary index goes, as it would promise what does not hold.
     *
     * @param beginChange marks a transaction as one that changes the schema
     */
    public void followConcurrent(Cluster cluster, Runnable beginChange) {
        if (before.isEmpty()) {
            return;
        }
        NodeConnection home = transaction.alone(transaction.home());
        List<String> after = read(home);
        List<LocalIndex> added = Facts.parse(after).locals().stream()
                .filter(local -> Facts.parse(before).locals().stream().noneMatch(local::continues))
                .toList();
        if (added.isEmpty()) {
            IndexChanges changes = after.equals(before) ? null : changes(after, home);
            if (changes != null && !changes.sql().isEmpty()) {
                beginChange.run();
                apply(changes, transaction.joinForSchema(transaction.home(), true));
            }
            return;
        }
        try {
            if (changes(after, home).builds()) {
                // The build waits for every connection that clients hold.
                transaction.commit();
                Indexes.enforceUniqueKeys(cluster, Progress.NONE);
            }
        } catch (ShardwrightException e) {
            for (String node : writes.schema().context().layout().nodes()) {
                added.forEach(local -> transaction
                        .alone(node)
                        .run("DROP INDEX CONCURRENTLY IF EXISTS "
                                + new TableName(local.table().schema(), local.name()).sql()));
            }
            throw e;
        }
    }
}
