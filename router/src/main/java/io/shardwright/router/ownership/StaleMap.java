package io.shardwright.router.ownership;

/** A statement was routed with an outdated shard map or schema. It has had no effect, and is to be routed again. */
public final class StaleMap extends RuntimeException {
    public StaleMap() {
        super(null, null, false, false);
    }
}
