package io.shardwright.cluster.foreignkey;

import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Use;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Work;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Group;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Finds and locks the parents of some terms. A parent is right wherever it is found, so no shard map need be current. Each
 * method gives the terms that have none.
 */
record ParentSearch(ForeignKeyCalls calls, Work work) {
    /** @param source a node that has looked already */
    List<List<String>> lock(List<List<String>> terms, String source) {
        List<List<String>> missing = new ArrayList<>(terms);
        for (String node : calls.holders(work.parent().table())) {
            if (!node.equals(source)) {
                List<List<String>> likely = new ArrayList<>();
                List<List<String>> rest = new ArrayList<>();
                missing.forEach(term -> (owner(term).orElse(node).equals(node) ? likely : rest).add(term));
                rest.addAll(lockOn(node, likely, false));
                missing = rest;
            }
        }
        // A parent may have moved to a node that had been asked. By now no shard can.
        return lockAnywhere(missing);
    }

    List<List<String>> lockAnywhere(List<List<String>> terms) {
        List<List<String>> missing = terms;
        for (String node : calls.holders(work.parent().table())) {
            missing = lockOn(node, missing, true);
        }
        return missing;
    }

    /** @param again whether to wait for the commits that are prepared there, of which one may bring a parent */
    private List<List<String>> lockOn(String node, List<List<String>> terms, boolean again) {
        return terms.isEmpty()
                ? terms
                : calls.ask(
                                node,
                                Map.of("do", "lock", "key", work.key(), "terms", terms, "again", again),
                                // Only the home node is asked for an unsharded row, and so must still be that.
                                again && calls.holders(work.parent().table()).size() == 1 ? Use.SEARCH : Use.LOCK,
                                work.parent().table())
                        .terms();
    }

    /** The parent's node, if the term holds its shard key. */
    private Optional<String> owner(List<String> term) {
        if (!(calls.layout().distribution(work.parent().table()) instanceof Distribution.Sharded sharded)
                || sharded.parent().isPresent()
                || sharded.group().salted()
                || !work.parent().columns().containsAll(sharded.keyColumns())) {
            return Optional.empty();
        }
        Group group = sharded.group();
        List<KeyValue> key = new ArrayList<>();
        for (int field = 0; field < group.fields().size(); field++) {
            String text = term.get(
                    work.parent().columns().indexOf(sharded.keyColumns().get(field)));
            group.fields()
                    .get(field)
                    .type()
                    .widest()
                    .parse(text, ZoneOffset.UTC)
                    .ifPresent(key::add);
        }
        return key.size() == group.fields().size() ? Optional.of(group.nodeFor(key)) : Optional.empty();
    }
}
