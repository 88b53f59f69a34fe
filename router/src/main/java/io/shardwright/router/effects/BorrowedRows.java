package io.shardwright.router.effects;

import io.shardwright.cluster.migration.RowTransfer;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.index.IndexWrites;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Lets code that only reads see the whole of some small sharded tables, where no plan can stand in for it. The home node
 * gets a copy of the other nodes' rows, in a savepoint that is rolled back when the code has run. The tables are locked
 * against writes meanwhile, so the copies and the home node's own rows are of one moment.
 */
public record BorrowedRows(IndexWrites calls) {
    private static final String LOCK = "SET LOCAL lock_timeout = '2s'; LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE";
    private static final String READ_ONLY_TRANSACTION = "25006";

    private static final String REMEDY = "Write its queries in the statement itself, or have each of them compare the"
            + " shard key with one of the function's arguments.";

    /** The sharded tables among those that are read. */
    public static List<TableName> among(Set<TableName> reads, Layout layout) {
        return reads.stream()
                .filter(table ->
                        layout.nodes().size() > 1 && layout.shardedTables().containsKey(table))
                .sorted()
                .toList();
    }

    /** @param code runs on the home node, and must have ended when it returns */
    public <T> T during(List<TableName> tables, Supplier<T> code) {
        if (tables.isEmpty()) {
            return code.get();
        }
        Transaction transaction = calls.transaction();
        List<String> nodes = calls.schema().context().layout().nodes();
        if (!transaction.isReadCommitted()) {
            throw refusal(tables, "that needs READ COMMITTED");
        }
        calls.ownership().verify(nodes);
        nodes.forEach(node -> transaction.joinForRows(node, false));
        return transaction.undone(() -> {
            borrow(tables, nodes);
            return code.get();
        });
    }

    private void borrow(List<TableName> tables, List<String> nodes) {
        RowTransfer rows = new RowTransfer(nodes, (node, payload) -> calls.call(node, RowTransfer.FUNCTION, payload));
        try {
            RowTransfer.Size size = tables.stream()
                    .flatMap(table -> nodes.stream().map(node -> rows.measure(node, table, List.of())))
                    .reduce(RowTransfer.Size::plus)
                    .orElseThrow();
            if (!size.isSmall()) {
                throw refusal(tables, "there are too many");
            }
            calls.define(LOCK.formatted(tables.stream().map(TableName::sql).collect(Collectors.joining(", "))));
            tables.forEach(rows::lend);
        } catch (SqlError e) {
            if (e.is(SqlState.LOCK_NOT_AVAILABLE)) {
                throw refusal(tables, "another transaction is writing them");
            }
            throw e.state().equals(READ_ONLY_TRANSACTION) ? refusal(tables, "the transaction is READ ONLY") : e;
        }
    }

    private static ShardwrightException refusal(List<TableName> tables, String obstacle) {
        return ShardwrightException.refusal(
                "this statement's code may read any row of %s, and those cannot be brought to one node: %s"
                        .formatted(
                                tables.stream().map(TableName::toString).collect(Collectors.joining(", ")), obstacle),
                REMEDY);
    }
}
