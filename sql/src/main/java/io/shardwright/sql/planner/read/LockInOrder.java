package io.shardwright.sql.planner.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.RowIdentity;
import io.shardwright.sql.planner.analysis.Shipping;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Locks just the rows that a query with LIMIT needs, and in the order of its ORDER BY, before the query itself runs on
 * those rows alone.
 *
 * <pre>
 * SELECT a FROM t WHERE p ORDER BY b LIMIT 2 FOR UPDATE
 *
 * 1: SELECT identity, 2, b FROM t WHERE p ORDER BY 3
 *    for each in turn: SELECT identity FROM t WHERE p AND (it is that row) LIMIT 1 FOR UPDATE
 *    SELECT a FROM t WHERE p AND identity IN {1} ORDER BY b LIMIT 2 FOR UPDATE SKIP LOCKED
 * </pre>
 */
record LockInOrder(Analysis analysis, Block block, QueryBody.Select select, RowIdentity identity) {
    private static final long NO_LIMIT = 1L << 62;

    /**
     * Adds the step that locks, and gives the query that is left. Empty if the nodes may lock by themselves, or the rows
     * cannot be told apart.
     *
     * @param query one that the nodes can run apart, but for its ORDER BY and LIMIT
     */
    static Optional<String> apply(Planning planning, Analysis query) {
        Block block = query.root();
        boolean waits = block.locking().stream().anyMatch(locking -> !locking.skipLocked() && !locking.noWait());
        if (block.locking().isEmpty() || block.select().isEmpty() || !(block.isLimited() || waits)) {
            return Optional.empty();
        }
        List<Source> locked = LockRows.locked(query);
        String node = query.nodes(query.needs()).get(0);
        Optional<String> rest = RowIdentity.of(
                        locked,
                        (named, base) -> planning.rights(named, base, node).identifies())
                .flatMap(identity ->
                        new LockInOrder(query, block, block.select().orElseThrow(), identity).apply(planning));
        if (rest.isEmpty() && block.isLimited() && query.nodes(query.needs()).size() > 1) {
            planning.refuseOnceRightsAreKnown(ShardwrightException.refusal(
                    "This query spans nodes, and could not lock just the rows that its LIMIT leaves.",
                    "Give the shard key. Or lock a table, or a view with its primary key, that the role may SELECT"
                            + " whole, and sort by its columns."));
        }
        return rest;
    }

    private Optional<String> apply(Planning planning) {
        List<String> keys = new ArrayList<>();
        block.orderBy().forEach(item -> sortKey(item.expression()).ifPresent(keys::add));
        Needs needs = analysis.needs();
        List<String> nodes = analysis.nodes(needs);
        if (keys.size() < block.orderBy().size() || !block.sources().stream().allMatch(this::isRepeatable)) {
            return Optional.empty();
        }
        List<String> directions = block.orderBy().stream()
                .map(item -> item.direction().of(analysis.text).strip())
                .toList();
        String candidate = analysis.names.relation();
        Combine rule = new Combine.LockInOrder(
                Markers.resolve(lockOne(candidate + ".identity"), IntUnaryOperator.identity()),
                candidate,
                directions,
                block.withTies());
        int step = planning.builder.add(
                analysis.read("the rows to lock, in order", needs, nodes, candidates(keys, directions))
                        .combining(rule)
                        .watching(MovedRowsCheck.of(analysis)));
        return Optional.of(rest(analysis.rowsOf(step)));
    }

    private boolean isRepeatable(Source source) {
        Needs needs = analysis.partNeeds.of(source);
        return !needs.has(Needs.Mark.VOLATILE) && !needs.has(Needs.Mark.UNREPEATABLE) && !needs.changesRows();
    }

    private Optional<String> sortKey(Expression item) {
        Optional<Integer> position = block.outputNamedBy(item);
        if (position.filter(index -> index < 0).isPresent()) {
            return Optional.empty();
        }
        Output output = position.map(block.outputs()::get).orElse(null);
        Expression expression = output == null ? item : output.expression();
        if (expression != null) {
            return Optional.of(analysis.sql(expression)).filter(any -> Shipping.keepsType(analysis, expression));
        }
        Field field = requireNonNull(output).field();
        return field == null ? Optional.empty() : Optional.ofNullable(SplitOrdering.nameInStar(analysis, block, field));
    }

    private String candidates(List<String> keys, List<String> directions) {
        String limit = block.limiting()
                .map(query -> query.impliedOne()
                        ? "1"
                        : query.limit().item().map(analysis::sql).orElse("NULL"))
                .orElse("NULL");
        String offset = block.skipping()
                .flatMap(query -> query.offset().item())
                .map(analysis::sql)
                .orElse("0");
        String wanted = "CAST(least(CAST(CAST(" + limit + " AS pg_catalog.int8) AS pg_catalog.numeric) + coalesce(CAST("
                + offset + " AS pg_catalog.int8), 0), " + NO_LIMIT + ") AS pg_catalog.text)";
        String order = IntStream.range(0, keys.size())
                .mapToObj(key -> (key + 3 + " " + directions.get(key)).strip())
                .collect(joining(", ", keys.isEmpty() ? "" : " ORDER BY ", ""));
        // A limit that the planner cannot know makes it favour plans that give their first rows soon.
        return analysis.withPrefix() + "SELECT " + identity.sql() + ", " + wanted
                + keys.stream().map(key -> ", " + key).collect(joining()) + " "
                + select.from()
                        .span()
                        .through(select.where().span())
                        .of(analysis.text)
                        .strip() + order
                + (block.isLimited() ? " LIMIT (SELECT CAST(NULL AS pg_catalog.int8))" : "");
    }

    private String lockOne(String candidate) {
        List<String> tests = identity.isOrFollows(candidate);
        return analysis.withPrefix() + "SELECT " + identity.sql() + " "
                + select.from().span().of(analysis.text) + where(tests) + " LIMIT 1 "
                + block.locking().stream().map(analysis::sql).collect(joining(" "));
    }

    /** Its rows are locked already, so it has nothing to wait for, and says so unless WITH TIES forbids that. */
    private String rest(String rows) {
        List<String> tests = identity.isAmong(rows);
        Edits edits = new Edits(analysis.text);
        edits.replace(select.where().span(), where(tests) + " ");
        for (Query.Locking locking : block.withTies() ? List.<Query.Locking>of() : block.locking()) {
            String tables = Quoting.identifiers(
                    locking.tables().stream().map(Name::simple).toList());
            edits.replace(
                    locking.span(),
                    "FOR " + locking.strength().toUpperCase(Locale.ROOT) + (tables.isEmpty() ? "" : " OF " + tables)
                            + " SKIP LOCKED");
        }
        return edits.render(block.span());
    }

    /** The query's conditions and some more. The volatile ones have had their say in choosing the candidates. */
    private String where(List<String> more) {
        Stream<String> own = block.where().stream()
                .map(condition -> requireNonNull(condition.expression()))
                .filter(condition -> !analysis.isVolatile(condition))
                .map(condition -> "(" + analysis.sql(condition) + ")");
        return Stream.concat(own, more.stream()).collect(joining(" AND ", " WHERE ", ""));
    }
}
