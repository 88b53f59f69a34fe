package io.shardwright.sql.route;

import io.shardwright.core.schema.TypeCode;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.SortItem;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the code that a statement may run without calling it: casts, domains' checks, and the operators behind IN, ANY
 * and sorting. Expressions are not typed here, so the code of every type that the statement works with counts.
 */
final class ImpliedCode {
    private final Bindings bindings;
    private final CodeAnalysis analysis;
    private final Map<String, Effects> found = new LinkedHashMap<>();

    private ImpliedCode(Bindings bindings) {
        this.bindings = bindings;
        this.analysis = CodeAnalysis.of(bindings.schema());
    }

    /** The pieces that have any effect, each by the start of a sentence about it. */
    static Map<String, Effects> of(Bindings bindings) {
        ImpliedCode code = new ImpliedCode(bindings);
        if (!bindings.schema().types().isEmpty()
                || !bindings.schema().operators().isEmpty()) {
            bindings.root().node().descendants().forEach(code::node);
            bindings.sources().forEach(code::source);
        }
        return code.found;
    }

    private void source(Source source) {
        Block body = source.body();
        if (source.kind() == Source.Kind.VIEW && body != null) {
            body.node().descendants().forEach(this::node);
        } else if (source.kind() != Source.Kind.TABLE) {
            return;
        }
        for (Reference reference : source.references()) {
            Field field = reference.field();
            if (field == null) {
                // Functions such as json_populate_record make a new row of the same type.
                type(source.table().name().name());
            } else if (!isOnlyReturned(reference)) {
                field.column()
                        .ifPresent(column -> add(
                                "The type of column " + column.name() + " of "
                                        + source.table().name(),
                                analysis.type(column)));
            }
        }
    }

    private boolean isOnlyReturned(Reference reference) {
        Block root = bindings.root();
        return !root.isWrite()
                && !root.isDistinct()
                && !root.isGrouped()
                && root.orderBy().isEmpty()
                && root.items().stream()
                        .anyMatch(item -> item == reference.node() || item.expression() == reference.node());
    }

    private void node(Node node) {
        if (node instanceof Expression.Cast cast) {
            type(cast.type().name().simple());
        } else if (node instanceof Expression.Call call) {
            type(call.name().simple());
        } else if (node instanceof FromItem.FunctionTable table) {
            table.definedTypes().forEach(type -> type(type.name().simple()));
        } else if (node instanceof Expression.Special special
                && special.keyword().matches("(json|xml).*")) {
            Tokens form = Tokens.of(special.form());
            form.indexes().filter(form::isName).forEach(index -> type(form.value(index)));
        } else if (node instanceof Expression.Quantified quantified) {
            operator(quantified.operator());
        } else if (node instanceof Expression.Subquery subquery) {
            operator(subquery.operator());
        } else if (node instanceof SortItem item) {
            operator(item.using());
        }
        if (node instanceof Expression && !node.children().isEmpty()) {
            add("A cast or comparison of built-in types", analysis.type(TypeCode.BUILT_IN));
        }
    }

    private void type(String name) {
        add("The type " + name, analysis.type(name));
    }

    private void operator(@Nullable Name operator) {
        if (operator != null) {
            add("Operator " + operator.simple(), analysis.operator(operator.simple()));
        }
    }

    private void add(String subject, Effects effects) {
        if (!effects.equals(Effects.NONE)) {
            found.put(subject, effects);
        }
    }
}
