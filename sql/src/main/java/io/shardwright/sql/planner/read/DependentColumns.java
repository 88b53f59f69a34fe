package io.shardwright.sql.planner.read;

import com.google.common.collect.Sets;
import io.shardwright.core.schema.Column;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.QueryBody;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Keeps a GROUP BY valid once its table is replaced by gathered rows.
 *
 * <p>A query grouped by a table's primary key may use the table's other columns. Gathered rows have no primary key, so
 * those columns join the GROUP BY, where they change no group.
 */
final class DependentColumns {
    /** Types that cannot be grouped by, and whose text form is exact. */
    private static final Set<String> WITHOUT_EQUALITY = Set.of(
            "json", "_json", "xml", "_xml", "jsonpath", "point", "line", "lseg", "box", "path", "polygon", "circle");

    private DependentColumns() {}

    static boolean isGroupedByPrimaryKey(Analysis analysis, Source source) {
        Block block = source.block();
        if (source.kind() != Source.Kind.TABLE || block.groupBy().isEmpty()) {
            return false;
        }
        Set<Field> grouped = inEverySet(analysis, block, block.groupBy());
        return source.table()
                .primaryKey()
                .filter(key -> key.columns().stream().map(source::field).allMatch(grouped::contains))
                .isPresent();
    }

    /** The fields that all the grouping sets of some items of GROUP BY have. */
    private static Set<Field> inEverySet(Analysis analysis, Block block, List<? extends Node> items) {
        Set<Field> fields = new HashSet<>();
        for (Node item : items) {
            if (item instanceof Expression.Row row) {
                fields.addAll(inEverySet(analysis, block, row.fields()));
            } else if (item instanceof Expression.Special sets && sets.keyword().equals("grouping sets")) {
                sets.children().stream()
                        .map(set -> inEverySet(analysis, block, List.of(set)))
                        .reduce(Sets::intersection)
                        .ifPresent(fields::addAll);
            } else {
                fields.addAll(analysis.colocation.fields(block, List.of((Expression) item)));
            }
        }
        return fields;
    }

    static boolean hasEquality(Field field) {
        return field.column()
                .map(Column::baseType)
                .filter(WITHOUT_EQUALITY::contains)
                .isEmpty();
    }

    /** The dependent fields that must be grouped by their text. */
    static Set<Field> withoutEquality(Analysis analysis, Fragment fragment) {
        return fragment.sources.stream()
                .filter(source -> isGroupedByPrimaryKey(analysis, source))
                .flatMap(source -> source.fields().stream())
                .filter(field -> !hasEquality(field))
                .collect(Collectors.toCollection(HashSet::new));
    }

    static String asText(String sql) {
        return "CAST(" + sql + " AS pg_catalog.text)";
    }

    /** @param gathered the remainder's names of the fields */
    static void addToGroupBy(
            Remainder remainder, Fragment fragment, List<Reference> references, Map<Field, String> gathered) {
        Block block = fragment.block;
        if (block.groupBy().isEmpty()) {
            return;
        }
        QueryBody.Select select = block.select().orElseThrow();
        Set<Field> fields = new LinkedHashSet<>();
        for (Reference reference : references) {
            if (!select.from()
                    .span()
                    .through(select.groupBy().span())
                    .contains(reference.node().span())) {
                fields.addAll(
                        reference.field() != null
                                ? List.of(reference.field())
                                : reference.sources().get(0).fields());
            }
        }
        remainder.analysis.colocation.fields(block, block.groupBy()).forEach(fields::remove);
        for (Field field : fields) {
            String sql = gathered.get(field);
            if (sql != null) {
                addToGroupBy(remainder, field.source(), hasEquality(field) ? sql : asText(sql));
            }
        }
    }

    static void addToGroupBy(Remainder remainder, Source source, String sql) {
        if (isGroupedByPrimaryKey(remainder.analysis, source)) {
            remainder.edits.insert(
                    source.block().select().orElseThrow().groupBy().span().end(), ", " + sql);
        }
    }
}
