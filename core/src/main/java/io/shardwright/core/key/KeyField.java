package io.shardwright.core.key;

/** One field of a group's key. Its tables each name it in their own way, with types that agree with this one. */
public record KeyField(KeyType type, boolean hashed) {
    /** The type of this field within a token. */
    public KeyType tokenType() {
        return hashed ? KeyType.INT8 : type.widest();
    }
}
