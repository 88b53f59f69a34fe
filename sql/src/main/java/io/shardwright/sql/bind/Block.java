package io.shardwright.sql.bind;

import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.SortItem;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Window;
import io.shardwright.sql.syntax.With;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One SELECT, VALUES, TABLE, set operation, write or CALL with its names resolved, together with the WITH, ORDER BY,
 * LIMIT and locking clauses of the queries wrapped around it. The binder fills it in; after that it does not change.
 */
public final class Block {
    /** What {@link #outputNamedBy} gives for an output whose position is not known. */
    public static final int UNKNOWN_OUTPUT = -1;

    private final Node node;
    private final Node core;
    private final List<Query> wrappers = new ArrayList<>();
    private final @Nullable Block parent;
    private final int depth;
    private final String text;
    private final boolean inView;
    final List<Block> children = new ArrayList<>();
    final List<Block> branches = new ArrayList<>();
    final List<Block> subqueries = new ArrayList<>();
    final List<CommonTable> commonTables = new ArrayList<>();
    final List<Input> from = new ArrayList<>();
    final List<Source> sources = new ArrayList<>();
    final List<Conjunct> where = new ArrayList<>();
    final List<Conjunct> conjuncts = new ArrayList<>();
    final List<Output> outputs = new ArrayList<>();
    final List<Expression> calls = new ArrayList<>();
    final List<Expression.Call> aggregates = new ArrayList<>();
    final List<Expression.Call> windowCalls = new ArrayList<>();
    final List<Reference> outerReferences = new ArrayList<>();
    final IdentityHashMap<Expression, Integer> outputsNamed = new IdentityHashMap<>();
    boolean open;
    boolean aggregatedFromInside;

    @Nullable
    Source target;

    Expression.@Nullable Subquery holder;

    Block(Node node, @Nullable Block parent, String text, boolean inView) {
        this.node = node;
        this.parent = parent;
        this.depth = parent == null ? 0 : parent.depth + 1;
        this.text = text;
        this.inView = inView;
        Node inner = node;
        while (inner instanceof Query query) {
            wrappers.add(query);
            inner = query.body();
        }
        this.core = inner;
    }

    /** The outermost node. */
    public Node node() {
        return node;
    }

    /** The node inside all wrapping queries. */
    public Node core() {
        return core;
    }

    /** Where it is in {@link #text}, without the parentheses around it. */
    public Span span() {
        return node instanceof Query query ? query.bare() : node.span();
    }

    /** The text that its spans refer to: the statement's, or a view's definition. */
    public String text() {
        return text;
    }

    public String sql() {
        return span().of(text);
    }

    /** Whether it is part of a view's definition, so that its literals are not among the statement's. */
    public boolean inView() {
        return inView;
    }

    public @Nullable Block parent() {
        return parent;
    }

    /** How many blocks are around it. */
    int depth() {
        return depth;
    }

    public boolean encloses(Block other) {
        Block step = other;
        while (step != null && step.depth > depth) {
            step = step.parent;
        }
        return step == this;
    }

    /** Every block directly inside it, the bodies of its views and common tables too. */
    public List<Block> children() {
        return children;
    }

    /** The operands of a set operation, or the source of an INSERT. */
    public List<Block> branches() {
        return branches;
    }

    /** The blocks in its expressions. */
    public List<Block> subqueries() {
        return subqueries;
    }

    /** The expression that it is the query of. */
    public Optional<Expression.Subquery> holder() {
        return Optional.ofNullable(holder);
    }

    public List<CommonTable> commonTables() {
        return commonTables;
    }

    /** The items of FROM or USING, after the target of an UPDATE or DELETE. */
    public List<Input> from() {
        return from;
    }

    /** The leaves of {@link #from}, or the target of an INSERT. */
    public List<Source> sources() {
        return sources;
    }

    public List<Conjunct> where() {
        return where;
    }

    /** The conditions of WHERE and of all its joins. */
    public List<Conjunct> conjuncts() {
        return conjuncts;
    }

    /** Its first columns; all of them unless it {@link #isOpen}. */
    public List<Output> outputs() {
        return outputs;
    }

    public boolean isOpen() {
        return open;
    }

    /** The expressions in it that may run code: calls, operators that users defined, and special forms. */
    public List<Expression> calls() {
        return calls;
    }

    public List<Expression.Call> aggregates() {
        return aggregates;
    }

