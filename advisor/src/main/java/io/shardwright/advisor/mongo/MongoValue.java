package io.shardwright.advisor.mongo;

import com.google.common.collect.Comparators;
import io.shardwright.core.key.KeyValue;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.bson.types.Decimal128;

/**
 * A BSON value with MongoDB's order and equality under the simple collation: first by canonical type, with all numbers
 * as one type, then by value. A missing field is {@link #MISSING}, which is BSON's null.
 */
public record MongoValue(BsonValue bson) implements KeyValue.Foreign {
    public static final MongoValue MISSING = new MongoValue(BsonNull.VALUE);

    private static final Comparator<BsonBinary> BINARY_ORDER = Comparator.<BsonBinary>comparingInt(
                    binary -> binary.getData().length)
            .thenComparingInt(binary -> Byte.toUnsignedInt(binary.getType()))
            .thenComparing(BsonBinary::getData, Arrays::compareUnsigned);

    /** The rank of a value's type, which also enters its hash. */
    public static int canonicalType(BsonValue value) {
        return switch (value.getBsonType()) {
            case MIN_KEY -> -1;
            case END_OF_DOCUMENT, UNDEFINED -> 0;
            case NULL -> 5;
            case INT32, INT64, DOUBLE, DECIMAL128 -> 10;
            case STRING, SYMBOL -> 15;
            case DOCUMENT -> 20;
            case ARRAY -> 25;
            case BINARY -> 30;
            case OBJECT_ID -> 35;
            case BOOLEAN -> 40;
            case DATE_TIME -> 45;
            case TIMESTAMP -> 47;
            case REGULAR_EXPRESSION -> 50;
            case DB_POINTER -> 55;
            case JAVASCRIPT -> 60;
            case JAVASCRIPT_WITH_SCOPE -> 65;
            case MAX_KEY -> 127;
        };
    }

    @Override
    public int compareToForeign(KeyValue.Foreign other) {
        return compare(bson, ((MongoValue) other).bson);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof MongoValue value && compare(bson, value.bson) == 0;
    }

    @Override
    public int hashCode() {
        return switch (bson.getBsonType()) {
            case INT32, INT64, DOUBLE, DECIMAL128 -> Double.hashCode(approximate(bson) + 0.0);
            case STRING, SYMBOL -> text(bson).hashCode();
            case DOCUMENT -> bson.asDocument().keySet().hashCode();
            case ARRAY -> bson.asArray().size();
            default -> bson.hashCode();
        };
    }

    /** In relaxed Extended JSON. */
    @Override
    public String toString() {
        String document = new BsonDocument("", bson).toJson();
        return document.substring(document.indexOf(':') + 2, document.length() - 1);
    }

    private static int compare(BsonValue left, BsonValue right) {
        int byType = Integer.compare(canonicalType(left), canonicalType(right));
        if (byType != 0) {
            return byType;
        }
        return switch (left.getBsonType()) {
            case INT32, INT64, DOUBLE, DECIMAL128 -> compareNumbers(left, right);
            case STRING, SYMBOL -> compareText(text(left), text(right));
            case OBJECT_ID -> left.asObjectId().compareTo(right.asObjectId());
            case BOOLEAN -> left.asBoolean().compareTo(right.asBoolean());
            case DATE_TIME -> left.asDateTime().compareTo(right.asDateTime());
            case TIMESTAMP -> left.asTimestamp().compareTo(right.asTimestamp());
            case BINARY -> BINARY_ORDER.compare(left.asBinary(), right.asBinary());
            case DOCUMENT ->
                Comparators.lexicographical(MongoValue::compareElements)
                        .compare(
                                left.asDocument().entrySet(), right.asDocument().entrySet());
            case ARRAY -> Comparators.lexicographical(MongoValue::compare).compare(left.asArray(), right.asArray());
            default -> compareText(left.toString(), right.toString());
        };
    }

    private static int compareElements(Map.Entry<String, BsonValue> left, Map.Entry<String, BsonValue> right) {
        int order = Integer.compare(canonicalType(left.getValue()), canonicalType(right.getValue()));
        order = order != 0 ? order : compareText(left.getKey(), right.getKey());
        return order != 0 ? order : compare(left.getValue(), right.getValue());
    }

    private static int compareText(String left, String right) {
        return KeyValue.of(left).compareTo(KeyValue.of(right));
    }

    private static String text(BsonValue value) {
        return value.isSymbol()
                ? value.asSymbol().getSymbol()
                : value.asString().getValue();
    }

    /** NaN is below every number and equal to itself. */
    private static int compareNumbers(BsonValue left, BsonValue right) {
        if ((left.isInt32() || left.isInt64()) && (right.isInt32() || right.isInt64())) {
            return Long.compare(left.asNumber().longValue(), right.asNumber().longValue());
        }
        double first = approximate(left);
        double second = approximate(right);
        if (Double.isNaN(first) || Double.isNaN(second)) {
            return Boolean.compare(Double.isNaN(second), Double.isNaN(first));
        }
        if (first != second || Double.isInfinite(first)) {
            return Double.compare(first, second);
        }
        return exact(left).compareTo(exact(right));
    }

    private static double approximate(BsonValue number) {
        return number.isDecimal128()
                ? number.asDecimal128().getValue().doubleValue()
                : number.asNumber().doubleValue();
    }

    private static BigDecimal exact(BsonValue number) {
        return switch (number.getBsonType()) {
            case DECIMAL128 -> exact(number.asDecimal128().getValue());
            case DOUBLE -> new BigDecimal(number.asDouble().getValue());
            default -> BigDecimal.valueOf(number.asNumber().longValue());
        };
    }

    /** By way of text, since the direct conversion refuses a negative zero. */
    static BigDecimal exact(Decimal128 finite) {
        return new BigDecimal(finite.toString());
    }
}
