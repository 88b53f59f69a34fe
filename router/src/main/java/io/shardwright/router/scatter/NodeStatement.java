package io.shardwright.router.scatter;

import com.google.common.primitives.Ints;
import io.shardwright.router.statement.Request;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.SqlText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** A plan's SQL made ready for one node. Gaps become parameters that follow the client's own. */
final class NodeStatement {
    private static final int TIMESTAMPTZ = 1184;

    private final StringBuilder sql = new StringBuilder();
    private final List<Integer> types;
    private final List<Value> values;
    private final IntFunction<Shipment> earlierRows;
    private final Supplier<String> now;
    private final Map<SqlText.Part, String> filled = new HashMap<>();

    /** @param earlierRows gives the rows of a step, by its index */
    NodeStatement(Request request, IntFunction<Shipment> earlierRows, Supplier<String> now) {
        this.types = new ArrayList<>(Ints.asList(request.parameterTypes()));
        this.values = new ArrayList<>(request.values());
        this.earlierRows = earlierRows;
        this.now = now;
    }

    NodeStatement append(String text) {
        sql.append(text);
        return this;
    }

    NodeStatement append(SqlText text) {
        for (SqlText.Part part : text.parts()) {
            sql.append(part instanceof SqlText.Text plain ? plain.sql() : filled.computeIfAbsent(part, this::fill));
        }
        return this;
    }

    private String fill(SqlText.Part gap) {
        return gap instanceof SqlText.Rows rows
                ? earlierRows.apply(rows.step()).subquery(this)
                : parameter(TIMESTAMPTZ, Value.text(now.get()));
    }

    /** Adds a parameter, and gives the SQL that refers to it. */
    String parameter(int type, Value value) {
        types.add(type);
        values.add(value);
        return "($" + types.size() + ")";
    }

    String sql() {
        return sql.toString();
    }

    /** In the home node's OIDs. */
    int[] types() {
        return Ints.toArray(types);
    }

    List<Value> values() {
        return values;
    }
}
