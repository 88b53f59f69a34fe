package io.shardwright.sql.bind;

import io.shardwright.core.schema.Routine;
import io.shardwright.sql.bind.Reference.Kind;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.LiteralKind;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Binds the expressions of one block in one scope. */
final class ExpressionBinder {
    private static final Set<String> JSON_AGGREGATES = Set.of("json_arrayagg", "json_objectagg");

    private final Binder binder;
    private final Bindings bindings;
    private final Block block;
    private final Scope scope;
    private final Map<String, Integer> outputsByName = new HashMap<>();

    ExpressionBinder(Binder binder, Block block, Scope scope) {
        this.binder = binder;
        this.bindings = binder.bindings();
        this.block = block;
        this.scope = scope;
    }

    void bindAll(List<? extends Node> nodes) {
        nodes.forEach(this::bind);
    }

    void bind(Node node) {
        if (node instanceof Expression.ColumnRef column) {
            Reference reference = scope.resolve(column);
            if (reference != null) {
                record(reference);
            }
            if (reference != null
                    && reference.kind() == Kind.UNCERTAIN
                    && column.name().parts().size() > 1) {
                block.calls.add(column); // t.f may mean f(t)
            }
        } else if (node instanceof Expression.Star star) {
            wholeRow(star, Kind.ROW);
        } else if (node instanceof Expression.Row row) {
            for (Expression field : row.fields()) {
                if (field instanceof Expression.Star star) {
                    wholeRow(star, Kind.EXPANDED_ROW);
                } else {
                    bind(field);
                }
            }
        } else if (node instanceof Expression.Subquery subquery) {
            if (subquery.operand() != null) {
                bind(subquery.operand());
            }
            Block inner = binder.bind(subquery.query(), block, scope);
            inner.holder = subquery;
            block.subqueries.add(inner);
        } else if (!(node instanceof TypeName)) {
            bindAll(node.children());
            noteCode(node);
        }
    }

    private void noteCode(Node node) {
        if (node instanceof Expression.Call call) {
            block.calls.add(call);
            if (call.over() != null) {
                block.windowCalls.add(call);
            } else if (isAggregate(call)) {
                Block owner = aggregationLevel(call);
                owner.aggregates.add(call);
                owner.aggregatedFromInside |= owner != block;
            }
        } else if (node instanceof Expression.Special || node instanceof Expression.Field) {
            block.calls.add((Expression) node);
        } else if (node instanceof Expression.Operation operation
                && !bindings.schema().operators(operation.operator().simple()).isEmpty()) {
            block.calls.add(operation);
        }
    }

    private boolean isAggregate(Expression.Call call) {
        String name = call.name().simple();
        return call.star()
                || call.distinct()
                || call.orderBy().isPresent()
                || call.withinGroup().isPresent()
                || call.filter().isPresent()
                || (call.name().isBuiltIn(name)
                        && (bindings.schema().builtIns().aggregates().contains(name) || JSON_AGGREGATES.contains(name)))
                || bindings.routines(call).stream().anyMatch(routine -> routine.kind() == Routine.Kind.AGGREGATE);
    }

    /** An aggregate belongs to the innermost query whose columns it uses. */
    private Block aggregationLevel(Expression.Call call) {
        return bindings.referencesIn(call).stream()
                .map(reference -> reference.sources().get(0).block())
                .max(Comparator.comparingInt(Block::depth))
                .orElse(block);
    }

    private void wholeRow(Expression.Star star, Kind kind) {
        Exposed.Range range = star.qualifier().isEmpty() ? null : scope.range(star.qualifier());
        if (range != null) {
            record(Scope.wholeRow(kind, star, range));
        }
    }

    void record(Reference reference) {
        if (reference.kind() != Kind.STAR && reference.kind() != Kind.USING) {
            bindings.references.put(reference.node(), reference);
        }
        int outermost = block.depth();
        for (Source source : reference.sources()) {
            source.references.add(reference);
            outermost = Math.min(outermost, source.block().depth());
        }
        for (Block inner = block; inner != null && inner.depth() > outermost; inner = inner.parent()) {
            inner.outerReferences.add(reference);
        }
    }

