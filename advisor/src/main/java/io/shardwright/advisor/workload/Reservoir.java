package io.shardwright.advisor.workload;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;

/** A uniform sample of a stream, the same for the same stream. Only the items that it keeps are ever made. */
public final class Reservoir<T> {
    private static final int LEAST_ITEMS = 4;

    /** The room that all of a workload's samples share, in comparisons. A sample that finds it used up stays small. */
    public static final class Room {
        private long left = 2_000_000;
    }

    private final List<T> items = new ArrayList<>();
    private final SplittableRandom random = new SplittableRandom(1);
    private final Room room;
    private final int capacity;
    private long seen;

    public Reservoir(Room room, int capacity) {
        this.room = room;
        this.capacity = capacity;
    }

    public void offer(int size, Supplier<T> item) {
        boolean growing = seen++ == items.size();
        if (growing && (items.size() < LEAST_ITEMS || (items.size() < capacity && size <= room.left / 100))) {
            room.left -= size;
            items.add(item.get());
            return;
        }
        long place = random.nextLong(seen);
        if (place < items.size()) {
            items.set((int) place, item.get());
        }
    }

    public List<T> items() {
        return items;
    }

    long seen() {
        return seen;
    }
}
