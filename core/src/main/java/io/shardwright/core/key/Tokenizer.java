package io.shardwright.core.key;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Turns the keys of one group into tokens.
 *
 * @param hashed for each field of the key, whether it is hashed
 * @param hash PostgreSQL's for a cluster; the advisor gives MongoDB's to simulate that
 */
public record Tokenizer(List<Boolean> hashed, ToLongFunction<KeyValue> hash) {
    public Tokenizer {
        hashed = List.copyOf(hashed);
    }

    public static Tokenizer postgres(List<Boolean> hashed) {
        return new Tokenizer(hashed, PostgresHash::of);
    }

    public int size() {
        return hashed.size();
    }

    /** The token of a whole key, or of a prefix of one. */
    public Token token(List<KeyValue> key) {
        checkArgument(key.size() <= size(), "the key has only %s fields", size());
        KeyValue[] values = new KeyValue[key.size()];
        for (int field = 0; field < values.length; field++) {
            values[field] = tokenValue(field, key.get(field));
        }
        return new Token(values);
    }

    /** What one field's value becomes in a token. */
    public KeyValue tokenValue(int field, KeyValue value) {
        return hashed.get(field) ? KeyValue.of(hash.applyAsLong(value)) : value;
    }
}
