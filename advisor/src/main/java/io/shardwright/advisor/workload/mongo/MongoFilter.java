package io.shardwright.advisor.workload.mongo;

import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.source.Target;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Condition.Bound;
import io.shardwright.advisor.workload.Operand;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonRegularExpression;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Reads a MongoDB filter as far as mongos can narrow the shards by it.
 *
 * @param fields gives the collection's field that a path in the filter stands for
 */
record MongoFilter(Function<String, Optional<Field>> fields, Context context) {
    /** A hand-written unknown, MongoDB's own placeholders, and a redacted log's mark. */
    private static final Pattern UNKNOWN = Pattern.compile("\\?\\w*|###");

    /** A regular expression's fixed start, without a last character that a quantifier makes optional. */
    private static final Pattern PREFIX = Pattern.compile("(?:\\^|\\\\A)([^\\\\^$.|?*+()\\[\\]{}]+)(?![?*{])[^|]*");

    private static final Map<String, String> OPPOSITES =
            Map.of("$gt", "$lte", "$gte", "$lt", "$lt", "$gte", "$lte", "$gt");

    /** What holds for a whole command. */
    static final class Context {
        private final BsonDocument variables;
        private final boolean collated;
        private final boolean withValues;
        private int slots;

        /**
         * @param collated whether strings compare by a collation, which a shard key's order does not follow
         * @param withValues false to make every operand unknown
         */
        Context(BsonDocument variables, boolean collated, boolean withValues) {
            this.variables = variables;
            this.collated = collated;
            this.withValues = withValues;
        }

        /** A name such as {@code ?customer} is one value wherever it stands. */
        Operand unknown(String name) {
            return new Operand.Unknown(name.length() > 1 && name.startsWith("?") ? name.hashCode() >>> 1 : --slots);
        }
    }

    /** Whether one path is the other, or lies inside it. */
    static boolean overlap(String first, String second) {
        return first.equals(second) || first.startsWith(second + ".") || second.startsWith(first + ".");
    }

    Condition of(BsonDocument filter) {
        List<Condition> parts = new ArrayList<>();
        filter.forEach((name, value) -> parts.add(
                switch (name) {
                    case "$and" -> Condition.and(each(value, branch -> of(branch.asDocument())));
                    case "$or" -> Condition.or(each(value, branch -> of(branch.asDocument())));
                    case "$nor" -> Condition.and(each(value, branch -> negated(branch.asDocument())));
                    case "$expr" -> expression(value);
                    default -> isOperators(value) ? operators(name, value.asDocument()) : matching(name, value);
                }));
        return Condition.and(parts);
    }

    /** That each of a document's fields has its value. */
    Condition holding(String prefix, BsonDocument document) {
        List<Condition> parts = new ArrayList<>();
        document.forEach((name, value) -> parts.add(equal(prefix + name, value)));
        return Condition.and(parts);
    }

    private static List<Condition> each(BsonValue array, Function<BsonValue, Condition> reader) {
        return array.isArray() && !array.asArray().isEmpty()
                ? array.asArray().stream().map(reader).toList()
                : List.of(Condition.ALWAYS);
    }

    private static boolean isOperators(BsonValue value) {
        return value instanceof BsonDocument document
                && !document.isEmpty()
                && document.getFirstKey().startsWith("$");
    }

    private Condition operators(String path, BsonDocument operators) {
        List<Condition> parts = new ArrayList<>();
        List<BsonValue> bounds = operators.entrySet().stream()
                .filter(operator -> OPPOSITES.containsKey(operator.getKey()))
                .map(Map.Entry::getValue)
                .toList();
        boolean closed = bounds.size() == 2
                && (operators.containsKey("$gt") != operators.containsKey("$gte"))
                && TypeBracket.of(bounds.get(0)).equals(TypeBracket.of(bounds.get(1)));
        operators.forEach((operator, value) -> parts.add(
                switch (operator) {
                    case "$eq" -> equal(path, value);
                    case "$in" ->
                        Condition.or(each(
                                value, element -> element.isDocument() ? Condition.ALWAYS : matching(path, element)));
                    case "$all" -> Condition.and(each(value, element -> matching(path, element)));
                    case "$gt", "$gte", "$lt", "$lte" -> range(path, operator, value, !closed);
                    case "$exists" -> value.equals(BsonBoolean.FALSE) ? equal(path, BsonNull.VALUE) : Condition.ALWAYS;
                    case "$not" -> negated(new BsonDocument(path, value));
                    case "$elemMatch" -> isOperators(value) ? operators(path, value.asDocument()) : Condition.ALWAYS;
                    case "$regex" ->
                        value.isRegularExpression() && !operators.containsKey("$options")
                                ? matching(path, value)
                                : Condition.ALWAYS;
                    case "$type" ->
                        TypeBracket.named(value)
                                .filter(type -> showsTypes(path, type.least()))
                                .map(type -> between(path, type.least(), true, type.end(), type.includesEnd()))
                                .orElse(Condition.ALWAYS);
                    default -> Condition.ALWAYS;
                }));
        return Condition.and(parts);
    }

    private Condition matching(String path, BsonValue value) {
        if (!(value instanceof BsonRegularExpression regex)) {
            return equal(path, value);
        }
        Matcher start = PREFIX.matcher(regex.getPattern());
        if (!start.matches() || !regex.getOptions().replace("s", "").isEmpty()) {
            return Condition.ALWAYS;
        }
        String prefix = start.group(1);
        String last = prefix + Character.toString(Character.MAX_CODE_POINT);
        return between(path, new BsonString(prefix), true, new BsonString(last), true);
    }

