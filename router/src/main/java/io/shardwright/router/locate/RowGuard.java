package io.shardwright.router.locate;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.forward.Forward;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.References;
import io.shardwright.sql.plan.RowId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Has a node confirm, in a statement's own round trip, that it has some rows. If it lacks one, the statement does not run.
 *
 * <p>At READ COMMITTED the statement has a later snapshot than that check, and may wait for a transaction which takes the
 * rows to another node. So a second check can follow it.
 */
public final class RowGuard implements Forward.Escort {
    private static final String ABSENT = "55SW2";
    private static final String LEFT = "55SW3";
    private static final String SAVEPOINT = "SAVEPOINT shardwright_guess";

    private final String versions;
    private final List<String> parameters = new ArrayList<>();
    private final int expected;
    private final BooleanSupplier alone;
    private @Nullable String watched;
    private boolean writes;
    private boolean undoes;
    private @Nullable NodeConnection withSavepoint;
    private boolean kept = true;

    /**
     * @param local references all of whose rows the node must have too
     * @param alone whether the statement, as it is being sent, is in no transaction of the router's */
    public RowGuard(Set<RowId> rows, Set<References> local, BooleanSupplier alone) {
        List<String> arrays = new ArrayList<>();
        for (IdList ids : IdList.of(rows)) {
            arrays.add(ids.versions(parameters.size() + 1));
            parameters.addAll(ids.parameters());
        }
        for (References references : local) {
            IdList ids = IdList.of(references);
            arrays.add("ARRAY(" + ids.ifLocal(references, parameters.size() + 1) + ")");
            parameters.addAll(ids.parameters());
        }
        this.versions = String.join(" OPERATOR(pg_catalog.||) ", arrays);
        this.expected = rows.size() + local.size();
        this.alone = alone;
    }

    /**
     * Adds the second check.
     *
     * @param tables those of the rows and of the statement
     * @param changesRows whether the statement may itself delete the rows
     * @param hasEffects whether a statement that commits by itself must fail if the check does
     */
    public void watch(Collection<TableName> tables, boolean changesRows, boolean hasEffects) {
        watched = tables.stream()
                .map(table -> Quoting.literal(table.name()))
                .sorted()
                .collect(joining(", "));
        writes = changesRows;
        undoes = hasEffects;
    }

    @Override
    public void queueBefore(NodeConnection connection) {
        if (expected == 0) {
            return;
        }
        String check = "SELECT shardwright.expect_rows(" + versions + ", $" + (parameters.size() + 1) + ")";
        String[] values = Stream.concat(parameters.stream(), Stream.of(String.valueOf(expected)))
                .toArray(String[]::new);
        if (alone.getAsBoolean()) {
            connection.prefixOnce(check, values);
        } else {
            withSavepoint = connection;
            connection.prefixOnce(SAVEPOINT);
            connection.prefixOnce(check, values);
            connection.prefixOnce("RELEASE " + SAVEPOINT);
        }
    }

    @Override
    public boolean follows() {
        return watched != null;
    }

    @Override
    public void queueAfter(NodeConnection connection) {
        connection.queuePrepared(
                "SELECT shardwright.kept_rows(" + versions + ", CAST(ARRAY[" + watched + "] AS pg_catalog.name[]), "
                        + writes + ", " + (undoes && withSavepoint == null) + ")",
                parameters.stream().map(Value::text).toArray(Value[]::new));
    }

    @Override
    public void followed(Row row) {
        kept = row.isTrue(0);
    }

    /** After a statement that has not failed, whether the rows were there throughout. */
    public boolean wereKept() {
        return kept;
    }

    /** Whether an error is that of the first check. If so, the transaction can go on as if nothing had been sent. */
    public boolean recoversFrom(SqlError error) {
        boolean absent = error.state().equals(ABSENT);
        if (absent && withSavepoint != null) {
            withSavepoint.run("ROLLBACK TO " + SAVEPOINT + "; RELEASE " + SAVEPOINT);
        }
        return absent;
    }

    /** Whether an error is that of the second check, which has undone a statement that was a transaction by itself. */
    public static boolean hasUndone(SqlError error) {
        return error.state().equals(LEFT);
    }
}
