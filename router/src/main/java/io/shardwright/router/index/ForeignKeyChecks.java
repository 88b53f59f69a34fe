package io.shardwright.router.index;

import com.google.common.collect.Lists;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls;
import io.shardwright.cluster.foreignkey.ForeignKeyFeed;
import io.shardwright.cluster.foreignkey.ForeignKeyFeed.Mode;
import io.shardwright.cluster.foreignkey.LinkChanges;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.transaction.NodeNotices;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.design.CodeCheck;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.TransactionCommand.SetConstraints;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Enforces foreign keys across nodes within a client's transaction, and remembers what must wait for its commit. */
public final class ForeignKeyChecks {
    private final KeyChecks keys;
    private final Transaction transaction;
    private final SchemaView schema;

    /** The nodes that may have deferred checks. A rollback to a savepoint can bring back those that were made. */
    private final Set<String> deferring = new HashSet<>();

    private boolean suspendedLinks;
    private boolean builtIndex;

    public ForeignKeyChecks(KeyChecks keys) {
        this.keys = keys;
        this.transaction = keys.transaction();
        this.schema = keys.schema();
    }

    /**
     * Follows a statement, once its rows are in their places.
     *
     * @param beforeCode prepares a connection on which an action may fire the user's triggers
     * @param carry takes what actions have changed to the other nodes
     * @param enforceUniqueKeys builds the global indexes that unique keys need once a link has ended
     */
    public void drain(Consumer<NodeConnection> beforeCode, Runnable carry, Runnable enforceUniqueKeys) {
        Set<String> noticed = notices().takeNodesWithChecks();
        if (!noticed.isEmpty()
                && drain(noticed, Set.of(), null, beforeCode, carry).parted()) {
            int before = schema.context().layout().indexes().size();
            enforceUniqueKeys.run();
            builtIndex |= schema.context().layout().indexes().size() > before;
        }
    }

    /** Precedes the command, and makes the checks that it makes immediate. */
    public void before(SetConstraints command) {
        if (!command.deferred()) {
            makeDeferredChecks(mode(command));
        }
    }

    /** Precedes the commit, and says whether strays have changed the schema. The transaction then has its next version. */
    public boolean committing() {
        makeDeferredChecks(Mode.ALL_IMMEDIATE);
        return suspendedLinks && new LinkChanges(calls()).conclude(builtIndex);
    }

    private void makeDeferredChecks(Mode mode) {
        if (!deferring.isEmpty()) {
            drain(Set.of(), Set.copyOf(deferring), mode, node -> {}, () -> {});
        }
    }

    private ForeignKeyFeed.Outcome drain(
            Set<String> noticed,
            Set<String> waiting,
            @Nullable Mode latest,
            Consumer<NodeConnection> beforeCode,
            Runnable carry) {
        List<Mode> modes = new ArrayList<>(Lists.transform(transaction.constraintModes(), ForeignKeyChecks::mode));
        if (latest != null) {
            modes.add(latest);
        }
        Calls calls = new Calls(beforeCode);
        ForeignKeyFeed.Outcome outcome = new ForeignKeyFeed(calls, modes).drain(noticed, waiting, () -> {
            carry.run();
            return notices().takeNodesWithChecks();
        });
        notices().takeNodesWithChecks();
        deferring.addAll(outcome.deferring());
        if (!outcome.strayed().isEmpty()) {
            suspendedLinks = true;
            schema.changedEverywhere();
            new LinkChanges(calls).suspend(outcome.strayed());
            // A trigger or policy may keep to one node only by the link.
            CodeCheck.refuseNew(schema.context(), schema::refresh);
        }
        return outcome;
    }

    private static Mode mode(SetConstraints command) {
        return new Mode(Lists.transform(command.names(), Name::parts), command.deferred());
    }

    /** Follows DDL, or the placing of a table, and makes links of the transaction's new foreign keys that have no strays. */
    public void proveLinks() {
        if (new LinkChanges(calls()).proveNew()) {
            schema.changedEverywhere();
        }
    }

    public void transactionEnded() {
        deferring.clear();
        suspendedLinks = false;
        builtIndex = false;
    }

    private NodeNotices notices() {
        return keys.connections().notices();
    }

    /** For requests that run none of the user's triggers. */
    public ForeignKeyCalls calls() {
        return new Calls(node -> {});
    }

    private final class Calls implements ForeignKeyCalls {
        private final Consumer<NodeConnection> beforeCode;
        private final Consumer<String> verifier = keys.ownership().lateVerifier();

        Calls(Consumer<NodeConnection> beforeCode) {
            this.beforeCode = beforeCode;
        }

        @Override
        public Layout layout() {
            return schema.context().layout();
        }

        @Override
        public boolean snapshotLasts() {
            return !transaction.isReadCommitted();
        }

        @Override
        public String call(String node, String payload) {
            // A lock must last until the commit is decided, so its node takes part in that.
            transaction.joinForEntries(node, AccessSet.NOTHING);
            return keys.callSigned(node, SIGNED, payload);
        }

        @Override
        public String call(String node, String payload, Use use, TableName table) {
            if (use != Use.LOCK) {
                // All of them, or a row could move from a node that is yet to be asked to one that has been.
                holders(table).forEach(verifier);
            }
            transaction.tracer().sent(node, null);
            // An action may cascade to any table.
            AccessSet read = use == Use.CHANGE ? AccessSet.EVERYTHING : AccessSet.of(table.sql());
            return transaction.snapshots().accessing(() -> read, () -> read, () -> {
                if (use == Use.CHANGE) {
                    beforeCode.accept(transaction.joinForRows(node, true));
                } else {
                    transaction.awaitCommits(transaction.joinForSchema(node, false));
                }
                return call(node, payload);
            });
        }

        @Override
        public String aside(String node, String payload, TableName table) {
            NodePools pools = keys.connections().pools();
            return pools.asRouter(node, connection -> {
                pools.lease(node).awaitCommits(connection, () -> AccessSet.of(table.sql()));
                return connection.selectValue("SELECT " + OWN + "($1)", Value.text(payload));
            });
        }
    }
}
