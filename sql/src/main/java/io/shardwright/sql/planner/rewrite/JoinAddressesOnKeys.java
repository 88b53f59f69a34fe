package io.shardwright.sql.planner.rewrite;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.RowAddresses;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Spells out that two rows of a table with one address are one row, and so have one key. Hibernate joins so in a bulk
 * update. It does not hold for a partitioned table, and a NULL key would equal nothing.
 *
 * <pre>
 * UPDATE t SET ... FROM t a JOIN u ON ... WHERE t.ctid = a.ctid
 * UPDATE t SET ... FROM t a JOIN u ON ... WHERE t.key = a.key AND t.ctid = a.ctid
 * </pre>
 */
final class JoinAddressesOnKeys {
    private JoinAddressesOnKeys() {}

    static Optional<String> apply(Analysis analysis) {
        for (Block block : analysis.ownBlocks()) {
            for (Source source : block.sources()) {
                for (Conjunct filter : source.filters()) {
                    if (filter.expression() instanceof Expression.Operation equality && equality.isBinary("=")) {
                        Field left = addressed(analysis, equality.operands().get(0));
                        Field right = addressed(analysis, equality.operands().get(1));
                        String keys = left == null || right == null ? "" : missingKeys(analysis, left, right);
                        if (!keys.isEmpty()) {
                            Edits edits = new Edits(analysis.text);
                            edits.replace(
                                    equality.span(), keys + equality.span().of(analysis.text));
                            return edits.result(analysis.bindings);
                        }
                    }
                }
            }
        }
        return Optional.empty();
    }

    /** The address that an expression is, if the name of its source is written there and so can be used again. */
    private static @Nullable Field addressed(Analysis analysis, Expression expression) {
        Field field = analysis.bindings.field(expression);
        return field != null
                        && RowAddresses.isAddress(field)
                        && expression instanceof Expression.ColumnRef column
                        && column.name().parts().size() == 2
                ? field
                : null;
    }

    private static String missingKeys(Analysis analysis, Field left, Field right) {
        if (left == right
                || left.source().block() != right.source().block()
                || !RowAddresses.areOfOneTable(left, right)) {
            return "";
        }
        StringBuilder keys = new StringBuilder();
        for (Field first : RowAddresses.keyBeside(analysis, left)) {
            Field second = right.source().fields().get(first.index());
            if (!first.agreesWith(second)) {
                return "";
            } else if (!areJoined(first, second)) {
                keys.append(first.sql()).append(" = ").append(second.sql()).append(" AND ");
            }
        }
        return keys.toString();
    }

    private static boolean areJoined(Field first, Field second) {
        List<Conjunct.Equality> either =
                List.of(new Conjunct.Equality(first, second), new Conjunct.Equality(second, first));
        return Stream.of(first, second)
                .flatMap(field -> field.source().filters().stream())
                .flatMap(filter -> filter.equalities().stream())
                .anyMatch(either::contains);
    }
}
