package io.shardwright.router.transaction;

import com.google.common.collect.Streams;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import io.shardwright.sql.syntax.TransactionCommand.Modes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The commands that have shaped a transaction so far, which a node repeats when it joins late.
 *
 * <p>Savepoints get names of our own, since a client may reuse one. Each method gives the command for the nodes that
 * have joined already.
 */
final class ReplayLog {
    private record Entry(String sql, @Nullable String savepoint, boolean outlivesRelease) {}

    private final List<Entry> entries = new ArrayList<>(0);
    private long savepoints;

    List<String> commands() {
        return entries.stream().map(Entry::sql).toList();
    }

    void clear() {
        entries.clear();
    }

    /** The modes as BEGIN and SET TRANSACTION take them, after a space; empty if there are none. */
    static String toSql(Modes modes) {
        StringJoiner words = new StringJoiner(", ", " ", "").setEmptyValue("");
        Isolation isolation = modes.isolation();
        if (isolation != null) {
            words.add("ISOLATION LEVEL " + isolation.name().replace('_', ' '));
        }
        if (modes.readOnly() != null) {
            words.add(modes.readOnly() ? "READ ONLY" : "READ WRITE");
        }
        if (modes.deferrable() != null) {
            words.add(modes.deferrable() ? "DEFERRABLE" : "NOT DEFERRABLE");
        }
        return words.toString();
    }

    String setModes(Modes modes) {
        return add(new Entry("SET TRANSACTION" + toSql(modes), null, false));
    }

    String setConstraints(String sql) {
        return add(new Entry(sql, null, true));
    }

    String savepoint(String name) {
        return add(new Entry("SAVEPOINT s" + ++savepoints, name, false));
    }

    private String add(Entry entry) {
        entries.add(entry);
        return entry.sql;
    }

    String release(String name) {
        int index = find(name);
        String sql = "RELEASE " + entries.get(index).sql;
        entries.subList(index, entries.size()).removeIf(entry -> !entry.outlivesRelease);
        return sql;
    }

    String rollBackTo(String name) {
        int index = find(name);
        entries.subList(index + 1, entries.size()).clear();
        return "ROLLBACK TO " + entries.get(index).sql;
    }

    Optional<String> latestSavepoint() {
        return Streams.findLast(entries.stream().flatMap(entry -> Stream.ofNullable(entry.savepoint)));
    }

    private int find(String name) {
        for (int i = entries.size() - 1; i >= 0; i--) {
            if (name.equals(entries.get(i).savepoint)) {
                return i;
            }
        }
        throw new ShardwrightException(SqlState.INVALID_SAVEPOINT, "savepoint \"" + name + "\" does not exist");
    }
}
