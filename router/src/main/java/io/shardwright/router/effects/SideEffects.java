package io.shardwright.router.effects;

import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.cache.CacheWrites;
import io.shardwright.router.ddl.DdlInCode;
import io.shardwright.router.ddl.IndexDdl;
import io.shardwright.router.index.ForeignKeyChecks;
import io.shardwright.router.index.IndexWrites;
import io.shardwright.router.index.KeyChecks;
import io.shardwright.router.index.KeyErrors;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Follows up what a statement does besides giving its answer. */
public record SideEffects(
        Transaction transaction,
        Connections connections,
        SchemaView schema,
        ChangeFeed feed,
        OwnershipCheck ownership,
        CacheWrites cacheWrites,
        KeyChecks keys,
        KeyErrors keyErrors,
        IndexWrites indexes,
        ForeignKeyChecks foreignKeys,
        ContextPropagation propagation,
        SettingEffects settings,
        DdlInCode ddlInCode,
        HomeRelay relay) {

    /** Whether there is more to do between the statement and its commit. */
    public static boolean needTransaction(Route route) {
        return ContextPropagation.needTransaction(route.routing().code())
                || route.routing().ids().needsTransaction()
                || route.has(Effect.FEEDS)
                || route.has(Effect.CHECKS_FOREIGN_KEYS)
                || route.has(Effect.CONFLICTS_ANYWHERE)
                || route.has(Effect.CHANGES_SETTINGS)
                || DdlInCode.isPossible(route);
    }

    /** Checks ownership on the nodes that a statement's changes may have to be carried to. */
    public void verifyOwnership(Route route, String used) {
        if (route.has(Effect.FEEDS)) {
            ownership.verifyAllIfMoving(used);
        }
        keys.before(route.routing().ids(), used);
    }

    /** Notes what a statement may leave on a connection. This comes first, as some of it outlasts a failure. */
    public void before(Route route, NodeConnection connection) {
        keyErrors.running(route);
        propagation.before(route.routing().code(), connection, spanning(route));
        boolean onHome = connection.node().equals(connections.home());
        if (onHome && route.has(Effect.USES_SEQUENCES)) {
            connections.sequences().beforeUse(connection);
        }
        if (route.has(Effect.WRITES)) {
            cacheWrites.before(route);
            KeyChecks.expect(route.routing().ids().gives(), connection);
        }
        ddlInCode.watch(route, connection);
        relay.before(route, connection);
        settings.before(route, connection);
        if (onHome && (route.has(Effect.WRITES) || route.has(Effect.USES_SEQUENCES))) {
            connection.state().noteSequenceUse();
        }
        if (onHome && route.has(Effect.HOLDS_SESSION_STATE)) {
            connections.keepHome();
        }
        if (onHome && (route.has(Effect.HOLDS_SESSION_STATE) || route.has(Effect.RUNS_ON_TRIAL))) {
            ownership.mayUnlockAll(connection);
        }
    }

    private static @Nullable Request spanning(Route route) {
        return route.node() == null || route.has(Effect.FEEDS) ? route.request() : null;
    }

    /** Gives code the transaction's clock on one of the nodes of a statement that has no route of its own. */
    public void pin(Effects code, NodeConnection connection, Request statement) {
        propagation.before(code, connection, statement);
    }

    public void transactionEnded() {
        propagation.transactionEnded();
        settings.transactionEnded();
        keyErrors.transactionEnded();
        foreignKeys.transactionEnded();
    }

    public void after(Route route) {
        if (route.node() == null && route.has(Effect.WRITES) && route.has(Effect.USES_SEQUENCES)) {
            Set<TableName> written = route.routing().tables().writes();
            connections
                    .sequences()
                    .afterWrite(
                            route.request().sql().text(),
                            written,
                            schema.context().schema());
        }
        List<Link> links = schema.context().layout().links();
        try {
            drainFeed(route.routing().code(), node -> {
                settings.before(route, node);
                relay.beforeFeed(route, node);
                propagation.pin(route.routing().code(), node, spanning(route));
            });
        } catch (SqlError e) {
            throw e.is(SqlState.UNIQUE_VIOLATION) && hasEnded(links) && isUpsert(route)
                    ? ShardwrightException.refusal(
                            "the new row is the first to point at another shard key's row, so ON CONFLICT did not look for its duplicate there",
                            "Give the row the shard key of the row that it points at, or UPDATE the existing row.")
                    : e;
        }
        if (hasEnded(links)) {
            refuseIfItNeededLink(route);
        }
        relay.after(route);
        ddlInCode.follow(route);
        settings.after(route);
    }

    private boolean hasEnded(List<Link> links) {
        return !links.equals(schema.context().layout().links());
    }

    private static boolean isUpsert(Route route) {
        Statement statement = route.request().sql().statement();
        return Stream.concat(Stream.of(statement), statement.findAll(Dml.Insert.class).stream())
                .anyMatch(part -> part instanceof Dml.Insert insert && insert.onConflict() != null);
    }

    /** A function that was proven to keep to one node may have followed the very link that it has ended. */
    private void refuseIfItNeededLink(Route route) {
        Routing now = schema.routing(route.request().sql());
        if (now != null
                && route.routing().obstacle().isEmpty()
                && now.obstacle().isPresent()) {
            throw now.obstacle().get();
        }
    }

    /** The same as for a routed statement, for one that is known only by what its code may do. */
    public void before(Effects effects) {
        cacheWrites.beforeAnything();
        if (effects.has(Trait.ADVISORY_LOCKS) || effects.has(Trait.TEMPORARY_OBJECTS)) {
            connections.keepHome();
        }
        if ((effects.has(Trait.ADVISORY_LOCKS) || effects.isOpaque()) && !transaction.isAbsent()) {
            ownership.mayUnlockAll(transaction.join(transaction.home()));
        }
    }

    public void after(Effects effects) {
        drainFeed(effects, node -> propagation.pin(effects, node, null));
        if (effects.has(Trait.TEMPORARY_OBJECTS)) {
            schema.changedTemporary();
        }
        settings.after();
    }

    /** Follows writes that have no route of their own, such as those of a batch. */
    public void afterWrites() {
        drainFeed(Effects.NONE, node -> {});
    }

    /** Carries a statement's changes to other nodes, and then enforces its foreign keys, whose actions may cause more. */
    private void drainFeed(Effects code, Consumer<NodeConnection> beforeUse) {
        carry(code, beforeUse);
        foreignKeys.drain(beforeUse, () -> carry(code, beforeUse), () -> IndexDdl.enforceUniqueKeys(indexes));
    }

    /** Carries changed reference rows to their copies, rows with a changed key to their nodes, and entries to their indexes. */
    private void carry(Effects code, Consumer<NodeConnection> beforeUse) {
        Set<String> nodes = connections.notices().takeNodesWithChanges();
        if (!nodes.isEmpty()) {
            feed.drain(
                    nodes, schema.context().layout(), new FeedCalls(this, code, ownership.lateVerifier(), beforeUse));
            connections.notices().takeNodesWithChanges();
        }
        indexes.drain();
    }
}