    /** Binds a condition, and cuts it at each AND. */
    List<Conjunct> conjuncts(List<Expression> conditions) {
        List<Conjunct> conjuncts = new ArrayList<>();
        for (Expression condition : conditions) {
            if (condition instanceof Expression.Logical and && and.connective() == Expression.Connective.AND) {
                conjuncts.addAll(conjuncts(and.operands()));
                continue;
            }
            bind(condition);
            Conjunct conjunct = new Conjunct(block, condition);
            conjunct.references.addAll(bindings.referencesIn(condition));
            if (condition instanceof Expression.Operation equals && equals.isBinary("=")) {
                Bindings.pairs(equals.operands().get(0), equals.operands().get(1))
                        .forEach(pair -> conjunct.equate(bindings.field(pair.get(0)), bindings.field(pair.get(1))));
            }
            block.conjuncts.add(conjunct);
            conjuncts.add(conjunct);
        }
        return conjuncts;
    }

    void selectList(List<SelectItem> items) {
        for (SelectItem item : items) {
            Expression expression = item.expression();
            if (expression instanceof Expression.Star star) {
                expand(star, star.qualifier());
                continue;
            }
            bind(expression);
            String name = item.outputName().orElse(null);
            if (name == null || Bindings.isStar(expression)) {
                block.open = true;
            } else {
                output(Output.of(name, expression, bindings.field(expression)));
            }
        }
    }

    void expand(Node star, List<String> qualifier) {
        List<Visible> columns = new ArrayList<>();
        List<Source> open = new ArrayList<>();
        List<Source> all = block.sources;
        if (qualifier.isEmpty()) {
            for (Exposed item : scope.items()) {
                columns.addAll(item.columns());
                open.addAll(item.open());
            }
        } else {
            Exposed.Range range = scope.range(qualifier);
            if (range == null) {
                block.open = true;
                return;
            }
            columns.addAll(range.columns());
            all = range.sources();
            open.addAll(range.open() ? all : List.of());
        }
        bindings.expansions.put(star, new Bindings.Expansion(columns, open.isEmpty() && areNameable(columns)));
        if (!open.isEmpty()) {
            record(new Reference(Kind.UNCERTAIN, star, List.copyOf(all), null));
            block.open = true;
        }
        for (Visible column : columns) {
            record(Reference.to(Kind.STAR, star, column.field()));
            output(Output.of(column.name(), null, column.field()));
        }
    }

    private boolean areNameable(List<Visible> columns) {
        Set<String> spellings = new HashSet<>();
        return !columns.isEmpty()
                && columns.stream()
                        .allMatch(column -> spellings.add(column.sql())
                                && (!column.qualifier().isEmpty() || isUnambiguous(column.name())));
    }

    private boolean isUnambiguous(String name) {
        return scope.items().stream()
                        .flatMap(item -> item.columns().stream())
                        .filter(column -> column.name().equals(name))
                        .count()
                == 1;
    }

    /** After a star of unknown width, outputs have names but no positions. */
    private void output(Output output) {
        outputsByName.putIfAbsent(output.name(), block.open ? Block.UNKNOWN_OUTPUT : block.outputs.size());
        if (!block.open) {
            block.outputs.add(output);
        }
    }

    void noteOutputs() {
        for (int index = 0; index < block.outputs.size(); index++) {
            outputsByName.putIfAbsent(block.outputs.get(index).name(), index);
        }
    }

    /** In ORDER BY and DISTINCT ON a bare name means an output before it means a column. */
    void sortItem(Expression item) {
        if (!namesOutput(item)) {
            bind(item);
        }
    }

    /** In GROUP BY it is the other way round. */
    void groupItem(Expression item) {
        if (Block.isGroupingSet(item) || (item instanceof Expression.Row row && !Bindings.hasStar(row))) {
            item.children().forEach(child -> groupItem((Expression) child));
        } else if ((item instanceof Expression.ColumnRef column
                        && scope.ownColumn(column.name().simple()) != null)
                || !namesOutput(item)) {
            bind(item);
        } else if (item instanceof Expression.ColumnRef
                && scope.items().stream().anyMatch(exposed -> !exposed.open().isEmpty())) {
            block.outputsNamed.put(item, Block.UNKNOWN_OUTPUT);
        }
    }

    private boolean namesOutput(Expression item) {
        Integer output = null;
        if (item instanceof Expression.Literal literal && literal.kind() == LiteralKind.INTEGER) {
            int index = Integer.parseInt(literal.value()) - 1;
            output = index < block.outputs.size() ? index : Block.UNKNOWN_OUTPUT;
        } else if (item instanceof Expression.ColumnRef column
                && column.name().parts().size() == 1) {
            output = outputsByName.get(column.name().simple());
        }
        if (output != null) {
            block.outputsNamed.put(item, output);
        }
        return output != null;
    }
}
