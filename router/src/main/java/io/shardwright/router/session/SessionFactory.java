package io.shardwright.router.session;

import com.google.common.util.concurrent.AtomicLongMap;
import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.load.LoadMeter;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.Membership;
import io.shardwright.router.backend.Login;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.cache.CacheWrites;
import io.shardwright.router.cache.SharedCache;
import io.shardwright.router.command.Commands;
import io.shardwright.router.command.Cursors;
import io.shardwright.router.command.Explain;
import io.shardwright.router.command.LargeObjects;
import io.shardwright.router.command.PreparedStatements;
import io.shardwright.router.command.StateCommands;
import io.shardwright.router.command.TransactionCommands;
import io.shardwright.router.command.UtilityStatements;
import io.shardwright.router.copy.CopyIn;
import io.shardwright.router.copy.CopyOut;
import io.shardwright.router.ddl.DdlInCode;
import io.shardwright.router.ddl.LockQueue;
import io.shardwright.router.ddl.SchemaChange;
import io.shardwright.router.effects.ContextPropagation;
import io.shardwright.router.effects.HomeRelay;
import io.shardwright.router.effects.SettingEffects;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.execute.CachedReads;
import io.shardwright.router.execute.Client;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.execute.Metering;
import io.shardwright.router.index.ForeignKeyChecks;
import io.shardwright.router.index.IndexWrites;
import io.shardwright.router.index.KeyChecks;
import io.shardwright.router.index.KeyErrors;
import io.shardwright.router.locate.RowDirectory;
import io.shardwright.router.locate.RowFinder;
import io.shardwright.router.locate.RowHints;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.ownership.StatementRetry;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.schema.StatementWatch;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.standby.StandbyReads;
import io.shardwright.router.standby.Standbys;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.StatementBudget;
import io.shardwright.router.tenant.TenantQueues;
import io.shardwright.router.tenant.TenantTurn;
import io.shardwright.router.transaction.Commit;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Timeouts;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import java.util.Map;
import java.util.function.Consumer;

/** Builds the parts of each session, and connects them to each other and to what the router's sessions share. */
public final class SessionFactory {
    private final Cluster cluster;
    private final Membership membership;
    private final NodePools pools;
    private final Standbys standbys;
    private final SharedSchema shared;
    private final SharedCache cache;
    private final TenantQueues tenants;
    private final LoadMeter meter;
    private final Commit commit;
    private final GatherBudget gatherBudget;
    private final ChangeFeed feed;
    private final RowDirectory directory;
    private final RowHints hints = new RowHints();
    private final StatementBudget statementBudget = new StatementBudget();
    private final AtomicLongMap<String> errors = AtomicLongMap.create();

    public SessionFactory(
            Cluster cluster,
            Membership membership,
            NodePools pools,
            Standbys standbys,
            SharedSchema shared,
            SharedCache cache,
            TenantQueues tenants,
            LoadMeter meter,
            Commit commit,
            GatherBudget gatherBudget,
            RowDirectory directory) {
        this.directory = directory;
        this.cluster = cluster;
        this.membership = membership;
        this.pools = pools;
        this.standbys = standbys;
        this.shared = shared;
        this.cache = cache;
        this.tenants = tenants;
        this.meter = meter;
        this.commit = commit;
        this.gatherBudget = gatherBudget;
        this.feed = new ChangeFeed(cluster.connector());
    }

    /** How many errors clients have been sent, by the first two characters of their SQLSTATE. */
    public Map<String, Long> errors() {
        return Map.copyOf(errors.asMap());
    }

