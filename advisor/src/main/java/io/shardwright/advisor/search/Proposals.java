package io.shardwright.advisor.search;

import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.PlacementComparison;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.advice.Proposal.AddedColumn;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.advisor.simulation.PlacementTrial;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Turns candidate designs into proposals, with their forecasts and findings. */
record Proposals(Problem problem, Map<TableName, List<Candidate>> candidates) {
    private static final int MOST_PLACEMENT_TRIALS = 8;
    private static final int GROUPS_IN_TITLE = 3;
    private static final int LONGEST_NAME = 50;

    Proposal of(CandidateDesign candidate, boolean withCurve) {
        Design design = design(candidate);
        Forecast forecast = problem.forecaster.forecast(problem.demand, candidate.roles(), Role.Whole.HOME, withCurve);
        Function<TableName, Role> unindexed = table ->
                candidate.role(table) instanceof Sharded role ? role.withIndexes(List.of()) : candidate.role(table);
        double withoutIndexes =
                problem.simulator.load(problem.demand, unindexed).speedup();
        List<AddedColumn> added = new ArrayList<>();
        candidate
                .sharded()
                .forEach((table, role) -> role.inheritedThrough()
                        .ifPresent(key ->
                                added.add(new AddedColumn(table, role.firstField(), key.target(), key.columns()))));
        return new Proposal(
                title(candidate),
                design,
                forecast,
                Forecaster.rounded(withoutIndexes),
                added,
                new DesignFindings(problem, candidate, design, forecast).all(candidates));
    }

    private String title(CandidateDesign candidate) {
        List<String> keys = groups(candidate).entrySet().stream()
                .map(group -> Words.list(group.getValue().keySet()) + " by "
                        + String.join(
                                " + ",
                                Proposal.commonKey(group.getValue().values()).names()))
                .toList();
        return keys.isEmpty()
                ? "nothing sharded"
                : String.join("; ", keys.subList(0, Math.min(GROUPS_IN_TITLE, keys.size())))
                        + (keys.size() > GROUPS_IN_TITLE ? "; ..." : "");
    }

    /** The tables to keep out of groups and copies, because {@code apply} would refuse them there. */
    Set<TableName> refusedTables(CandidateDesign candidate) {

        Set<TableName> refused = new HashSet<>();
        problem.constraints.refusals(design(candidate)).stream()
                .flatMap(obstacle -> obstacle.table().stream())
                .forEach(table -> {
                    refused.add(table);
                    if (!(candidate.role(table) instanceof Sharded)) {
                        // It was not sharded, so it is in the way of a sharded table that it refers or belongs to.
                        problem.foreignKeys.from(table).forEach(link -> refused.add(link.parent()));
                        problem.foreignKeys.to(table).forEach(link -> refused.add(link.child()));
                    }
                });
        return refused;
    }

    List<PlacementComparison> placements(CandidateDesign candidate) {

        return groupNames(candidate).entrySet().stream()
                .limit(MOST_PLACEMENT_TRIALS)
                .map(entry -> new PlacementComparison(
                        entry.getValue(),
                        entry.getKey().lead(),
                        PlacementTrial.run(problem.forecaster.samples(), entry.getKey(), problem.simulator.nodes())))
                .filter(comparison -> !comparison.entries().isEmpty())
                .toList();
    }

    private Design design(CandidateDesign candidate) {
        List<GroupDesign> groups = new ArrayList<>();
        Map<Role.Group, String> names = groupNames(candidate);
        groups(candidate).forEach((group, tables) -> {
            Placement placement = problem.isPostgres()
                    ? Placement.of(group.placement())
                    : Placement.defaultFor(group.key().startsHashed());
            groups.add(new GroupDesign(names.getOrDefault(group, ""), placement, tables, List.of(), List.of()));
        });
        List<IndexDesign> indexes = new ArrayList<>();
        Set<String> indexNames = new HashSet<>();
        candidate.sharded().forEach((table, role) -> {
            for (List<String> columns : role.indexes()) {
                boolean unique = problem.uniqueIndexColumns(table, role).contains(columns);
                String name = unused(table.name() + "_by_" + String.join("_", columns), indexNames);
                indexes.add(new IndexDesign(name, table, columns, unique, IndexDesign.Mode.SYNC));
            }
        });

        return new Design(
                groups, candidate.references(), indexes, new LocalRoutines(problem, candidate).declarations(names));
    }

    /** Those with the most data first. */
    private Map<Role.Group, Map<TableName, ShardKey>> groups(CandidateDesign candidate) {
        Map<Role.Group, Map<TableName, ShardKey>> groups = new LinkedHashMap<>();
        candidate
                .sharded()
                .forEach((table, role) -> groups.computeIfAbsent(role.group(), group -> new LinkedHashMap<>())
                        .put(table, role.key()));
        return groups.entrySet().stream()
                .sorted(Comparator.comparingLong(
                        group -> -problem.bytes(group.getValue().keySet())))
                .collect(Collectors.toMap(
                        Map.Entry::getKey, Map.Entry::getValue, (first, second) -> first, LinkedHashMap::new));
    }

    /** A group is named for the table that its key identifies, or else for its largest. */
    private Map<Role.Group, String> groupNames(CandidateDesign candidate) {
        Set<String> taken = new HashSet<>();
        Map<Role.Group, String> names = new LinkedHashMap<>();
        groups(candidate).forEach((group, tables) -> {
            TableName root = tables.entrySet().stream()
                    .filter(member -> problem.profiler
                            .table(member.getKey())
                            .isDeclaredUnique(member.getValue().names()))
                    .map(Map.Entry::getKey)
                    .min(Comparator.comparingInt(
                            table -> -problem.foreignKeys.to(table).size()))
                    .orElse(group.lead());
            names.put(group, unused(root.name(), taken));
        });
        return names;
    }

    private static String unused(String wish, Set<String> taken) {
        String plain = wish.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "_");
        String stem = plain.matches("[a-z].*") ? plain : "t" + plain;
        stem = stem.substring(0, Math.min(LONGEST_NAME, stem.length()));
        String name = stem;
        for (int number = 2; !taken.add(name); number++) {
            name = stem + "_" + number;
        }
        return name;
    }
}
