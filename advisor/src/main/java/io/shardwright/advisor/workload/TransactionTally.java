package io.shardwright.advisor.workload;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import io.shardwright.advisor.workload.Transaction.Statement;
import io.shardwright.advisor.workload.Transaction.Use;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Counts the transactions that run the same patterns, and finds which of their fields share a value. */
final class TransactionTally {
    private static final int MOST_RUNS = 200;
    private static final double AGREEMENT = 0.9;

    private record Step(PatternTally pattern, List<Condition> conditions) {}

    private final Reservoir<List<Step>> runs;
    private final boolean handWritten;
    private double weight;

    TransactionTally(Reservoir.Room room, boolean handWritten) {
        this.runs = new Reservoir<>(room, MOST_RUNS);
        this.handWritten = handWritten;
    }

    void add(List<Run> statements, double times) {
        weight += times;
        runs.offer(
                statements.stream().mapToInt(run -> run.pattern().size()).sum(),
                () -> statements.stream()
                        .map(run -> new Step(run.pattern(), run.conditions().get()))
                        .toList());
    }

    /** The patterns must have been given their ids. */
    Transaction finish() {
        List<List<Statement>> sampled = runs.items().stream()
                .map(run -> run.stream()
                        .map(step -> new Statement(step.pattern().id(), step.conditions()))
                        .toList())
                .toList();
        boolean real = !handWritten
                && sampled.stream()
                        .flatMap(List::stream)
                        .flatMap(step -> step.conditions().stream())
                        .anyMatch(Condition::hasValue);
        List<Integer> steps = sampled.get(0).stream().map(Statement::pattern).toList();
        return new Transaction(weight, steps, sameValues(sampled), real ? sampled : List.of());
    }

    private List<Set<Use>> sameValues(List<List<Statement>> sampled) {
        List<Map<Use, Operand>> operands = sampled.stream().map(this::operands).toList();
        Set<Use> uses = new LinkedHashSet<>();
        operands.forEach(run -> uses.addAll(run.keySet()));
        List<Set<Use>> classes = new ArrayList<>();
        for (Use use : uses) {
            classes.stream()
                    .filter(known -> agree(known.iterator().next(), use, operands))
                    .findFirst()
                    .ifPresentOrElse(known -> known.add(use), () -> classes.add(new LinkedHashSet<>(Set.of(use))));
        }
        return classes.stream().filter(known -> known.size() > 1).toList();
    }

    private static boolean agree(Use first, Use second, List<Map<Use, Operand>> runs) {
        return runs.stream()
                        .filter(run -> run.containsKey(first) && run.get(first).equals(run.get(second)))
                        .count()
                >= AGREEMENT * runs.size();
    }

    /** The operand of each field that a run compares with only one. A placeholder means one value only by hand. */
    private Map<Use, Operand> operands(List<Statement> run) {
        SetMultimap<Use, Operand> all = LinkedHashMultimap.create();
        for (Statement statement : run) {
            for (int access = 0; access < statement.conditions().size(); access++) {
                for (Condition leaf :
                        statement.conditions().get(access).comparisons().toList()) {
                    if (leaf instanceof Condition.Equal equal) {
                        all.put(new Use(statement.pattern(), access, equal.field()), equal.value());
                    }
                }
            }
        }
        Map<Use, Operand> single = new LinkedHashMap<>();
        all.asMap().forEach((use, values) -> {
            Operand first = values.iterator().next();
            if (values.size() == 1
                    && (!(first instanceof Operand.Unknown unknown) || (handWritten && unknown.slot() > 0))) {
                single.put(use, first);
            }
        });
        return single;
    }
}
