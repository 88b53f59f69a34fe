package io.shardwright.router.locate;

import com.google.common.base.Suppliers;
import io.shardwright.core.key.KeyValue;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.RowId;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The nodes on which one router last saw some rows. Any answer may be wrong. Any thread may use it. */
public final class RowHints {
    // An entry is an int: 22 bits of the id's hash, and 10 for the node's number. It lies in one of 8 neighbouring
    // slots, and takes a random one of those if all are full. Races only lose entries, so nothing is locked.
    static final int CAPACITY = 1 << 21;

    private static final String NOWHERE = "";
    private static final int WAYS = 8;
    private static final int NODE_MASK = (1 << 10) - 1;

    private final Supplier<int[]> slots = Suppliers.memoize(() -> new int[CAPACITY]);
    private final CopyOnWriteArrayList<String> nodes = new CopyOnWriteArrayList<>(List.of(NOWHERE));

    @Nullable
    String get(RowId id) {
        long hash = hash(id);
        int[] all = slots.get();
        for (int way = 0; way < WAYS; way++) {
            int entry = all[firstSlot(hash) + way];
            if (entry != 0 && (entry & ~NODE_MASK) == tag(hash)) {
                return (entry & NODE_MASK) == 0 ? null : nodes.get(entry & NODE_MASK);
            }
        }
        return null;
    }

    void put(RowId id, String node) {
        int number = nodes.indexOf(node);
        if (number < 0) {
            nodes.addIfAbsent(node);
            number = nodes.indexOf(node);
        }
        if (number > NODE_MASK) {
            return;
        }
        long hash = hash(id);
        int[] all = slots.get();
        int first = firstSlot(hash);
        int way = 0;
        while (way < WAYS && all[first + way] != 0 && (all[first + way] & ~NODE_MASK) != tag(hash)) {
            way++;
        }
        all[first + (way < WAYS ? way : ThreadLocalRandom.current().nextInt(WAYS))] = tag(hash) | number;
    }

    void remove(RowId id) {
        if (get(id) != null) {
            put(id, NOWHERE);
        }
    }

    private static int firstSlot(long hash) {
        return (int) hash & (CAPACITY - WAYS);
    }

    private static int tag(long hash) {
        return (int) (hash >>> 32) & ~NODE_MASK;
    }

    /** It is the same in every router. */
    static long hash(RowId id) {
        IdColumns columns = id.columns();
        long hash =
                mix(31L * columns.table().name().hashCode() + columns.names().hashCode());
        for (KeyValue value : id.values()) {
            hash = mix(hash + bits(value));
        }
        return hash;
    }

    private static long bits(KeyValue value) {
        if (value instanceof KeyValue.Int number) {
            return number.value();
        }
        return value instanceof KeyValue.Uuid uuid
                ? mix(uuid.value().getMostSignificantBits()) + uuid.value().getLeastSignificantBits()
                : value.hashCode();
    }

    static long mix(long value) {
        long mixed = (value ^ (value >>> 32)) * 0x9E3779B97F4A7C15L;
        mixed = (mixed ^ (mixed >>> 29)) * 0x9E3779B97F4A7C15L;
        return mixed ^ (mixed >>> 32);
    }
}
