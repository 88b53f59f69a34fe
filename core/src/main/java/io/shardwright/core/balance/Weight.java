package io.shardwright.core.balance;

/**
 * What a range of tokens holds.
 *
 * @param load in statements a second
 */
public record Weight(long rows, long bytes, double load) {
    public static final Weight NONE = new Weight(0, 0, 0);

    public Weight plus(Weight other) {
        return new Weight(rows + other.rows, bytes + other.bytes, load + other.load);
    }
}
