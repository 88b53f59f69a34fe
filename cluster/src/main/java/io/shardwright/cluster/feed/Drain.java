package io.shardwright.cluster.feed;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.cluster.feed.FeedTransaction.Cause;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.text.Json;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** One run of {@link ChangeFeed#drain}: takes batches of changes from the nodes until none has any left. */
final class Drain<E extends Exception> {
    private static final String PENDING = "SELECT shardwright.pending_changes()";
    private static final String TAKE = "SELECT shardwright.take_changes($1)";
    private static final String APPLY = "shardwright.apply_as_client";

    /** What {@code shardwright.take_changes} gives. */
    private record Batch(List<JsonNode> copies, boolean complete, List<Change> sharded, String challenge) {}

    /** The changes of one kind to one table. The kinds are those of {@code shardwright.outgoing_change}. */
    private record Change(String kind, JsonNode change) {
        <T> T as(Class<T> type) {
            return Json.MAPPER.convertValue(change, type);
        }
    }

    private record Arrival(String relation, String row) {}

    private final ChangeFeed feed;
    private final Layout layout;
    private final FeedTransaction<E> transaction;
    private final ChildRows<E> children;
    private final Set<String> unchecked;
    private final Set<String> written = new LinkedHashSet<>();

    Drain(ChangeFeed feed, Layout layout, FeedTransaction<E> transaction, Collection<String> nodes) {
        this.feed = feed;
        this.layout = layout;
        this.transaction = transaction;
        this.children = new ChildRows<>(feed, layout, transaction);
        this.unchecked = new LinkedHashSet<>(layout.inOrder(nodes));
    }

    /** Gives the nodes that it has written to. */
    Set<String> run() throws E {
        while (!unchecked.isEmpty()) {
            String source = unchecked.iterator().next();
            unchecked.remove(source);
            String challenge = transaction.query(source, PENDING, List.of());
            while (!challenge.isEmpty()) {
                String taken = transaction.query(source, TAKE, List.of(feed.sign(source, challenge, "take")));
                Batch batch = Base64Json.decode(taken, new TypeReference<>() {});
                written.add(source);
                carry(source, batch);
                // Placing child rows uses the challenge up, and can leave more changes.
                challenge = placeChildren(source, batch)
                        ? transaction.query(source, PENDING, List.of())
                        : batch.challenge();
            }
        }
        return written;
    }

    /** Delivers the changes whose nodes are known: those of reference tables, and the rows that have a key. */
    private void carry(String source, Batch batch) throws E {
        Map<String, List<Arrival>> arrivals = new HashMap<>();
        for (Change change : batch.sharded()) {
            if (change.kind().equals("move") || change.kind().equals("insert")) {
                Departure gone = change.as(Departure.class);
                Cause cause = change.kind().equals("move") ? Cause.NEW_KEY : Cause.INSERTED_BY_CODE;
                address(source, gone, cause, row -> gone.ownerOf(row, layout.group(gone.group())), arrivals);
            }
        }
        deliver(source, batch.copies(), batch.complete(), arrivals);
    }

    /** Says whether the batch had anything about child tables. */
    private boolean placeChildren(String source, Batch batch) throws E {
        boolean any = false;
        for (Change change : batch.sharded()) {
            switch (change.kind()) {
                case "new child" -> place(source, change.as(ChildRows.Unplaced.class), Cause.NEW_CHILD);
                case "child" -> place(source, change.as(ChildRows.Unplaced.class), Cause.NEW_PARENT);
                case "follower" -> place(source, change.as(ChildRows.Unplaced.class), Cause.FOLLOWING);
                case "parent new" ->
                    children.adopt(source, change.as(ChildRows.NewParents.class))
                            .ifPresent(unchecked::add);
                case "parent gone" -> children.settle(source, change.change());
                default -> {
                    continue;
                }
            }
            any = true;
        }
        return any;
    }

    private void place(String source, ChildRows.Unplaced rows, Cause cause) throws E {
        Map<String, String> targets = children.findTargets(source, rows, cause == Cause.FOLLOWING);
        if (!targets.isEmpty()) {
            Map<String, List<Arrival>> arrivals = new HashMap<>();
            Departure gone = children.remove(source, rows, targets.keySet());
            address(source, gone, cause, row -> targets.getOrDefault(row.place(), source), arrivals);
            deliver(source, List.of(), false, arrivals);
        }
    }

    private void address(
            String source,
            Departure gone,
            Cause cause,
            Function<Departure.Row, String> targetOf,
            Map<String, List<Arrival>> arrivals)
            throws E {
        Set<String> targets = new LinkedHashSet<>();
        for (Departure.Row row : gone.rows()) {
            String target = targetOf.apply(row);
            targets.add(target);
            arrivals.computeIfAbsent(target, node -> new ArrayList<>()).add(new Arrival(gone.relation(), row.row()));
        }
        for (String target : layout.inOrder(targets)) {
            transaction.moving(gone.table(), source, target, cause);
            children.expectAt(gone.table(), target);
        }
        children.settle(source, gone.doubts());
    }

    private void deliver(String source, List<JsonNode> changes, boolean complete, Map<String, List<Arrival>> arrivals)
            throws E {
        for (String target : layout.nodes()) {
            List<JsonNode> copies = target.equals(source) ? List.of() : changes;
            if (!copies.isEmpty() || arrivals.containsKey(target)) {
                String payload = Base64Json.encode(Map.of(
                        "copies", copies, "complete", complete, "moves", arrivals.getOrDefault(target, List.of())));
                if (Boolean.parseBoolean(feed.call(target, APPLY, payload, transaction))) {
                    unchecked.add(target);
                }
                written.add(target);
            }
        }
    }
}
