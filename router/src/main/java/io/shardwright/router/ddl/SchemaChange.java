package io.shardwright.router.ddl;

import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.topology.Membership;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.ownership.StaleMap;
import io.shardwright.router.schema.SchemaSnapshot;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.effects.ChangedNames;
import java.util.HashSet;
import java.util.Set;

/** Gives a transaction's DDL the cluster's next schema version, and has all routers learn of its commit. */
public final class SchemaChange {
    private final Transaction transaction;
    private final SchemaView schema;
    private final SharedSchema shared;
    private final Membership membership;
    private final DdlInCode ddlInCode;
    private boolean changed;

    /** The tables that the transaction has placed by a call. No foreign key overrules that. */
    final Set<TableName> chosenPlacements = new HashSet<>();

    /** Those that its foreign keys have placed. They come one by one, so a later one may know better. */
    final Set<TableName> inferredPlacements = new HashSet<>();

    public SchemaChange(
            Transaction transaction,
            SchemaView schema,
            SharedSchema shared,
            Membership membership,
            DdlInCode ddlInCode) {
        this.transaction = transaction;
        this.schema = schema;
        this.shared = shared;
        this.membership = membership;
        this.ddlInCode = ddlInCode;
    }

    /** Notes that the transaction changes the schema on every node. */
    public void note() {
        changed = true;
        schema.changedEverywhere();
    }

    /** Takes the next version. That waits for other schema changes, and if one has come first, the DDL is planned again. */
    public void takeNextVersion(NodeConnection home) {
        long given = Long.parseLong(home.selectValue(ClusterSchema.CHANGE));
        if (given != schema.snapshot().version + 1) {
            shared.reload();
            throw new StaleMap();
        }
        if (schema.snapshot().isBehindCatalog()) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "this router has not got the cluster's latest layout, so a schema change could miss a node",
                    "Let it reach the catalog, or use another router.");
        }
    }

    /** Precedes every commit. If it throws, the transaction has been rolled back. */
    public void committing() {
        try {
            changed |= ddlInCode.committing();
            if (changed) {
                invalidatePlans();
            }
        } catch (RuntimeException e) {
            transaction.rollBack();
            throw e;
        }
    }

    /** Has every router stop the statements whose names get another meaning. See {@code PlanInvalidator}. */
    private void invalidatePlans() {
        if (schema.snapshot().layout.nodes().size() == 1) {
            return;
        }
        NodeConnection home = transaction.joinForSchema(transaction.home(), false);
        ClusterSchema own = SchemaSnapshot.read(home);
        shared.reload();
        SchemaSnapshot committed = shared.current();
        // A rollback to a savepoint may have undone all of it.
        if (own.version() > committed.version) {
            ChangedNames names =
                    ChangedNames.between(committed.schema, committed.layout, own.schema(), own.layout(committed.state));
            if (!names.names().isEmpty()) {
                shared.invalidator().clearTheWay(home, names, committed.layout.nodes());
            }
        }
    }

    /** Lets no client of any router plan with the old schema once this one has been told of its commit. */
    public void ended(boolean committed) {
        boolean due = changed && committed;
        changed = false;
        chosenPlacements.clear();
        inferredPlacements.clear();
        ddlInCode.ended();
        if (due) {
            publish();
        }
    }

    public void publish() {
        shared.expectChange();
        membership.announce();
    }
}
