package io.shardwright.router.effects;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.route.Effect;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows up the code that a statement runs beside its rows. It carries the notifications and appended rows of other
 * nodes to the home node, as {@code relay.sql} records them, and has {@link StatementTriggers} count once.
 */
public final class HomeRelay {
    /** It stays on, so that what a deferred trigger leaves fails the commit and is not lost. */
    private static final String TURN_ON = "SELECT pg_catalog.set_config('shardwright.relay', 'on', true)";

    private static final String NOTIFY = """
            SELECT pg_catalog.count(pg_catalog.pg_notify(sent ->> 0, sent ->> 1))
            FROM pg_catalog.json_array_elements($1::pg_catalog.json) sent""";

    private static final String INSERTED = """
            SELECT pg_catalog.pg_stat_get_xact_tuples_inserted(c.oid), pg_catalog.current_setting('track_counts')::boolean
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE n.nspname = $1 AND c.relname = $2""";

    private record Appended(
            String relation, String root, @Nullable List<String> rows) {}

    private record Batch(List<Appended> tables, List<List<String>> notifications, boolean more) {}

    private final Transaction transaction;
    private final SchemaView schema;
    private final ChangeFeed feed;
    private final OwnershipCheck ownership;
    private final Set<String> nodes = new HashSet<>();
    private final Set<String> fed = new HashSet<>();
    private final Map<TableName, Long> insertedOnHome = new HashMap<>();
    private @Nullable Route running;

    public HomeRelay(Transaction transaction, SchemaView schema, ChangeFeed feed, OwnershipCheck ownership) {
        this.transaction = transaction;
        this.schema = schema;
        this.feed = feed;
        this.ownership = ownership;
    }

    /** Precedes a statement's use of a node. */
    void before(Route route, NodeConnection node) {
        if (concerns(route) && join(route, node) && nodes.size() > 1) {
            route.routing().statementTriggers().obstacle().ifPresent(refusal -> {
                throw refusal;
            });
        }
    }

    /** Precedes the change feed's use of a node, where foreign keys may fire triggers. */
    void beforeFeed(Route route, NodeConnection node) {
        if (concerns(route)) {
            join(route, node);
            fed.add(node.node());
        }
    }

    private static boolean concerns(Route route) {
        return route.has(Effect.RELAYS) || route.has(Effect.KEEPS_TO_KEY);
    }

    @SuppressWarnings("ReferenceEquality") // two runs of one statement are equal
    private boolean join(Route route, NodeConnection node) {
        if (running != route) {
            running = route;
            nodes.clear();
            fed.clear();
            insertedOnHome.clear();
        }
        if (!nodes.add(node.node())) {
            return false;
        } else if (node.node().equals(transaction.home())) {
            route.routing()
                    .statementTriggers()
                    .appendedOnce()
                    .forEach(table -> insertedOnHome.put(table, inserted(table, node)));
        } else if (route.has(Effect.RELAYS)) {
            node.prefix(TURN_ON);
        }
        return true;
    }

    /** Follows a statement, and its change feed. */
    void after(Route route) {
        if (!concerns(route) || running == null) {
            return;
        }
        running = null;
        if (route.has(Effect.KEEPS_TO_KEY)) {
            fed.forEach(this::refuseMovedRows);
        }
        List<String> sources = schema.context().layout().inOrder(nodes).stream()
                .filter(node -> route.has(Effect.RELAYS) && !node.equals(transaction.home()))
                .toList();
        Map<TableName, String> counted = new HashMap<>();
        insertedOnHome.forEach((table, before) -> {
            if (!sources.isEmpty() && inserted(table, transaction.join(transaction.home())) != before) {
                counted.put(table, transaction.home());
            }
        });
        for (String source : sources) {
            Set<TableName> once = route.routing().statementTriggers().appendedOnce();
            drain(
                    source,
                    table -> !once.contains(table)
                            || counted.computeIfAbsent(table, any -> source).equals(source));
        }
    }

    private long inserted(TableName root, NodeConnection home) {
        return Stream.concat(
                        Stream.of(root),
                        schema.context().schema().descendants(root).stream().map(Table::name))
                .flatMap(table -> home.select(INSERTED, Value.text(table.schema()), Value.text(table.name())).stream())
                .mapToLong(row -> {
                    if (!row.isTrue(1)) {
                        throw ShardwrightException.refusal(
                                "with track_counts off, a statement-level trigger could count twice",
                                "Turn track_counts on, as autovacuum also needs.");
                    }
                    return Long.parseLong(row.string(0));
                })
                .sum();
    }

    /** The row's code has looked for the rows of its new key on its old node. */
    private void refuseMovedRows(String node) {
        if (transaction.join(node).test("SELECT shardwright.has_moved_rows()")) {
            throw ShardwrightException.refusal(
                    "a row has gone to another node, and this statement's triggers or policies have used other rows of"
                            + " its key on the node that it has left",
                    "Delete the row, and insert it with its new key.");
        }
    }

    private void drain(String source, Predicate<TableName> counts) {
        String home = transaction.home();
        for (boolean more = true; more; ) {
            Batch batch = Base64Json.decode(call(source, "shardwright.take_relayed", ""), new TypeReference<>() {});
            for (Appended table : batch.tables) {
                if (table.rows != null && counts.test(TableName.parse(table.root))) {
                    ownership.lateVerifier().accept(home);
                    call(home, "shardwright.append_relayed", Base64Json.encode(table));
                }
            }
            if (!batch.notifications.isEmpty()) {
                transaction
                        .joinForEntries(home, AccessSet.NOTHING)
                        .select(NOTIFY, Value.text(Json.write(batch.notifications)));
            }
            more = batch.more;
        }
    }

    private String call(String node, String function, String payload) {
        transaction.tracer().sent(node, null);
        NodeConnection connection = transaction.joinForRows(node, true);
        return feed.<RuntimeException>call(
                node, function, payload, (any, sql, values) -> connection.selectValue(sql, values));
    }
}
