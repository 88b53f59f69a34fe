package io.shardwright.cluster.foreignkey;

import io.shardwright.cluster.foreignkey.ForeignKeyCalls.KeyName;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Verdict;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Begins and ends links within a client's transaction, on all nodes.
 *
 * <p>A stray ends a link at once for its own transaction, by a mark that nobody else sees and that locks nothing. Others
 * may rely on the link until that commits, and for ever if the strays are gone by then.
 */
public record LinkChanges(ForeignKeyCalls calls) {
    public void suspend(Collection<KeyName> keys) {
        for (String node : calls.layout().nodes()) {
            keys.forEach(key -> calls.ask(node, Map.of("do", "mark", "key", key)));
        }
    }

    /**
     * Precedes the commit of a transaction that has suspended links, and says whether it has taken a new version.
     *
     * @param changedSchema whether it needs one even if it ends no link
     */
    public boolean conclude(boolean changedSchema) {
        List<Verdict> ended = gather("recheck");
        boolean newVersion = changedSchema || !ended.isEmpty();
        store(ended, true, newVersion);
        return newVersion;
    }

    /** Follows DDL. Makes links of the transaction's new foreign keys that have no strays, and says whether it had any. */
    public boolean proveNew() {
        List<Verdict> verdicts = gather("read");
        if (!verdicts.isEmpty()) {
            store(verdicts, false, false);
        }
        return !verdicts.isEmpty();
    }

    private List<Verdict> gather(String request) {
        Map<KeyName, Verdict> verdicts = new LinkedHashMap<>();
        for (String node : calls.layout().nodes()) {
            for (Verdict verdict : calls.ask(node, Map.of("do", request)).verdicts()) {
                verdicts.merge(verdict.key(), verdict, (one, other) -> one.strays() ? one : other);
            }
        }
        return List.copyOf(verdicts.values());
    }

    private void store(List<Verdict> verdicts, boolean beforeCommit, boolean newVersion) {
        for (String node : calls.layout().nodes()) {
            boolean here = newVersion && node.equals(calls.layout().home());
            calls.ask(node, Map.of("do", "judge", "verdicts", verdicts, "final", beforeCommit, "newVersion", here));
        }
    }
}
