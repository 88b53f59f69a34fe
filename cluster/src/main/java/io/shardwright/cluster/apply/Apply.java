package io.shardwright.cluster.apply;

import io.shardwright.cluster.cache.CacheCheck;
import io.shardwright.cluster.cache.Caches;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.foreignkey.Links;
import io.shardwright.cluster.index.IndexPlan;
import io.shardwright.cluster.index.IndexWork;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.metadata.TargetMaps;
import io.shardwright.cluster.move.ChildJoining;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.ReferenceCopier;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Sites;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.DesignCheck;
import io.shardwright.sql.design.DesignFinding;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Makes a cluster follow a design: check, decide, store the decision, then carry out whatever is stored as unfinished.
 * The last step needs no design, which is why a run that was cut short is completed by the next.
 *
 * <p>Clients go on throughout. A new group starts with all its shards on the home node, where its rows already are, and
 * is then reshaped. So does a table that is {@link Joining} a group which is already spread.
 */
public final class Apply {
    /**
     * What was done.
     *
     * @param changed false if the cluster already followed the design
     * @param rowsCopied of reference tables, counted on each node that got them
     */
    public record Outcome(boolean changed, long rowsMoved, long rowsCopied, List<String> notes) {}

    private final Maintenance maintenance;
    private final Progress progress;
    private final List<String> notes = new ArrayList<>();
    private final Map<String, ShardMap> targets = new LinkedHashMap<>();
    private boolean changed;
    private long rowsMoved;
    private long rowsCopied;

    private Apply(Maintenance maintenance, Progress progress) {
        this.maintenance = maintenance;
        this.progress = progress;
        IndexWork.undoAbandoned(maintenance, progress);
        // A design can be compared only with groups that are whole.
        rowsMoved = Joining.resume(maintenance, progress);
    }