    private Condition equal(String path, BsonValue value) {
        if (value.isDocument()) {
            return holding(path + ".", value.asDocument());
        }
        Condition whole = field(path, value)
                .<Condition>map(field -> new Condition.Equal(field.name(), operand(field, value)))
                .orElse(Condition.ALWAYS);
        // An index keeps an array under its elements, so equality with one looks for the first too.
        return value.isArray() && !value.asArray().isEmpty()
                ? Condition.or(List.of(whole, equal(path, value.asArray().get(0))))
                : whole;
    }

    /** @param bracketed whether to end the range with the value's type, as a filter does and an expression does not */
    private Condition range(String path, String operator, BsonValue value, boolean bracketed) {
        boolean inclusive = operator.endsWith("e");
        Optional<TypeBracket> type = TypeBracket.of(value).filter(unused -> bracketed && showsTypes(path, value));
        if (!operator.startsWith("$g")) {
            return between(path, type.map(TypeBracket::least).orElse(null), true, value, inclusive);
        }
        boolean includesEnd = type.filter(TypeBracket::includesEnd).isPresent();
        return between(path, value, inclusive, type.map(TypeBracket::end).orElse(null), includesEnd);
    }

    private boolean showsTypes(String path, BsonValue value) {
        return context.withValues
                && !isUnknown(value)
                && fields.apply(path)
                        .filter(field -> field.target() == Target.MONGODB)
                        .isPresent();
    }

    private Condition between(
            String path, @Nullable BsonValue low, boolean includesLow, @Nullable BsonValue high, boolean includesHigh) {
        return field(path, low == null ? high : low)
                .filter(Field::rangesPrune)
                .<Condition>map(field -> new Condition.Range(
                        field.name(),
                        low == null ? null : new Bound(operand(field, low), includesLow),
                        high == null ? null : new Bound(operand(field, high), includesHigh)))
                .orElse(Condition.ALWAYS);
    }

    /** Only the negation of one inequality narrows anything: it leaves the other side, and all other types. */
    private Condition negated(BsonDocument filter) {
        if (filter.size() != 1
                || !(filter.get(filter.getFirstKey()) instanceof BsonDocument operators)
                || operators.size() != 1) {
            return Condition.ALWAYS;
        }
        String path = filter.getFirstKey();
        String opposite = OPPOSITES.get(operators.getFirstKey());
        BsonValue value = operators.values().iterator().next();
        Optional<TypeBracket> type = TypeBracket.of(value);
        if (opposite == null || type.isEmpty() || !showsTypes(path, value)) {
            return Condition.ALWAYS;
        }
        Condition otherTypes = opposite.startsWith("$l")
                ? between(path, type.get().end(), !type.get().includesEnd(), null, false)
                : between(path, null, false, type.get().least(), false);
        return Condition.or(List.of(range(path, opposite, value, false), otherTypes));
    }

    private Condition expression(BsonValue expression) {
        if (!isOperators(expression)) {
            return Condition.ALWAYS;
        }
        String operator = expression.asDocument().getFirstKey();
        BsonValue operands = expression.asDocument().values().iterator().next();
        if (operator.equals("$and")) {
            return Condition.and(each(operands, this::expression));
        }
        if (!operands.isArray()
                || operands.asArray().size() != 2
                || !(operator.equals("$eq") || OPPOSITES.containsKey(operator))) {
            return Condition.ALWAYS;
        }
        BsonValue left = resolve(operands.asArray().get(0));
        BsonValue right = resolve(operands.asArray().get(1));
        boolean turned = isReference(right);
        BsonValue value = turned ? left : right;
        if (isReference(left) == turned || value.isDocument() || value.isArray()) {
            return Condition.ALWAYS;
        }
        String path = (turned ? right : left).asString().getValue().substring(1);
        String mirrored = operator.startsWith("$g") ? operator.replace("$g", "$l") : operator.replace("$l", "$g");
        return operator.equals("$eq") ? equal(path, value) : range(path, turned ? mirrored : operator, value, false);
    }

    /** A variable that the command does not set is a lookup's, and has one value at a time. */
    private BsonValue resolve(BsonValue operand) {
        return operand.isString() && operand.asString().getValue().startsWith("$$")
                ? context.variables.getOrDefault(operand.asString().getValue().substring(2), new BsonString("?"))
                : operand;
    }

    private static boolean isReference(BsonValue operand) {
        return operand.isString() && operand.asString().getValue().startsWith("$");
    }

    private static boolean isUnknown(BsonValue value) {
        return value.isString() && UNKNOWN.matcher(value.asString().getValue()).matches();
    }

    private Optional<Field> field(String path, @Nullable BsonValue value) {
        return fields.apply(path)
                .filter(field -> field.canBeKey() && !(context.collated && value != null && value.isString()));
    }

    private Operand operand(Field field, BsonValue value) {
        if (isUnknown(value)) {
            return context.unknown(value.asString().getValue());
        }
        Optional<Operand> known = context.withValues ? field.convert(value).map(Operand.Value::new) : Optional.empty();
        return known.orElseGet(() -> context.unknown(""));
    }
}
