package io.shardwright.sql.planner.read;

import static java.util.stream.Collectors.joining;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Input;
import io.shardwright.sql.bind.Joined;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Spread;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Some items of a block's FROM that nodes can read without the rest, with the block's filters that can go with them. */
final class Fragment {
    final Block block;
    final List<Input> inputs;
    final Set<Source> sources = new LinkedHashSet<>();
    final Needs needs;
    final Optional<Spread<Field>> spread;
    final List<Conjunct> filters = new ArrayList<>();

    private final Analysis analysis;
    private final List<String> nodes;
    private final List<Block> subqueries = new ArrayList<>();

    private Fragment(Analysis analysis, Block block, List<Input> inputs) {
        this.analysis = analysis;
        this.block = block;
        this.inputs = inputs;
        inputs.forEach(this::addSources);
        this.needs = Needs.ofAll(inputs.stream().map(analysis.partNeeds::of).toList());
        this.nodes = analysis.nodes(needs);
        this.spread = analysis.colocation.ofInputs(inputs, candidates().toList(), block);
    }

    /** Empty if the items need what no one node has, or refer to anything outside them. */
    static Optional<Fragment> of(Analysis analysis, Block block, List<Input> inputs) {
        if (inputs.isEmpty()) {
            return Optional.empty();
        }
        Fragment fragment = new Fragment(analysis, block, inputs);
        boolean placed =
                fragment.spread.isPresent() || analysis.onlyNode(fragment.needs).isPresent();
        if (!placed
                || fragment.needs.has(Mark.STEP)
                || !inputs.stream().allMatch(fragment::isClosed)
                || fragment.prefix().isEmpty()) {
            return Optional.empty();
        }
        fragment.candidates().toList().forEach(fragment::offer);
        return Optional.of(fragment);
    }

    private void addSources(Input input) {
        if (input instanceof Joined join) {
            addSources(join.left());
            addSources(join.right());
            join.computed().ifPresent(sources::add);
        } else {
            sources.add((Source) input);
        }
    }

    private boolean isClosed(Input input) {
        if (input instanceof Joined join) {
            return isClosed(join.left())
                    && isClosed(join.right())
                    && join.on().stream().allMatch(this::isClosed);
        }
        Source source = (Source) input;
        Block body = source.body();
        return body != null
                ? isInside(body.outerReferences())
                : source.item().children().stream().allMatch(this::isClosed);
    }

    private boolean isClosed(Node expression) {
        subqueries.addAll(analysis.bindings.subqueriesIn(expression));
        return isInside(analysis.bindings.referencesIn(expression));
    }

    private boolean isInside(List<Reference> references) {
        return references.stream().allMatch(reference -> sources.containsAll(reference.sources()));
    }

    /** The conditions outside the items that drop their rows, and that mention nothing else. */
    private Stream<Conjunct> candidates() {
        Stream<Conjunct> conditions = isWholeFrom()
                ? block.where().stream()
                : sources.stream().anyMatch(Source::isRenamed)
                        ? Stream.empty()
                        : sources.stream()
                                .flatMap(source -> source.filters().stream())
                                .distinct();
        Span span = span();
        return conditions.filter(condition -> condition.expression() != null
                && !span.contains(condition.expression().span())
                && isInside(condition.references()));
    }

    private void offer(Conjunct condition) {
        Expression expression = condition.expression();
        boolean rejectsNulls = !condition.seesNullsFor(inputs.get(0))
                || condition.references().stream()
                        .anyMatch(reference -> reference.field() != null
                                && analysis.partNeeds.restrictions().constrains(condition, reference.field()));
        // A volatile filter must run once for each row of the whole FROM, and again each time that the block does.
        boolean asOften = isWholeFrom() && !block.isCorrelated();
        if (expression != null
                && rejectsNulls
                && (asOften || !analysis.isVolatile(expression))
                && include(expression)) {
            filters.add(condition);
        }
    }

    /** Lets an expression on the items' rows be part of the fragment, if the nodes can evaluate it. */
    boolean include(Node expression) {
        Needs own = analysis.partNeeds.in(expression);
        boolean fits = spread.isPresent()
                ? analysis.colocation.fits(own, block, spread.get())
                : analysis.colocation.isReplicated(own);
        boolean onSameNode = nodes.size() == 1
                && analysis.onlyNode(own).isPresent()
                && analysis.nodes(own).equals(nodes);
        List<Block> inner = analysis.bindings.subqueriesIn(expression);
        if (!(fits || onSameNode)
                || own.changesRows()
                || own.has(Mark.STEP)
                || !isInside(analysis.bindings.referencesIn(expression))) {
            return false;
        }
        subqueries.addAll(inner);
        if (!inner.isEmpty() && prefix().isEmpty()) {
            subqueries.removeAll(inner);
            return false;
        }
        return true;
    }

    private Optional<String> prefix() {
        return analysis.prefix.of(sources, subqueries, block);
    }

    boolean isWholeFrom() {
        return inputs.equals(block.from());
    }

    Span span() {
        return inputs.get(0).span().through(inputs.get(inputs.size() - 1).span());
    }

    /** The step that selects these columns from the items. */
    PlanBuilder.Pending step(String purpose, List<String> columns, String ending) {
        List<String> conditions = new ArrayList<>();
        for (Conjunct filter : filters) {
            Expression expression = Objects.requireNonNull(filter.expression());
            String sql = analysis.sql(expression);
            conditions.add(expression instanceof Expression.Logical ? "(" + sql + ")" : sql);
        }
        conditions.addAll(ImpliedFilters.of(analysis, this));
        String sql = prefix().orElseThrow()
                + columns.stream().collect(joining(", ", columns.isEmpty() ? "SELECT" : "SELECT ", " FROM "))
                + span().of(analysis.text)
                + (conditions.isEmpty() ? "" : " WHERE " + String.join(" AND ", conditions))
                + ending;
        return analysis.read(purpose, needs, nodes, sql);
    }
}
