package io.shardwright.advisor.mongo;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Map;
import org.bson.BsonBinaryWriter;
import org.bson.BsonDocument;
import org.bson.BsonDocumentReader;
import org.bson.BsonValue;
import org.bson.io.BasicOutputBuffer;
import org.bson.types.Decimal128;

/**
 * The hash of MongoDB's hashed indexes: the first eight bytes, little-endian, of the MD5 of a zero seed, the value's
 * canonical type and its bytes. Every number is first made a 64-bit integer, so 2, 2.0 and 2.9 collide.
 */
public final class MongoHash {
    /** In a document whose one element has an empty name: the length, the type and the name's terminator. */
    private static final int BYTES_BEFORE_VALUE = 6;

    private static final BigDecimal LEAST = BigDecimal.valueOf(Long.MIN_VALUE);
    private static final BigDecimal GREATEST = BigDecimal.valueOf(Long.MAX_VALUE);

    private MongoHash() {}

    @SuppressWarnings("deprecation") // MD5 is what MongoDB uses
    public static long of(BsonValue value) {
        Hasher hasher = Hashing.md5().newHasher().putInt(0).putInt(MongoValue.canonicalType(value));
        putValue(hasher, value);
        return hasher.hash().asLong();
    }

    private static void putValue(Hasher hasher, BsonValue value) {
        switch (value.getBsonType()) {
            case INT32, INT64 -> hasher.putLong(value.asNumber().longValue());
            case DOUBLE -> hasher.putLong(truncate(value.asDouble().getValue()));
            case DECIMAL128 -> hasher.putLong(round(value.asDecimal128().getValue()));
            case DATE_TIME -> hasher.putLong(value.asDateTime().getValue());
            case OBJECT_ID -> hasher.putBytes(value.asObjectId().getValue().toByteArray());
            case STRING -> {
                byte[] bytes = value.asString().getValue().getBytes(UTF_8);
                hasher.putInt(bytes.length + 1).putBytes(bytes).putByte((byte) 0);
            }
            case DOCUMENT -> {
                for (Map.Entry<String, BsonValue> element : value.asDocument().entrySet()) {
                    putElement(hasher, element.getKey(), element.getValue());
                }
                hasher.putInt(0);
            }
            case ARRAY -> {
                for (int index = 0; index < value.asArray().size(); index++) {
                    putElement(hasher, Integer.toString(index), value.asArray().get(index));
                }
                hasher.putInt(0);
            }
            default -> putEncoded(hasher, value);
        }
    }

    private static void putElement(Hasher hasher, String name, BsonValue value) {
        hasher.putInt(MongoValue.canonicalType(value)).putString(name, UTF_8).putByte((byte) 0);
        putValue(hasher, value);
    }

    private static void putEncoded(Hasher hasher, BsonValue value) {
        BasicOutputBuffer buffer = new BasicOutputBuffer(64);
        try (BsonBinaryWriter writer = new BsonBinaryWriter(buffer)) {
            writer.pipe(new BsonDocumentReader(new BsonDocument("", value)));
        }
        hasher.putBytes(buffer.toByteArray(), BYTES_BEFORE_VALUE, buffer.getSize() - BYTES_BEFORE_VALUE - 1);
    }

    /** MongoDB keeps an old overflow for 2^63 itself, because indexes on disk depend on it. */
    private static long truncate(double number) {
        return number == 0x1p63 ? Long.MIN_VALUE : (long) number;
    }

    private static long round(Decimal128 number) {
        if (!number.isFinite() || number.isNaN()) {
            return (long) number.doubleValue();
        }
        return MongoValue.exact(number)
                .max(LEAST)
                .min(GREATEST)
                .setScale(0, RoundingMode.HALF_EVEN)
                .longValueExact();
    }
}
