package io.shardwright.sql.planner.rewrite;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.Visible;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TypeName;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Makes a statement mean the same on nodes with and without a {@link PartialColumn}: unless it names the column, it
 * runs as if no node had it. What would show each node's own list of columns, and cannot be spelled out, is refused.
 *
 * <pre>
 * SELECT * FROM t           COPY t FROM STDIN
 * SELECT t.a, t.b FROM t    COPY t (a, b) FROM STDIN
 * </pre>
 */
public final class HidePartialColumn {
    /** Where a statement can run. */
    public enum Reach {
        ANY_NODES,
        /** It calls a routine that uses the table, and which a plan might take apart. */
        ONE_NODE,
        /** It names the column. */
        NODES_WITH_COLUMN
    }

    /** @param text the statement itself, if it needs no change */
    public record Result(String text, Reach reach) {}

    private final PartialColumn column;
    private final Schema with;
    private final Schema without;
    private final Set<String> rowTypes;

    /** @param schema to which the column has been added */
    public HidePartialColumn(PartialColumn column, Schema schema) {
        this.column = column;
        this.with = schema;
        this.without = column.removeFrom(schema);
        this.rowTypes = schema.tables().stream()
                .filter(table -> column.isIn(table, schema))
                .map(table -> table.name().name())
                .collect(Collectors.toUnmodifiableSet());
    }

    public Result apply(String text, List<String> searchPath) {
        Statement statement = Parser.parse(text);
        if (statement instanceof Statement.Copy copy && copy.table() != null) {
            return copy(text, copy, copy.table(), searchPath);
        }
        Statement inner = rowStatement(statement);
        if (inner == null) {
            return new Result(text, Reach.ANY_NODES);
        }
        refuseRowTypes(inner);
        Edits edits = new Edits(text);
        Bindings old = Bindings.of(inner, text, without, searchPath);
        old.blocks().stream().filter(block -> !block.inView()).forEach(block -> spellOutStars(block, old, edits));
        String spelled = edits.render(new Span(0, text.length()));
        Statement result = spelled.equals(text) ? inner : rowStatement(Parser.parse(spelled));
        return new Result(spelled, reach(Bindings.of(requireNonNull(result), spelled, with, searchPath)));
    }

    /** The query, write or call that a statement is or holds. */
    private static @Nullable Statement rowStatement(Statement statement) {
        if (statement instanceof Dml || statement instanceof Statement.CallProcedure) {
            return statement;
        } else if (statement instanceof SessionCommand.Declare declare) {
            return declare.query();
        } else if (statement instanceof Statement.Copy copy) {
            return copy.query();
        } else if (statement instanceof Statement.Explain explain) {
            return rowStatement(explain.statement());
        }
        return statement instanceof Statement.CreateTableAs create ? rowStatement(create.source()) : null;
    }

    private Result copy(String text, Statement.Copy copy, FromItem.TableRef name, List<String> searchPath) {
        Optional<Table> table = without.table(
                        name.name().schema().orElse(null), name.name().simple(), searchPath)
                .filter(found -> column.isIn(found, without));
        if (table.isEmpty()) {
            return new Result(text, Reach.ANY_NODES);
        } else if (copy.columns().isPresent()) {
            boolean named = copy.columns().items().stream()
                    .anyMatch(item -> item.simple().equals(column.name()));
            if (named && copy.from()) {
                throw refusal("COPY FROM cannot fill it", "Use INSERT for a tenant whose node has it");
            }
            return new Result(text, Reach.ANY_NODES);
        }
        Edits edits = new Edits(text);
        edits.insert(
                name.span().end(),
                table.get().columns().stream()
                        .filter(each -> !each.generated())
                        .map(each -> Quoting.identifier(each.name()))
                        .collect(joining(", ", " (", ")")));
        return new Result(edits.render(new Span(0, text.length())), Reach.ANY_NODES);
    }

    private void spellOutStars(Block block, Bindings bindings, Edits edits) {
        if (block.core() instanceof QueryBody.WholeTable table) {
            columns(table, bindings)
                    .ifPresent(list -> edits.replace(
                            table.span(),
                            "SELECT " + list + " FROM " + table.table().span().of(block.text())));
        }
        for (SelectItem item : block.items()) {
            columns(item.expression(), bindings).ifPresent(list -> edits.replace(item.span(), list));
        }
    }

