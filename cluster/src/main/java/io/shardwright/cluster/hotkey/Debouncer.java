package io.shardwright.cluster.hotkey;

import static java.util.stream.Collectors.toSet;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Tells which items have stayed in some state for a given time, so that a brief change triggers nothing. */
final class Debouncer<T> {
    private final Map<T, Long> since = new HashMap<>();

    /** Takes those that are in the state now, and gives those of them that have been so for a time. */
    Set<T> lasting(Set<T> present, Duration time) {
        long now = System.nanoTime();
        since.keySet().retainAll(present);
        present.forEach(item -> since.putIfAbsent(item, now));
        return present.stream()
                .filter(item -> now - since.getOrDefault(item, now) >= time.toNanos())
                .collect(toSet());
    }
}
