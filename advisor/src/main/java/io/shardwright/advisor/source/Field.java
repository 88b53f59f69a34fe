package io.shardwright.advisor.source;

import io.shardwright.advisor.mongo.MongoValue;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.Optional;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * A column, or a field of documents. Its values are in the form of the target database: for MongoDB each is a
 * {@link MongoValue}, whatever the source.
 *
 * @param name the column's name, or a dotted path
 * @param column its name in the table's DuckDB relation, ready for use in SQL; NULL there stands for null or absent
 * @param keyType its type in PostgreSQL, if a key there can have it
 * @param obstacle why it cannot be in a key, completing "the field ..."; empty if it can
 * @param array whether any row has an array here or on the path to it
 * @param rangesPrune whether the target prunes by a range of its values, as PostgreSQL does not under most collations
 */
public record Field(
        String name,
        String column,
        FieldType type,
        Optional<KeyType> keyType,
        Optional<String> obstacle,
        boolean array,
        boolean rangesPrune,
        Target target) {

    public boolean canBeKey() {
        return obstacle.isEmpty();
    }

    /** The value of a result's cell that comes from {@link #column}. */
    public KeyValue read(ResultSet row, int index) throws SQLException {
        return value(row.getObject(index));
    }

    /** The value of a cell of {@link #column}, as JDBC's {@code getObject} gave it. */
    KeyValue value(@Nullable Object cell) throws SQLException {
        if (cell == null) {
            return target.missing();
        }
        if (target == Target.MONGODB) {
            return new MongoValue(Values.bson(type, cell));
        }
        return Values.key(type, cell);
    }

    /** Text as a value of this field; empty if it is none. Times without a zone are UTC. */
    Optional<KeyValue> parse(String text) {
        return keyType.flatMap(known -> known.parse(text, ZoneOffset.UTC)).flatMap(this::adopt);
    }

    /** A value of the field's {@link #keyType} as a value of this field; empty if the target has none like it. */
    public Optional<KeyValue> adopt(KeyValue value) {
        if (value.equals(KeyValue.NULL)) {
            return Optional.of(target.missing());
        }
        return target == Target.POSTGRES
                ? Optional.of(value)
                : Values.bson(type, value).map(MongoValue::new);
    }

    /** A value from a MongoDB command as a value of this field; empty if the target's type cannot hold it. */
    public Optional<KeyValue> convert(BsonValue value) {
        if (target == Target.MONGODB) {
            return Optional.of(new MongoValue(value));
        }
        return value.isNull() ? Optional.of(KeyValue.NULL) : parse(String.valueOf(Values.plain(value)));
    }

    /** A value as JSON holds it: null, a Boolean, a Number or a String. */
    public @Nullable Object plain(KeyValue value) {
        if (value instanceof MongoValue mongo) {
            return Values.plain(mongo.bson());
        }
        if (value.equals(KeyValue.NULL)) {
            return null;
        }
        if (value instanceof KeyValue.Decimal decimal) {
            return decimal.value().setScale(Math.max(0, decimal.value().scale()));
        }
        if (value instanceof KeyValue.Int number && !type.isTime()) {
            return type == FieldType.BOOLEAN ? (Object) (number.value() != 0) : (Object) number.value();
        }
        return keyType.orElseThrow().format(value);
    }
}
