package io.shardwright.router.ddl;

import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.schema.LockClaims;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.schema.StatementWatch;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.route.TableUse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Has one client queue behind a {@link LockRetry} in the router, as on one server it would in the lock's queue. A
 * transaction that has used the table already goes on, since the DDL is waiting for it.
 *
 * <p>No deadlock detector sees this wait, so it is bounded: by little more than PostgreSQL takes to reorder a queue if
 * the client may hold any lock. After that the statement goes to its node, where the DDL gives way to it.
 */
public final class LockQueue {
    private static final Duration POLL = Duration.ofMillis(5);
    private static final Duration WITH_LOCKS = Duration.ofSeconds(1);
    private static final Duration WITHOUT_LOCKS = Duration.ofSeconds(30);
    private static final int MOST_LISTED = 256;

    private final LockClaims claims;
    private final SchemaView schema;
    private final StatementWatch watch;
    private final Connections connections;
    private final Settings settings;
    private final List<TableUse> used = new ArrayList<>();
    private boolean usedAnything;

    /** The latest statement that the home node may have locked tables to describe. */
    private @Nullable ClientStatement described;

    public LockQueue(
            SharedSchema shared, SchemaView schema, StatementWatch watch, Connections connections, Settings settings) {
        this.claims = shared.invalidator().claims();
        this.schema = schema;
        this.watch = watch;
        this.connections = connections;
        this.settings = settings;
    }

    /** Precedes a routed statement, and says whether it has waited. If so, it must be routed again. */
    public boolean await(Route route) {
        if (usedAnything) {
            return false;
        }
        TableUse use = route.routing().tables();
        boolean blocked = isBlocked(use) && !isDescribed(route.request().sql());
        if (blocked) {
            watch.end();
            await(use);
            watch.begin(route.request().sql());
        }
        note(use);
        return blocked;
    }

    /** Precedes the description of a query or write, which locks its tables too. */
    public void awaitDescription(ClientStatement sql) {
        if (!usedAnything && !claims.isEmpty() && !isDescribed(sql)) {
            tablesOf(sql).ifPresent(use -> {
                if (isBlocked(use)) {
                    await(use);
                }
                note(use);
            });
        }
        described = sql;
    }

    private Optional<TableUse> tablesOf(ClientStatement sql) {
        schema.refresh();
        try {
            return Optional.ofNullable(schema.routing(sql)).map(Routing::tables);
        } catch (ShardwrightException e) {
            // PostgreSQL has the first word on what is wrong with it.
            return Optional.empty();
        }
    }

    private boolean isDescribed(ClientStatement sql) {
        return described != null && described.shape().key().equals(sql.shape().key());
    }

    private void note(TableUse use) {
        used.add(use);
        usedAnything = use.opaque() || used.size() > MOST_LISTED;
    }

    private void await(TableUse use) {
        Duration bound = used.isEmpty() && described == null && !connections.keepsHome() ? WITHOUT_LOCKS : WITH_LOCKS;
        Duration limit = settings.timeLimits().lock();
        Poll poll = Poll.every(POLL);
        do {
            poll.pause();
            connections.checkInterruption();
            if (!limit.isZero() && poll.hasLasted(limit)) {
                throw LockRetry.timeout();
            }
            try {
                claims.readUnlessFresh();
            } catch (SqlError | ShardwrightException e) {
                // The statement that made the claim has lost the home node too.
                return;
            }
        } while (isBlocked(use) && !poll.hasLasted(bound));
    }

    private boolean isBlocked(TableUse use) {
        List<TableName> claimed = claims.inTheWayOf(use);
        return !claimed.isEmpty() && claimed.stream().noneMatch(this::hasUsed);
    }

    private boolean hasUsed(TableName table) {
        return used.stream()
                .anyMatch(use -> use.reads().contains(table) || use.writes().contains(table));
    }

    /** Precedes a statement whose tables are not known. */
    public void mayUseAnything() {
        usedAnything = true;
    }

    /** Follows the end of a transaction. */
    public void ended() {
        used.clear();
        described = null;
        usedAnything = false;
    }
}
