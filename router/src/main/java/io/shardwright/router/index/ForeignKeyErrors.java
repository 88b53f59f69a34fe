package io.shardwright.router.index;

import com.google.common.base.Splitter;
import io.shardwright.cluster.index.KeyCalls;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.plan.PlanningContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A node reports 23503 when it lacks a row's parent. Under a foreign key that does not pair the shard keys, the parent may
 * be on another node, and one server would have taken the row. Such an error becomes a refusal.
 */
record ForeignKeyErrors(Transaction transaction, SchemaView schema, KeyCalls calls) {
    /** In every language, the detail has the columns and their values in this form. */
    private static final Pattern KEY = Pattern.compile("\\(.*?\\)=\\((.*)\\)", Pattern.DOTALL);

    private static final Pattern LAST_QUOTED = Pattern.compile("[\"»«] ?([^\"»«]+?) ?[\"»«][^\"»«]*$");

    private record Parent(Table table, TableName root, List<String> columns) {}

    /**
     * Gives the error that the client is to get.
     *
     * @param spread the tables that the transaction has written, if it has written on several nodes
     * @param writer the node that it has written on, if that is known to be the only one
     */
    SqlError explain(SqlError error, Set<TableName> spread, @Nullable String writer) {
        // No client can raise an error in the name of this routine, and so learn of rows that it cannot read.
        if (!error.field(SqlError.ROUTINE).equals("ri_ReportViolation")) {
            return error;
        }
        Parent parent = parentOf(error).orElse(null);
        if (parent == null) {
            return error;
        }
        Matcher key = KEY.matcher(error.field(SqlError.DETAIL));
        List<String> values = key.find() ? Splitter.on(", ").splitToList(key.group(1)) : List.of();
        try {
            return values.size() != parent.columns.size()
                    ? refusal(error, parent, "does not exist, or has another shard key")
                    : search(error, parent, values, spread.contains(parent.root), writer);
        } catch (SqlError | ShardwrightException e) {
            return refusal(error, parent, "does not exist, or has another shard key");
        }
    }

    private SqlError search(
            SqlError error, Parent parent, List<String> values, boolean mayHaveWritten, @Nullable String writer) {
        Map<String, ?> request =
                Map.of("do", "find", "table", parent.table.name().sql(), "columns", parent.columns, "values", values);
        calls.names().stream()
                .filter(transaction::hasJoined)
                .map(transaction::join)
                .forEach(NodeConnection::abandon);
        boolean open = !transaction.isAbsent();
        List<String> unasked = new ArrayList<>();
        List<String> failed = new ArrayList<>();
        for (String node : calls.names()) {
            try {
                if (!transaction.hasJoined(node)) {
                    unasked.add(node);
                } else if (!calls.ask(node, request).found().isEmpty()) {
                    return refusal(error, parent, "has another shard key");
                }
            } catch (SqlError e) {
                if (!e.is(SqlState.IN_FAILED_SQL_TRANSACTION)) {
                    throw e;
                }
                unasked.add(node);
                failed.add(node);
            }
        }
        // The node that complained has looked, and the failure may since have brought back a parent that was deleted.
        unasked.remove(failed.size() == 1 ? failed.get(0) : writer);
        if (unasked.stream()
                .anyMatch(node -> !calls.askAside(node, request).found().isEmpty())) {
            return refusal(error, parent, "has another shard key");
        }
        // What the transaction itself wrote on a node is lost once it has failed there.
        boolean unseen = mayHaveWritten && (!open || failed.size() > 1);
        return unseen ? refusal(error, parent, "does not exist, or has another shard key") : error;
    }

    /** Empty unless the error is a child's, under a foreign key that does not pair the shard keys. */
    private Optional<Parent> parentOf(SqlError error) {
        PlanningContext context = schema.peek();
        Table child = context.schema()
                .table(new TableName(error.field(SqlError.SCHEMA), error.field(SqlError.TABLE)))
                .orElse(null);
        Map<TableName, ShardedTable> sharded = context.layout().shardedTables();
        if (child == null
                || context.layout().nodes().size() == 1
                || !sharded.containsKey(context.schema().root(child).name())
                || error.field(SqlError.MESSAGE).startsWith("update or delete")) {
            return Optional.empty();
        }
        Optional<ForeignKey> known = child.foreignKeys().stream()
                .filter(key -> key.name().equals(error.constraint()))
                .findFirst();
        // A child's detail names the parent, which is all that is known of a foreign key that is just being added.
        Matcher named = LAST_QUOTED.matcher(error.field(SqlError.DETAIL));
        String name = named.find() ? named.group(1) : "";
        return context.schema().tables().stream()
                .filter(table -> known.map(key -> key.target().equals(table.name()))
                        .orElseGet(() -> table.name().name().equals(name)))
                .map(table -> new Parent(
                        table,
                        context.schema().root(table).name(),
                        known.map(ForeignKey::targetColumns)
                                .or(() -> table.primaryKey().map(UniqueIndex::columns))
                                .orElse(List.of())))
                .filter(parent -> {
                    ShardedTable placed = sharded.get(parent.root);
                    return placed != null && !parent.columns.containsAll(placed.keyColumns());
                })
                .findFirst();
    }

    private static SqlError refusal(SqlError error, Parent parent, String finding) {
        return SqlError.of(ShardwrightException.refusal(
                "by foreign key %s, a row of %s points at a row of %s that %s, and only its own node's rows can be referenced"
                        .formatted(error.constraint(), error.field(SqlError.TABLE), parent.table.name(), finding),
                "Give the row the shard key of the row that it points at. If rows must point across keys, make "
                        + parent.root + " a reference table or drop the foreign key."));
    }
}
