package io.shardwright.router.backend;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The statements that are prepared on one node connection. The least recently used makes way for a new one. */
final class PreparedNames {
    private static final int LIMIT = 256;

    private final Map<Object, String> names = new LinkedHashMap<>(16, 0.75f, true);
    private final List<Object> unconfirmed = new ArrayList<>();
    private final List<String> stale = new ArrayList<>();
    private long counter;

    @Nullable
    String find(Object key) {
        return names.get(key);
    }

    /** @param close is given each name that is no longer needed */
    String add(Object key, Consumer<String> close) {
        if (names.size() >= LIMIT) {
            Iterator<String> eldest = names.values().iterator();
            stale.add(eldest.next());
            eldest.remove();
        }
        stale.forEach(close);
        stale.clear();
        String name = "shardwright_" + ++counter;
        names.put(key, name);
        unconfirmed.add(key);
        return name;
    }

    /** Ends a request. After a failed one, its statements may or may not exist, and are forgotten. */
    void settle(boolean succeeded) {
        if (!succeeded) {
            unconfirmed.forEach(key -> stale.add(names.remove(key)));
        }
        unconfirmed.clear();
    }
}
