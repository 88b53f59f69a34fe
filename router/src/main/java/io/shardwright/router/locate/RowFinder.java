package io.shardwright.router.locate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.SetMultimap;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.index.KeyChecks;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.scatter.PlanRun;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.References;
import io.shardwright.sql.plan.RowId;
import io.shardwright.sql.route.ReturnedId;
import io.shardwright.sql.route.TableUse;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds the nodes that have some rows, as one client's transaction sees them. It asks the nodes that the router's
 * hints or the directory name, and then every node. An answer says where a row was a moment ago: the caller must make sure of it.
 */
public final class RowFinder {
    /** A search for one row also brings back this many ids on each side of it, which tend to be asked for next. */
    private static final int NEIGHBOURS = 500;

    private final RowHints hints;
    private final RowDirectory directory;
    private final Transaction transaction;
    private final SchemaView schema;
    private final OwnershipCheck ownership;
    private final KeyChecks signed;

    /** The ids that the directory has just been asked for. */
    private List<RowId> recalled = List.of();

    public RowFinder(
            RowHints hints,
            RowDirectory directory,
            Transaction transaction,
            SchemaView schema,
            OwnershipCheck ownership,
            KeyChecks signed) {
        this.hints = hints;
        this.directory = directory;
        this.transaction = transaction;
        this.schema = schema;
        this.ownership = ownership;
        this.signed = signed;
    }

    /** Where the router last saw a row. */
    public @Nullable String hint(RowId id) {
        String node = hints.get(id);
        return node != null && group(id.columns()).map().nodes().contains(node) ? node : null;
    }

    /** Passes a node's answer on, and notes where the rows are whose ids it has. */
    public Answer watching(Route route, String node, Answer answer) {
        return new Answer() {
            @Override
            public boolean wantsColumns() {
                return answer.wantsColumns();
            }

            @Override
            public void columns(List<Field> columns) {
                answer.columns(columns);
            }

            @Override
            public void row(Row row) {
                note(route, node, row);
                answer.row(row);
            }
        };
    }

    /** The same service for the run of a statement's plan. */
    public PlanRun.Locations locationsFor(Route route) {
        return new PlanRun.Locations() {
            @Override
            public List<String> nodesOfChildren(IdColumns parent, List<List<KeyValue>> references) {
                return RowFinder.this.nodesOfChildren(parent, references, ownership.lateVerifier());
            }

            @Override
            public void seen(String node, Row row) {
                note(route, node, row);
            }
        };
    }

    private void note(Route route, String node, Row row) {
        TableUse tables = route.routing().tables();
        for (ReturnedId returned : route.routing().returnedIds()) {
            byte[] bytes = returned.position() < row.size() ? row.value(returned.position()) : null;
            if (bytes != null) {
                KeyType type = returned.type();
                (route.request().formats().isBinary(returned.position())
                                ? type.decode(bytes)
                                : type.parse(new String(bytes, UTF_8)))
                        .map(value -> new RowId(returned.columns(), List.of(value)))
                        .ifPresent(id -> remember(
                                id,
                                node,
                                tables.onlyInserts()
                                        && tables.writes().contains(id.columns().table())));
            }
        }
    }

    /** @param isNews whether other routers are unlikely to know it */
    private void remember(RowId id, String node, boolean isNews) {
        hints.put(id, node);
        if (isNews) {
            directory.put(id, node);
        }
    }

    /** Gets hints from the directory for those of some rows that have none. */
    public void recall(Set<RowId> ids) {
        List<RowId> unknown = ids.stream().filter(id -> hint(id) == null).toList();
        if (!unknown.isEmpty() && !unknown.equals(recalled)) {
            recalled = unknown;
            directory.get(unknown).forEach(hints::put);
        }
    }

    /** Whether the client could read all rows of these tables. Only then may it learn from the router where they are. */
    public boolean areVisible(Set<TableName> tables) {
        return tables.stream().allMatch(this::isVisible);
    }

    private boolean isVisible(TableName table) {
        return schema.context()
                .privileges()
                .holds()
                .test("EXISTS (SELECT FROM pg_catalog.pg_class c, pg_catalog.pg_namespace n"
                        + " WHERE n.oid OPERATOR(pg_catalog.=) relnamespace AND shardwright.sees_all_rows(c.oid)"
                        + " AND relname OPERATOR(pg_catalog.=) " + Quoting.literal(table.name())
                        + " AND nspname OPERATOR(pg_catalog.=) " + Quoting.literal(table.schema()) + ")");
    }

