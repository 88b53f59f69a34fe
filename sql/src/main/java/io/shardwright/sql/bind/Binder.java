package io.shardwright.sql.bind;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem.JoinType;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.With;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Resolves the names in one text by PostgreSQL's rules of scope. */
record Binder(Bindings bindings, String text, boolean inView) {
    /** Views multiply a statement's size, so what they add is limited apart from the parser's limits. */
    private static final int MOST_BLOCKS_WITH_VIEWS = 20_000;

    private static final int DEEPEST_VIEW = 200;

    Block bind(Node node, @Nullable Block parent, Scope scope) {
        Block block = start(node, parent);
        fill(block, scope);
        return block;
    }

    Block bindView(Table view, Block parent) {
        if (parent.depth() > DEEPEST_VIEW || bindings.blocks.size() > MOST_BLOCKS_WITH_VIEWS) {
            throw new ShardwrightException(
                    SqlState.STATEMENT_TOO_COMPLEX,
                    "With the definitions of its views, such as " + view.name() + ", the statement is too complex.",
                    "Nest views less deeply, or split the statement.");
        }
        String definition = view.view().orElseThrow().definition();
        return new Binder(bindings, definition, true).bind(Parser.parseQuery(definition), parent, Scope.EMPTY);
    }

    private Block start(Node node, @Nullable Block parent) {
        Block block = new Block(node, parent, text, inView);
        bindings.blocks.add(block);
        bindings.blocksByNode.put(node, block);
        if (parent != null) {
            parent.children.add(block);
        }
        return block;
    }

    private void fill(Block block, Scope around) {
        Scope outer =
                block.with().map(with -> commonTables(with, block, around)).orElse(around);
        FromBinder from = new FromBinder(this, block, outer);
        Node core = block.core();
        if (core instanceof Dml.Write write) {
            write(write, block, from, outer);
            return;
        }
        ExpressionBinder expressions;
        if (core instanceof QueryBody.Select select) {
            from.addAll(select.from().items());
            expressions = new ExpressionBinder(this, block, from.finish());
            where(block, expressions, select.where().items());
            expressions.selectList(select.items().items());
            select.groupBy().items().forEach(expressions::groupItem);
            select.distinct().items().forEach(expressions::sortItem);
            expressions.bindAll(select.having().items());
            expressions.bindAll(select.windows().items());
        } else if (core instanceof QueryBody.WholeTable table) {
            from.addAll(List.of(table.table()));
            expressions = new ExpressionBinder(this, block, from.finish());
            expressions.expand(table, List.of());
        } else {
            expressions = new ExpressionBinder(this, block, outer.with(List.of()));
            if (core instanceof QueryBody.SetOperation operation) {
                operation.operands().forEach(operand -> block.branches.add(bind(operand, block, outer)));
                combineOutputs(block);
            } else {
                expressions.bindAll(core.children());
            }
            if (core instanceof QueryBody.Values values) {
                block.open = values.rows().stream()
                        .anyMatch(row -> row.values().stream().anyMatch(Bindings::isStar));
                for (int index = 1;
                        !block.open && index <= values.rows().get(0).values().size();
                        index++) {
                    block.outputs.add(Output.of("column" + index, null, null));
                }
            }
            expressions.noteOutputs();
        }
        block.orderBy().forEach(item -> expressions.sortItem(item.expression()));
        block.limiting().ifPresent(query -> expressions.bindAll(query.limit().items()));
        block.skipping().ifPresent(query -> expressions.bindAll(query.offset().items()));
    }

    private static void where(Block block, ExpressionBinder expressions, List<Expression> condition) {
        block.where.addAll(expressions.conjuncts(condition));
        block.where.forEach(conjunct -> conjunct.appliesTo(block.sources, 0));
    }

    private static void combineOutputs(Block block) {
        Block first = block.branches.get(0);
        block.open = first.open;
        for (int index = 0; index < first.outputs.size(); index++) {
            Column column = first.outputs.get(index).column();
            for (Block branch : block.branches) {
                Column other = index < branch.outputs.size()
                        ? branch.outputs.get(index).column()
                        : null;
                column = FromBinder.alike(column, other) ? column : null;
            }
            block.outputs.add(new Output(first.outputs.get(index).name(), null, null, column));
        }
    }

