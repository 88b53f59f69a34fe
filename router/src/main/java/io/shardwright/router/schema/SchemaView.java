package io.shardwright.router.schema;

import com.google.common.primitives.Ints;
import io.shardwright.core.schema.Schema;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Frontend;
import io.shardwright.sql.effects.ChangedNames;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.Privileges;
import io.shardwright.sql.planner.Planner;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The schema as one client sees it: the shared one, or one read through its own connection while it has uncommitted
 * DDL or temporary objects. It stays as it is from one {@link #refresh} to the next.
 */
public final class SchemaView {
    private static final String SEARCH_PATH = """
            SELECT CASE WHEN pg_catalog.starts_with(name, 'pg_temp_') THEN '%s' ELSE name END
            FROM pg_catalog.unnest(pg_catalog.current_schemas(false)) name""".formatted(Schema.TEMPORARY);

    private final SharedSchema shared;
    private final Transaction transaction;
    private final Settings settings;

    private boolean uncommitted;
    private boolean temporary;
    private boolean temporaryInTransaction;
    private boolean stale;
    private SchemaSnapshot base;
    private SchemaSnapshot snapshot;
    private @Nullable Map<String, String> scopeSettings;
    private String scope = "";
    private PlanningContext context;

    public SchemaView(SharedSchema shared, Transaction transaction, Settings settings) {
        this.shared = shared;
        this.transaction = transaction;
        this.settings = settings;
        this.base = shared.current();
        this.snapshot = base;
        this.context = new PlanningContext(base.schema, base.layout, List.of());
    }

    /** Catches up with changes of the schema and the search path. The result is the same object if there were none. */
    public PlanningContext refresh() {
        SchemaSnapshot latest = shared.current();
        if (latest != base || stale || !latest.layout.home().equals(transaction.home())) {
            transaction.followHome(latest.layout.home());
            if (latest.version != base.version && transaction.snapshots().areLasting() && latest.movesRowsOf(base)) {
                throw Transaction.serializationFailure(
                        "a schema change moved rows between nodes after the transaction took its snapshot");
            }
            if (!uncommitted && !temporary) {
                snapshot = latest;
            } else if (stale || latest.version != base.version) {
                snapshot = readOwn(latest);
            } else {
                snapshot = snapshot.withMaps(latest.state);
            }
            base = latest;
            stale = false;
            scope = "";
            scopeSettings = null;
        }
        if (scopeSettings != settings.current()) {
            List<Object> naming = settings.naming();
            List<String> path = snapshot.searchPaths.getIfPresent(naming);
            if (path == null) {
                path = transaction.askHomeOrFallback(node -> node.select(SEARCH_PATH)).stream()
                        .map(row -> row.string(0))
                        .toList();
                snapshot.searchPaths.put(naming, path);
            }
            String newScope = settings.role() + '\0' + String.join("\0", path);
            if (!newScope.equals(scope)) {
                scope = newScope;
                context = new PlanningContext(
                        snapshot.schema, snapshot.layout, path, new Privileges(settings.role(), this::holds));
            }
            scopeSettings = settings.current();
        }
        return context;
    }

    /** Every change of privileges is a change of the schema, so the answer lasts as long as the snapshot. */
    private boolean holds(String condition) {
        SchemaSnapshot.TextKey key = new SchemaSnapshot.TextKey(scope, condition, List.of());
        Boolean known = snapshot.privileges.getIfPresent(key);
        if (known == null) {
            known = transaction.askHomeOrFallback(node -> node.test("SELECT " + condition));
            snapshot.privileges.put(key, known);
        }
        return known;
    }

    /** Above READ COMMITTED the catalogs are read as they were, while the nodes take names as they are. */
    private SchemaSnapshot readOwn(SchemaSnapshot latest) {
        SchemaSnapshot own = new SchemaSnapshot(latest.state, transaction.askHome(SchemaSnapshot::read));
        if (own.version < latest.version) {
            temporaryInTransaction = true;
            if (!ChangedNames.between(own.schema, own.layout, latest.schema, latest.layout)
                    .names()
                    .isEmpty()) {
                throw StatementWatch.failure();
            }
        }
        return own;
    }

    public SchemaSnapshot snapshot() {
        return snapshot;
    }

    /** The shared snapshot that this view's maps come from. */
    public SchemaSnapshot base() {
        return base;
    }

    /** A recent schema and layout, without asking any node; its search path says nothing. */
    public PlanningContext peek() {
        SchemaSnapshot recent = snapshot == base ? shared.current() : snapshot;
        return new PlanningContext(recent.schema, recent.layout, List.of());
    }

    public PlanningContext context() {
        return context;
    }

    /** The client's transaction has changed the schema on every node. */
    public void changedEverywhere() {
        uncommitted = true;
        stale = true;
    }

    /** The client may have made or changed objects of its own on the home node. */
    public void changedTemporary() {
        temporary = true;
        temporaryInTransaction = true;
        stale = true;
    }

    /** Changes may have been undone or, if the whole transaction has ended, committed. */
    public void ended(boolean whole) {
        // Even a commit can drop a temporary table that its transaction made.
        stale |= uncommitted || temporaryInTransaction;
        uncommitted &= !whole;
        temporaryInTransaction &= !whole;
    }

    /** The client has no temporary objects any more. */
    public void discarded() {
        stale |= temporary;
        temporary = false;
    }

    /** Asks whether another router has changed the schema, and says whether this view has changed as a result. */
    public boolean recheck() {
        PlanningContext before = context;
        shared.reload();
        return !isCurrent(before);
    }

    /** Catches up, and says whether nothing has changed since it gave this context. */
    @SuppressWarnings("ReferenceEquality")
    public boolean isCurrent(PlanningContext earlier) {
        return refresh() == earlier;
    }

    /** Where statements of this shape go; null if it is not a query, a write or a call. */
    public @Nullable Routing routing(ClientStatement sql) {
        SchemaSnapshot.ShapeKey key =
                new SchemaSnapshot.ShapeKey(scope, sql.shape().key());
        Routing routing = snapshot.routings.getIfPresent(key);
        if (routing != null) {
            return routing;
        }
        Statement statement = sql.statementOnce();
        if (!(statement instanceof Dml || statement instanceof Statement.CallProcedure)) {
            return null;
        }
        routing = Planner.route(statement, context);
        if (key.shape().length() <= SchemaSnapshot.LONGEST_CACHED_TEXT) {
            snapshot.routings.put(key, routing);
        }
        return routing;
    }

    /**
     * Has the home node check a statement and describe it.
     *
     * @param types those that the client has declared; 0 leaves one to PostgreSQL
     */
    public Description describe(String sql, int[] types) {
        SchemaSnapshot.TextKey key = new SchemaSnapshot.TextKey(scope, sql, Ints.asList(types));
        Description description = snapshot.descriptions.getIfPresent(key);
        if (description == null) {
            description = snapshot.mixed == null
                    ? transaction.askHomeOrFallback(node -> describeAsHome(node, sql, types))
                    : describeAmid(snapshot.mixed, sql, types);
            if (sql.length() <= SchemaSnapshot.LONGEST_CACHED_TEXT) {
                snapshot.descriptions.put(key, description);
            }
        }
        return description;
    }

    private Description describeAmid(MixedNodes mixed, String text, int[] types) {
        ClientStatement sql = mixed.adapt(ClientStatement.of(text), context.searchPath());
        return mixed.describer(sql, context.searchPath(), snapshot.layout.nodes())
                .map(node -> describeAsHome(transaction.joinForSchema(node, false), sql.text(), types))
                .orElseGet(() -> transaction.askHome(home -> describeAsHome(home, sql.text(), types)));
    }

    /** While a column is being rolled out, puts a request in words that mean the same on every node. */
    public Request adapt(Request request) {
        MixedNodes mixed = snapshot.mixed;
        return mixed == null ? request : request.reworded(mixed.adapt(request.sql(), context.searchPath()));
    }

    /** Refuses a statement that needs a column on a node which does not have it yet. */
    public void checkReach(Route route) {
        if (snapshot.mixed != null) {
            snapshot.mixed.check(route, context.searchPath());
        }
    }

    /** Describes a statement whose meaning depends on one connection, such as FETCH. */
    public Description describeOn(NodeConnection node, String sql) {
        return describeAsHome(node, sql, new int[0]);
    }

    private Description describeAsHome(NodeConnection node, String sql, int[] declared) {
        HomeOids oids = oids(node.node());
        int[] types = oids.toNode(declared);
        node.parse("", sql, types);
        node.describe(Frontend.STATEMENT, "");
        node.sync();
        List<Field> columns = null;
        for (char type = node.next(); type != Backend.READY; type = node.next()) {
            if (type == Backend.PARAMETER_DESCRIPTION) {
                types = node.in().int32s();
            } else if (type == Backend.ROW_DESCRIPTION) {
                columns = Field.read(node.in());
            }
        }
        return new Description(
                Arrays.stream(types).map(oids::toHome).toArray(), columns == null ? null : oids.toHome(columns));
    }

    public int baseType(int oid) {
        return NodeCatalog.isBuiltIn(oid)
                ? oid
                : catalog(transaction.home()).baseType(oid).oid();
    }

    public HomeOids oids(String node) {
        return node.equals(transaction.home())
                ? HomeOids.SAME
                : new HomeOids(catalog(node), catalog(transaction.home()));
    }

    public NodeCatalog catalog(String node) {
        boolean home = node.equals(transaction.home());
        boolean own = snapshot != base && (uncommitted || home);
        Map<String, NodeCatalog> known = (own ? snapshot : base).catalogs;
        NodeCatalog catalog = known.get(node);
        if (catalog == null) {
            if (!own) {
                catalog = shared.readCatalog(node);
            } else if (home) {
                catalog = transaction.askHome(NodeCatalog::new);
            } else {
                catalog = new NodeCatalog(transaction.joinForSchema(node, false));
            }
            known.put(node, catalog);
        }
        return catalog;
    }

    public boolean textIsExact() {
        return settings.textIsExact();
    }
}
