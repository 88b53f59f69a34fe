package io.shardwright.cluster.deadlock;

import java.time.Instant;
import java.util.Map;

/**
 * A client's transaction that is open on several nodes and is waiting for a reply. One that has only one node needs no
 * mention, since its backend stands for it.
 *
 * @param id tells it from the router's other transactions
 * @param started when the transaction began; the youngest in a deadlock is its victim
 * @param backends the process id of its connection to each node
 * @param abort cancels the statement that is running now, and makes it fail with 40P01; it must not block for long
 */
public record Waiter(long id, Instant started, Map<String, Integer> backends, Runnable abort) {
    public Waiter {
        backends = Map.copyOf(backends);
    }
}
