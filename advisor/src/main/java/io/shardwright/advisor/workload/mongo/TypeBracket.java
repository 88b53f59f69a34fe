package io.shardwright.advisor.workload.mongo;

import java.util.Optional;
import org.bson.BsonDateTime;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.types.ObjectId;

/** The stretch of MongoDB's order that one type takes. An inequality in a filter matches only its operand's type. */
record TypeBracket(BsonValue least, BsonValue end, boolean includesEnd) {
    private static final TypeBracket NUMBERS =
            new TypeBracket(new BsonDouble(Double.NEGATIVE_INFINITY), new BsonDouble(Double.POSITIVE_INFINITY), true);
    private static final TypeBracket STRINGS = new TypeBracket(new BsonString(""), new BsonDocument(), false);
    private static final TypeBracket DATES =
            new TypeBracket(new BsonDateTime(Long.MIN_VALUE), new BsonDateTime(Long.MAX_VALUE), true);
    private static final TypeBracket IDS = new TypeBracket(
            new BsonObjectId(new ObjectId("0".repeat(24))), new BsonObjectId(new ObjectId("f".repeat(24))), true);

    /** Empty for the types that keys rarely have. */
    static Optional<TypeBracket> of(BsonValue value) {
        return Optional.ofNullable(
                switch (value.getBsonType()) {
                    case INT32, INT64, DOUBLE, DECIMAL128 -> NUMBERS;
                    case STRING -> STRINGS;
                    case DATE_TIME -> DATES;
                    case OBJECT_ID -> IDS;
                    default -> null;
                });
    }

    /** That of the operand of {@code $type}. */
    static Optional<TypeBracket> named(BsonValue alias) {
        return Optional.ofNullable(
                switch (alias.isString() ? alias.asString().getValue() : "") {
                    case "int", "long", "double", "decimal", "number" -> NUMBERS;
                    case "string" -> STRINGS;
                    case "date" -> DATES;
                    case "objectId" -> IDS;
                    default -> null;
                });
    }
}
