package io.shardwright.router.ddl;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import io.shardwright.cluster.index.IndexChanges;
import io.shardwright.cluster.index.IndexChanges.Facts;
import io.shardwright.cluster.index.IndexWork;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.index.LocalIndex;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.index.ForeignKeyChecks;
import io.shardwright.router.index.IndexWrites;
import io.shardwright.router.schema.SchemaSnapshot;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.function.Supplier;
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
    private final ClientStatement sql;
    private final List<String> before;

    /** Looks at the indexes, if the statement can matter to them. It must be about to run. */
    public IndexDdl(IndexWrites writes, ClientStatement sql, NodeConnection home) {
        this.writes = writes;
        this.transaction = writes.transaction();
        this.sql = sql;
        Layout layout = writes.schema().context().layout();
        boolean matters = !layout.shardedTables().isEmpty()
                && (!layout.indexes().isEmpty() || mentions("unique", "primary", "default", "identity", "drop"));
        this.before = matters ? read(home) : List.of();
    }

    private boolean mentions(String... words) {
        return Stream.of(words).anyMatch(Ascii.toLowerCase(sql.text())::contains);
    }

    private static List<String> read(NodeConnection home) {
        return home.select(IndexChanges.QUERY).get(0).strings();
    }

    /** Follows a statement that has run on every node, in its transaction. */
    public void follow() {
        if (mentions("references", "validate", "type")
                && !writes.schema().context().layout().shardedTables().isEmpty()) {
            new ForeignKeyChecks(writes.keys()).proveLinks();
        }
        if (before.isEmpty()) {
            return;
        }
        NodeConnection home = transaction.joinForSchema(transaction.home(), true);
        List<String> after = read(home);
        if (!after.equals(before)) {
            apply(writes, changes(after, home), home);
        }
    }

    /** Gives the unique keys that contained a link, which this transaction has ended on the nodes, their global indexes. */
    public static void enforceUniqueKeys(IndexWrites writes) {
        NodeConnection home =
                writes.transaction().joinForSchema(writes.transaction().home(), true);
        apply(writes, IndexChanges.missing(Facts.parse(read(home)), SchemaSnapshot.read(home)), home);
    }

    private IndexChanges changes(List<String> after, NodeConnection home) {
        boolean partitionsEmptied = sql.statement() instanceof Statement.Utility utility
                && List.of("DROP TABLE", "ALTER TABLE").contains(utility.command());
        return IndexChanges.between(
                Facts.parse(before), Facts.parse(after), SchemaSnapshot.read(home), partitionsEmptied);
    }

    private static void apply(IndexWrites writes, IndexChanges changes, NodeConnection home) {
        if (changes.builds() && !writes.transaction().isReadCommitted()) {
            throw ShardwrightException.refusal(
                    "This statement builds a global index, which could miss rows at this isolation level.",
                    "Run it at READ COMMITTED.");
        } else if (changes.builds() && !home.test(KEEP_COMMANDS_OUT)) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "a global index cannot be built while the layout of the cluster changes",
                    "Run the statement again when the apply, plan or node add has ended.");
        }
        if (!changes.sql().isEmpty()) {
            writes.define(changes.sql() + "SELECT shardwright.refresh_keys()");
            writes.schema().changedEverywhere();
            writes.schema().refresh();
            writes.drain();
        }
    }

    /**
     * Runs a statement that is in no transaction, such as CREATE INDEX CONCURRENTLY, and follows it. A new global index is
     * built online too. If anything fails, a new unique index goes, as it would promise what does not hold.
     *
     * @param beginChange marks a transaction as one that changes the schema
     */
    public <T> T runConcurrent(Cluster cluster, Supplier<T> statement, Runnable beginChange) {
        if (before.isEmpty() || !mentions("unique", "drop")) {
            T result = statement.get();
            followConcurrent(cluster, beginChange);
            return result;
        }
        try (IndexWork work = IndexWork.begin(cluster)) {
            try {
                T result = statement.get();
                followConcurrent(cluster, beginChange);
                work.done();
                return result;
            } catch (SqlError | ShardwrightException e) {
                try {
                    if (dropAdded()) {
                        work.done();
                    }
                } catch (SqlError | ShardwrightException alsoFailed) {
                    // The work is left abandoned, and a router undoes it.
                }
                throw e;
            }
        }
    }

    private void followConcurrent(Cluster cluster, Runnable beginChange) {
        if (before.isEmpty()) {
            return;
        }
        NodeConnection home = transaction.alone(transaction.home());
        List<String> after = read(home);
        IndexChanges changes = after.equals(before) ? null : changes(after, home);
        if (changes == null || changes.sql().isEmpty()) {
            return;
        } else if (changes.builds() && !added(after).isEmpty()) {
            // The build waits for every connection that clients hold.
            transaction.commit();
            Indexes.enforceUniqueKeys(cluster, Progress.NONE);
        } else {
            beginChange.run();
            apply(writes, changes, transaction.joinForSchema(transaction.home(), true));
        }
    }

    private boolean names(Tokens tokens, int start, LocalIndex index) {
        int name = tokens.is(start, "only") ? start + 1 : start;
        while (tokens.is(name + 1, ".")) {
            name += 2;
        }
        String table = tokens.value(name);
        return table.equals(index.table().name())
                || writes.schema().context().schema().descendants(index.table()).stream()
                        .anyMatch(partition -> partition.name().name().equals(table));
    }

    private List<LocalIndex> added(List<String> after) {
        List<LocalIndex> earlier = Facts.parse(before).locals();
        return Facts.parse(after).locals().stream()
                .filter(local -> earlier.stream().noneMatch(local::continues))
                .toList();
    }

    /** Says whether all is as it was before the statement. */
    private boolean dropAdded() {
        transaction.rollBack();
        Tokens tokens = Tokens.of(sql.text());
        for (LocalIndex local : added(read(transaction.alone(transaction.home())))) {
            // Other clients may have indexed other tables meanwhile.
            if (!tokens.is(0, "create")
                    || IntStream.range(0, tokens.size())
                            .noneMatch(index -> tokens.is(index, "on") && names(tokens, index + 1, local))) {
                continue;
            }
            String drop = "DROP INDEX CONCURRENTLY IF EXISTS "
                    + new TableName(local.table().schema(), local.name()).sql();
            // The home node comes last, as what it has is dropped everywhere if this is cut short.
            Lists.reverse(writes.schema().context().layout().nodes())
                    .forEach(node -> transaction.alone(node).run(drop));
        }
        return read(transaction.alone(transaction.home())).equals(before);
    }
}
