package io.shardwright.advisor.workload;

/** What a statement does to a table. */
public enum Operation {
    READ,
    INSERT,
    UPDATE,
    DELETE;

    public boolean writes() {
        return this != READ;
    }
}
