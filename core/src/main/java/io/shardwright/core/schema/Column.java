package io.shardwright.core.schema;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.text.Quoting;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A column of a relation.
 *
 * @param type as {@code format_type} gives it, with its modifier; it can follow {@code ::} in SQL
 * @param baseType the name in {@code pg_type} of the type below all domains, such as {@code int8} or {@code _text}
 * @param typeModifier PostgreSQL's {@code atttypmod}, or the domain's; -1 if there is none
 * @param keyType present if the column can be a field of a shard key
 * @param collation present for types that have one
 * @param defaultExpression the column's default or else its domain's; for a generated column, its expression
 * @param sequence the sequence that a serial or identity column draws from
 */
public record Column(
        String name,
        String type,
        String baseType,
        int typeModifier,
        Optional<KeyType> keyType,
        Optional<Collation> collation,
        boolean notNull,
        Optional<String> defaultExpression,
        Identity identity,
        boolean generated,
        Optional<TableName> sequence) {

    private static final Pattern RANDOM_UUID = Pattern.compile(
            "\\(?(?:[\\w\"]+\\.)?(?:gen_random_uuid|uuid_generate_v(?:1|1mc|4|7)|uuidv[47])\\(\\)(?:\\)::[\\w ()]+)?");

    /** The column's {@code GENERATED … AS IDENTITY} clause. */
    public enum Identity {
        NONE,
        BY_DEFAULT,
        ALWAYS
    }

    /** A nullable column with no default, of a type that is no domain. */
    public static Column of(String name, String type) {
        Optional<KeyType> keyType = KeyType.named(type);
        return new Column(
                name,
                type,
                keyType.map(KeyType::catalogName).orElse(type),
                -1,
                keyType,
                keyType.filter(KeyType::isText).map(text -> Collation.DEFAULT),
                false,
                Optional.empty(),
                Identity.NONE,
                false,
                Optional.empty());
    }

    /** Whether its values come from a sequence or are random UUIDs, and so never repeat. */
    public boolean isGeneratedId() {
        return sequence.isPresent()
                || defaultExpression.filter(RANDOM_UUID.asMatchPredicate()).isPresent();
    }

    public Column withCollation(Collation other) {
        return new Column(
                name,
                type,
                baseType,
                typeModifier,
                keyType,
                Optional.of(other),
                notNull,
                defaultExpression,
                identity,
                generated,
                sequence);
    }

    /** What gives it a value that an insert leaves out. An identity takes no privilege on its sequence. */
    public Optional<String> defaultSql() {
        return defaultExpression.or(
                () -> sequence.map(name -> StandIns.SCHEMA + ".next_identity(" + Quoting.literal(name.sql()) + ")"));
    }

    /** The column as a serial one if {@code kind} is {@code NONE}, and otherwise as an identity column. */
    public Column withSequence(TableName source, Identity kind) {
        Optional<String> next = kind == Identity.NONE
                ? Optional.of("nextval(" + Quoting.literal(source.sql()) + "::regclass)")
                : Optional.empty();
        return new Column(
                name,
                type,
                baseType,
                typeModifier,
                keyType,
                collation,
                true,
                next,
                kind,
                generated,
                Optional.of(source));
    }

    /**
     * The key that a row has once {@code value} is assigned to this column, which may round or trim it. Use it to route
     * an INSERT or COPY, but not a comparison, which does neither.
     */
    public KeyValue stored(KeyValue value) {
        return typeModifier < 0 ? value : keyType.orElseThrow().assign(value, typeModifier);
    }
}
