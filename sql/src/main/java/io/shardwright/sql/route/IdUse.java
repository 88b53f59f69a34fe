package io.shardwright.sql.route;

/**
 * What a statement may do, itself or through code, to the unique keys that rest on generated ids.
 *
 * @param gives whether it may store an id that does not come from the column's default
 * @param draws whether it may store one that the default draws from a sequence, which is checked if a row may have it
 * @param resets whether it may set such a sequence back
 */
public record IdUse(boolean gives, boolean draws, boolean resets) {
    static final IdUse NONE = new IdUse(false, false, false);

    /** Whether the router may have to act between the statement and its commit. */
    public boolean needsTransaction() {
        return gives || draws || resets;
    }
}
