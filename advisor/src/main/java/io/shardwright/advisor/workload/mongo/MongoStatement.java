package io.shardwright.advisor.workload.mongo;

import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.workload.Access;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operation;
import io.shardwright.advisor.workload.PatternTally;
import io.shardwright.advisor.workload.QueryPattern;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * One read or write of MongoDB's.
 *
 * @param name its command's
 * @param body the command, or one element of its list of updates or deletes
 * @param diff what an update really changed, if that was recorded
 */
public record MongoStatement(
        String name,
        DataTable table,
        Function<String, Optional<DataTable>> collections,
        BsonDocument body,
        BsonDocument variables,
        @Nullable BsonDocument diff) {
    /** A larger batch reaches every shard that it ever will with these. */
    private static final int MOST_INSERTED = 100;

    public PatternTally.Form form() {
        List<QueryPattern.Join> joins = new ArrayList<>();
        long limit = name.equals("find") && body.isNumber("limit")
                ? body.getNumber("limit").longValue()
                : 0;
        return new PatternTally.Form(
                text(), limit == 0 ? null : Math.abs(limit), accesses(false, joins), joins, List.of());
    }

    public List<Condition> conditions() {
        return accesses(true, new ArrayList<>()).stream().map(Access::condition).toList();
    }

    private List<Access> accesses(boolean withValues, List<QueryPattern.Join> joins) {
        BsonValue locale = body.getDocument("collation", new BsonDocument()).get("locale");
        boolean collated = locale != null
                && locale.isString()
                && !locale.asString().getValue().equals("simple");
        MongoFilter.Context context = new MongoFilter.Context(variables, collated, withValues);
        if (name.equals("aggregate")) {
            List<Access> accesses = new ArrayList<>();
            new MongoPipeline(context, collections, accesses, joins)
                    .read(table, body.getArray("pipeline", new BsonArray()), Condition.ALWAYS);
            return accesses;
        }
        MongoFilter filter = new MongoFilter(table::field, context);
        Operation operation = operation();
        Condition condition = operation == Operation.INSERT ? inserted(filter) : filter.of(filter());
        Set<String> changed = operation == Operation.UPDATE ? changedFields() : Set.of();
        return List.of(new Access(table.name(), operation, condition, changed, isMulti()));
    }

    private Operation operation() {
        return switch (name) {
            case "insert" -> Operation.INSERT;
            case "update" -> Operation.UPDATE;
            case "delete" -> Operation.DELETE;
            case "findAndModify", "findandmodify" ->
                BsonBoolean.TRUE.equals(body.get("remove")) ? Operation.DELETE : Operation.UPDATE;
            default -> Operation.READ;
        };
    }

    private BsonDocument filter() {
        return body.getDocument("filter", body.getDocument("q", body.getDocument("query", new BsonDocument())));
    }

    private BsonValue update() {
        return body.getOrDefault("u", body.getOrDefault("update", new BsonDocument()));
    }

    private boolean isMulti() {
        return name.equals("delete")
                ? body.getNumber("limit", new BsonInt32(1)).intValue() == 0
                : BsonBoolean.TRUE.equals(body.get("multi"));
    }

    private Condition inserted(MongoFilter filter) {
        List<Condition> rows = body.getArray("documents", new BsonArray()).stream()
                .limit(MOST_INSERTED)
                .filter(BsonValue::isDocument)
                .map(document -> filter.holding("", document.asDocument()))
                .toList();
        return rows.isEmpty() ? Condition.ALWAYS : Condition.or(rows);
    }

    private boolean replaces() {
        return update() instanceof BsonDocument document
                && !document.isEmpty()
                && !document.getFirstKey().startsWith("$");
    }

    /** Whether it replaces a document, with no record of what that changed. */
    boolean replacesUnseen() {
        return diff == null && operation() == Operation.UPDATE && replaces();
    }

    private Set<String> changedFields() {
        Set<String> assigned = new LinkedHashSet<>();
        if (replaces()) {
            if (diff != null) {
                addLeaves("", diff, assigned);
            }
        } else {
            for (BsonValue stage : update().isArray() ? update().asArray() : List.of(update())) {
                stage.asDocument().forEach((operator, operand) -> addAssigned(operator, operand, assigned));
            }
        }
        return table.fields().stream()
                .map(Field::name)
                .filter(field -> assigned.stream().anyMatch(path -> MongoFilter.overlap(path, field)))
                .collect(Collectors.toSet());
    }

    private static void addAssigned(String operator, BsonValue operand, Set<String> assigned) {
        if (operand.isDocument()
                && !Set.of("$setOnInsert", "$project", "$replaceRoot", "$replaceWith")
                        .contains(operator)) {
            assigned.addAll(operand.asDocument().keySet());
        }
        if (operator.equals("$rename") || operator.equals("$unset")) {
            Iterable<BsonValue> names = operand.isDocument()
                    ? operand.asDocument().values()
                    : operand.isArray() ? operand.asArray() : List.of(operand);
            names.forEach(
                    other -> assigned.add(other.isString() ? other.asString().getValue() : ""));
        }
    }

    private static void addLeaves(String prefix, BsonDocument document, Set<String> paths) {
        for (Map.Entry<String, BsonValue> field : document.entrySet()) {
            if (field.getValue().isDocument()) {
                addLeaves(prefix + field.getKey() + ".", field.getValue().asDocument(), paths);
            } else {
                paths.add(prefix + field.getKey());
            }
        }
    }

    /** As the shell would run it. */
    private String text() {
        String filter = MongoSpelling.of(filter());
        String change = replaces() ? "{...}" : MongoSpelling.of(update());
        String call = switch (name) {
            case "aggregate" -> "aggregate(" + MongoSpelling.of(body.getArray("pipeline", new BsonArray()));
            case "insert" ->
                (body.getArray("documents", new BsonArray()).size() > 1 ? "insertMany([...]" : "insertOne({...}");
            case "update" ->
                (replaces() ? "replaceOne(" : isMulti() ? "updateMany(" : "updateOne(") + filter + ", " + change;
            case "delete" -> (isMulti() ? "deleteMany(" : "deleteOne(") + filter;
            case "findAndModify", "findandmodify" ->
                operation() == Operation.DELETE
                        ? "findOneAndDelete(" + filter
                        : "findOneAndUpdate(" + filter + ", " + change;
            default -> name + "(" + filter;
        };
        return table.name().name() + "." + call + ")";
    }
}
