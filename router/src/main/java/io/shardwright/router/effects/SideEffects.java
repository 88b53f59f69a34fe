package io.shardwright.router.effects;

import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.cache.CacheWrites;
import io.shardwright.router.ddl.DdlInCode;
import io.shardwright.router.ddl.IndexDdl;
import io.shardwright.router.index.IndexWrites;
import io.shardwright.router.index.KeyChecks;
import io.shardwright.router.index.KeyErrors;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.SequenceLender;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.route.Effect;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Follows up what a statement does besides giving its answer. */
public final class SideEffects {
    private final Transaction transaction;
    private final Connections connections;
    private final SettingEffects settings;
    private final SchemaView schema;
    private final ChangeFeed feed;
    private final OwnershipCheck admission;
    private final IndexWrites indexes;
    private final CacheWrites cacheWrites;
    private final KeyChecks keys;
    private final KeyErrors keyErrors;
    private final Pins pins;
    private final SequenceLender sequences;
    private final DdlInCode ddlInCode;

    public SideEffects(
            Transaction transaction,
            Connections connections,
            Settings settings,
            SchemaView schema,
            ChangeFeed feed,
            OwnershipCheck admission,
            CacheWrites cacheWrites) {
        this.cacheWrites = cacheWrites;
        this.admission = admission;
        this.feed = feed;
        this.pins = new Pins(transaction, schema, feed);
        this.sequences = connections.lendSequences(feed);
        this.indexes = new IndexWrites(transaction, connections, schema, feed, admission);
        this.keys = new KeyChecks(transaction, connections, schema, feed, admission);
        this.keyErrors = new KeyErrors(transaction, schema, keys);
        this.transaction = transaction;
        this.connections = connections;
        this.settings = new SettingEffects(transaction, connections, settings, schema);
        this.schema = schema;
        this.ddlInCode = new DdlInCode(transaction, connections, schema, admission);
    }

    public DdlInCode ddlInCode() {
        return ddlInCode;
    }

    public SettingEffects settings() {
        return settings;
    }

    /** Whether there is more to do between the statement and its commit. */
    public static boolean needTransaction(Route route) {
        return Pins.needTransaction(route.routing().code())
                || route.routing().ids().needsTransaction()
                || route.has(Effect.FEEDS)
                || route.has(Effect.CHANGES_SETTINGS)
                || DdlInCode.isPossible(route);
    }

    /** Admits a statement to the nodes that its changes may have to be carried to. */
    public void admit(Route route, String used) {
        if (route.has(Effect.FEEDS)) {
            admission.whileMoving(used);
        }
        keys.admit(route.routing().ids(), used);
    }

    /** Notes what a statement may leave on a connection. This comes first, as some of it outlasts a failure. */
    public void before(Route route, NodeConnection connection) {
        keyErrors.running(route);
        pins.before(route.routing().code(), connection, spanning(route));
        if (route.has(Effect.USES_SEQUENCES) && connection.node().equals(connections.home())) {
            sequences.beforeUse(connection);
        }
        if (route.has(Effect.WRITES)) {
            cacheWrites.before(route);
            KeyChecks.expect(route.routing().ids().gives(), connection);
        }
        ddlInCode.watch(route, connection);
        settings.before(route, connection);
        if (route.has(Effect.WRITES) || route.has(Effect.USES_SEQUENCES)) {
            connection.residue().sequences |= connection.node().equals(connections.home());
        }
        if (route.has(Effect.HOLDS_SESSION_STATE) && connection.node().equals(connections.home())) {
            connections.keepHome();
            admission.mayUnlockAll(connection);
        }
    }

    private static @Nullable Request spanning(Route route) {
        return route.node() == null || route.has(Effect.FEEDS) ? route.request() : null;
    }

    /** Gives code the transaction's clock on one of the nodes of a statement that has no route of its own. */
    public void pin(Effects code, NodeConnection connection, Request statement) {
        pins.before(code, connection, statement);
    }

    public void transactionEnded() {
        pins.transactionEnded();
        settings.transactionEnded();
        keyErrors.transactionEnded();
    }

    public void after(Route route) {
        if (route.node() == null && route.has(Effect.WRITES) && route.has(Effect.USES_SEQUENCES)) {
            sequences.afterWrite(
                    route.request().sql().text(),
                    route.routing().tables().writes(),
                    schema.context().schema());
        }
        drainFeed(node -> {
            settings.before(route, node);
            pins.pin(route.routing().code(), node, spanning(route));
        });
        ddlInCode.follow(route);
        settings.after(route);
    }

    /** The same as for a routed statement, for one that is known only by what its code may do. */
    public void before(Effects effects) {
        cacheWrites.beforeAnything();
        if (effects.has(Trait.ADVISORY_LOCKS) || effects.has(Trait.TEMPORARY_OBJECTS)) {
            connections.keepHome();
        }
        if (effects.has(Trait.ADVISORY_LOCKS) && !transaction.isAbsent()) {
            admission.mayUnlockAll(transaction.join(transaction.home()));
        }
    }

    public void after(Effects effects) {
        drainFeed(node -> pins.pin(effects, node, null));
        if (effects.has(Trait.TEMPORARY_OBJECTS)) {
            schema.changedTemporary();
        }
        settings.after();
    }

    /** Carries changed reference rows to their copies, rows with a changed key to their nodes, and entries to their indexes. */
    private void drainFeed(Consumer<NodeConnection> beforeUse) {
        Set<String> nodes = connections.takeNodesWithChanges();
        if (!nodes.isEmpty()) {
            Consumer<String> admit = admission.late();
            feed.<RuntimeException>drain(nodes, schema.context().layout(), (node, sql, parameters) -> {
                admit.accept(node);
                transaction.tracer().sent(node, null);
                NodeConnection connection = transaction.joinForRows(node, true);
                beforeUse.accept(connection);
                return connection
                        .select(sql, parameters.stream().map(Value::text).toArray(Value[]::new))
                        .get(0)
                        .string(0);
            });
            connections.takeNodesWithChanges();
        }
        indexes.drain();
    }

    /** Follows the writes that a batch has held back. */
    public void afterHeldWrites() {
        indexes.drain();
    }

    public KeyChecks keys() {
        return keys;
    }

    public KeyErrors keyErrors() {
        return keyErrors;
    }

    /** Precedes DDL that goes to every node. */
    public IndexDdl beforeDdl(Sql sql, NodeConnection home) {
        return new IndexDdl(indexes, sql, home);
    }
}
