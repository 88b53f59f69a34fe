package io.shardwright.sql.planner.read;

import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.NumberTypes;
import io.shardwright.sql.syntax.Expression;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The aggregates that can be made from the nodes' own, with the very type and digits that one server would give. */
final class PartialAggregates {
    /** Each of these, run over its own results, gives its result over all the rows. */
    private static final Set<String> IDEMPOTENT =
            Set.of("min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor");

    private final Analysis analysis;
    private final String alias;
    private final Map<String, String> names = new LinkedHashMap<>();

    /** @param alias what the remainder calls the nodes' results */
    PartialAggregates(Analysis analysis, String alias) {
        this.analysis = analysis;
        this.alias = alias;
    }

    /** What the nodes select. */
    List<String> columns() {
        return names.entrySet().stream()
                .map(column -> column.getKey() + " AS " + column.getValue())
                .toList();
    }

    /** What stands for the call in the remainder. Empty if it takes all the rows. */
    Optional<String> split(Expression.Call call) {
        String name = call.name().simple();
        if (!call.name().isBuiltIn(name)
                || !analysis.bindings.routines(call).isEmpty()
                || call.orderBy().isPresent()
                || call.withinGroup().isPresent()) {
            return Optional.empty();
        }
        String whole = analysis.sql(call);
        if (IDEMPOTENT.contains(name)) {
            return Optional.of("pg_catalog." + name + "(" + column(whole) + ")");
        } else if (name.equals("count") || name.equals("regr_count")) {
            return Optional.of("CAST(coalesce(" + total(whole) + ", 0) AS pg_catalog.int8)");
        } else if (!name.equals("sum") && !name.equals("avg")) {
            return Optional.empty();
        }
        Expression argument = call.arguments().items().get(0);
        return new NumberTypes(analysis)
                .of(argument)
                .map(type -> name.equals("sum") ? sum(whole, type) : average(call, analysis.sql(argument), type));
    }

    /** The sum of narrow integers is a bigint, but the sum of bigints a numeric. */
    private String sum(String whole, NumberTypes.Type type) {
        return type == NumberTypes.Type.NARROW_INTEGER ? "CAST(" + total(whole) + " AS pg_catalog.int8)" : total(whole);
    }

    /** With no row the sum is NULL, so nothing is divided by zero. */
    private String average(Expression.Call call, String argument, NumberTypes.Type type) {
        String filter = call.filter().isPresent() ? " " + call.filter().span().of(analysis.text) : "";
        String summed = type == NumberTypes.Type.FLOAT4 ? "CAST(" + argument + " AS pg_catalog.float8)" : argument;
        String sum = total("pg_catalog.sum(" + summed + ")" + filter);
        String count = total("pg_catalog.count(" + argument + ")" + filter);
        boolean exact = type == NumberTypes.Type.NARROW_INTEGER
                || type == NumberTypes.Type.BIGINT
                || type == NumberTypes.Type.NUMERIC;
        return "(" + sum + " / " + (exact ? count : "CAST(" + count + " AS pg_catalog.float8)") + ")";
    }

    private String total(String partial) {
        return "pg_catalog.sum(" + column(partial) + ")";
    }

    private String column(String partial) {
        return alias + "." + names.computeIfAbsent(partial, unused -> analysis.names.column());
    }
}
