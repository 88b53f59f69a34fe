package io.shardwright.core.schema;

/**
 * How a text column compares.
 *
 * @param name as it follows {@code COLLATE} in SQL, already quoted; {@code "default"} in quotes is the database's own
 * @param deterministic whether only equal bytes compare equal, so that equality can prune
 * @param byteOrdered whether it sorts as {@code C} does, so that a range can prune and the router can merge
 */
public record Collation(String name, boolean deterministic, boolean byteOrdered) {
    public static final Collation C = new Collation("\"C\"", true, true);

    /** The collation of a database whose default does not sort by bytes. */
    public static final Collation DEFAULT = new Collation("\"default\"", true, false);
}
