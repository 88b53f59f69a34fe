package io.shardwright.router.interleavings;

import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Transactions that each leave their number at some spots, and the snapshots that reads took of those spots. Events are
 * ordered by one counter, which is read before a statement is sent and after its answer has come. So "before" here is
 * true in real time, and two events that overlap may have happened in either order.
 */
final class History {
    private record Commit(int tx, Set<Integer> spots, int began) {}

    /** @param seen the spots at which it found each transaction */
    private record Snapshot(Set<Integer> spots, int began, int ended, SetMultimap<Integer, Integer> seen) {}

    private final AtomicInteger clock = new AtomicInteger();
    private final Map<Integer, Commit> commits = new ConcurrentHashMap<>();
    private final Set<Integer> acknowledged = ConcurrentHashMap.newKeySet();
    private final Map<Integer, Integer> visibleSince = new ConcurrentHashMap<>();
    private final Queue<Snapshot> snapshots = new ConcurrentLinkedQueue<>();

    /** Later than every earlier call's. It also serves to number transactions. */
    int now() {
        return clock.incrementAndGet();
    }

    /** The statement that commits a transaction is about to be sent. */
    void committing(int tx, Set<Integer> spots) {
        commits.put(tx, new Commit(tx, spots, now()));
    }

    void acknowledged(int tx) {
        acknowledged.add(tx);
        visible(tx);
    }

    /** A client has been notified of a transaction. Gives the spots that it wrote. */
    Set<Integer> announced(int tx) {
        Invariant.ONLY_COMMITTED.require(commits.containsKey(tx), "a notification came from transaction " + tx);
        visible(tx);
        return commits.get(tx).spots;
    }

    /** A read of some spots has just ended. */
    void read(Set<Integer> spots, int began, SetMultimap<Integer, Integer> seen) {
        snapshots.add(new Snapshot(spots, began, now(), seen));
        seen.keySet().forEach(this::visible);
    }

    private void visible(int tx) {
        visibleSince.merge(tx, now(), Math::min);
    }

    void check() {
        visibleSince
                .keySet()
                .forEach(tx ->
                        Invariant.ONLY_COMMITTED.require(acknowledged.contains(tx), "transaction " + tx + " was seen"));
        for (Snapshot snapshot : snapshots) {
            commits.values().stream()
                    .filter(commit -> acknowledged.contains(commit.tx))
                    .forEach(commit -> check(snapshot, commit));
        }
    }

    private void check(Snapshot snapshot, Commit commit) {
        Set<Integer> due = Sets.intersection(commit.spots, snapshot.spots);
        Set<Integer> found = snapshot.seen.get(commit.tx);
        String read = "a read of the spots " + snapshot.spots + " found " + snapshot.seen;
        if (!found.isEmpty()) {
            Invariant.ONLY_COMMITTED.require(
                    commit.began < snapshot.ended, read + " before " + commit.tx + " committed");
            Invariant.WHOLE_COMMITS.require(found.equals(due), read + ", but " + commit.tx + " wrote " + commit.spots);
        } else if (!due.isEmpty()) {
            int since = visibleSince.get(commit.tx);
            Invariant.SEEN_BY_ALL.require(snapshot.began < since, read + ", without " + commit.tx);
            for (int other : snapshot.seen.keySet()) {
                Invariant.COMMIT_ORDER.require(
                        commits.get(other).began < since,
                        read + ", without " + commit.tx + ", which came before " + other);
            }
        }
    }
}
