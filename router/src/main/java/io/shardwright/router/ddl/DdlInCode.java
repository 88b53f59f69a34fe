package io.shardwright.router.ddl;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.StatementWatch;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.ddl.DdlContext;
import io.shardwright.sql.ddl.DdlPlan;
import io.shardwright.sql.ddl.Replay;
import io.shardwright.sql.design.CodeCheck;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.schema.ChangedRelations;
import io.shardwright.sql.schema.SchemaObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Carries DDL that a function or trigger has run on one node to all the others, in the same transaction, or fails that
 * transaction. Only a superuser could have an event trigger report the DDL, so it is found in the node's catalogs.
 */
public final class DdlInCode {
    /** The condition under which a sharded table's own trigger refuses a row. */
    private static final String NOT_OWNED = """
            SELECT pg_catalog.substring(pg_catalog.pg_get_triggerdef(oid), ' WHEN (.*) EXECUTE FUNCTION ')
            FROM pg_catalog.pg_trigger WHERE tgrelid = $1::pg_catalog.regclass AND tgname = 'shardwright_insert'""";

    /** For new relations, for their parts, and for what those bring along. */
    private static final int ROUNDS = 3;

    private final Transaction transaction;
    private final Connections connections;
    private final SchemaView schema;
    private final OwnershipCheck ownership;
    /** The nodes on which such code has run in this transaction. */
    private final Set<String> watched = new LinkedHashSet<>();

    private final Map<String, CatalogWrites> seen = new HashMap<>();
    private boolean changedSchema;

    public DdlInCode(Transaction transaction, Connections connections, SchemaView schema, OwnershipCheck ownership) {
        this.transaction = transaction;
        this.connections = connections;
        this.schema = schema;
        this.ownership = ownership;
    }

    /** A procedure that commits cannot be watched, and is refused unless there is only one node. */
    public static boolean isPossible(Route route) {
        return route.routing().code().may(Trait.DDL) && !route.routing().code().has(Trait.TRANSACTION_CONTROL);
    }

    /** Precedes a statement on a node. */
    public void watch(Route route, NodeConnection node) {
        if (isPossible(route)) {
            watched.add(node.node());
            seen.computeIfAbsent(node.node(), any -> CatalogWrites.read(node));
        }
    }

    /** Runs a client's utility statement, whose own DDL is not to be taken for that of the code which it runs. */
    public <T> T around(DdlPlan plan, Supplier<T> statement) {
        follow();
        seen.clear();
        if (plan.others().isEmpty() && plan.effects().may(Trait.DDL)) {
            watched.add(transaction.home());
            readAgain();
        }
        T result = statement.get();
        follow();
        return result;
    }

    /**
     * Precedes the commit. Cursors may have run more code by now, and deferred triggers have yet to.
     *
     * @return whether code has changed the schema in this transaction
     */
    boolean committing() {
        for (String name : watched) {
            NodeConnection node = transaction.joinForSchema(name, false);
            seen.computeIfAbsent(name, any -> CatalogWrites.read(node));
            if (schema.catalog(name).defers) {
                node.run("SET CONSTRAINTS ALL IMMEDIATE");
            }
        }
        follow();
        return changedSchema;
    }

    void ended() {
        watched.clear();
        seen.clear();
        changedSchema = false;
    }

    private void readAgain() {
        watched.forEach(name -> seen.put(name, CatalogWrites.read(transaction.joinForSchema(name, false))));
    }

    public void follow(Route route) {
        if (isPossible(route)) {
            follow();
        } else if (route.has(Effect.RUNS_DDL)) {
            connections.keepHome();
            schema.changedTemporary();
        }
    }

    private void follow() {
        if (watched.isEmpty()) {
            return;
        }
        Map<String, CatalogWrites> earlier = Map.copyOf(seen);
        // Should this fail, the client rolls back what was seen.
        seen.clear();
        List<String> changed = new ArrayList<>();
        Map<String, CatalogWrites> now = new HashMap<>();
        for (String name : watched) {
            CatalogWrites before = earlier.get(name);
            CatalogWrites after = CatalogWrites.read(transaction.joinForSchema(name, false));
            now.put(name, after);
            if (before != null && after.ofOthers() != before.ofOthers() && nodes().size() > 1) {
                throw Replay.refusal("it has changed a function, a role or another object that is no part of a table");
            } else if (before != null
                    && (after.ofRelations() != before.ofRelations() || after.ofOthers() != before.ofOthers())) {
                changed.add(name);
            }
        }
        if (changed.isEmpty()) {
            seen.putAll(now);
            return;
        }
        for (String name : changed) {
            CatalogWrites before = Objects.requireNonNull(earlier.get(name));
            spread(
                    transaction.joinForSchema(name, false),
                    before.lastOid(),
                    Objects.requireNonNull(now.get(name)).ofOthers() != before.ofOthers());
        }
        readAgain();
    }

    private List<String> nodes() {
        return schema.context().layout().nodes();
    }

