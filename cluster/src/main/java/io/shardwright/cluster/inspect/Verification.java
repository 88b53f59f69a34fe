package io.shardwright.cluster.inspect;

import static java.util.stream.Collectors.toSet;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.index.IndexCheck;
import io.shardwright.cluster.index.ZoneLeaks;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.LinkValues;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.metadata.Rollout;
import io.shardwright.cluster.metadata.SchemaFacts;
import io.shardwright.cluster.metadata.StrayRows;
import io.shardwright.cluster.metadata.TargetMaps;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Constraints;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Link;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.ddl.Addition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Checks that a cluster is as its layout says. The nodes do the reading, each table once and all nodes at the same time,
 * in snapshots that no commit divides; so it is right under traffic, and holds up none.
 */
public final class Verification {
    /**
     * What was found; its shape is the JSON of {@code verify}.
     *
     * @param pins how many pinned tenants and ranges were checked against their zones
     * @param warnings what breaks no rule, but may not be meant
     */
    public record Report(boolean ok, List<TableRows> tables, List<String> problems, long pins, List<String> warnings) {}

    /**
     * A table's rows on each node.
     *
     * @param group null for a reference table
     */
    public record TableRows(String name, @Nullable String group, Map<String, Long> rows) {}

    /** @param check of a sharded table, how many rows are misplaced; of a copy, a sum of its rows' hashes */
    private record Scan(long rows, String check) {}

    private final VerificationSnapshots snapshots;
    private final Progress progress;
    private final List<TableRows> tables = new ArrayList<>();
    private final List<String> problems = new ArrayList<>();
    private final List<String> warnings = new ArrayList<>();
    private long pins;

    private Verification(VerificationSnapshots snapshots, Progress progress) {
        this.snapshots = snapshots;
        this.progress = progress;
    }

    public static Report run(Cluster cluster, Progress progress) {
        try (VerificationSnapshots snapshots = VerificationSnapshots.take(cluster)) {
            return new Verification(snapshots, progress).run(cluster.state());
        }
    }

    private Report run(ClusterState state) {
        ClusterSchema current = ClusterSchema.read(snapshots.home());
        List<TenantRoles.Binding> bindings = TenantRoles.read(snapshots.home());
        snapshots
                .onEachNode(node -> TenantRoles.problems(node, bindings, snapshots.atRest()))
                .values()
                .forEach(problems::addAll);
        if (compareSchemas(current)) {
            for (Group group : state.groups().values()) {
                List<Placed> members = current.members(group);
                if (!members.isEmpty()) {
                    checkDirectives(state, group, checkGroup(group, members, current));
                    warnings.addAll(ZoneLeaks.of(state, current, group));
                }
            }
            current.placed().stream().filter(Placed::isReference).forEach(placed -> checkCopies(placed, current));
            checkUnsharded(current.placed().stream().map(Placed::table).collect(toSet()));
            List<NodeSession> nodes = snapshots.nodes();
            problems.addAll(IndexCheck.problems(current, nodes, snapshots.atRest(), progress));
            problems.addAll(KeyVerification.problems(current, nodes, progress));
        }
        return new Report(problems.isEmpty(), List.copyOf(tables), List.copyOf(problems), pins, List.copyOf(warnings));
    }

    /** Whether the placed tables are enough alike to be read. */
    private boolean compareSchemas(ClusterSchema current) {
        Optional<Addition> partial = Rollout.read(snapshots.home()).map(Rollout::addition);
        Function<NodeSession, SchemaFacts> read = node -> {
            SchemaFacts all = SchemaFacts.of(node);
            return partial.map(all::without).orElse(all);
        };
        SchemaFacts home = read.apply(snapshots.home());
        boolean readable = true;
        for (NodeSession node : snapshots.others()) {
            SchemaFacts facts = read.apply(node);
            List<String> differences = facts.differencesFrom(home);
            if (!differences.isEmpty()) {
                problems.add("The schema of " + node.name() + " is not the home node's: "
                        + SchemaFacts.summarize(differences));
                readable &= current.placed().stream()
                        .allMatch(placed ->
                                facts.differencesFrom(home, placed.table()).isEmpty());
            }
        }
        return readable;
    }

    /** Rows are on their owners, so it is enough to ask where the owners are. */
    private void checkDirectives(ClusterState state, Group group, List<Shard> owned) {
        Constraints constraints = new Constraints(group, state.sites());
        pins += group.directives().stream()
                .filter(directive -> directive.kind() == Directive.Kind.PIN)
                .count();
        problems.addAll(constraints.brokenPins(owned));
        if (snapshots.atRest()) {
            // A new index starts on every node.
            (GlobalIndex.isIndexGroup(group.name()) ? warnings : problems)
                    .addAll(constraints.brokenIsolations(group.map()));
        }
    }

