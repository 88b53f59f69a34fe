package io.shardwright.advisor;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.CurrentDesign;
import io.shardwright.advisor.advice.Prediction;
import io.shardwright.advisor.advice.TableAdvice;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.judge.Constraints;
import io.shardwright.advisor.judge.KeyJudge;
import io.shardwright.advisor.judge.TradeOff;
import io.shardwright.advisor.output.Scripts;
import io.shardwright.advisor.profile.Profiler;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.search.CandidateDesign;
import io.shardwright.advisor.search.DesignSearch;
import io.shardwright.advisor.search.GivenDesign;
import io.shardwright.advisor.simulation.Demand;
import io.shardwright.advisor.simulation.Demands;
import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Samples;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Sources;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.core.design.Design;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Judges keys for each table, then searches for the best design of the whole schema. */
public final class Advisor {
    /** The largest tables get the most keys; the rest get a few, and no scaling curves once there are many. */
    private static final int CLOSELY_JUDGED_TABLES = 4;

    private static final int TABLES_WITH_CURVES = 16;
    private static final int MANY_KEYS = 14;
    private static final int SOME_KEYS = 8;
    private static final int FEW_KEYS = 3;

    private final Dataset dataset;
    private final Workload workload;
    private final Question question;
    private final Consumer<String> progress;
    private final Profiler profiler;
    private final Demands demands;
    private final Forecaster forecaster;
    private final Constraints constraints;

    private Advisor(Dataset dataset, Workload workload, Question question, Consumer<String> progress) {
        this.dataset = dataset;
        this.workload = workload;
        this.question = question;
        this.progress = progress;
        this.profiler = new Profiler(dataset);
        this.demands = new Demands(workload, profiler);
        this.forecaster =
                new Forecaster(new Samples(profiler, workload.patterns().size()), question.nodes());
        this.constraints = new Constraints(dataset);
    }

    /** @param progress is told of each step, in a short sentence */
    public static Advice advise(AdviceRequest request, Consumer<String> progress) {
        try (Dataset dataset = Sources.load(request.source(), request.options(), progress)) {
            Workload workload = Workloads.sampled(request.sampled(), dataset)
                    // Once rows are spread, the home node's own statistics are of the routers' fragments.
                    .orElseGet(() -> request.workloads().isEmpty()
                                    && request.question().current().isPresent()
                            ? Workload.NONE
                            : Workloads.read(request.workloads(), dataset, progress));
            return advise(dataset, workload, request.question(), progress);
        }
    }

    public static Advice advise(Dataset dataset, Workload workload, Question question, Consumer<String> progress) {
        if (dataset.tables().isEmpty()) {
            throw ShardwrightException.badInput(
                    dataset.origin().description() + " has no tables", "Point the advisor at the application's data.");
        }
        GivenKeys.check(dataset.tables(), question.keys());
        return new Advisor(dataset, workload, question, progress).run();
    }

    /** What a design would do under a workload. It must be one that {@code apply} accepts. */
    public static Prediction predict(Dataset dataset, Workload workload, Design design, int nodes) {
        Advisor advisor = new Advisor(dataset, workload, new Question(List.of(), nodes), step -> {});
        Map<TableName, Role> roles = GivenDesign.roles(design, advisor.profiler, advisor.constraints);
        Demand demand = advisor.demands.ofSchema(List.of());
        return new Prediction(
                advisor.forecaster.forecast(demand, roles, Role.Whole.HOME, false),
                advisor.forecaster.visits(demand, table -> roles.getOrDefault(table, Role.Whole.HOME)));
    }

    private Advice run() {
        Map<TableName, List<Candidate>> candidates = new HashMap<>();
        List<TableProfile> tables = profiler.tables();
        for (int rank = 0; rank < tables.size(); rank++) {
            candidates.put(tables.get(rank).name(), judge(tables.get(rank), rank));
        }
        DesignSearch search = new DesignSearch(
                forecaster, demands, constraints, candidates, !question.keys().isEmpty());
        DesignSearch.Result found = search.run(progress);
        return new Advice(
                dataset.origin().description(),
                dataset.target(),
                question.nodes(),
                found.recommended(),
                found.interim(),
                question.current()
                        .map(design -> CurrentDesign.beside(
                                found.interim().orElse(found.recommended()),
                                workload,
                                design,
                                search.forecast(GivenDesign.roles(design, profiler, constraints)))),
                found.alternatives(),
                tables.stream()
                        .map(table ->
                                describe(table, found.candidate(), candidates.getOrDefault(table.name(), List.of())))
                        .toList(),
                found.placements(),
                Scripts.of(found.recommended(), dataset),
                workload,
                Notes.of(dataset, workload));
    }

    private List<Candidate> judge(TableProfile table, int rank) {
        KeyJudge judge = new KeyJudge(table, demands.ofTable(table), forecaster, constraints);
        boolean withCurves = rank < TABLES_WITH_CURVES;
        String step = "Judging keys of %s (table %s of %s)"
                .formatted(table.name(), rank + 1, Words.number(dataset.tables().size()));
        progress.accept(step);
        List<ShardKey> keys = question.keys().isEmpty()
                ? judge.propose(rank < CLOSELY_JUDGED_TABLES ? MANY_KEYS : withCurves ? SOME_KEYS : FEW_KEYS)
                : GivenKeys.of(table.table(), question.keys());
        List<Candidate> judged = new ArrayList<>();
        for (ShardKey key : keys) {
            progress.accept(step + ": " + key);
            judged.add(judge.judge(key, withCurves));
        }
        judged.sort(KeyJudge.BEST_FIRST);
        return List.copyOf(judged);
    }

    private TableAdvice describe(TableProfile profile, CandidateDesign candidate, List<Candidate> candidates) {
        DataTable table = profile.table();
        Role role = candidate.role(table.name());
        return new TableAdvice(
                table.name(),
                table.rows(),
                table.loadedRows(),
                table.bytes(),
                table.arrivalOrder(),
                role instanceof Role.Sharded
                        ? TableAdvice.Role.SHARDED
                        : role == Role.Whole.REFERENCE ? TableAdvice.Role.REFERENCE : TableAdvice.Role.HOME,
                candidate.reason(table.name()),
                demands.ofTable(profile).queries().stream().allMatch(Query::assumed),
                candidates,
                TradeOff.among(candidates));
    }
}
