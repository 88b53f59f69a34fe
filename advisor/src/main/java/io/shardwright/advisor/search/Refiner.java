package io.shardwright.advisor.search;

import com.google.common.collect.Lists;
import io.shardwright.advisor.judge.IndexChooser;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Demand;
import io.shardwright.advisor.simulation.Load;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Improves a candidate design by small steps, each kept only if the simulation says that it pays. */
final class Refiner {
    /** Tables are copied by choice only while all copies together stay within this share of the data, and this size. */
    private static final double COPY_SHARE = 1 / 3.0;

    private static final long COPY_BYTES = 10L << 30;

    private static final double COPY_GAIN = 1.002;
    private static final double INDEX_GAIN = 1.03;

    /** Boundaries drawn from the data need upkeep, so they must beat even ranges of hashes by this much. */
    private static final double BOUNDARY_GAIN = 1.1;

    private final Problem problem;
    private final CandidateDesign candidate;
    private Load load;

    Refiner(Problem problem, CandidateDesign candidate) {
        this.problem = problem;
        this.candidate = candidate;
        this.load = problem.simulator.load(problem.demand, candidate::role);
    }

    double speedup() {
        return load.speedup();
    }

    /** Copies tables to every node where that saves more in reads than it costs in writes. */
    void copySmallTables(Set<TableName> banned) {
        List<TableProfile> tables = problem.profiler.tables();
        double room = Math.min(
                        COPY_BYTES,
                        COPY_SHARE * tables.stream().mapToLong(problem::bytes).sum())
                - problem.bytes(candidate.references());
        Map<Role.Group, Integer> groupSizes = new HashMap<>();
        candidate.sharded().values().forEach(role -> groupSizes.merge(role.group(), 1, Integer::sum));
        // A join gains nothing until its last table has left home, so a table is tried with its partners too.
        for (boolean withPartners : List.of(false, true)) {
            for (TableProfile table : Lists.reverse(tables)) {
                boolean alone = candidate.role(table.name()) instanceof Sharded role
                        && groupSizes.getOrDefault(role.group(), 0) == 1
                        && groupSizes.size() > 1;
                if (!candidate.isHome(table.name()) && !alone) {
                    continue;
                }
                Map<TableName, Role> change = copies(table.name(), withPartners);
                long bytes = problem.bytes(change.keySet());
                boolean allowed = change.keySet().stream()
                        .allMatch(name ->
                                !banned.contains(name) && (name.equals(table.name()) || candidate.isHome(name)));
                Role before = candidate.role(table.name());
                if (allowed && (bytes <= room || isTiny(change.keySet())) && keep(change, COPY_GAIN)) {
                    room -= bytes;
                    change.forEach(
                            (name, copy) -> candidate.put(name, copy, "it is small, and read far more than written"));
                    if (before instanceof Sharded role) {
                        groupSizes.remove(role.group());
                    }
                }
            }
        }
    }

    private boolean isTiny(Set<TableName> tables) {
        return problem.bytes(tables) * 20 <= problem.bytes(problem.large.get(0));
    }

    /** The table, and all that must be copied with it. */
    private Map<TableName, Role> copies(TableName table, boolean withPartners) {
        List<TableName> start = new ArrayList<>(List.of(table));
        if (withPartners) {
            problem.on(List.of(table)).queries().stream()
                    .flatMap(query -> query.uses().stream())
                    .filter(use -> candidate.isHome(use.table()))
                    .forEach(use -> start.add(use.table()));
        }
        start.addAll(problem.foreignKeys.ancestors(List.copyOf(start)).keySet());
        Map<TableName, Role> change = new LinkedHashMap<>();
        start.stream()
                .filter(name -> candidate.role(name) != Role.Whole.REFERENCE)
                .forEach(name -> change.put(name, Role.Whole.REFERENCE));
        return change;
    }

    /** Adds the global indexes that unique keys need, and those that pay for their upkeep. */
    void addIndexes() {
        candidate.sharded().forEach((name, role) -> {
            TableProfile table = problem.profiler.table(name);
            List<List<String>> indexes = new ArrayList<>(problem.uniqueIndexColumns(name, role));
            if (!indexes.isEmpty()) {
                keep(Map.of(name, role.withIndexes(indexes)), 0);
            }
            for (List<String> columns : IndexChooser.worthTrying(table, role.key(), problem.on(List.of(name)))) {
                if (!indexes.contains(columns)) {
                    indexes.add(columns);
                    if (!keep(Map.of(name, role.withIndexes(indexes)), INDEX_GAIN)) {
                        indexes.remove(columns);
                    }
                }
            }
        });
    }

    /** Gives each hashed group the default placement, unless its values are too few or too uneven for that. */
    void preferEvenHashes() {
        Map<Role.Group, Map<TableName, Role>> changes = new LinkedHashMap<>();
        candidate.sharded().forEach((table, role) -> {
            Role.Group group = role.group();
            if (group.key().startsHashed()) {
                changes.computeIfAbsent(group, unknown -> new LinkedHashMap<>())
                        .put(table, role.in(new Role.Group(group.lead(), group.key(), Placement.Kind.HASH_RANGE)));
            }
        });
        // Only boundaries from the data can fall inside one value, which is what a second field is for.
        changes.forEach((group, change) -> keep(change, group.key().fields().size() > 1 ? 1 : 1 / BOUNDARY_GAIN));
    }

    /** Makes a change if it multiplies the speed-up by at least {@code gain}. */
    private boolean keep(Map<TableName, Role> change, double gain) {
        Demand affected = problem.on(change.keySet());

        Load changed = load.replace(
                problem.simulator.load(affected, candidate::role),
                problem.simulator.load(affected, table -> change.getOrDefault(table, candidate.role(table))));
        if (changed.speedup() < gain * load.speedup()) {
            return false;
        }
        load = changed;
        change.forEach(candidate::put);
        return true;
    }
}