    private Scope commonTables(With with, Block block, Scope around) {
        Map<String, Supplier<CommonTable>> visible = new HashMap<>();
        Scope scope = new Scope(around, List.of(), visible);
        for (With.CommonTable definition : with.tables()) {
            CommonTable common = new CommonTable(definition, block);
            block.commonTables.add(common);
            if (!with.recursive()) {
                define(common, scope);
            }
            visible.put(definition.name().simple(), () -> {
                define(common, scope);
                return common;
            });
        }
        block.commonTables.forEach(common -> define(common, scope));
        return scope;
    }

    private void define(CommonTable common, Scope scope) {
        if (common.body == null) {
            common.body = start(common.definition().body(), common.owner());
            fill(common.body, scope);
        }
    }

    private void write(Dml.Write write, Block block, FromBinder from, Scope outer) {
        Source target = from.relation(write.target());
        block.target = target;
        FromBinder.Item targetItem = FromBinder.Item.of(target);
        ExpressionBinder expressions;
        if (write instanceof Dml.Insert insert) {
            if (insert.source() != null) {
                block.branches.add(bind(insert.source(), block, outer));
            }
            expressions = new ExpressionBinder(this, block, outer.with(List.of(targetItem.exposed())));
            expressions.bindAll(insert.columns().items());
            if (insert.onConflict() != null) {
                Source excluded = new Source(Source.Kind.COMPUTED, block, write.target(), "excluded");
                target.fields.forEach(
                        field -> excluded.addField(field.name(), field.column().orElse(null)));
                Exposed qualifiedOnly = new Exposed(Exposed.of(excluded).ranges(), List.of(), List.of());
                Scope both = outer.with(List.of(targetItem.exposed(), qualifiedOnly));
                new ExpressionBinder(this, block, both).bind(insert.onConflict());
            }
        } else if (write instanceof Dml.Merge merge) {
            expressions = merge(merge, block, from, targetItem, outer);
        } else {
            from.add(targetItem);
            from.addAll((write instanceof Dml.Update update ? update.from() : ((Dml.Delete) write).using()).items());
            expressions = new ExpressionBinder(this, block, from.finish());
            if (write instanceof Dml.Update update) {
                expressions.bindAll(update.set().items());
                where(block, expressions, update.where().items());
            } else {
                where(block, expressions, ((Dml.Delete) write).where().items());
            }
        }
        expressions.selectList(write.returning().items());
    }

    private ExpressionBinder merge(Dml.Merge merge, Block block, FromBinder from, FromBinder.Item target, Scope outer) {
        FromBinder.Item source = from.bind(merge.source());
        boolean keepsTarget = merge.whens().stream().anyMatch(when -> when.match() == Dml.Match.NOT_MATCHED_BY_SOURCE);
        boolean keepsSource = merge.whens().stream().anyMatch(when -> when.match() == Dml.Match.NOT_MATCHED_BY_TARGET);
        JoinType type = keepsTarget
                ? (keepsSource ? JoinType.FULL : JoinType.LEFT)
                : (keepsSource ? JoinType.RIGHT : JoinType.INNER);
        Joined join = new Joined(merge.span(), type, target.input(), source.input());
        join.usesNames = true;
        ExpressionBinder both =
                new ExpressionBinder(this, block, outer.with(List.of(source.exposed(), target.exposed())));
        join.conditions.addAll(both.conjuncts(List.of(merge.on())));
        from.add(new FromBinder.Item(join, target.exposed()));
        from.finish();
        for (Dml.MergeWhen when : merge.whens()) {
            Exposed seen = when.match() == Dml.Match.NOT_MATCHED_BY_TARGET ? source.exposed() : target.exposed();
            (when.match() == Dml.Match.MATCHED ? both : new ExpressionBinder(this, block, outer.with(List.of(seen))))
                    .bind(when);
        }
        return both;
    }
}
