package io.shardwright.app.rehearsal;

import static java.util.stream.Collectors.joining;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.shardwright.core.schema.Schema;
import io.shardwright.router.backend.Tracer;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.SqlText;
import io.shardwright.sql.route.Footprint;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Hears from a router which nodes each statement reaches. One statement runs at a time. */
final class Visits implements Tracer {
    /**
     * @param nodes those that read or wrote rows for the statement
     * @param helped whether a node also drew a sequence's value for it, or put the others' rows together
     */
    record Seen(Set<String> nodes, boolean helped) {}

    private final LoadingCache<String, Boolean> namesTable;
    private final Set<String> nodes = new HashSet<>();
    private final Set<String> helpers = new HashSet<>();

    Visits(Schema schema, List<String> searchPath) {
        namesTable = Caffeine.newBuilder()
                .maximumSize(1_000)
                .build(sql -> !Footprint.of(Parser.parse(sql), schema, searchPath)
                        .accesses()
                        .isEmpty());
    }

    @Override
    public synchronized void sent(String node, @Nullable SqlText fragment) {
        (fragment == null || namesTable.get(text(fragment)) ? nodes : helpers).add(node);
    }

    private static String text(SqlText fragment) {
        return fragment.parts().stream()
                .map(part -> part instanceof SqlText.Text text
                        ? text.sql()
                        : part instanceof SqlText.Rows ? "(SELECT)" : "now()")
                .collect(joining());
    }

    /** What was heard since the last call. */
    synchronized Seen take() {
        Seen seen = nodes.isEmpty()
                ? new Seen(Set.copyOf(helpers), false)
                : new Seen(Set.copyOf(nodes), !helpers.isEmpty());
        nodes.clear();
        helpers.clear();
        return seen;
    }
}
