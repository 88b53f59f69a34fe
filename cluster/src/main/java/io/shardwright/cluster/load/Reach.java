package io.shardwright.cluster.load;

import java.util.Locale;

/** What it took to answer a statement. */
public enum Reach {
    CACHE,
    ONE_NODE,
    SEVERAL_NODES;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