    /** Empty unless it is a star that takes in the table. */
    private Optional<String> columns(Node star, Bindings bindings) {
        return bindings.expansion(star)
                .filter(expansion -> expansion.columns().stream()
                                .anyMatch(each -> isTable(each.field().source()))
                        || bindings.sources().stream().anyMatch(source -> isTable(source) && isSwallowed(source, star)))
                .map(expansion -> {
                    if (!expansion.nameable()) {
                        throw refusal("this * cannot be spelled out", "List the columns");
                    }
                    return expansion.columns().stream().map(Visible::sql).collect(joining(", "));
                });
    }

    /** USING may have merged every column that the table has so far into those of another. */
    private static boolean isSwallowed(Source source, Node star) {
        return source.block().items().stream()
                        .anyMatch(item -> item.expression().equals(star))
                && source.references().stream().anyMatch(reference -> reference.kind() == Reference.Kind.USING);
    }

    private void refuseRowTypes(Node node) {
        if (node instanceof TypeName type && rowTypes.contains(type.name().simple())) {
            throw refusal("its row type differs between nodes", "Name the columns that you need");
        }
        node.children().forEach(this::refuseRowTypes);
    }

    private Reach reach(Bindings bindings) {
        boolean named = false;
        boolean calls = false;
        for (Block block : bindings.blocks()) {
            for (Source source : block.sources()) {
                named |= isTable(source) && namesColumn(source);
            }
            named |= block.isWrite() && isTable(block.target()) && writesColumn(block);
            for (Routine routine : bindings.routinesCalledIn(block).toList()) {
                calls |= usesTable(routine);
            }
        }
        return named ? Reach.NODES_WITH_COLUMN : calls ? Reach.ONE_NODE : Reach.ANY_NODES;
    }

    private boolean namesColumn(Source source) {
        if (source.isPositional()) {
            throw refusal("this join depends on its list of columns", "Join with ON or USING, and rename no columns");
        }
        boolean named = source.item().alias() != null
                && source.item().alias().columns().size() == source.fields().size();
        for (Reference reference : source.references()) {
            boolean isColumn = reference.field() != null
                    && reference.field().index() == source.fields().size() - 1;
            if (reference.kind() == Reference.Kind.UNCERTAIN
                    && reference.node() instanceof Expression.ColumnRef unsure
                    && unsure.name().parts().size() == 1
                    && !unsure.name().simple().equals(source.name())) {
                named |= unsure.name().simple().equals(column.name());
            } else if (reference.field() == null) {
                throw refusal("its whole rows differ between nodes", "Name the columns that you need");
            } else if (isColumn && reference.node() instanceof FromItem.Join join && join.natural()) {
                // A view has been stored with USING, so this join is the statement's own.
                throw refusal("this NATURAL JOIN would compare it on some nodes", "Join with ON or USING");
            } else {
                named |= isColumn;
            }
        }
        return named;
    }

    private boolean writesColumn(Block write) {
        return write.assignedColumns().contains(column.name())
                || Insertion.of(write, WriteTarget.of(write).orElseThrow()).stream()
                        .anyMatch(insertion -> insertion.listed().contains(column.name())
                                && (insertion.columns().isPresent()
                                        || insertion.query() == null
                                        || !insertion.query().isOpen()));
    }

    private boolean usesTable(Routine routine) {
        if (rowTypes.stream().anyMatch(type -> isOrHolds(routine.returnType(), type))) {
            throw refusal(routine.name() + " returns its rows, which differ between nodes", "Select from the table");
        }
        return CodeAnalysis.of(with).routine(routine).tables().contains(column.table());
    }

    private static boolean isOrHolds(String type, String table) {
        return type.matches("(?s)(.*\\.)?\"?" + Pattern.quote(table.replace("\"", "\"\"")) + "\"?(\\[])?");
    }

    private boolean isTable(Source source) {
        return source.kind() == Source.Kind.TABLE && column.isIn(source.table(), with);
    }

    /** @param consequence follows "so" */
    public ShardwrightException refusal(String consequence, String remedy) {
        return ShardwrightException.refusal(
                "column %s is being added to %s node by node, so %s"
                        .formatted(Quoting.display(column.name()), column.table(), consequence),
                remedy + ", or end the rollout with \"shardwright tenant rollout continue --all\".");
    }
}