    /** @return what the nodes own */
    private List<Shard> checkGroup(Group group, List<Placed> members, ClusterSchema current) {
        Map<String, List<Shard>> lists = snapshots.onEachNode(node -> new OwnershipList(node, group.name()).read());
        Map<String, List<TokenRange>> owned = new HashMap<>();
        lists.forEach((node, pieces) -> owned.put(node, OwnershipList.ranges(pieces)));
        List<Shard> entries = lists.values().stream().flatMap(List::stream).toList();
        if (!OwnershipList.coverAllTokens(entries)) {
            problems.add("The ownership lists of group " + group.name() + " overlap or leave a gap.");
        }
        if (snapshots.atRest()) {
            if (TargetMaps.find(snapshots.home(), group.name()).isPresent()) {
                problems.add("Group " + group.name() + " is not fully spread. Run apply again.");
            }
            lists.keySet().stream()
                    .filter(node -> !group.map().rangesOf(node).equals(owned.get(node)))
                    .forEach(node -> problems.add(
                            "The catalog's map of group " + group.name() + " disagrees with what " + node + " owns."));
        }
        for (Placed placed : members) {
            KeyedTable table = current.keyedTable(group, placed.table(), /* withSalt= */ true);
            Map<String, Scan> scans = scan(
                    table.ancestry(),
                    table.keys(""),
                    group.name(),
                    node -> "count(*) FILTER (WHERE (%s) IS NOT TRUE)"
                            .formatted(table.tokens().withinAny(owned.getOrDefault(node, List.of()))));
            scans.forEach((node, scan) -> {
                if (!scan.check().equals("0")) {
                    problems.add("%s holds %s %s of %s that it does not own."
                            .formatted(node, scan.check(), scan.check().equals("1") ? "row" : "rows", placed.table()));
                }
            });
            for (NodeSession node : snapshots.nodes()) {
                if (table.hasParentlessIn(owned.getOrDefault(node.name(), List.of()))) {
                    checkParentless(node, placed.parent().orElseThrow());
                }
            }
        }
        return entries;
    }

    /** The node of the NULL key cannot tell a row that has no parent from one whose parent is elsewhere. */
    private void checkParentless(NodeSession holder, Link link) {
        Map<String, String> examples = new LinkedHashMap<>();
        LinkValues.dangling(
                holder,
                link,
                values -> snapshots.nodes().forEach(node -> {
                    LinkValues found = values.foundIn(node, link.parent(), link.parentColumns());
                    if (!found.isEmpty()) {
                        examples.putIfAbsent(node.name(), found.example());
                    }
                }));
        examples.forEach((node, example) ->
                problems.add("%s holds rows of %s whose parent in %s is on %s, as for (%s) = %s."
                        .formatted(
                                holder.name(),
                                link.child(),
                                link.parent(),
                                node,
                                String.join(", ", link.columns()),
                                example)));
    }

    private void checkCopies(Placed placed, ClusterSchema current) {
        if (placed.pending()
                || snapshots.others().stream().anyMatch(node -> !WriteGuards.isMember(node, placed.table()))) {
            if (snapshots.atRest()) {
                problems.add("Reference table " + placed.table() + " is not fully copied. Run apply again.");
            }
            return;
        }
        Table table = current.table(placed.table());
        String digest = "coalesce(sum(hashtextextended(ROW(%s)::text COLLATE \"C\", 0)), 0)"
                .formatted(Quoting.identifiers(table.columnNames()));
        Map<String, Scan> scans =
                scan(current.ancestry(table.name()), table.name().sql(), null, node -> digest);
        Scan original = scans.values().iterator().next();
        scans.forEach((node, copy) -> {
            if (!copy.equals(original)) {
                problems.add("The copy of %s on %s differs from the home node's (%d rows there, %d at home)."
                        .formatted(table.name(), node, copy.rows(), original.rows()));
            }
        });
    }

    private void checkUnsharded(Set<TableName> placed) {
        for (NodeSession node : snapshots.others()) {
            if (HomeRole.of(node).successor().isPresent()) {
                // It is about to leave, and keeps what it had.
                continue;
            }
            StrayRows.tablesWithRows(node, placed)
                    .forEach(table -> problems.add(node.name() + " holds rows of " + table
                            + ", which is unsharded and belongs on the home node."));
        }
    }

    private Map<String, Scan> scan(Ancestry read, String from, @Nullable String group, UnaryOperator<String> check) {
        progress.step("Reading " + read.table());
        Map<String, Scan> scans = snapshots.onEachNode(node -> node.row(
                AsOwner.select(
                        read.tablesSql(),
                        "SELECT count(*), " + check.apply(node.name()) + " FROM " + from,
                        "bigint",
                        "text"),
                row -> new Scan(row.getLong(1), row.getString(2))));
        Map<String, Long> rows = new LinkedHashMap<>();
        scans.forEach((node, scan) -> rows.put(node, scan.rows()));
        tables.add(new TableRows(read.table().toString(), group, rows));
        return scans;
    }
}
