package io.shardwright.cluster.apply;

import com.google.common.collect.Maps;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.design.ParentDesign;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A design laid over what the cluster already has. Tables and groups that the design leaves out stay as they are.
 *
 * @param design the given design, with what stays added to it
 * @param existing the cluster's groups that still have a table
 * @param added the tables that are to be placed
 * @param conflicts where the design would change what cannot be changed
 */
record DesignChange(
        Design design, Map<String, Group> existing, List<Placed> added, List<Obstacle> conflicts, List<String> notes) {
    private static final String WAY_ROUND =
            " To change it, make a new table, apply a design for that, and fill it with INSERT ... SELECT.";
    private static final String REKEY =
            " To change it, use apply --rekey, which moves the group through the home node.";

    static DesignChange of(Design given, ClusterState state, ClusterSchema current) {
        Map<String, Group> existing = new LinkedHashMap<>(state.groups());
        existing.keySet().removeIf(name -> current.placed().stream().noneMatch(placed -> placed.isIn(name)));
        Map<TableName, Placed> wanted = placements(given);
        List<Obstacle> conflicts = new ArrayList<>();
        List<Placed> omitted = new ArrayList<>();
        for (Placed placed : current.placed()) {
            if (placed.isIndex()) {
                continue;
            }
            Placed asked = wanted.remove(placed.table());
            if (asked == null) {
                omitted.add(placed);
            } else if (!describe(asked).equals(describe(placed))) {
                conflicts.add(new Obstacle(
                        "%s is %s, and cannot become %s.".formatted(placed.table(), describe(placed), describe(asked)),
                        "Keep it in the design as it is." + (placed.isReference() ? WAY_ROUND : REKEY)));
            }
        }
        for (GroupDesign group : given.groups()) {
            Group known = existing.get(group.name());
            if (known != null && !known.placement().equals(group.placement())) {
                Placement placement = known.placement();
                String size = placement.size().isPresent()
                        ? " of size " + placement.size().getAsInt()
                        : "";
                conflicts.add(new Obstacle(
                        "Group %s is placed by %s%s, and that cannot change."
                                .formatted(known.name(), placement.kind().label(), size),
                        "Keep its placement in the design as it is." + REKEY));
            }
        }
        List<String> notes = omitted.stream()
                .map(placed -> placed.table() + " is not in the design, and stays " + describe(placed) + ".")
                .toList();
        return new DesignChange(
                withOmitted(given, omitted, existing, state.functions()),
                existing,
                List.copyOf(wanted.values()),
                conflicts,
                notes);
    }

    private static Map<TableName, Placed> placements(Design design) {
        Map<TableName, Placed> placements = new LinkedHashMap<>();
        for (GroupDesign group : design.groups()) {
            group.tables()
                    .forEach((table, key) ->
                            placements.put(table, new Placed(table, Optional.of(group.name()), key.names(), false)));
            group.children()
                    .forEach((table, parent) ->
                            placements.put(table, Placed.child(group.name(), parent.linkFrom(table))));
        }
        design.reference()
                .forEach(table -> placements.put(table, new Placed(table, Optional.empty(), List.of(), false)));
        return placements;
    }

    private static String describe(Placed placed) {
        String how = placed.parent()
                .map(link -> "placed with %s (%s) by (%s)"
                        .formatted(
                                link.parent(),
                                String.join(", ", link.parentColumns()),
                                String.join(", ", link.columns())))
                .orElseGet(() -> "sharded by (" + String.join(", ", placed.keyColumns()) + ")");
        return placed.group().map(group -> how + " in group " + group).orElse("a reference table");
    }

    private static Design withOmitted(
            Design given, List<Placed> omitted, Map<String, Group> existing, List<LocalFunction> declared) {
        Map<String, GroupDesign> groups = new LinkedHashMap<>();
        given.groups().forEach(group -> groups.put(group.name(), group));
        List<LocalFunction> functions = new ArrayList<>(given.functions());
        declared.stream()
                .filter(function -> existing.containsKey(function.group()) && !groups.containsKey(function.group()))
                .forEach(functions::add);
        List<TableName> reference = new ArrayList<>(given.reference());
        omitted.stream().filter(Placed::isReference).forEach(placed -> reference.add(placed.table()));
        for (Group group : existing.values()) {
            List<Placed> staying =
                    omitted.stream().filter(placed -> placed.isIn(group.name())).toList();
            if (!staying.isEmpty()) {
                groups.compute(group.name(), (name, asked) -> with(asked, group, staying));
            }
        }
        return new Design(List.copyOf(groups.values()), reference, given.indexes(), functions);
    }

    /** Null if no table with a key is left to the group, which is a conflict. */
    private static @Nullable GroupDesign with(@Nullable GroupDesign asked, Group group, List<Placed> staying) {
        Map<TableName, ShardKey> keys = new LinkedHashMap<>(asked == null ? Map.of() : asked.tables());
        Map<TableName, ParentDesign> children = new LinkedHashMap<>(asked == null ? Map.of() : asked.children());
        for (Placed placed : staying) {
            placed.parent()
                    .ifPresentOrElse(
                            link -> children.put(placed.table(), ParentDesign.of(link)),
                            () -> keys.put(placed.table(), group.keyIn(placed.keyColumns())));
        }
        if (asked != null) {
            return new GroupDesign(asked.name(), asked.placement(), keys, asked.splitAt(), asked.salt(), children);
        }
        return keys.isEmpty()
                ? null
                : new GroupDesign(group.name(), group.placement(), keys, List.of(), List.of(), children);
    }

    /** The new child tables whose ancestors are placed already, and have left the home node. Parents come first. */
    List<Placed> lateChildren(NodeSession home) {
        return added.stream()
                .filter(placed ->
                        !adds(PlacedTables.ancestry(added, placed.table()).root()))
                .filter(placed -> !OwnershipList.coverAllTokens(
                        new OwnershipList(home, placed.group().orElseThrow()).read()))
                .sorted(PlacedTables.parentsFirst(added))
                .toList();
    }

    /** The same request, but for some of the new child tables and their indexes. */
    DesignChange without(List<Placed> children) {
        Set<TableName> names = children.stream().map(Placed::table).collect(Collectors.toSet());
        List<GroupDesign> groups = design.groups().stream()
                .map(group -> new GroupDesign(
                        group.name(),
                        group.placement(),
                        group.tables(),
                        group.splitAt(),
                        group.salt(),
                        Maps.filterKeys(group.children(), child -> !names.contains(child))))
                .toList();
        List<IndexDesign> indexes = design.indexes().stream()
                .filter(index -> !names.contains(index.table()))
                .toList();
        return new DesignChange(
                new Design(groups, design.reference(), indexes, design.functions()),
                existing,
                added.stream().filter(placed -> !children.contains(placed)).toList(),
                conflicts,
                notes);
    }

    boolean adds(TableName table) {
        return added.stream().anyMatch(placed -> placed.table().equals(table));
    }

    boolean addsTo(String group) {
        return added.stream().anyMatch(placed -> placed.isIn(group));
    }
}