    /** @throws ShardwrightException listing every obstacle, before anything has changed */
    public static Outcome run(Cluster cluster, Design design, Progress progress) {
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            return new Apply(maintenance, progress).run(design);
        }
    }

    /** As {@link #run}, but a sharded table may also get another key, group or placement. See {@link Rekeying}. */
    public static Outcome rekey(Cluster cluster, Design design, Progress progress) {
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            Apply apply = new Apply(maintenance, progress);
            apply.undoChangedGroups(design);
            return apply.run(design);
        }
    }

    private void undoChangedGroups(Design given) {
        ClusterSchema current = ClusterSchema.read(maintenance.home());
        Design design = given.spelledAs(current.schema(), current.placingLinks());
        List<Placed> late =
                DesignChange.of(design, maintenance.state(), current).lateChildren(maintenance.home()).stream()
                        .filter(child -> current.schema()
                                .table(child.table())
                                .filter(Table::isTable)
                                .isPresent())
                        .toList();
        Set<String> awaited = ChildJoining.isSmall(maintenance.home(), late)
                ? Set.of()
                : late.stream().flatMap(child -> child.group().stream()).collect(Collectors.toSet());
        Rekeying rekeying = new Rekeying(maintenance, design, awaited, progress);
        if (rekeying.isNeeded()) {
            DesignChange request = DesignChange.of(design, maintenance.state(), rekeying.after(current));
            List<Obstacle> obstacles = new ArrayList<>(rekeying.obstacles());
            obstacles.addAll(request.conflicts());
            obstacles.addAll(CacheCheck.obstacles(
                    design.cache(), current.schema(), request.design().placedTables()));
            obstacles.addAll(
                    obstacles(DesignCheck.check(request.design(), current.schema()), planIndexes(request, current)));
            Obstacle.refuseIfAny("apply the design", obstacles);
            rowsMoved += rekeying.gather();
            rekeying.release();
        }
    }

    private Outcome run(Design design) {
        progress.step("Checking the design");
        ClusterSchema current = ClusterSchema.read(maintenance.home());
        Design spelled = design.spelledAs(current.schema(), current.placingLinks());
        DesignChange whole = DesignChange.of(spelled, maintenance.state(), current);
        DesignCheck.Result result = DesignCheck.check(whole.design(), current.schema());
        SaltChanges salt = new SaltChanges(spelled, result.salts());
        check(whole, current, result, salt, spelled.cache(), planIndexes(whole, current));
        List<Placed> late = whole.lateChildren(maintenance.home());
        ChildJoining.requireSmall(maintenance.home(), late);
        DesignChange request = whole.without(late);
        ClusterState decided = decide(request, current, result.fields(), salt);
        try {
            store(request, decided, salt);
            copyReferenceTables();
            // Unique keys must hold across nodes before any row leaves the home node.
            buildIndexes(request);
            finish();
            rowsMoved += Joining.finish(maintenance, progress);
            if (!late.isEmpty()) {
                rowsMoved += ChildJoining.run(maintenance, late, progress);
                changed = true;
                buildIndexes(whole);
            }
            Indexes.trustSequences(maintenance.nodes());
            if (!decided.functions().equals(maintenance.state().functions())) {
                maintenance.publish(maintenance.state().withFunctions(decided.functions()));
            }
            Caches.follow(maintenance.cluster(), maintenance.home(), spelled.cache())
                    .ifPresent(warnings -> {
                        changed = true;
                        notes.addAll(warnings);
                    });
        } catch (ShardwrightException e) {
            throw e.followedBy("No row is lost. Run apply again, and it goes on from here.");
        }
        return new Outcome(changed || rowsMoved > 0, rowsMoved, rowsCopied, List.copyOf(notes));
    }

    private void buildIndexes(DesignChange request) {
        // A unique key that contains a link needs no index.
        maintenance.requireCurrentLayout();
        changed |= new Links(maintenance, progress).proveAgain();
        IndexPlan indexes = planIndexes(request, ClusterSchema.read(maintenance.home()));
        Obstacle.refuseIfAny("apply the design", indexes.obstacles());
        indexes.notes().stream().filter(note -> !notes.contains(note)).forEach(notes::add);
        changed |= indexes.run(Set.of(), progress);
    }

    private IndexPlan planIndexes(DesignChange request, ClusterSchema current) {
        Map<TableName, List<String>> keys = new LinkedHashMap<>();
        for (GroupDesign group : request.design().groups()) {
            group.tables().forEach((table, key) -> keys.put(table, key.names()));
            group.children().forEach((table, parent) -> keys.put(table, parent.by()));
        }
        return IndexPlan.of(maintenance, current, keys, request.design().indexes());
    }

    /** A unique key without the shard key is an obstacle only if it cannot have a global index. */
    private static List<Obstacle> obstacles(DesignCheck.Result result, IndexPlan indexes) {
        List<Obstacle> obstacles = new ArrayList<>();
        result.obstacles().stream()
                .filter(finding -> finding.kind() != DesignFinding.Kind.UNIQUE_KEY)
                .forEach(finding -> obstacles.add(new Obstacle(finding.cause(), finding.remedy())));
        obstacles.addAll(indexes.obstacles());
        return obstacles;
    }

    private void check(
            DesignChange request,
            ClusterSchema current,
            DesignCheck.Result result,
            SaltChanges salt,
            List<CacheDesign> cache,
            IndexPlan indexes) {
        List<Obstacle> obstacles = new ArrayList<>(request.conflicts());
        obstacles.addAll(
                CacheCheck.obstacles(cache, current.schema(), request.design().placedTables()));
        obstacles.addAll(salt.obstacles(request.existing().values(), current.placed()));
        request.existing().forEach((name, group) -> {
            List<KeyField> asked = result.fields().getOrDefault(name, group.fields());
            if (!asked.equals(group.fields())) {
                obstacles.add(new Obstacle(
                        "Group %s has the key %s, which cannot become %s."
                                .formatted(name, DesignCheck.describe(group.fields()), DesignCheck.describe(asked)),
                        "Keep its key and give new tables a group of their own, or use apply --rekey."));
            }
        });
        obstacles.addAll(obstacles(result, indexes));
        obstacles.addAll(LiveCheck.run(maintenance, current, request));
        Obstacle.refuseIfAny("apply the design", obstacles);
        notes.addAll(request.notes());
        result.notes().forEach(note -> notes.add(note.cause() + " " + note.remedy()));
    }

    private ClusterState decide(
            DesignChange request, ClusterSchema current, Map<String, List<KeyField>> fields, SaltChanges salt) {
        Sites sites = Sites.of(maintenance.state().zones(), request.existing().values());
        Map<String, Group> groups = new LinkedHashMap<>();
        for (GroupDesign design : request.design().groups()) {
            MapDrawing drawing = new MapDrawing(
                    maintenance, sites, current, design, Objects.requireNonNull(fields.get(design.name())));
            Group group = request.existing().get(design.name());
            ShardMap target;
            if (group == null) {
                target = drawing.first();
                String home = maintenance.state().home().name();
                group = new Group(design.name(), drawing.fields(), design.placement(), target.reassign(shard -> home));
            } else {
                target = drawing.next(
                        group, TargetMaps.find(maintenance.home(), group.name()).orElse(group.map()));
            }
            groups.put(group.name(), salt.of(group));
            if (!target.shards().equals(group.map().shards())
                    || (request.existing().containsKey(group.name())
                            && TargetMaps.find(maintenance.home(), group.name()).isPresent())) {
                targets.put(group.name(), target);
            }
            int used = target.nodes().size();
            if (!target.nodes().containsAll(drawing.nodes())) {
                notes.add(
                        "Group %s has too few shards to use more than %d of the nodes. Give it more splitAt points, or apply again once it has more rows."
                                .formatted(group.name(), used));
            }
        }
        request.existing().values().stream()
                .filter(group -> GlobalIndex.isIndexGroup(group.name()))
                .forEach(group -> groups.put(group.name(), group));
        return maintenance
                .state()
                .withGroups(groups)
                .withFunctions(request.design().functions());
    }

    private void store(DesignChange request, ClusterState decided, SaltChanges salt) {
        List<Placed> resalted = salt.changed(maintenance.placed());
        changed = !resalted.isEmpty()
                || !decided.equals(maintenance.state())
                || !request.added().isEmpty()
                || !targets.isEmpty();
        if (!changed) {
            return;
        }
        NodeSession home = maintenance.home();
        maintenance.requireOwnershipChecks();
        maintenance
                .nodes()
                .forEach(node ->
                        WriteGuards.forgetGroupsExcept(node, request.existing().keySet()));
        Map<String, Group> twins = twins(request, decided);
        ClusterState first = withTwins(decided, twins);
        maintenance.publish(first, () -> {
            for (Group group : first.groups().values()) {
                if (!request.existing().containsKey(group.name())) {
                    new OwnershipList(home, group.name()).add(group.map().shards());
                }
            }
            targets.forEach((group, target) -> TargetMaps.put(home, group, target));
            resalted.forEach(placed -> PlacedTables.put(home, placed));
            for (Placed added : request.added()) {
                Placed placed = added.isReference()
                        ? new Placed(added.table(), added.group(), List.of(), true)
                        : salt.of(added);
                Group twin = added.group().map(twins::get).orElse(null);
                PlacedTables.put(home, twin == null ? placed : placed.inGroup(twin.name()));
            }
        });
    }

    /** For each spread group that gets more tables, the one in which those start. */
    private Map<String, Group> twins(DesignChange request, ClusterState decided) {
        return decided.groups().values().stream()
                .filter(group -> request.existing().containsKey(group.name())
                        && request.addsTo(group.name())
                        && !OwnershipList.coverAllTokens(new OwnershipList(maintenance.home(), group.name()).read()))
                .collect(Collectors.toMap(
                        Group::name, group -> Joining.twin(group, decided.home().name())));
    }

    /** A function that is newly declared local may count on the rows that have yet to move. */
    private ClusterState withTwins(ClusterState decided, Map<String, Group> twins) {
        ClusterState state = decided.withFunctions(decided.functions().stream()
                .filter(function -> !twins.containsKey(function.group())
                        || maintenance.state().functions().contains(function))
                .toList());
        for (Group twin : twins.values()) {
            state = state.withGroup(twin);
        }
        return state;
    }

    /** Comes before the sharded tables get their triggers, or their foreign keys to these would count as cross-node. */
    private void copyReferenceTables() {
        changed |= maintenance.placed().stream().anyMatch(Placed::pending);
        rowsCopied = ReferenceCopier.complete(maintenance, progress);
        changed |= rowsCopied > 0;
    }

    private void finish() {
        try (Reshaper reshaper = Reshaper.open(maintenance, progress)) {
            for (String group : maintenance.state().groups().keySet()) {
                Optional<ShardMap> target = TargetMaps.find(maintenance.home(), group);
                if (target.isPresent()) {
                    rowsMoved +=
                            reshaper.reshape(group, target.get(), Pace.FULL).rows();
                } else {
                    reshaper.settle(group);
                }
            }
        }
    }
}
