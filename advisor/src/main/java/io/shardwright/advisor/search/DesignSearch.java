package io.shardwright.advisor.search;

import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.PlacementComparison;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.judge.Constraints;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Demands;
import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Chooses groups, keys, reference tables and global indexes together.
 *
 * <p>A design follows from an order of axes: each in turn takes the tables that are still free. The search starts from
 * the order that the tables' own rankings give, moves each promising axis to the front, and keeps the move if the
 * simulation of the whole workload improves. It runs twice, with the schema as it stands and with changes allowed, and
 * asks for changes only if they are worth it.
 */
public final class DesignSearch {
    private static final int MOST_TRIALS = 12;
    private static final int BEST_KEYS_PER_TABLE = 3;
    private static final int MOST_ALTERNATIVES = 4;
    private static final double WORTH_LISTING = 1.1;
    private static final int MOST_REPAIRS = 8;

    /** What a design must gain to replace the one in hand; more if it owes the gain to global indexes. */
    private static final double GAIN = 1.03;

    private static final double GAIN_THROUGH_INDEXES = 1.2;

    /** What changes to the schema must gain to be recommended, unless they save copying a large table. */
    private static final double GAIN_THROUGH_CHANGES = 1.25;

    /** A design that shards less of the large tables' bytes dodges the question, however fast it is. */
    private static final double LEAST_SHARDED = 1 / 3.0;

    private final Problem problem;
    private final Domains domains;
    private final List<Axis> axes;
    private final Proposals proposals;
    private final List<Trial> trials = new ArrayList<>();

    /**
     * What the search found.
     *
     * @param candidate the recommended design, with the reason for each table's role
     */
    public record Result(
            CandidateDesign candidate,
            Proposal recommended,
            Optional<Proposal> interim,
            List<Proposal> alternatives,
            List<PlacementComparison> placements) {}

    private record Trial(CandidateDesign candidate, double speedup, double withoutIndexes, boolean shardsEnough) {
        boolean beats(Trial other) {
            if (shardsEnough != other.shardsEnough) {
                return shardsEnough;
            }
            return speedup > other.speedup * (withoutIndexes < other.withoutIndexes ? GAIN_THROUGH_INDEXES : GAIN);
        }
    }

    /**
     * @param candidates for each table, best first
     * @param onlyTheseKeys whether the user gave the candidates, so that no variant of them may be tried
     */
    public DesignSearch(
            Forecaster forecaster,
            Demands demands,
            Constraints constraints,
            Map<TableName, List<Candidate>> candidates,
            boolean onlyTheseKeys) {
        List<TableProfile> shardable = forecaster.samples().profiler().tables().stream()
                .filter(table -> candidates.getOrDefault(table.name(), List.of()).stream()
                        .anyMatch(judged -> !constraints.isUnusable(table, judged.key())))
                .toList();
        this.problem = new Problem(forecaster, demands, constraints, shardable);
        this.domains = new Domains(problem.profiler, problem.demand);
        this.proposals = new Proposals(problem, candidates);
        Set<Axis> found = new LinkedHashSet<>();
        for (TableProfile table : shardable) {
            if (problem.isWorthSharding(table.name())) {
                collectAxes(table, candidates.getOrDefault(table.name(), List.of()), onlyTheseKeys, found);
            }
        }
        this.axes = List.copyOf(found);
    }

    private void collectAxes(TableProfile table, List<Candidate> ranked, boolean onlyTheseKeys, Set<Axis> found) {
        boolean hasFreeKey = false;
        for (int rank = 0; rank < ranked.size(); rank++) {
            ShardKey key = ranked.get(rank).key();
            ShardKey.Field first = key.fields().get(0);
            boolean free = problem.constraints.obstacles(table, key).isEmpty();
            if (problem.isPostgres() && !onlyTheseKeys) {
                Axis shared = domains.around(table.name(), ShardKey.hashed(first.name()));
                if (shared.keys().size() > 1) {
                    found.add(shared);
                }
            }
            if (rank < BEST_KEYS_PER_TABLE || onlyTheseKeys || (free && !hasFreeKey)) {
                found.add(
                        problem.isPostgres() && key.fields().size() == 1
                                ? domains.around(table.name(), first)
                                : new Axis(Map.of(table.name(), key)));
            }
            hasFreeKey |= free;
        }
    }

    public Result run(Consumer<String> progress) {
        progress.accept("Searching for the best design");
        Trial ready = searchUntilAccepted();
        progress.accept("Searching for designs that change the schema");
        Trial changed = searchWithChanges();
        boolean savesCopies = problem.largeCopies(changed.candidate()).size()
                < problem.largeCopies(ready.candidate()).size();
        boolean worthChanges = changed.shardsEnough()
                && (!ready.shardsEnough()
                        || changed.speedup() > (savesCopies ? GAIN : GAIN_THROUGH_CHANGES) * ready.speedup());
        Trial best = worthChanges ? changed : ready;
        progress.accept("Simulating the design on up to " + Forecaster.MOST_NODES + " nodes");
        Proposal recommended = finish(best, true);
        boolean needsInterim = problem.isPostgres()
                && !recommended.isReady()
                && !ready.candidate().sharded().isEmpty();
        Optional<Proposal> interim = needsInterim && worthChanges
                ? Optional.of(finish(ready, true)).filter(Proposal::isReady)
                : Optional.empty();
        List<Proposal> alternatives = alternatives(best, interim.isPresent() ? ready : best, changed);
        return new Result(best.candidate(), recommended, interim, alternatives, proposals.placements(best.candidate()));
    }

