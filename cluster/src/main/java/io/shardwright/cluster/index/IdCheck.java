package io.shardwright.cluster.index;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.shardwright.cluster.index.KeyCalls.Reply;
import io.shardwright.cluster.index.KeyCalls.Unrecorded;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Keeps <em>id keys</em> unique across nodes: the unique keys that have a generated id, and neither the shard key nor a
 * global index. The nodes' half is in {@code ids.sql}. One object serves one statement.
 *
 * <p>An id that a statement gives is checked when the statement ends. Node after node it is locked and looked up, and
 * only one node may have it. The locks last until the transaction ends, and the nodes that only hold them take no part
 * in the commit.
 *
 * <p>An id from the default needs no check if it is random, or if no row can have got it before the sequence gave it.
 * For that, each node keeps the <em>suspect</em> ids: those that were given, and those that the sequence had passed
 * when it may have been set back. An id becomes suspect on a node before it is locked there, and an insert locks its
 * generated id before it trusts it. So of two that race, either the insert sees the suspicion, or the check waits for it.
 */
public final class IdCheck {
    /** Tells a node that the transaction's further inserts may give ids. */
    public static final String EXPECT_GIVEN = "SET LOCAL shardwright.ids_given = on";

    private static final String KEY_PREFIX = "id_";

    private final KeyCalls calls;
    private final Map<String, String> passed = new HashMap<>();
    private final Set<String> completed = new HashSet<>();

    public IdCheck(KeyCalls calls) {
        this.calls = calls;
    }

    /** Whether a pending entry is an id to check, and not a change of a global index. */
    static boolean isId(Entry entry) {
        return entry.index().startsWith(KEY_PREFIX);
    }

    /** Fails with 23505 if two nodes have one of these ids. */
    void check(List<Entry> ids) {
        if (!ids.isEmpty()) {
            calls.keepRowsInPlace();
            ids.stream()
                    .collect(Collectors.groupingBy(Entry::index, TreeMap::new, Collectors.toList()))
                    .forEach((key, its) ->
                            check(key, its.stream().map(Entry::terms).distinct().toList()));
        }
    }

    private void check(String key, List<List<@Nullable String>> values) {
        Set<Integer> seen = new HashSet<>();
        for (String node : calls.names()) {
            for (int position : lockAndFind(node, key, values)) {
                if (!seen.add(position)) {
                    calls.ask(node, Map.of("do", "refuse", "key", key, "terms", values.get(position)));
                }
            }
        }
    }

    private Set<Integer> lockAndFind(String node, String key, List<List<@Nullable String>> values) {
        Reply reply = calls.ask(node, Map.of("do", "check", "key", key, "terms", values, "recorded", false));
        Unrecorded unrecorded = reply.unrecorded();
        if (unrecorded != null) {
            if (!unrecorded.complete()) {
                complete(key);
            }
            // With all that the sequence has passed, the other ids of a block that the client drew need no such write.
            Map<String, ?> ids = Map.of(key, List.of(unrecorded.ids(), passed(key)));
            calls.askAside(node, Map.of("do", "suspect", "token", unrecorded.token(), "ids", ids, "completes", false));
            reply = calls.ask(node, Map.of("do", "check", "key", key, "terms", values, "recorded", true));
        }
        Set<Integer> found = new HashSet<>(reply.found());
        String horizon = reply.horizon();
        if (horizon != null) {
            Reply newer = calls.askAside(node, Map.of("do", "newer", "key", key, "terms", values, "horizon", horizon));
            found.addAll(newer.found());
            if (!found.containsAll(newer.doubtful())) {
                throw new ShardwrightException(
                        SqlState.SERIALIZATION_FAILURE,
                        "could not serialize access due to a concurrent change of a row with the same id",
                        "Run the transaction again.");
            }
        }
        return found;
    }

    private String passed(String key) {
        return passed.computeIfAbsent(
                key,
                unused -> calls.ask(home(), Map.of("do", "passed", "key", key))
                        .ids()
                        .getOrDefault(key, "{}"));
    }

    /**
     * Makes the ids of all rows suspect, after which a key's sequence is trusted. Rows that cannot be seen yet are checked,
     * and so made suspect, by their own transactions. If some node's cannot be read now, a later insert tries again.
     */
    private void complete(String key) {
        if (!completed.add(key)) {
            return;
        }
        List<String> ranges = Lists.newArrayList(passed(key));
        for (String node : calls.names()) {
            String ahead = calls.askAside(node, Map.of("do", "ahead", "key", key, "passed", passed(key)))
                    .ids()
                    .get(key);
            if (ahead == null) {
                return;
            }
            ranges.add(ahead);
        }
        suspectEverywhere(Map.of(key, ranges), true);
    }

    /** Has the nodes trust the sequences of all keys, which would otherwise cost the first insert a check. */
    void completeAll() {
        passed.putAll(calls.ask(home(), Map.of("do", "passed")).ids());
        new ArrayList<>(passed.keySet()).forEach(this::complete);
    }

    /**
     * Precedes a statement that may set a sequence back, which no rollback undoes. All that the sequences have passed
     * becomes suspect for good, and all that they give until the transaction ends is checked.
     */
    public void beforeReset() {
        calls.names().forEach(node -> calls.ask(node, Map.of("do", "distrust")));
        Map<String, String> all = calls.ask(home(), Map.of("do", "passed")).ids();
        suspectEverywhere(Maps.transformValues(all, List::of), false);
    }

    private void suspectEverywhere(Map<String, List<String>> ids, boolean completes) {
        calls.names()
                .forEach(node -> calls.askAside(node, Map.of("do", "suspect", "ids", ids, "completes", completes)));
    }

    private String home() {
        return calls.names().get(0);
    }
}