    private void spread(NodeConnection source, long lastOid, boolean otherObjects) {
        ChangedRelations relations = ChangedRelations.parse(source.selectValue(ChangedRelations.QUERY), lastOid);
        Set<TableName> missing = schema.context().schema().tables().stream()
                .filter(table -> !table.temporary() && !relations.all().contains(table.name()))
                .map(Table::name)
                .collect(toSet());
        Value names = Value.text(SchemaObject.parameter(Sets.union(relations.changed(), missing)));
        List<String> others =
                nodes().stream().filter(node -> !node.equals(source.node())).toList();
        boolean fromHome = source.node().equals(transaction.home());
        boolean lasting = others.isEmpty()
                ? otherObjects || !relations.changed().isEmpty() || !missing.isEmpty()
                : !Replay.areSame(
                        objects(source, names), objects(transaction.joinForSchema(others.get(0), false), names));
        if (lasting) {
            // The router's schema is the home node's, and only of that node does it tell what has been dropped.
            carry(source, others, names, relations.created(), fromHome ? missing : Set.of());
        }
        if (fromHome && (!lasting || schema.context().schema().tables().stream().anyMatch(Table::temporary))) {
            connections.keepHome();
            schema.changedTemporary();
        }
    }

    private void carry(
            NodeConnection source, List<String> others, Value names, Set<TableName> created, Set<TableName> dropped) {
        PlanningContext before = schema.context();
        boolean overtaken = beginChange();
        Replay replay = new Replay(before, created, overtaken ? Set.of() : dropped);
        List<String> statements = new ArrayList<>();
        nodes().forEach(node -> transaction.joinForSchema(node, true));
        nodes().forEach(ownership.lateVerifier());
        List<SchemaObject> wanted = objects(source, names);
        others.forEach(node -> statements.addAll(repeat(replay, wanted, transaction.joinForSchema(node, true), names)));
        nodes().forEach(node -> transaction.joinForSchema(node, true).run(NodeRules.REFRESH));
        schema.changedEverywhere();
        PlanningContext after = schema.refresh();
        if (schema.snapshot().isBehindCatalog() || (overtaken && !placesAlike(before.layout(), after.layout()))) {
            throw StatementWatch.failure();
        }
        if (!others.isEmpty()) {
            NodeAddress home = schema.snapshot().state.home().address();
            replay.check(
                    wanted,
                    statements,
                    new DdlContext(
                            after.schema(), after.layout(), List.of(), home.database(), home.user(), () -> "now()"));
            CodeCheck.refuseNew(before, () -> after);
            created.forEach(name -> after.schema()
                    .table(name)
                    .filter(table -> table.kind() == Table.Kind.TABLE
                            && before.schema().table(name).isEmpty())
                    .ifPresent(table -> requireRowsInPlace(source, table, after)));
        }
    }

    /** Waits for other schema changes, and says whether any has committed since the statement was routed. */
    private boolean beginChange() {
        changedSchema = true;
        schema.changedEverywhere();
        long version = Long.parseLong(
                transaction.joinForSchema(transaction.home(), true).selectValue(ClusterSchema.CHANGE));
        return version != schema.snapshot().version + 1;
    }

    private static boolean placesAlike(Layout first, Layout second) {
        return first.nodes().equals(second.nodes())
                && first.shardedTables().equals(second.shardedTables())
                && first.referenceTables().equals(second.referenceTables())
                && first.indexes().equals(second.indexes());
    }

    private List<String> repeat(Replay replay, List<SchemaObject> wanted, NodeConnection node, Value names) {
        if (!node.node().equals(transaction.home())) {
            connections.notices().silence(node);
        }
        List<String> all = new ArrayList<>();
        List<SchemaObject> present = objects(node, names);
        for (int round = 0; round < ROUNDS && !Replay.areSame(wanted, present); round++) {
            for (String sql : replay.statements(wanted, present)) {
                try {
                    node.run(sql);
                } catch (SqlError e) {
                    // Rows of that node may break a constraint, and a lock may be denied, as on one server.
                    throw e.state().startsWith("42") || e.state().startsWith("2B")
                            ? Replay.refusal(String.valueOf(e.getMessage()))
                            : e.withoutPosition();
                }
                all.add(sql);
            }
            present = objects(node, names);
        }
        Replay.requireSame(wanted, present);
        return all;
    }

    private static List<SchemaObject> objects(NodeConnection node, Value names) {
        return SchemaObject.parse(node.selectValue(SchemaObject.QUERY, names));
    }

    /** Until now no trigger has kept the new table from taking rows that belong elsewhere. */
    private void requireRowsInPlace(NodeConnection source, Table table, PlanningContext context) {
        Distribution distribution = context.layout().distribution(context.schema(), table);
        if (distribution instanceof Distribution.Unsharded && source.node().equals(transaction.home())) {
            return;
        }
        List<Row> condition = source.select(NOT_OWNED, Value.text(table.name().sql()));
        String stray = "SELECT FROM %s AS new WHERE %s LIMIT 1"
                .formatted(
                        table.name().sql(),
                        condition.isEmpty() ? "true" : condition.get(0).string(0));
        if (!source.select(stray).isEmpty()) {
            throw Replay.refusal("it has put rows into the new table " + table.name() + " that belong on another node");
        }
    }
}
