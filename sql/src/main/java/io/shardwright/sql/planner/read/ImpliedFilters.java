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
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;

/** Carries filters over to gathered sources: from {@code a.x = b.x AND a.x = 1} follows {@code b.x = 1}. */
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
            }
        }
        return filters;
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
        Expression expression = filter.expression();
        if (expression == null
                || !filter.references().stream().allMatch(reference -> reference.field() == origin)
                || !analysis.bindings.subqueriesIn(expression).isEmpty()) {
            return false;
        }
        Needs needs = analysis.partNeeds.in(expression);
        return analysis.partNeeds.restrictions().constrains(filter, origin)
                && analysis.colocation.isReplicated(needs)
                && !needs.has(Needs.Mark.VOLATILE);
    }

    private static String restate(Conjunct filter, String column) {
        Edits edits = new Edits(filter.block().text());
        for (Reference reference : filter.references()) {
            edits.replace(reference.node().span(), column);
        }
        return "(" + edits.render(Objects.requireNonNull(filter.expression()).span()) + ")";
    }
}
