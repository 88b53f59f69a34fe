package io.shardwright.router.schema;

import com.github.benmanes.caffeine.cache.Cache;
import io.shardwright.core.map.Shard;
import io.shardwright.core.schema.Schema;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Route;
import io.shardwright.sql.planner.rewrite.HidePartialColumn;
import io.shardwright.sql.planner.rewrite.HidePartialColumn.Reach;
import io.shardwright.sql.planner.rewrite.PartialColumn;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** How statements run while only some nodes have a column. It belongs to one {@link SchemaSnapshot}. */
final class MixedNodes {
    private record Key(List<String> searchPath, String shape) {}

    /** What holds for all statements of a shape. */
    private record Verdict(boolean rewritten, Reach reach) {}

    private final PartialColumn column;
    private final HidePartialColumn hiding;
    private final Cache<Key, Verdict> verdicts =
            SchemaSnapshot.cache(key -> key.shape().length());

    /** @param schema with the column */
    MixedNodes(PartialColumn column, Schema schema) {
        this.column = column;
        this.hiding = new HidePartialColumn(column, schema);
    }

    /** The statement in words that mean the same on every node. */
    ClientStatement adapt(ClientStatement sql, List<String> searchPath) {
        return verdict(sql, searchPath).rewritten()
                ? ClientStatement.of(hiding.apply(sql.text(), searchPath).text())
                : sql;
    }

    /** The node that must describe a statement, if the home node cannot. */
    Optional<String> describer(ClientStatement sql, List<String> searchPath, List<String> nodes) {
        if (verdict(sql, searchPath).reach() != Reach.NODES_WITH_COLUMN
                || column.nodes().contains(nodes.get(0))) {
            return Optional.empty();
        }
        return Optional.of(nodes.stream()
                .filter(column.nodes()::contains)
                .findFirst()
                .orElseThrow(() -> hiding.refusal("no node can be relied on to have it yet", "Leave it out")));
    }

    /** Refuses a statement that would reach a node where it cannot run. */
    void check(Route route, List<String> searchPath) {
        Reach reach = verdict(route.request().sql(), searchPath).reach();
        if (reach == Reach.ONE_NODE && route.node() == null) {
            throw hiding.refusal("a function that uses that table cannot run across nodes", "Keep to one shard key");
        } else if (reach == Reach.NODES_WITH_COLUMN) {
            Stream.concat(
                            Stream.ofNullable(route.node()),
                            route.shards().values().stream()
                                    .flatMap(Set::stream)
                                    .map(Shard::node))
                    .filter(node -> !column.nodes().contains(node))
                    .findFirst()
                    .ifPresent(node -> {
                        throw hiding.refusal(
                                "this statement cannot use it on " + node, "Keep to tenants whose nodes have it");
                    });
        }
    }

    private Verdict verdict(ClientStatement sql, List<String> searchPath) {
        return verdicts.get(new Key(searchPath, sql.shape().key()), key -> {
            HidePartialColumn.Result result = hiding.apply(sql.text(), searchPath);
            return new Verdict(!result.text().equals(sql.text()), result.reach());
        });
    }
}
