package io.shardwright.sql.planner;

import io.shardwright.core.schema.Trigger;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.write.LookUpValues;
import io.shardwright.sql.route.Arbiters;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.Span;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Plans an INSERT whose ON CONFLICT has met rows on other nodes. A row that conflicts is sent to the node of the row that
 * it conflicts with, where PostgreSQL then does what the clause says.
 */
public final class Upsert {
    private final Analysis analysis;
    private final Block write;

    public Upsert(String sql, PlanningContext context, Arguments arguments) {
        this.analysis = Analysis.of(sql, context, arguments);
        this.write = analysis.root();
    }

    /** Whether any ON CONFLICT in the statement acts on this unique key, which holds across nodes. */
    public boolean isArbiter(String index) {
        return analysis.bindings.blocks().stream()
                .anyMatch(block -> Arbiters.acrossNodes(block, analysis.context).contains(index));
    }

    /** Whether its rows can be sent to the nodes of their conflicts, with the same outcome as on one server. */
    public boolean isDivisible() {
        return !Arbiters.acrossNodes(write, analysis.context).isEmpty()
                && withServesOnlyTheQuery()
                && !needsRowsOfItsKey()
                && !changesLaterConflicts();
    }

    private boolean withServesOnlyTheQuery() {
        return write.with().isEmpty()
                || (insertion().query() != null
                        && write.subqueries().isEmpty()
                        && write.commonTables().stream()
                                .noneMatch(table -> table.body().isWrite()));
    }

    /** Code that runs before the conflict is found would look for its own key's rows on the other row's node. */
    private boolean needsRowsOfItsKey() {
        CodeAnalysis code = CodeAnalysis.of(analysis.context.schema());
        return code.attachments(insertion().target().table(), Trigger.Event.INSERT).stream()
                .filter(each -> each.trigger() == null || each.trigger().timing() == Trigger.Timing.BEFORE)
                .map(code::attachment)
                .anyMatch(effects -> effects.isOpaque()
                        || effects.tables().stream().anyMatch(analysis.layout().shardedTables()::containsKey));
    }

    /** An update that frees a value lets a later row take it, which a probe that updates nothing cannot foresee. */
    private boolean changesLaterConflicts() {
        Set<String> arbiters = Arbiters.acrossNodes(write, analysis.context);
        Set<String> columns = analysis
                .context
                .schema()
                .root(insertion().target().table())
                .uniqueIndexes()
                .stream()
                .filter(index -> arbiters.contains(index.name()))
                .flatMap(index -> index.columns().stream())
                .collect(Collectors.toSet());
        return insertion().rows().size() != 1
                && write.assignments().stream()
                        .anyMatch(assignment -> assignment.columns().stream()
                                .map(Dml.TargetColumn::name)
                                .anyMatch(name -> columns.contains(name)
                                        && !(assignment.value() instanceof Expression.ColumnRef same
                                                && same.name().simple().equals(name))));
    }

    private Insertion insertion() {
        return Insertion.of(write, WriteTarget.of(write).orElseThrow()).get(0);
    }

    /**
     * The same statement with its rows as VALUES, which the other methods need.
     *
     * @param query runs a plan, and gives its rows as text
     */
    public Upsert withValues(Function<Plan, List<List<@Nullable String>>> query) {
        Insertion insertion = insertion();
        if (insertion.query() == null) {
            return this;
        }
        List<List<@Nullable String>> rows = query.apply(plan(LookUpValues.rowsQuery(analysis, insertion), Map.of()));
        return new Upsert(LookUpValues.withRows(analysis, insertion, rows), analysis.context, arguments());
    }

    public int size() {
        return write.branches().isEmpty() ? 1 : rows().size();
    }

    private List<QueryBody.ValuesRow> rows() {
        return write.branches().get(0).core() instanceof QueryBody.Values values ? values.rows() : List.of();
    }

    /**
     * Inserts one of the rows unless it conflicts.
     *
     * @param node null for that of the row's key
     */
    public Plan probe(int row, @Nullable String node) {
        Dml.Insert insert = (Dml.Insert) write.core();
        Dml.OnConflict conflict = Objects.requireNonNull(insert.onConflict());
        String head = write.branches().isEmpty()
                ? text(new Span(write.span().start(), conflict.span().start()))
                : text(new Span(write.span().start(), insert.sourceSpan().start())) + " VALUES "
                        + text(rows().get(row).span());
        String arbiter = conflict.constraint() != null
                ? "ON CONSTRAINT " + Quoting.identifier(conflict.constraint())
                : text(conflict.target().span()) + " "
                        + text(conflict.targetWhere().span());
        return plan(head + " ON CONFLICT " + arbiter + " DO NOTHING", node == null ? Map.of() : Map.of(0, node));
    }

    /** The whole statement, with some rows sent to other nodes than those of their keys. */
    public Plan plan(Map<Integer, String> rowNodes) {
        return plan(analysis.text, rowNodes);
    }

    private Plan plan(String sql, Map<Integer, String> rowNodes) {
        return Planner.plan(sql, analysis.context, arguments().withRowNodes(rowNodes));
    }

    private Arguments arguments() {
        return analysis.constants.arguments();
    }

    private String text(Span span) {
        return span.of(analysis.text);
    }
}
