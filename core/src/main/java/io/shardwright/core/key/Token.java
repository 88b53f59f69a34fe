package io.shardwright.core.key;

import java.util.Arrays;
import java.util.List;

/**
 * A row's key with each hashed field replaced by its hash, or a bound between such keys.
 *
 * <p>Tokens sort field by field, and a prefix sorts before all that extend it. So a prefix is the lower bound of its
 * keys, {@link #prefixEnd} is their upper bound, and a salt's hash can follow a whole key without moving it across any
 * boundary that has no salt.
 */
public final class Token implements Comparable<Token> {
    /** The empty prefix: below every row. */
    public static final Token MIN = new Token(new KeyValue[0]);

    /** Above every row. */
    public static final Token MAX = MIN.prefixEnd();

    private final KeyValue[] values;

    /** Keeps the array. */
    Token(KeyValue[] values) {
        this.values = values;
    }

    /** A token from values that are already hashed where the key says so. */
    public static Token of(KeyValue... values) {
        return new Token(values.clone());
    }

    public static Token of(List<KeyValue> values) {
        return new Token(values.toArray(KeyValue[]::new));
    }

    /** The token of a key, or key prefix, of one hashed field. */
    public static Token ofHash(long hash) {
        return new Token(new KeyValue[] {KeyValue.of(hash)});
    }

    /** Reads what {@link #encode} wrote, in this release or an earlier one. */
    public static Token decode(String stored) {
        return StoredToken.read(stored);
    }

    /** The form for storage: printable ASCII that begins with its format version. */
    public String encode() {
        return StoredToken.write(this);
    }

    public int size() {
        return values.length;
    }

    public KeyValue get(int field) {
        return values[field];
    }

    public List<KeyValue> values() {
        return List.of(values);
    }

    /** This token with one more field, such as a salt's hash. */
    public Token append(KeyValue value) {
        KeyValue[] longer = Arrays.copyOf(values, values.length + 1);
        longer[values.length] = value;
        return new Token(longer);
    }

    /** The first fields of this token, or all that it has. */
    public Token prefix(int length) {
        return length >= values.length ? this : new Token(Arrays.copyOf(values, length));
    }

    /** The bound just above every token that starts with this one. */
    public Token prefixEnd() {
        return append(KeyValue.MAX);
    }

    public boolean startsWith(Token prefix) {
        int length = prefix.values.length;
        return length <= values.length && Arrays.equals(values, 0, length, prefix.values, 0, length);
    }

    @Override
    public int compareTo(Token other) {
        return Arrays.compare(values, other.values);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Token token && Arrays.equals(values, token.values);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(values);
    }

    /** For debugging. To show a token to a user, see {@code Group.describe}. */
    @Override
    public String toString() {
        return Arrays.toString(values);
    }
}
