package io.shardwright.cluster.feed;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the node of each row of a child table that may have lost its place: that of its parent or, if it has none, that of
 * the NULL key. The nodes' half is in {@code children.sql}. One object serves one drain.
 *
 * <p>Whoever gives a row a parent locks that parent {@code FOR KEY SHARE}. Whoever takes a parent away therefore waits for
 * those writers, and then sees all its children. They are recorded in the feed in turn, and so on to any depth.
 *
 * <p>Where a link allows parentless rows, a new parent adopts those that wait for it. It and a new parentless row take
 * one lock on the NULL key's node, so that the later sees the earlier. A parent with a generated id skips this, unless
 * the id is suspect. So a parentless row first has its reference checked like an id that a client gave, which makes it
 * suspect and waits for an insert that has already trusted it.
 *
 * <p>A snapshot that outlasts the statement may not show what a lock has waited for. The node then states a <em>doubt</em>,
 * which is settled outside the transaction.
 */
final class ChildRows<E extends Exception> {
    private static final String SIGNED = "shardwright.call_for_children";
    private static final String OWN = "SELECT shardwright.serve_children($1)";
    private static final int MOST_SEARCHES = 10;

    /** A placing link, as the node that recorded a change knows it. */
    record Placing(TableName child, TableName parent, String group) {}

    /**
     * Rows of a child table whose parents may be on other nodes.
     *
     * @param relation the table or its partition, as SQL
     * @param rows the reference of each, by its place
     */
    record Unplaced(Placing link, String relation, Map<String, List<@Nullable String>> rows) {}

    /** Parents that have come to be, on the node that recorded them. */
    record NewParents(Placing link, List<List<String>> references) {}

    /**
     * What a node answers. Each request fills a few of the fields.
     *
     * @param found the positions of the references whose parents it has, and has locked
     * @param snapshot one from before it looked
     * @param left whether parents have left it since the request's snapshot
     * @param pending whether it now has changes to take
     */
    private record Reply(
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<Integer> found,
            @Nullable String snapshot,
            boolean allowsParentless,
            boolean left,
            boolean pending,
            boolean missed,
            @JsonSetter(nulls = Nulls.AS_EMPTY) List<JsonNode> doubts) {}

    private final ChangeFeed feed;
    private final Layout layout;
    private final FeedTransaction<E> transaction;
    private final SetMultimap<TableName, String> expected = LinkedHashMultimap.create();

    ChildRows(ChangeFeed feed, Layout layout, FeedTransaction<E> transaction) {
        this.feed = feed;
        this.layout = layout;
        this.transaction = transaction;
    }

    /** Notes where to look first for the parents in a table. */
    void expectAt(TableName parent, String node) {
        expected.put(parent, node);
    }

    /**
     * The nodes that some of the rows must go to, by their places.
     *
     * @param following whether their parents have changed, and not the rows themselves
     */
    Map<String, String> findTargets(String source, Unplaced rows, boolean following) throws E {
        Search search = new Search(rows.link(), rows.rows().values());
        search.run(source, following);
        String otherwise = parentlessNode(rows.link());
        Map<String, String> targets = new HashMap<>();
        rows.rows().forEach((place, reference) -> targets.put(place, search.nodes.getOrDefault(reference, otherwise)));
        targets.values().removeIf(source::equals);
        return targets;
    }

    Departure remove(String source, Unplaced rows, Set<String> places) throws E {
        String payload = Base64Json.encode(Map.of("do", "remove", "relation", rows.relation(), "places", places));
        return Base64Json.decode(feed.call(source, SIGNED, payload, transaction), new TypeReference<>() {});
    }

    /** Has the rows that wait for some new parents follow them. Gives their node if it now has changes to take. */
    Optional<String> adopt(String source, NewParents parents) throws E {
        // This waits for whoever is deleting an earlier parent with such an id, and takes the locks in a search's
        // order.
        transaction.checkKeys();
        expectAt(parents.link().parent(), source);
        String node = parentlessNode(parents.link());
        Reply reply = ask(
                node,
                parents.link().child(),
                request(node.equals(source) ? "lock" : "adopt", parents.link(), parents.references()));
        settle(node, reply.doubts());
        return reply.pending() ? Optional.of(node) : Optional.empty();
    }

