package io.shardwright.router.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.security.MessageDigest;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Fetches sequence values from the home node for code that is running on another, which asks by a notice and waits.
 * {@code sequences.sql} has the protocol.
 *
 * <p>Values are drawn in the client's own session there, so that {@code currval} and {@code lastval} follow, and so that
 * the transaction's own changes to a sequence count.
 */
public final class SequenceLender {
    private static final String DRAW = "SELECT shardwright.draw($1, $2, $3, $4)";
    private static final String FLUSH = "SELECT shardwright.flush_sequence($1)";
    private static final String DELIVER = "SELECT shardwright.deliver($1, $2)";

    private static final Pattern NEXTVAL = Pattern.compile("nextval", Pattern.CASE_INSENSITIVE);

    /** For a sequence that it cannot find, the home node flushes its log in any case. */
    private static final String UNKNOWN = "";

    private final Connections connections;
    private final ChangeFeed feed;

    /** Whether the last value that the client's session on the home node drew may not be the last that was used. */
    private boolean currvalIsStale;

    SequenceLender(Connections connections, ChangeFeed feed) {
        this.connections = connections;
        this.feed = feed;
    }

    /** Precedes a statement on the home node that may use sequences, which must not be told a value that is stale. */
    public void beforeUse(NodeConnection home) {
        if (currvalIsStale) {
            home.prefix("DISCARD SEQUENCES");
            currvalIsStale = false;
            connections.currentValues().lost("code on other nodes has drawn many values at once");
        }
    }

    /** Answers a request. One that names no key only shows the node that the router is alive. */
    void serve(NodeConnection asker, SqlError request) {
        String key = request.field(SqlError.MESSAGE);
        String wanted = request.field(SqlError.DETAIL);
        if (!key.matches("-?\\d{1,10}") || !wanted.matches("\\d{1,4}|10000")) {
            return;
        }
        String answer;
        try {
            answer = draw(asker, request, wanted);
            if (answer.startsWith("{") && !wanted.equals("0")) {
                flush(new TableName(request.field(SqlError.SCHEMA), request.field(SqlError.TABLE)).sql());
            }
        } catch (SqlError | ShardwrightException failure) {
            // The transaction may have failed on the home node, so the code must not be able to catch this.
            connections
                    .cancellation()
                    .interrupt(failure instanceof SqlError error ? error : SqlError.of((ShardwrightException) failure));
            answer = SqlState.QUERY_CANCELED.code();
        }
        Value[] message = {Value.text(key), Value.text(answer)};
        try {
            connections.pools().select(asker.node(), DELIVER, message);
        } catch (SqlError | ShardwrightException failure) {
            asker.cancel();
            asker.close();
        }
    }

    /**
     * Follows a write for which the home node may have drawn values that are stored on other nodes, whose commits do not
     * flush the home node's log.
     */
    public void afterWrite(String sql, Set<TableName> written, Schema schema) {
        Set<String> sequences = new HashSet<>();
        for (TableName table : written) {
            for (Column column : schema.table(table).map(Table::columns).orElse(List.of())) {
                column.sequence()
                        .map(TableName::sql)
                        .or(() -> column.defaultExpression()
                                .filter(NEXTVAL.asPredicate())
                                .map(any -> UNKNOWN))
                        .ifPresent(sequences::add);
            }
        }
        (sequences.isEmpty()
                                || sequences.contains(UNKNOWN)
                                || NEXTVAL.matcher(sql).find()
                        ? Set.of(UNKNOWN)
                        : sequences)
                .forEach(this::flush);
    }

    private void flush(String sequence) {
        connections.pools().select(connections.home(), FLUSH, Value.text(sequence));
    }

    private String draw(NodeConnection asker, SqlError request, String wanted) {
        String schema = request.field(SqlError.SCHEMA);
        String name = request.field(SqlError.TABLE);
        String subject = "sequence:%d/%s/%s".formatted(schema.getBytes(UTF_8).length, schema, name);
        String home = connections.home();
        boolean entitled = MessageDigest.isEqual(
                feed.sign(asker.node(), subject).getBytes(UTF_8),
                request.field(SqlError.HINT).getBytes(UTF_8));
        Value[] arguments = {
            Value.text(schema),
            Value.text(name),
            Value.text(wanted),
            Value.text(entitled ? feed.sign(home, subject) : "")
        };
        NodeConnection own = connections.to(home);
        if (!own.isBusy()) {
            own.state().noteSequenceUse();
            beforeUse(own);
            own.queuePrepared(DRAW, arguments);
            own.sync();
            String answer = own.lastValue();
            currvalIsStale |= Integer.parseInt(wanted) > 1;
            return answer;
        } else if (!entitled || wanted.equals("0")) {
            return SqlState.FEATURE_NOT_SUPPORTED.code();
        }
        // The statement is running on the home node too. If its own transaction has locked the sequence, waiting is no
        // use.
        currvalIsStale = true;
        return connections.pools().asRouter(home, other -> {
            other.prefix("SELECT pg_catalog.set_config('lock_timeout', '2s', true)");
            return other.selectValue(DRAW, arguments);
        });
    }
}
