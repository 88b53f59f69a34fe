package io.shardwright.cluster.move;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.owner.OwnersLoad;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/**
 * Pipes a table's rows from one node to another, which stores the first while the source still reads the rest. They
 * travel in binary if every column has a plain built-in type. Otherwise they travel as text, under the fixed settings
 * of a {@link NodeSession}: as in a dump that is exact, and it holds no node's OIDs.
 *
 * <p>A table with a user's code is read and written {@link AsOwner as its owner}, as text. Its generated columns then
 * travel too, and the target refuses a row for which it computes other values.
 */
final class RowStream {
    /**
     * For each transaction of a move: rows arrive as they left, with no trigger, rule or cascade; a commit is as durable
     * as the server can make it; and a mover that freezes loses its connection, whether it owes a statement or has
     * stopped reading rows.
     */
    static final String SETTINGS = """
            SELECT set_config('session_replication_role', 'replica', true),
                set_config('synchronous_commit', CASE current_setting('synchronous_commit')
                    WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true),
                set_config('idle_in_transaction_session_timeout', '5s', true),
                set_config('tcp_user_timeout', '5s', true)""";

    private static final String HAS_PLAIN_TYPES = """
            SELECT coalesce(bool_and(atttypid = ANY ('{bool, int2, int4, int8, float4, float8, numeric, text, varchar,
                bpchar, bytea, uuid, date, time, timestamp, timestamptz, interval, jsonb}'::regtype[])), false)
            FROM pg_attribute WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped""";

    private static final int CHUNK_BYTES = 32 << 10;

    /** How much was piped. */
    record Amount(long rows, long bytes) {
        static final Amount NONE = new Amount(0, 0);

        Amount plus(Amount other) {
            return new Amount(rows + other.rows, bytes + other.bytes);
        }
    }

    private final NodeSession source;
    private final NodeSession target;
    private final Table table;
    private final String format;
    private final byte[] chunk = new byte[CHUNK_BYTES];

    RowStream(NodeSession source, NodeSession target, Table table) {
        this.source = source;
        this.target = target;
        this.table = table;
        this.format = source.test(HAS_PLAIN_TYPES, table.name().sql()) ? " (FORMAT binary)" : "";
    }

    /**
     * Deletes the rows that meet a condition, and stores them on the target. Like {@link #copy} it works within the two
     * sessions' open transactions, which can be rolled back after a failure.
     *
     * @param tablesRead by the condition
     * @param hasCode whether one of those has on either node, as found since it was locked there
     */
    Amount move(String condition, List<String> tablesRead, boolean hasCode) {
        String name = table.name().sql();
        return hasCode
                ? pipeAsOwner(AsOwner.over(tablesRead, name, condition).delete("true", table.columnNames()))
                : pipe("DELETE FROM %s WHERE %s RETURNING %s".formatted(name, condition, columns()));
    }

    /** Gives the target the source's rows in place of its own, and leaves out those of tables that inherit. */
    Amount copy() {
        String name = table.name().sql();
        String own = table.kind() == Table.Kind.TABLE ? "ONLY " + name : name;
        target.execute(AsOwner.over(name, own).delete("true"));
        return AsOwner.isNeeded(source, table.name()) || AsOwner.isNeeded(target, table.name())
                ? pipeAsOwner(AsOwner.over(name, own).texts("true", table.columnNames()))
                : pipe("SELECT " + columns() + " FROM " + own);
    }

    /** The target computes the generated columns itself. */
    private String columns() {
        List<String> stored = table.columns().stream()
                .filter(column -> !column.generated())
                .map(Column::name)
                .toList();
        return Quoting.identifiers(stored);
    }

    private Amount pipeAsOwner(String query) {
        CopyOut out = null;
        try {
            out = source.copies().copyOut("COPY (" + query + ") TO STDOUT");
            OwnersLoad load = null;
            long bytes = 0;
            for (byte @Nullable [] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
                load = load == null ? new OwnersLoad(target, table.name(), table.columnNames(), "true") : load;
                load.write(row, 0, row.length);
                bytes += row.length;
            }
            return checked(load == null ? 0 : load.finish(), out, bytes);
        } catch (SQLException e) {
            throw source.failure(e);
        } finally {
            abandon(null, out);
        }
    }

    private Amount pipe(String query) {
        NodeSession active = source;
        CopyIn in = null;
        CopyOut out = null;
        try {
            out = source.copies().copyOut("COPY (" + query + ") TO STDOUT" + format);
            long bytes = 0;
            int filled = 0;
            for (byte @Nullable [] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
                bytes += row.length;
                if (filled + row.length <= chunk.length) {
                    System.arraycopy(row, 0, chunk, filled, row.length);
                    filled += row.length;
                } else {
                    active = target;
                    in = in == null ? copyIn() : in;
                    in.writeToCopy(chunk, 0, filled);
                    in.writeToCopy(row, 0, row.length);
                    in.flushCopy();
                    filled = 0;
                    active = source;
                }
            }
            if (in == null && out.getHandledRowCount() == 0) {
                return Amount.NONE;
            }
            active = target;
            in = in == null ? copyIn() : in;
            in.writeToCopy(chunk, 0, filled);
            return checked(in.endCopy(), out, bytes);
        } catch (SQLException e) {
            abandon(in, out);
            throw active.failure(e);
        }
    }

    private Amount checked(long stored, CopyOut out, long bytes) {
        if (stored != out.getHandledRowCount()) {
            throw new ShardwrightException(
                    SqlState.INTERNAL_ERROR,
                    "%s stored %d of %d rows of %s."
                            .formatted(target.name(), stored, out.getHandledRowCount(), table.name()));
        }
        return new Amount(stored, bytes);
    }

    private CopyIn copyIn() throws SQLException {
        String columns = columns().isEmpty() ? "" : "(" + columns() + ")";
        return target.copies().copyIn("COPY " + table.name().sql() + " " + columns + " FROM STDIN" + format);
    }

    /** The driver lets no ROLLBACK through while a COPY is under way. */
    private void abandon(@Nullable CopyIn in, @Nullable CopyOut out) {
        try {
            while (out != null && out.isActive()) {
                out.readFromCopy();
            }
        } catch (SQLException e) {
            source.close();
        }
        try {
            if (in != null && in.isActive()) {
                in.cancelCopy();
            }
        } catch (SQLException e) {
            target.close();
        }
    }
}