    /** The forecast of any roles, under the work that the search judges by. */
    public Forecast forecast(Map<TableName, Role> roles) {
        return problem.forecaster.forecast(problem.demand, roles, Role.Whole.HOME, false);
    }

    /** Whatever else {@code apply} objects to in a table, the table is kept out of the next search. */
    private Trial searchUntilAccepted() {
        Set<TableName> banned = new HashSet<>();
        for (int repair = 0; ; repair++) {
            trials.clear();
            Trial best = search(new GroupBuilder(problem, false, Set.copyOf(banned), List.of()));
            if (repair == MOST_REPAIRS || !banned.addAll(proposals.refusedTables(best.candidate()))) {
                return best;
            }
        }
    }

    /** A small table keeps its unique keys by being copied, unless that costs much. */
    private Trial searchWithChanges() {
        Trial free = search(new GroupBuilder(problem, true, Set.of(), List.of()));
        List<TableName> spared = new ArrayList<>();
        free.candidate().sharded().forEach((name, role) -> {
            TableProfile table = problem.profiler.table(name);
            if (!role.inheritsKey()
                    && !problem.large.contains(table)
                    && !problem.constraints.obstacles(table, role.key()).isEmpty()) {
                spared.add(name);
            }
        });
        if (spared.isEmpty() || !problem.isPostgres()) {
            return free;
        }
        Trial sparing = search(new GroupBuilder(problem, true, Set.of(), spared));
        return sparing.shardsEnough() && GAIN_THROUGH_CHANGES * sparing.speedup() >= free.speedup() ? sparing : free;
    }

    private Trial search(GroupBuilder builder) {
        List<Axis> order = axes;
        Trial best = attempt(builder, order);
        List<Axis> promising = axes.stream()
                .sorted(Comparator.comparingDouble(axis -> -domains.served(axis)))
                .limit(MOST_TRIALS)
                .toList();
        for (Axis axis : promising) {
            List<Axis> changed = Stream.concat(Stream.of(axis), order.stream().filter(other -> !other.equals(axis)))
                    .toList();
            Trial trial = attempt(builder, changed);
            if (trial.beats(best)) {
                best = trial;
                order = changed;
            }
        }
        return best;
    }

    private Trial attempt(GroupBuilder builder, List<Axis> order) {
        CandidateDesign candidate = builder.build(order);
        Refiner refiner = new Refiner(problem, candidate);
        if (problem.isPostgres() && !candidate.sharded().isEmpty()) {
            refiner.copySmallTables(builder.banned());
        }
        double withoutIndexes = refiner.speedup();
        if (problem.isPostgres()) {
            refiner.addIndexes();
        }
        long largeBytes = problem.large.stream().mapToLong(problem::bytes).sum();
        boolean shardsEnough = !candidate.sharded().isEmpty()
                && problem.bytes(candidate.sharded().keySet()) >= LEAST_SHARDED * largeBytes;
        Trial trial = new Trial(candidate, refiner.speedup(), withoutIndexes, shardsEnough);
        trials.add(trial);
        return trial;
    }

    private Proposal finish(Trial trial, boolean withCurve) {
        if (problem.isPostgres()) {
            new Refiner(problem, trial.candidate()).preferEvenHashes();
        }
        return proposals.of(trial.candidate(), withCurve);
    }

    /** What changes to the schema would gain, and the best design for each other way to cut the largest table. */
    private List<Proposal> alternatives(Trial best, Trial interim, Trial changed) {
        List<Trial> others = new ArrayList<>();
        if (changed.shardsEnough() && changed.speedup() > GAIN * best.speedup()) {
            others.add(changed);
        }
        Set<List<Object>> cuts = new HashSet<>();
        Stream.concat(Stream.of(best, interim), others.stream()).forEach(trial -> cuts.add(cut(trial)));
        List<Trial> bestFirst = new ArrayList<>(trials);
        bestFirst.sort(Comparator.comparingDouble(trial -> -Forecaster.rounded(trial.speedup())));
        for (Trial trial : bestFirst) {
            if (others.size() < MOST_ALTERNATIVES
                    && trial.shardsEnough()
                    && trial.speedup() > WORTH_LISTING
                    && cuts.add(cut(trial))) {
                others.add(trial);
            }
        }
        return others.stream()
                .map(trial -> finish(trial, false))
                .sorted(Comparator.comparingDouble(
                        proposal -> -proposal.forecast().speedup()))
                .toList();
    }

    private List<Object> cut(Trial trial) {
        for (TableProfile table : problem.profiler.tables()) {
            if (trial.candidate().role(table.name()) instanceof Role.Sharded role) {
                return List.of(table.name(), role.key().names());
            }
        }
        return List.of();
    }
}
