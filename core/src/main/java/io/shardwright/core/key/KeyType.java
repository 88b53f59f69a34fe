package io.shardwright.core.key;

import com.google.common.base.Ascii;
import io.shardwright.core.text.Quoting;
import java.nio.ByteBuffer;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The PostgreSQL types that a key field can have, and their conversions to and from {@link KeyValue}. */
public enum KeyType {
    INT2(21, "int2", "smallint"),
    INT4(23, "int4", "integer", "int"),
    INT8(20, "int8", "bigint"),
    TEXT(25, "text"),
    VARCHAR(1043, "varchar", "character varying"),
    BPCHAR(1042, "bpchar", "character"),
    UUID(2950, "uuid"),
    DATE(1082, "date"),
    TIMESTAMP(1114, "timestamp", "timestamp without time zone"),
    TIMESTAMPTZ(1184, "timestamptz", "timestamp with time zone"),
    NUMERIC(1700, "numeric", "decimal"),
    BOOL(16, "bool", "boolean");

    private static final KeyType[] ALL = values();
    private static final Pattern MODIFIER = Pattern.compile("^pg_catalog\\.|\\s*\\([-\\d,\\s]*\\)");

    private final int oid;

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable
    private final List<String> names;

    KeyType(int oid, String... names) {
        this.oid = oid;
        this.names = List.of(names);
    }

    public static Optional<KeyType> ofOid(int oid) {
        for (KeyType type : ALL) {
            if (type.oid == oid) {
                return Optional.of(type);
            }
        }
        return Optional.empty();
    }

    /**
     * The type with this name in the catalogs or in SQL. A modifier, as in {@code numeric(10,2)}, is ignored. A bare
     * {@code char} is no key type, since the catalogs use that name for a one-byte type.
     */
    public static Optional<KeyType> named(String name) {
        String lower = Ascii.toLowerCase(name.strip());
        String bare = lower.startsWith("char(") && lower.endsWith(")")
                ? "bpchar"
                : MODIFIER.matcher(lower).replaceAll("");
        return Arrays.stream(ALL).filter(type -> type.names.contains(bare)).findFirst();
    }

    public int oid() {
        return oid;
    }

    /** The name in {@code pg_type}. */
    public String catalogName() {
        return names.get(0);
    }

    /** The name to cast to, whatever the search path. It has no modifier, so a cast to it never rounds or trims. */
    public String sqlName() {
        return "pg_catalog." + catalogName();
    }

    public boolean isInteger() {
        return this == INT2 || this == INT4 || this == INT8;
    }

    public boolean isText() {
        return this == TEXT || this == VARCHAR || this == BPCHAR;
    }

    /** Whether equal values of the two types have equal tokens, so that columns of both can share a group. */
    public boolean agreesWith(KeyType other) {
        return widest() == other.widest();
    }

    /** The type that holds every value of all the types that agree with this one. */
    public KeyType widest() {
        return isInteger() ? INT8 : this == VARCHAR ? TEXT : this;
    }

    /**
     * Reads text as the type's input function does.
     *
     * @param zone the session's time zone, needed only by a {@code timestamptz} that gives no offset
     * @return empty if the text is invalid, depends on a setting, or has a form that only PostgreSQL can be sure of
     */
    public Optional<KeyValue> parse(String text, @Nullable ZoneId zone) {
        return Optional.ofNullable(TextForm.read(this, text, zone));
    }

    /** Reads text with no session's time zone. */
    public Optional<KeyValue> parse(String text) {
        return parse(text, null);
    }

    /** Reads PostgreSQL's binary form, with text in UTF-8. Empty if the bytes are no value of this type. */
    public Optional<KeyValue> decode(byte[] bytes, int offset, int length) {
        return Optional.ofNullable(BinaryForm.read(this, ByteBuffer.wrap(bytes, offset, length)));
    }

    public Optional<KeyValue> decode(byte[] bytes) {
        return decode(bytes, 0, bytes.length);
    }

    /** Text that PostgreSQL reads as this value under any settings. The value must not be NULL. */
    public String format(KeyValue value) {
        return TextForm.write(this, value);
    }

    /** A SQL constant of exactly this type. */
    public String literal(KeyValue value) {
        return (value.equals(KeyValue.NULL) ? "NULL" : Quoting.literal(format(value))) + "::" + sqlName();
    }

    /** The value as a column with this {@code atttypmod} stores it: rounded, or with excess spaces trimmed. */
    public KeyValue assign(KeyValue value, int typeModifier) {
        return TypeModifiers.apply(this, value, typeModifier);
    }
}
