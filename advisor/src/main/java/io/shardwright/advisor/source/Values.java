package io.shardwright.advisor.source;

import io.shardwright.advisor.mongo.MongoValue;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import java.math.BigDecimal;
import java.math.MathContext;
import java.sql.Blob;
import java.sql.SQLException;
import java.sql.Struct;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Optional;
import java.util.UUID;
import org.bson.BsonBinary;
import org.bson.BsonBinarySubType;
import org.bson.BsonBoolean;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;
import org.jspecify.annotations.Nullable;

/** Conversions between DuckDB's cells, PostgreSQL's key values and BSON. */
final class Values {
    /** From 1970 to 2000, where key values start to count. */
    static final long EPOCH_MILLIS = 946_684_800_000L;

    static final long MILLIS_PER_DAY = 86_400_000L;

    private Values() {}

    static KeyValue key(FieldType type, Object cell) throws SQLException {
        return switch (type) {
            case INTEGER, DATE, TIMESTAMP, INSTANT, BOOLEAN -> KeyValue.of(((Number) cell).longValue());
            case DECIMAL -> KeyValue.of((BigDecimal) cell);
            case DOUBLE -> KeyType.NUMERIC.parse(cell.toString()).orElse(KeyValue.NAN);
            case TEXT -> KeyValue.of((String) cell);
            case UUID -> KeyValue.of(UUID.fromString((String) cell));
            case OBJECT_ID -> KeyValue.of(HexFormat.of().formatHex(bytes(cell)));
            case MIXED, OTHER -> KeyValue.NULL;
        };
    }

    static BsonValue bson(FieldType type, Object cell) throws SQLException {
        return switch (type) {
            case DOUBLE -> new BsonDouble((Double) cell);
            case OBJECT_ID -> new BsonObjectId(new ObjectId(bytes(cell)));
            case MIXED -> mixed(((Struct) cell).getAttributes());
            default -> bson(type, key(type, cell)).orElse(BsonNull.VALUE);
        };
    }

    static Optional<BsonValue> bson(FieldType type, KeyValue value) {
        if (value instanceof KeyValue.Int number) {
            return Optional.of(
                    switch (type) {
                        case BOOLEAN -> BsonBoolean.valueOf(number.value() != 0);
                        case DATE -> new BsonDateTime(number.value() * MILLIS_PER_DAY + EPOCH_MILLIS);
                        case TIMESTAMP, INSTANT ->
                            new BsonDateTime(Math.floorDiv(number.value(), 1000L) + EPOCH_MILLIS);
                        default -> new BsonInt64(number.value());
                    });
        }
        if (value instanceof KeyValue.Text text) {
            boolean isId = type == FieldType.OBJECT_ID && ObjectId.isValid(text.value());
            return Optional.of(isId ? new BsonObjectId(new ObjectId(text.value())) : new BsonString(text.value()));
        }
        if (value instanceof KeyValue.Uuid uuid) {
            return Optional.of(new BsonBinary(uuid.value()));
        }
        if (value instanceof KeyValue.Decimal decimal) {
            double approximate = decimal.value().doubleValue();
            return Optional.of(
                    type == FieldType.DOUBLE || Double.isInfinite(approximate) || approximate == 0
                            ? new BsonDouble(approximate)
                            : new BsonDecimal128(new Decimal128(decimal.value().round(MathContext.DECIMAL128))));
        }
        return Optional.empty();
    }

    static @Nullable Object plain(BsonValue value) {
        return switch (value.getBsonType()) {
            case NULL, UNDEFINED -> null;
            case BOOLEAN -> value.asBoolean().getValue();
            case INT32, INT64 -> value.asNumber().longValue();
            case DOUBLE -> value.asDouble().getValue();
            case DECIMAL128 -> value.asDecimal128().getValue().toString();
            case STRING -> value.asString().getValue();
            case OBJECT_ID -> value.asObjectId().getValue().toHexString();
            case DATE_TIME ->
                Instant.ofEpochMilli(value.asDateTime().getValue()).toString();
            default -> isUuid(value) ? value.asBinary().asUuid().toString() : new MongoValue(value).toString();
        };
    }

    static boolean isUuid(BsonValue value) {
        return value.isBinary()
                && value.asBinary().getType() == BsonBinarySubType.UUID_STANDARD.getValue()
                && value.asBinary().getData().length == 16;
    }

    /**
     * Reads the STRUCT of a mixed field: the canonical type, a number, the same as an integer if it is one (or a
     * boolean or time), and text. The text of a rare type is a document in Extended JSON.
     */
    private static BsonValue mixed(Object[] parts) {
        Long whole = (Long) parts[2];
        String text = (String) parts[3];
        return switch (((Number) parts[0]).intValue()) {
            case 10 -> whole == null ? new BsonDouble((Double) parts[1]) : new BsonInt64(whole);
            case 15 -> new BsonString(text);
            case 35 -> new BsonObjectId(new ObjectId(text));
            case 40 -> BsonBoolean.valueOf(whole != 0);
            case 45 -> new BsonDateTime(Math.floorDiv(whole, 1000L) + EPOCH_MILLIS);
            default ->
                text.startsWith("{")
                        ? BsonDocument.parse(text).values().iterator().next()
                        : new BsonBinary(UUID.fromString(text));
        };
    }

    private static byte[] bytes(Object cell) throws SQLException {
        return cell instanceof Blob blob ? blob.getBytes(1, (int) blob.length()) : (byte[]) cell;
    }
}
