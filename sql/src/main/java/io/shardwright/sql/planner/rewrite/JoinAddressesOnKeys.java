package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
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
                        Source left = addressed(analysis, equality.operands().get(0));
                        Source right = addressed(analysis, equality.operands().get(1));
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

    /** The source whose {@code ctid} an expression is, if its name is written there and so can be used again. */
    private static @Nullable Source addressed(Analysis analysis, Expression expression) {
        Field field = analysis.bindings.field(expression);
        return field != null
                        && RowAddresses.isAddress(field)
                        && expression instanceof Expression.ColumnRef column
                        && column.name().parts().size() == 2
                ? field.source()
                : null;
    }

    private static String missingKeys(Analysis analysis, Source left, Source right) {
        Table table = left.table();
        if (left == right
                || left.block() != right.block()
                || table.kind() != Table.Kind.TABLE
                || !table.name().equals(right.table().name())
                || !(analysis.context.distribution(table) instanceof Distribution.Sharded sharded)) {
            return "";
        }
        StringBuilder keys = new StringBuilder();
        for (String name : sharded.decidingColumns()) {
            Field first = left.field(name);
            Field second = right.field(name);
            if (table.column(name).filter(Column::notNull).isEmpty() || !first.agreesWith(second)) {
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
