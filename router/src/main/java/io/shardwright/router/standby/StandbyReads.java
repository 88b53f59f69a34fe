package io.shardwright.router.standby;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.forward.Forward;
import io.shardwright.router.schema.HomeOids;
import io.shardwright.router.schema.SchemaSnapshot;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.LateColumns;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets a standby answer a read of one node, for a client that allows it. Whatever a standby cannot do, the primary does.
 *
 * <p>No lock on a standby holds a move back. So the read shares one snapshot with a check that the standby's ownership
 * list is the very one that confirmed the router's map; and the standby must have replayed all that came before the
 * router's schema, such as the copying of a reference table.
 */
public record StandbyReads(
        Standbys standbys,
        SharedSchema shared,
        Transaction transaction,
        Connections connections,
        Settings settings,
        SchemaView schema) {
    private static final String OWNERSHIP_CHECK = "SELECT shardwright.guard_standby($1, $2, $3, $4)";

    /** Null if the primary must run the statement; the client has then heard nothing. */
    public @Nullable Outcome run(Route route, String node, Duration allowedLag, Answer answer) {
        if (!isLoneRead(route)) {
            return null;
        }
        List<Standby> candidates = new ArrayList<>(standbys.of(node));
        Collections.shuffle(candidates);
        for (Standby standby : candidates) {
            Standby.Mark mark = standby.reached();
            if (mark != null && mark.nanos() - schema.snapshot().loaded > 0 && lag(mark) <= allowedLag.toMillis()) {
                return run(route, node, standby, mark, new LateColumns(answer));
            }
        }
        return null;
    }

    private boolean isLoneRead(Route route) {
        Request request = route.request();
        return transaction.isAlone(request)
                && request.maxRows() == 0
                && request.sql().beginsAsQuery()
                && settings.defaultIsolation() != Isolation.SERIALIZABLE
                && !connections.keepsHome()
                && route.onlyReads();
    }

    private @Nullable Outcome run(Route route, String node, Standby standby, Standby.Mark mark, LateColumns attempt) {
        SchemaSnapshot snapshot = schema.snapshot();
        try {
            if (!shared.confirm(snapshot, node, 0)) {
                return null;
            }
            Long ownership = snapshot.confirmed.get(node);
            HomeOids oids = schema.oids(node);
            Outcome outcome = connections.onStandby(standby.pool(), (NodeConnection connection) -> {
                connection.prefix(
                        OWNERSHIP_CHECK,
                        Value.text(String.valueOf(snapshot.version)),
                        Value.text(ownership == null ? null : ownership.toString()),
                        Value.text(String.valueOf(mark.position())),
                        Value.text(lag(mark) + "ms"));
                return Forward.run(route.request(), connection, oids, settings.parsing(), attempt);
            });
            attempt.begin();
            return outcome;
        } catch (SqlError | ShardwrightException e) {
            if (attempt.hasBegun() || (e instanceof SqlError error && error.is(SqlState.QUERY_CANCELED))) {
                throw e;
            }
            connections.checkInterruption();
            return null;
        }
    }

    /** In milliseconds. */
    private static long lag(Standby.Mark mark) {
        return (System.nanoTime() - mark.nanos()) / 1_000_000;
    }
}