    /** Whether one of its aggregates stands inside a subquery. */
    public boolean isAggregatedFromInside() {
        return aggregatedFromInside;
    }

    public List<Expression.Call> windowCalls() {
        return windowCalls;
    }

    /** The references from inside it to the blocks around it. */
    public List<Reference> outerReferences() {
        return outerReferences;
    }

    public boolean isCorrelated() {
        return !outerReferences.isEmpty();
    }

    /** The output that an item of ORDER BY, GROUP BY or DISTINCT ON means by name or position, if it does. */
    public Optional<Integer> outputNamedBy(Expression item) {
        return Optional.ofNullable(outputsNamed.get(item));
    }

    public boolean isWrite() {
        return core instanceof Dml.Write;
    }

    /** What a write changes. */
    public Source target() {
        return Objects.requireNonNull(target);
    }

    /** The SET lists of an UPDATE, a MERGE or an ON CONFLICT. */
    public List<Dml.Assignment> assignments() {
        if (core instanceof Dml.Update update) {
            return update.set().items();
        } else if (core instanceof Dml.Insert insert && insert.onConflict() != null) {
            return insert.onConflict().set().items();
        }
        return core instanceof Dml.Merge merge
                ? merge.whens().stream()
                        .flatMap(when -> when.set().items().stream())
                        .toList()
                : List.of();
    }

    /** The names of the columns in its {@link #assignments}. */
    public List<String> assignedColumns() {
        return assignments().stream()
                .flatMap(assignment -> assignment.columns().stream())
                .map(Dml.TargetColumn::name)
                .toList();
    }

    public Optional<QueryBody.Select> select() {
        return core instanceof QueryBody.Select select ? Optional.of(select) : Optional.empty();
    }

    /** Its select list or RETURNING. */
    public List<SelectItem> items() {
        return core instanceof Dml.Write write
                ? write.returning().items()
                : select().map(select -> select.items().items()).orElse(List.of());
    }

    public Optional<With> with() {
        return core instanceof Dml.Write write
                ? Optional.ofNullable(write.with())
                : wrapper(query -> query.with() != null).map(Query::with);
    }

    public List<SortItem> orderBy() {
        return wrapper(query -> query.orderBy().isPresent())
                .map(query -> query.orderBy().items())
                .orElse(List.of());
    }

    /** The query that has its LIMIT or FETCH. */
    public Optional<Query> limiting() {
        return wrapper(query -> query.limit().isPresent());
    }

    /** The query that has its OFFSET. */
    public Optional<Query> skipping() {
        return wrapper(query -> query.offset().isPresent());
    }

    public boolean isLimited() {
        return limiting().isPresent() || skipping().isPresent();
    }

    public boolean withTies() {
        return limiting().filter(Query::withTies).isPresent();
    }

    public List<Query.Locking> locking() {
        return wrappers.stream()
                .flatMap(query -> query.locking().items().stream())
                .toList();
    }

    public List<Expression> groupBy() {
        return select().map(select -> select.groupBy().items()).orElse(List.of());
    }

    public boolean isGrouped() {
        return !aggregates.isEmpty()
                || select().map(select ->
                                select.groupBy().isPresent() || select.having().isPresent())
                        .orElse(false);
    }

    public boolean hasGroupingSets() {
        return groupBy().stream().anyMatch(Block::isGroupingSet);
    }

    /** Whether an item of GROUP BY is ROLLUP, CUBE, GROUPING SETS or the empty set. */
    public static boolean isGroupingSet(Expression item) {
        return item instanceof Expression.Special special
                && List.of("rollup", "cube", "grouping sets").contains(special.keyword());
    }

    public boolean isDistinct() {
        return select().map(select -> select.distinct().isPresent()).orElse(false);
    }

    public List<Expression> distinctOn() {
        return select().map(select -> select.distinct().items()).orElse(List.of());
    }

    /** The PARTITION BY of a window, which may come from a window that it names. */
    public List<Expression> partitionBy(Window window) {
        List<Expression> found = window.partitionBy().items();
        String base = window.base();
        List<Window> named = select().map(select -> select.windows().items()).orElse(List.of());
        for (int index = named.size() - 1; index >= 0 && found.isEmpty() && base != null; index--) {
            if (base.equals(named.get(index).name())) {
                found = named.get(index).partitionBy().items();
                base = named.get(index).base();
            }
        }
        return found;
    }

    private Optional<Query> wrapper(Predicate<Query> test) {
        return wrappers.stream().filter(test).findFirst();
    }
}