    /** @param endInput makes a wait for the client's next message fail; any thread may call it */
    public Session open(Login login, MessageReader in, MessageWriter out, Runnable endInput) {
        // The session's state.
        var client = new Client(in, out, statementBudget.open());
        var settings = new Settings();
        var connections =
                new Connections(pools, () -> shared.lastLayout().nodes(), login, settings, feed, client::tell);
        var transaction = new Transaction(connections, settings, commit);
        var timeouts = new Timeouts(settings, connections, transaction, endInput);
        var schema = new SchemaView(shared, transaction, settings);
        var watch = new StatementWatch(shared.invalidator(), connections.cancellation());
        shared.invalidator().register(watch);

        // Queries and writes.
        var ownership = new OwnershipCheck(transaction, schema, shared, watch);
        var cacheWrites = new CacheWrites(cache, schema);
        var keys = new KeyChecks(transaction, connections, schema, feed, ownership);
        var effects = new SideEffects(
                transaction,
                connections,
                schema,
                feed,
                ownership,
                cacheWrites,
                keys,
                new KeyErrors(schema),
                new IndexWrites(transaction, connections, schema, ownership, keys),
                new ForeignKeyChecks(keys),
                new ContextPropagation(transaction, schema, feed),
                new SettingEffects(transaction, connections, settings, schema),
                new DdlInCode(transaction, connections, schema, ownership),
                new HomeRelay(transaction, schema, feed, ownership));
        var turn = new TenantTurn(tenants, login.user(), settings, connections);
        var standbyReads = new StandbyReads(standbys, shared, transaction, connections, settings, schema);
        var finder = new RowFinder(hints, directory, transaction, schema, ownership, keys);
        var executor = new Executor(
                transaction, settings, schema, gatherBudget, effects, ownership, standbyReads, turn, finder);
        var reads = new CachedReads(cache, login, executor, transaction, connections, settings, schema);
        var metering = new Metering(meter, reads, executor, schema);
        var lockQueue = new LockQueue(shared, schema, watch, connections, settings);

        // All other statements.
        var change = new SchemaChange(transaction, schema, shared, membership, effects.ddlInCode());
        var cursors = new Cursors(transaction, connections, schema, ownership, executor);
        Consumer<ClientStatement> beforeDescribing = sql -> timeouts.limit(() -> {
            lockQueue.awaitDescription(sql);
            return sql;
        });
        var prepared = new PreparedStatements(
                client.memory, transaction, schema, watch, effects.settings(), executor, cursors, beforeDescribing);
        var commands = new Commands(
                transaction,
                schema,
                timeouts,
                lockQueue,
                effects,
                change,
                new TransactionCommands(client, transaction),
                cursors,
                prepared,
                new StateCommands(transaction, connections, settings, schema, effects.settings(), executor, prepared),
                new Explain(executor, prepared, reads),
                new CopyIn(
                        client,
                        transaction,
                        connections.cancellation(),
                        settings,
                        schema,
                        ownership,
                        effects,
                        executor,
                        finder),
                new CopyOut(client, transaction, schema, executor),
                new UtilityStatements(
                        cluster,
                        transaction,
                        connections,
                        settings,
                        schema,
                        shared,
                        ownership,
                        effects,
                        change,
                        executor));
        var largeObjects = new LargeObjects(client, transaction, schema, ownership);

        var retry = new StatementRetry(transaction, watch, client::answered);
        var dispatcher = new Dispatcher(
                transaction,
                connections,
                settings,
                timeouts,
                retry,
                turn,
                lockQueue,
                effects,
                executor,
                metering,
                reads,
                prepared,
                commands);
        var extended = new ExtendedQuery(client, dispatcher, transaction, prepared, cursors);
        Runnable release = () -> {
            turn.release();
            cacheWrites.ended();
        };
        transaction.onEnd(ending -> {
            ownership.forget();
            schema.ended(ending != Transaction.Ending.SAVEPOINT);
            if (ending != Transaction.Ending.SAVEPOINT) {
                timeouts.transactionEnded();
                release.run();
                effects.transactionEnded();
                extended.dropPortals();
                lockQueue.ended();
                cursors.ended();
                change.ended(ending == Transaction.Ending.COMMIT);
            }
        });
        return new Session(
                client,
                settings,
                connections,
                transaction,
                timeouts,
                dispatcher,
                extended,
                largeObjects,
                effects.keyErrors(),
                errors,
                release);
    }
}
