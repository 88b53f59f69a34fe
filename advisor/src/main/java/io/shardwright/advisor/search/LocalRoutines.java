package io.shardwright.advisor.search;

import static io.shardwright.advisor.advice.Words.percent;

import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.core.design.Design;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.locality.RoutineKeys;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Sorts the routines that the workload calls into those that keep to one key, and those that a router will refuse. */
record LocalRoutines(Problem problem, CandidateDesign candidate) {
    List<LocalFunction> declarations(Map<Role.Group, String> groupNames) {
        return calls().keySet().stream()
                .flatMap(name -> declaration(name, groupNames).stream())
                .toList();
    }

    private Optional<LocalFunction> declaration(String name, Map<Role.Group, String> groupNames) {
        RoutineKeys routine = RoutineKeys.of(name, schema()).orElse(null);
        if (routine == null) {
            return Optional.empty();
        }
        Set<LocalFunction> needed = new HashSet<>();
        for (TableName table : routine.effects().tables()) {
            if (candidate.role(table) instanceof Sharded role) {
                Map<String, String> pinned = routine.pinnedColumns(table);
                if (!pinned.keySet().containsAll(role.key().names())) {
                    return Optional.empty();
                }
                needed.add(new LocalFunction(
                        TableName.parse(name),
                        groupNames.getOrDefault(role.group(), ""),
                        role.key().names().stream()
                                .map(column -> pinned.getOrDefault(column, ""))
                                .toList()));
            } else if (candidate.role(table) == Role.Whole.HOME
                    || routine.effects().writes().contains(table)) {
                return Optional.empty();
            }
        }
        return needed.size() == 1 ? needed.stream().findFirst() : Optional.empty();
    }

    List<Finding> findings(Design design) {
        double total = Query.totalWeight(problem.demand.counted());
        List<Finding> findings = new ArrayList<>();
        calls().forEach((name, weight) -> {
            TableName routine = TableName.parse(name);
            Effects effects = schema().routines(routine).stream()
                    .map(CodeAnalysis.of(schema())::routine)
                    .reduce(Effects.NONE, Effects::plus);
            List<TableName> sharded = effects.tables().stream()
                    .filter(table -> candidate.role(table) instanceof Sharded)
                    .sorted()
                    .toList();
            boolean declared =
                    design.functions().stream().anyMatch(local -> local.name().equals(routine));
            if (!declared && (!sharded.isEmpty() || effects.isOpaque())) {
                String cause = sharded.isEmpty() ? "runs code that cannot be read" : "uses " + Words.list(sharded);
                String message =
                        "%s of the statements call %s, which a router will refuse: it %s, and would see one node's rows."
                                .formatted(percent(weight / total), name, cause);
                String remedy =
                        "Write its queries in the statement itself or, if it keeps to one key, declare it under functions.";
                findings.add(new Finding(Finding.Kind.FUNCTION, Finding.Severity.WARNING, message, remedy));
            }
        });
        return findings;
    }

    /** The weight of the statements that call each routine. */
    private Map<String, Double> calls() {
        Map<String, Double> weights = new LinkedHashMap<>();
        for (Query query : problem.demand.queries()) {
            query.pattern().routines().forEach(name -> weights.merge(name, query.weight(), Double::sum));
        }
        return weights;
    }

    private Schema schema() {
        return problem.profiler.dataset().schema();
    }
}
