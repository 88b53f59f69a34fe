package io.shardwright.core.collect;

import java.util.HashMap;
import java.util.Map;

/** Union-find: things sorted into classes by joining two at a time. */
public final class DisjointSets<T> {
    private final Map<T, T> parents = new HashMap<>();

    public void join(T one, T other) {
        T first = find(one);
        T second = find(other);
        if (!first.equals(second)) {
            parents.put(second, first);
        }
    }

    /** The member that stands for the thing's class. */
    public T find(T thing) {
        T root = thing;
        for (T parent = parents.get(root); parent != null; parent = parents.get(root)) {
            root = parent;
        }
        if (!root.equals(thing)) {
            parents.put(thing, root);
        }
        return root;
    }
}
