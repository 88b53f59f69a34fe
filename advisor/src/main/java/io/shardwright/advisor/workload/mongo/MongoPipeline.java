package io.shardwright.advisor.workload.mongo;

import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.workload.Access;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operation;
import io.shardwright.advisor.workload.QueryPattern;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/**
 * Reads an aggregation pipeline. A {@code $match} narrows the collection as long as the stages before it have left its
 * fields as they were, or only renamed them, since MongoDB then moves it to the front.
 *
 * @param accesses is added to, as is {@code joins}
 */
record MongoPipeline(
        MongoFilter.Context context,
        Function<String, Optional<DataTable>> collections,
        List<Access> accesses,
        List<QueryPattern.Join> joins) {
    /** Gives the collection's field that a path stands for at some stage. */
    private interface Scope extends Function<String, Optional<Field>> {}

    private static final BsonString NONE = new BsonString("");

    void read(DataTable table, BsonArray pipeline, Condition given) {
        int own = accesses.size();
        accesses.add(new Access(table.name(), Operation.READ, given));
        Scope scope = table::field;
        for (BsonValue stage : pipeline) {
            for (Map.Entry<String, BsonValue> step : stage.asDocument().entrySet()) {
                BsonValue operand = step.getValue();
                switch (step.getKey()) {
                    case "$match" -> {
                        Condition matched = new MongoFilter(scope, context).of(operand.asDocument());
                        Condition both = Condition.and(List.of(accesses.get(own).condition(), matched));
                        accesses.set(own, new Access(table.name(), Operation.READ, both));
                    }
                    case "$lookup" -> lookUp(operand.asDocument(), own, scope);
                    case "$unionWith" -> {
                        BsonDocument union =
                                operand.isDocument() ? operand.asDocument() : new BsonDocument("coll", operand);
                        collections
                                .apply(text(union, "coll"))
                                .ifPresent(other ->
                                        read(other, union.getArray("pipeline", new BsonArray()), Condition.ALWAYS));
                    }
                    default -> {}
                }
                scope = after(step.getKey(), operand, scope);
            }
        }
    }

    /** What the outer collection's filter says of the joined field holds for the inner one too. */
    private void lookUp(BsonDocument lookup, int outer, Scope scope) {
        Optional<DataTable> inner =
                lookup.isString("from") ? collections.apply(text(lookup, "from")) : Optional.empty();
        if (inner.isEmpty()) {
            return;
        }
        Optional<Field> local = scope.apply(text(lookup, "localField")).filter(Field::canBeKey);
        Optional<Field> foreign = inner.get().keyField(text(lookup, "foreignField"));
        Condition carried = Condition.ALWAYS;
        if (local.isPresent() && foreign.isPresent()) {
            joins.add(new QueryPattern.Join(
                    outer, local.get().name(), accesses.size(), foreign.get().name()));
            carried = accesses.get(outer)
                    .condition()
                    .map(leaf -> leaf instanceof Condition.Equal equal
                                    && equal.field().equals(local.get().name())
                                    && local.get().type() == foreign.get().type()
                            ? new Condition.Equal(foreign.get().name(), equal.value())
                            : Condition.ALWAYS);
        }
        read(inner.get(), lookup.getArray("pipeline", new BsonArray()), carried);
    }

    private static Scope after(String stage, BsonValue operand, Scope before) {
        return switch (stage) {
            case "$match", "$sort" -> before;
            case "$addFields", "$set" -> assigning(operand.asDocument(), before, true);
            case "$project" -> {
                boolean excludes = operand.asDocument().values().stream().allMatch(MongoPipeline::isOff);
                yield assigning(operand.asDocument(), before, excludes);
            }
            case "$group" -> {
                BsonString key = operand.asDocument().get("_id") instanceof BsonString field ? field : NONE;
                yield assigning(new BsonDocument("_id", key), before, false);
            }
            case "$unwind" -> {
                String path = operand.isString() ? operand.asString().getValue() : text(operand.asDocument(), "path");
                yield without(List.of(path.replace("$", "")), before);
            }
            case "$lookup" -> without(List.of(text(operand.asDocument(), "as")), before);
            default -> unused -> Optional.empty();
        };
    }

    /** A field that is included or renamed stands for what it did before; the others are kept or dropped. */
    private static Scope assigning(BsonDocument assignments, Scope before, boolean keepsOthers) {
        return path -> {
            for (Map.Entry<String, BsonValue> field : assignments.entrySet()) {
                BsonValue value = field.getValue();
                if (path.equals(field.getKey()) || path.startsWith(field.getKey() + ".")) {
                    if (value.isString() && value.asString().getValue().startsWith("$")) {
                        return before.apply(value.asString().getValue().substring(1)
                                + path.substring(field.getKey().length()));
                    }
                    return !keepsOthers && (value.isNumber() || value.isBoolean()) && !isOff(value)
                            ? before.apply(path)
                            : Optional.empty();
                }
            }
            return keepsOthers ? without(assignments.keySet(), before).apply(path) : Optional.empty();
        };
    }

    private static Scope without(Collection<String> changed, Scope before) {
        return path -> changed.stream().anyMatch(other -> MongoFilter.overlap(other, path))
                ? Optional.empty()
                : before.apply(path);
    }

    private static boolean isOff(BsonValue value) {
        return value.equals(BsonBoolean.FALSE)
                || (value.isNumber() && value.asNumber().doubleValue() == 0);
    }

    private static String text(BsonDocument document, String name) {
        return document.getString(name, NONE).getValue();
    }
}
