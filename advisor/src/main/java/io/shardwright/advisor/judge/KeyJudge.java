package io.shardwright.advisor.judge;

import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Candidate.HotKey;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Conditions;
import io.shardwright.advisor.simulation.Demand;
import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.advisor.simulation.KeyedRows;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.advisor.simulation.Use;
import io.shardwright.advisor.source.Target;
import io.shardwright.advisor.workload.Operation;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.placement.Placement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Judges keys for one table by itself: the other tables of its statements are left out of the simulation. */
public final class KeyJudge {
    /** By speed-up. Among keys that tie, the one that needs no change, scatters least, and is plainest. */
    public static final Comparator<Candidate> BEST_FIRST = Comparator.comparingDouble(
                    (Candidate candidate) -> -candidate.speedup())
            .thenComparing(candidate -> count(candidate, Finding.Severity.OBSTACLE) > 0)
            .thenComparingLong(
                    candidate -> -Math.round(10 * candidate.forecast().reach().single()))
            .thenComparingLong(candidate -> count(candidate, Finding.Severity.WARNING))
            .thenComparingInt(candidate -> candidate.key().fields().size())
            .thenComparing(candidate -> !candidate.key().startsHashed());

    private final TableProfile table;
    private final Demand demand;
    private final Forecaster forecaster;
    private final Constraints constraints;
    private final KeyProposer proposer;

    /** @param demand the statements that use the table */
    public KeyJudge(TableProfile table, Demand demand, Forecaster forecaster, Constraints constraints) {
        this.table = table;
        this.demand = demand;
        this.forecaster = forecaster;
        this.constraints = constraints;
        this.proposer = new KeyProposer(table, demand);
    }

    /** The group of a key that is judged on a map balanced by the table's rows, where there are enough to do so. */
    public static Role.Group balancedGroup(TableProfile lead, ShardKey key) {
        boolean byRows = lead.table().loadedRows() >= KeyProposer.FEWEST_TELLING_ROWS;
        Placement.Kind kind = byRows
                ? Placement.Kind.RANGE
                : Placement.defaultFor(key.startsHashed()).kind();
        return new Role.Group(lead.name(), key, kind);
    }

    public List<ShardKey> propose(int most) {
        return proposer.propose(most).stream()
                .filter(key -> !constraints.isUnusable(table, key))
                .toList();
    }

    public Candidate judge(ShardKey key, boolean withCurve) {
        List<Finding> findings = new ArrayList<>(constraints.obstacles(table, key));
        String lead = key.names().get(0);
        double presence = share(
                use -> true,
                use -> use.inserts() || Conditions.mentions(use.access().condition(), lead));
        double keyChanges = share(use -> use.access().operation() == Operation.UPDATE, use -> use.changes(key.names()));
        if (constraints.isUnusable(table, key)) {
            Forecast unsharded =
                    forecaster.forecast(demand, Map.of(table.name(), Role.Whole.HOME), Role.Whole.IGNORED, false);
            Forecast none = new Forecast(
                    0, unsharded.curve(), unsharded.nodes(), new Forecast.Reach(0, 0, 1, 0), unsharded.patterns(), 0);
            return new Candidate(
                    key, table.profile(key.names()), 0, presence, keyChanges, 1, List.of(), List.of(), none, findings);
        }
        Sharded role = new Sharded(balancedGroup(table, key), key);
        KeyedRows rows = forecaster.samples().rows(table.name(), key);
        Forecast forecast = forecaster.forecast(demand, Map.of(table.name(), role), Role.Whole.IGNORED, withCurve);
        Forecaster.Inserts inserts = forecaster.inserts(table.name(), role);
        List<HotKey> hotKeys = HotKeys.find(table, table.field(lead), demand.counted());
        findings.addAll(new DataFindings(table, key, rows, forecast, inserts, proposer.splitter(lead)).all());
        TrafficFindings.mutable(keyChanges).ifPresent(findings::add);
        TrafficFindings.hotKey(hotKeys, table.distinctValues(lead) > 0.7 * table.rows())
                .ifPresent(findings::add);
        TrafficFindings.scatter(forecast.patterns(), scatterRemedy(role, forecast))
                .ifPresent(findings::add);
        TrafficFindings.spanning(forecast).ifPresent(findings::add);
        findings.sort(Comparator.comparing(Finding::severity));
        return new Candidate(
                key,
                table.profile(key.names()),
                rows.monotonicity(),
                presence,
                keyChanges,
                inserts.hottestShare(),
                inserts.heat(),
                hotKeys,
                forecast,
                findings);
    }

    private String scatterRemedy(Sharded role, Forecast forecast) {
        String remedy = "Add an equality on " + role.firstField() + " where the application knows it";
        Optional<String> index = IndexChooser.worthTrying(table, role.key(), demand).stream()
                .flatMap(columns -> indexRemedy(role, columns, forecast).stream())
                .findFirst();
        return remedy + "; " + index.orElse("otherwise a local index keeps each node's part cheap") + ".";
    }

    private Optional<String> indexRemedy(Sharded role, List<String> columns, Forecast forecast) {
        Sharded indexed = role.withIndexes(List.of(columns));
        double speedup = Forecaster.rounded(forecaster
                .simulator()
                .load(demand, name -> name.equals(table.name()) ? indexed : Role.Whole.IGNORED)
                .speedup());
        String what = forecaster.samples().target() == Target.POSTGRES
                ? "a global index on "
                : "a lookup collection that is sharded by ";
        return speedup > forecast.speedup()
                ? Optional.of(what + Words.list(columns) + " would raise the speed-up to " + Words.times(speedup))
                : Optional.empty();
    }

    /** By weight, among the statements with an access of one kind, those in which every such access has a property. */
    private double share(Predicate<Use> kind, Predicate<Use> property) {
        double all = 0;
        double having = 0;
        for (Query query : demand.counted()) {
            List<Use> uses = query.usesOf(table.name()).stream().filter(kind).toList();
            all += uses.isEmpty() ? 0 : query.weight();
            having += !uses.isEmpty() && uses.stream().allMatch(property) ? query.weight() : 0;
        }
        return all == 0 ? 0 : having / all;
    }

    private static long count(Candidate candidate, Finding.Severity severity) {
        return candidate.findings().stream()
                .filter(finding -> finding.severity() == severity)
                .count();
    }
}
