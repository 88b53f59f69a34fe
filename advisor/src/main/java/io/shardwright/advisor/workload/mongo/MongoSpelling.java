package io.shardwright.advisor.workload.mongo;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Set;
import org.bson.BsonValue;

/** Spells a filter, update or pipeline with {@code ?} for each value, so that equal patterns have equal text. */
final class MongoSpelling {
    /** Their strings name collections and fields. */
    private static final Set<String> NAMING = Set.of("from", "localField", "foreignField", "as", "coll", "$unionWith");

    private MongoSpelling() {}

    static String of(BsonValue value) {
        return of("", value);
    }

    private static String of(String name, BsonValue value) {
        if (value.isDocument()) {
            boolean stage = name.equals("$lookup") || name.equals("$unionWith");
            return value.asDocument().entrySet().stream()
                    .map(field -> field.getKey() + ": "
                            + (stage && field.getValue().isString() && NAMING.contains(field.getKey())
                                    ? field.getValue().asString().getValue()
                                    : of(field.getKey(), field.getValue())))
                    .collect(joining(", ", "{", "}"));
        }
        if (value.isArray()) {
            List<String> elements =
                    value.asArray().stream().map(MongoSpelling::of).toList();
            boolean repeats =
                    elements.size() > 1 && elements.stream().distinct().count() == 1;
            return "[" + (repeats ? elements.get(0) + ", ..." : String.join(", ", elements)) + "]";
        }
        if (value.isString() && value.asString().getValue().matches("\\$\\$?[A-Za-z_][\\w.]*")) {
            return value.asString().getValue();
        }
        return value.isRegularExpression() ? "/?/" : "?";
    }
}
