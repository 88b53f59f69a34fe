package io.shardwright.core.balance;

/** What every node should have an equal share of. */
public enum Goal {
    SIZE,
    LOAD;

    double of(Weight weight) {
        return this == SIZE ? (double) weight.bytes() : weight.load();
    }
}
