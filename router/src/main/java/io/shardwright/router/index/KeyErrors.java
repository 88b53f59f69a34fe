package io.shardwright.router.index;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.TableUse;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Replaces the errors that come from holding keys across nodes, where one server would have raised none. */
public final class KeyErrors {

    private final SchemaView schema;

    private final Set<TableName> insertedEarlier = new HashSet<>();
    private @Nullable Route running;
    private boolean ended;
    private boolean lockedEarlier;
    private boolean missedSiblings;

    public KeyErrors(SchemaView schema) {
        this.schema = schema;
    }

    /** Follows the joining of a node by a statement. */
    public void running(Route route) {
        if (ended) {
            insertedEarlier.clear();
            lockedEarlier = false;
            ended = false;
        } else if (running != null && !running.equals(route)) {
            lockedEarlier |= running.writes();
            if (running.routing().tables().onlyInserts()) {
                insertedEarlier.addAll(running.routing().tables().writes());
            }
        }
        running = route;
        missedSiblings = false;
    }

    /**
     * Precedes the move of new child rows to their parents. The statement has not seen those parents' other children, so
     * a MERGE or an ON CONFLICT may have inserted a row that it should have matched.
     */
    public void insertedOnWrongNode() {
        Route route = ended ? null : running;
        if (route != null && route.request().sql().statement() instanceof Dml.Merge) {
            throw parentMoved();
        }
        missedSiblings = route != null
                && !(route.request().sql().statement() instanceof Dml.Insert insert && insert.onConflict() == null);
    }

    private static ShardwrightException parentMoved() {
        return Transaction.serializationFailure(
                "the parent of a new row moved to another node while the statement ran");
    }

    public void transactionEnded() {
        ended = true;
    }

    /** Gives the error that the client is to get. */
    public SqlError explain(SqlError error) {
        Route route = ended ? null : running;
        if (route != null && error.is(SqlState.DEADLOCK_DETECTED) && isFirstClaim(route)) {
            return SqlError.of(Transaction.serializationFailure(
                    "could not serialize access due to a concurrent write of the same unique value"));
        } else if (route != null && error.is(SqlState.DEADLOCK_DETECTED) && isFirstLockInFamily(route)) {
            return SqlError.of(Transaction.serializationFailure(
                    "could not serialize access due to a concurrent change of a row's parent or children"));
        } else if (missedSiblings
                && error.is(SqlState.UNIQUE_VIOLATION)
                && error.where().contains("shardwright.insert_moved")) {
            return SqlError.of(parentMoved());
        } else if (route != null && error.is(SqlState.UNIQUE_VIOLATION) && missedConflict(route, error)) {
            return SqlError.of(ShardwrightException.refusal(
                    "the id that the sequence gave belongs to a row on another node, which ON CONFLICT cannot act on",
                    "Set the sequence beyond the table's ids with setval."));
        }
        return error;
    }

    /**
     * A write that waits for a unique value on another node has it in its own node's index already. So it can deadlock with
     * one that deletes the value and adds it again. One server deadlocks over values only if both have added some before.
     */
    private boolean isFirstClaim(Route route) {
        TableUse tables = route.routing().tables();
        Layout layout = schema.peek().layout();
        return (tables.onlyInserts() || (route.has(Effect.CONFLICTS_ANYWHERE) && !lockedEarlier))
                && tables.writes().stream()
                        .anyMatch(table -> !insertedEarlier.contains(table)
                                && (route.routing().ids().gives()
                                        || layout.indexesOf(table).stream().anyMatch(GlobalIndex::unique)));
    }

    /**
     * Keeping children with their parents takes locks that one server does not. There, a transaction's first locking
     * statement can deadlock only by the order of its own rows, which is open.
     */
    private boolean isFirstLockInFamily(Route route) {
        TableUse tables = route.routing().tables();
        return !lockedEarlier
                && schema.peek().layout().shardedTables().values().stream()
                        .flatMap(table -> table.parent().stream())
                        .flatMap(link -> Stream.of(link.child(), link.parent()))
                        .anyMatch(table -> tables.writes().contains(table)
                                || tables.reads().contains(table));
    }

    /** Whether the duplicate is one of a generated id, in a key that the statement's ON CONFLICT may use. */
    private boolean missedConflict(Route route, SqlError error) {
        if (!(route.request().sql().statement() instanceof Dml.Insert insert)
                || !route.routing().ids().draws()
                || !error.where().contains("shardwright.refuse_id")) {
            return false;
        }
        Dml.OnConflict conflict = insert.onConflict();
        String key = error.constraint();
        return conflict != null
                && (conflict.constraint() != null
                        ? conflict.constraint().equals(key)
                        : schema.peek().schema().tables().stream()
                                .flatMap(table -> table.uniqueIndexes().stream())
                                .filter(index -> index.name().equals(key))
                                .anyMatch(index -> conflict.target().items().stream()
                                        .allMatch(item -> item instanceof Expression.ColumnRef column
                                                && index.columns()
                                                        .contains(column.name().simple()))));
    }
}