    /** Runs work that also depends on the rows of these ids' tables. */
    public <T> T reading(Collection<RowId> ids, Supplier<T> work) {
        Supplier<AccessSet> tables = () -> RowId.tablesOf(ids).stream()
                .map(table -> AccessSet.of(table.sql()))
                .reduce(AccessSet.NOTHING, AccessSet::union);
        return transaction.snapshots().accessing(tables, () -> AccessSet.NOTHING, work);
    }

    /**
     * Gives the node of each row, or nothing for one that no node had when it was asked.
     *
     * @param mayBeAlone whether to ask outside any transaction, if none is open
     */
    public Map<RowId, Optional<String>> find(Set<RowId> ids, boolean mayBeAlone) {
        return find(ids, new Asking(mayBeAlone, node -> ownership.verify(List.of(node))));
    }

    /** Drops hints that have turned out to be wrong. */
    public void forget(Set<RowId> ids) {
        ids.forEach(hints::remove);
    }

    /** Whether the rows are on these nodes now. */
    public boolean areAt(Map<RowId, String> nodes) {
        SetMultimap<String, RowId> asked = LinkedHashMultimap.create();
        nodes.forEach((id, node) -> asked.put(node, id));
        return ask(asked, new Asking(false, node -> {}), false).size() == nodes.size();
    }

    /** Whether some references lead only to rows on the nodes where they are stored, which are those given for their ids. */
    public boolean areLocal(Set<References> all, Map<RowId, String> nodes) {
        for (References references : all) {
            IdList ids = IdList.of(references);
            List<String> holders = schema.context()
                    .layout()
                    .inOrder(Maps.filterKeys(nodes, references.ids()::contains).values());
            ownership.verify(holders);
            holders.forEach(node -> transaction.tracer().sent(node, null));
            List<Boolean> answers = NodeChannel.gather(
                    holders.stream()
                            .map(node -> transaction.joinForSchema(node, false))
                            .toList(),
                    connection -> send(connection, ids.ifLocal(references, 1), ids),
                    connection -> connection.rows().isEmpty());
            if (answers.contains(true)) {
                return false;
            }
        }
        return true;
    }

    /**
     * The node on which a new child row belongs, for each of some references to a parent. It suits a statement that has begun.
     *
     * @param verifier checks the ownership of a node
     */
    public List<String> nodesOfChildren(IdColumns parent, List<List<KeyValue>> references, Consumer<String> verifier) {
        Set<RowId> ids = new LinkedHashSet<>();
        references.forEach(values -> ids.add(new RowId(parent, values)));
        ids.removeIf(RowId::hasNull);
        Map<RowId, Optional<String>> nodes = find(ids, new Asking(false, verifier));
        String parentless = group(parent).nodeForNull();
        return references.stream()
                .map(values -> nodes.getOrDefault(new RowId(parent, values), Optional.empty())
                        .orElse(parentless))
                .toList();
    }

    private record Asking(boolean mayBeAlone, Consumer<String> verifier) {}

    private Map<RowId, Optional<String>> find(Set<RowId> ids, Asking asking) {
        recall(ids);
        recalled = List.of();
        return reading(ids, () -> {
            SetMultimap<String, RowId> likely = LinkedHashMultimap.create();
            for (RowId id : ids) {
                String node = hint(id);
                if (node != null) {
                    likely.put(node, id);
                }
            }
            Map<RowId, String> found = ask(likely, asking, false);
            SetMultimap<String, RowId> rest = LinkedHashMultimap.create();
            for (IdList some :
                    IdList.of(ids.stream().filter(id -> !found.containsKey(id)).toList())) {
                group(some.columns()).map().nodes().forEach(node -> rest.putAll(node, some.ids()));
            }
            forget(Set.copyOf(rest.values()));
            found.putAll(ask(rest, asking, true));
            Map<RowId, Optional<String>> nodes = new HashMap<>();
            ids.forEach(id -> nodes.put(id, Optional.ofNullable(found.get(id))));
            return nodes;
        });
    }