    /** Fails if the transaction's snapshot has missed a row that one of a node's doubts describes. */
    void settle(String node, Iterable<JsonNode> doubts) throws E {
        for (JsonNode doubt : doubts) {
            if (decode(transaction.aside(node, OWN, Base64Json.encode(doubt))).missed()) {
                throw concurrentChange();
            }
        }
    }

    private String parentlessNode(Placing link) {
        return layout.group(link.group()).nodeForNull();
    }

    private static Map<String, Object> request(String action, Placing link, List<?> references) {
        return new HashMap<>(Map.of("do", action, "child", link.child().sql(), "references", references));
    }

    private Reply ask(String node, TableName table, Map<String, Object> request) throws E {
        return decode(feed.<E>call(
                node,
                SIGNED,
                Base64Json.encode(request),
                (name, sql, parameters) -> transaction.lock(name, table, sql, parameters)));
    }

    private static Reply decode(String reply) {
        return Base64Json.decode(reply, new TypeReference<>() {});
    }

    private static ShardwrightException concurrentChange() {
        return new ShardwrightException(
                SqlState.SERIALIZATION_FAILURE,
                "could not serialize access due to a concurrent change of a row's parent or children",
                "Run the transaction again.");
    }

    /** Finds and locks the parents of some references. */
    private final class Search {
        private final Placing link;
        private final Map<List<@Nullable String>, String> nodes = new HashMap<>();
        private final Map<String, String> snapshots = new HashMap<>();
        private final List<List<@Nullable String>> missing;
        private boolean allowsParentless;

        Search(Placing link, Collection<List<@Nullable String>> references) {
            this.link = link;
            this.missing = new ArrayList<>(new LinkedHashSet<>(references));
            missing.removeIf(reference -> reference.contains(null));
        }

        void run(String source, boolean following) throws E {
            if (!following) {
                // One server finds a duplicate before it looks for the parent.
                transaction.checkKeys();
            }
            look();
            if (allowsParentless && !missing.isEmpty()) {
                // The id of a parent that has gone is suspect already, or is one that the sequence has passed.
                if (!following) {
                    ask(source, link.parent(), request("suspect", link, missing));
                    transaction.checkKeys();
                }
                ask(parentlessNode(link), link.parent(), request("lock", link, missing));
            }
            // A parent that moves meanwhile can be missed on both its nodes.
            for (int searches = 1; look(); searches++) {
                if (searches == MOST_SEARCHES) {
                    throw concurrentChange();
                }
            }
            if (!allowsParentless && !missing.isEmpty() && !following) {
                // The foreign key's own check comes later, and could find a parent that has come since.
                ask(source, link.parent(), request("refuse", link, missing));
            }
        }

        /** Goes over the nodes, and says whether a parent that is still missing may have moved since the last time. */
        private boolean look() throws E {
            Set<String> order = new LinkedHashSet<>(expected.get(link.parent()));
            order.addAll(layout.nodes());
            boolean left = false;
            for (String node : order) {
                if (missing.isEmpty()) {
                    break;
                }
                Map<String, Object> request = request("find", link, missing);
                Optional.ofNullable(snapshots.get(node)).ifPresent(since -> request.put("since", since));
                Reply reply = ask(node, link.parent(), request);
                settle(node, reply.doubts());
                Optional.ofNullable(reply.snapshot()).ifPresent(snapshot -> snapshots.put(node, snapshot));
                reply.found().forEach(position -> nodes.put(missing.get(position), node));
                missing.removeIf(nodes::containsKey);
                allowsParentless |= reply.allowsParentless();
                left |= reply.left();
            }
            return left && !missing.isEmpty();
        }
    }
}
