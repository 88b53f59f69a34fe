package io.shardwright.sql.planner.read;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.prune.Ties;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Carries filters over to gathered sources: from {@code a.x = b.x AND a.x = 1} follows {@code b.x = 1}. If the rows that
 * {@code x} joins lie together, then from {@code a.y = 1} follows {@code b.x IN (SELECT a.x FROM a WHERE a.y = 1)}.
 */
final class ImpliedFilters {
    private ImpliedFilters() {}

    static Set<String> of(Analysis analysis, Fragment fragment) {
        Set<String> filters = new LinkedHashSet<>();
        boolean alone = fragment.sources.size() == 1;
        for (Source source : fragment.sources) {
            boolean nameable = !source.isOpen()
                    && source.fields().stream().map(Field::name).distinct().count()
                            == source.fields().size()
                    && (alone || !(source.name().isEmpty() || source.isRenamed()));
            if (nameable && source.nullDepth() == fragment.inputs.get(0).nullDepth()) {
                String qualifier = alone ? "" : Quoting.identifier(source.name()) + ".";
                source.fields().forEach(field -> add(analysis, fragment, field, qualifier, filters));
                filters.addAll(semiJoins(analysis, source, qualifier, fragment.sources));
            }
        }
        return filters;
    }

    /** The filters that are about one table alone, and that any node can evaluate for its rows. */
    static List<String> own(Analysis analysis, Source table) {
        return ownFilters(analysis, table)
                .map(filter -> "(" + analysis.sql(Objects.requireNonNull(filter.expression())) + ")")
                .toList();
    }

    private static Stream<Conjunct> ownFilters(Analysis analysis, Source table) {
        return table.filters().stream()
                .filter(filter -> !filter.seesNullsFor(table)
                        && filter.references().stream()
                                .allMatch(reference -> reference.kind() == Reference.Kind.COLUMN
                                        && reference.sources().equals(List.of(table)))
                        && isPortable(analysis, filter.expression()));
    }

    /** @param seen the sources that are read with it, or that have led to it */
    private static List<String> semiJoins(Analysis analysis, Source source, String qualifier, Set<Source> seen) {
        Ties ties = analysis.partNeeds.ties();
        List<String> filters = new ArrayList<>();
        Set<Source> visited = new HashSet<>(seen);
        for (Ties.Tie tie : ties.direct(source)) {
            Source other = tie.to().source();
            if (other.block() == source.block() && isPlainTable(analysis, other) && visited.add(other)) {
                // The filters on the joined column itself are restated as they are.
                boolean tells =
                        ownFilters(analysis, other).anyMatch(filter -> !isOnlyAbout(analysis, filter, tie.to()));
                List<String> conditions = new ArrayList<>(tells ? own(analysis, other) : List.of());
                Set<Source> behind = new HashSet<>(visited);
                ties.direct(source).forEach(sibling -> behind.add(sibling.to().source()));
                conditions.addAll(semiJoins(analysis, other, Quoting.identifier(other.name()) + ".", behind));
                if (!conditions.isEmpty()) {
                    filters.add(qualifier + Quoting.identifier(tie.from().name()) + " IN (SELECT "
                            + tie.to().sql() + " FROM " + analysis.sql(other.item()) + " WHERE "
                            + String.join(" AND ", conditions) + ")");
                }
            }
        }
        return filters;
    }

    private static boolean isPlainTable(Analysis analysis, Source source) {
        Needs needs = analysis.partNeeds.of(source);
        return !source.isRenamed()
                && !needs.has(Needs.Mark.UNREPEATABLE)
                && !needs.has(Needs.Mark.HOME)
                && !(source.block().isWrite() && source.block().target() == source);
    }

    private static void add(Analysis analysis, Fragment fragment, Field field, String qualifier, Set<String> filters) {
        Block body = field.source().body();
        for (Field origin : analysis.partNeeds.restrictions().flows().origins(field)) {
            boolean inside = fragment.sources.contains(origin.source())
                    || (body != null && body.encloses(origin.source().block()));
            if (!inside && areInterchangeable(field, origin)) {
                origin.source().filters().stream()
                        .filter(filter -> isOnlyAbout(analysis, filter, origin))
                        .forEach(filter -> filters.add(restate(filter, qualifier + Quoting.identifier(field.name()))));
            }
        }
    }

    /** Equal numerics, and equal values of char(n), can still be told apart by their text. */
    private static boolean areInterchangeable(Field field, Field origin) {
        Column first = field.column().orElseThrow();
        Column second = origin.column().orElseThrow();
        return first.baseType().equals(second.baseType())
                && first.collation().equals(second.collation())
                && first.keyType()
                        .filter(type -> type != KeyType.NUMERIC && type != KeyType.BPCHAR)
                        .isPresent();
    }

    private static boolean isOnlyAbout(Analysis analysis, Conjunct filter, Field origin) {
        return filter.references().stream().allMatch(reference -> reference.field() == origin)
                && isPortable(analysis, filter.expression())
                && analysis.partNeeds.restrictions().constrains(filter, origin);
    }

    private static boolean isPortable(Analysis analysis, @Nullable Expression expression) {
        if (expression == null || !analysis.bindings.subqueriesIn(expression).isEmpty()) {
            return false;
        }
        Needs needs = analysis.partNeeds.in(expression);
        return analysis.colocation.isReplicated(needs) && !needs.has(Needs.Mark.VOLATILE);
    }

    private static String restate(Conjunct filter, String column) {
        Edits edits = new Edits(filter.block().text());
        for (Reference reference : filter.references()) {
            edits.replace(reference.node().span(), column);
        }
        return "(" + edits.render(Objects.requireNonNull(filter.expression()).span()) + ")";
    }
}