    /** Gives those of the rows that their nodes have. */
    private Map<RowId, String> ask(SetMultimap<String, RowId> asked, Asking asking, boolean searches) {
        List<String> nodes = schema.context().layout().inOrder(asked.keySet());
        boolean visible = areVisible(RowId.tablesOf(asked.values()));
        boolean alone = visible
                && asking.mayBeAlone
                && transaction.isAbsent()
                && transaction.isReadCommitted()
                && nodes.stream().allMatch(node -> ownership.isLeased(transaction.alone(node)));
        if (!alone) {
            nodes.forEach(asking.verifier);
        }
        nodes.forEach(node -> transaction.tracer().sent(node, null));
        Map<RowId, String> found = new HashMap<>();
        for (IdColumns columns :
                asked.values().stream().map(RowId::columns).distinct().toList()) {
            Map<NodeConnection, IdList> lists = new LinkedHashMap<>();
            for (String node : nodes) {
                List<RowId> ids = asked.get(node).stream()
                        .filter(id -> id.columns().equals(columns))
                        .toList();
                if (!ids.isEmpty()) {
                    lists.put(
                            alone ? transaction.alone(node) : transaction.joinForSchema(node, false),
                            new IdList(columns, ids));
                }
            }
            if (visible) {
                NodeChannel.gather(
                                lists.keySet(),
                                connection -> send(connection, requireNonNull(lists.get(connection)), searches),
                                connection -> receive(connection, requireNonNull(lists.get(connection)), searches))
                        .forEach(found::putAll);
            } else {
                lists.forEach((connection, ids) -> found.putAll(askAsRouter(connection, ids)));
            }
        }
        found.forEach((id, node) -> remember(id, node, searches));
        return found;
    }

    /** Neighbours are of no use where the hints cannot hold a good part of the table. */
    private boolean wantsNeighbours(IdList ids, boolean searches) {
        return searches
                && ids.ids().size() == 1
                && ids.width() == 1
                && schema.context()
                                .schema()
                                .table(ids.columns().table())
                                .orElseThrow()
                                .estimatedRows()
                        < RowHints.CAPACITY;
    }

    private void send(NodeConnection connection, IdList ids, boolean searches) {
        send(connection, wantsNeighbours(ids, searches) ? ids.neighbours(NEIGHBOURS) : ids.positions(), ids);
    }

    /** By a named statement and portal, since the unnamed ones may hold the client's. */
    private void send(NodeConnection connection, String sql, IdList ids) {
        transaction.awaitCommits(connection);
        connection.queuePrepared(sql, ids.parameters().stream().map(Value::text).toArray(Value[]::new));
        connection.sync();
    }

    private Map<RowId, String> receive(NodeConnection connection, IdList ids, boolean searches) {
        List<String> texts =
                connection.rows().stream().map(row -> row.string(0)).toList();
        if (!wantsNeighbours(ids, searches)) {
            return at(texts, ids, connection.node());
        }
        for (String text : texts) {
            ids.columns()
                    .types()
                    .get(0)
                    .parse(text)
                    .ifPresent(value -> hints.put(new RowId(ids.columns(), List.of(value)), connection.node()));
        }
        return texts.isEmpty() ? Map.of() : Map.of(ids.ids().get(0), connection.node());
    }

    /** A foreign key finds its parent whatever the client may read, and so must a new child row. */
    private Map<RowId, String> askAsRouter(NodeConnection connection, IdList ids) {
        transaction.awaitCommits(connection);
        String payload = Base64Json.encode(Map.of(
                "table", ids.columns().table().sql(),
                "head", "SELECT array_agg(CAST(" + ids.position() + " AS text)) FROM ",
                "tail", ids.match(column -> "$1[" + (column + 1) + "]"),
                "values", ids.parameters()));
        String positions = signed.callSigned(connection.node(), "shardwright.find_parents", payload);
        return at(Splitter.on(' ').omitEmptyStrings().splitToList(positions), ids, connection.node());
    }

    private static Map<RowId, String> at(List<String> positions, IdList ids, String node) {
        Map<RowId, String> found = new HashMap<>();
        positions.forEach(position -> found.put(ids.ids().get(Integer.parseInt(position)), node));
        return found;
    }

    private Group group(IdColumns columns) {
        Layout layout = schema.context().layout();
        return layout.group(
                requireNonNull(layout.shardedTables().get(columns.table())).group());
    }
}
