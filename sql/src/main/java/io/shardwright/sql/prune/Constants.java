package io.shardwright.sql.prune;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.SessionValues;
import io.shardwright.sql.syntax.Expression;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads literals, parameters, known settings, and casts and signs on them, exactly as PostgreSQL does. Anything else is unknown, which
 * is given as null and never prunes.
 *
 * @param literals null to take each literal's value from the syntax tree
 */
public record Constants(@Nullable Literals literals, Arguments arguments) {
    /** The types {@code unknown} and none at all. */
    private static final List<Integer> UNTYPED = List.of(0, 705);

    /** The condition with its values read. */
    public KeyCondition resolve(ColumnCondition condition) {
        if (condition instanceof ColumnCondition.Test test) {
            return test.operand()
                    .values(this)
                    .map(values -> resolve(test, values))
                    .orElse(KeyCondition.ANY);
        } else if (condition instanceof ColumnCondition.And and) {
            return KeyCondition.and(and.terms().stream().map(this::resolve).toList());
        } else if (condition instanceof ColumnCondition.Or or) {
            return KeyCondition.or(or.terms().stream().map(this::resolve).toList());
        }
        return KeyCondition.isNull(((ColumnCondition.IsNull) condition).field());
    }

    private static KeyCondition resolve(ColumnCondition.Test test, List<KeyValue> values) {
        if (values.isEmpty()) {
            return KeyCondition.NONE;
        }
        return switch (test.comparison()) {
            case EQUAL, IN_ARRAY -> KeyCondition.in(test.field(), values);
            case LESS -> KeyCondition.below(test.field(), values.get(0), false);
            case AT_MOST -> KeyCondition.below(test.field(), values.get(0), true);
            case GREATER -> KeyCondition.above(test.field(), values.get(0), false);
            case AT_LEAST -> KeyCondition.above(test.field(), values.get(0), true);
        };
    }

    /** The expression cast to a type, which may be {@link KeyValue#NULL}. */
    public Optional<KeyValue> value(Expression expression, KeyType type) {
        return Optional.ofNullable(cast(read(expression), type)).map(Constant::value);
    }

    @Nullable
    List<KeyValue> assigned(Expression expression, Column column) {
        Constant constant = cast(read(expression), column.keyType().orElseThrow());
        return constant == null ? null : List.of(column.stored(constant.value()));
    }

    public @Nullable List<KeyValue> compared(Expression expression, KeyType column) {
        Constant constant = read(expression);
        return constant == null ? null : compared(List.of(constant), column);
    }

    @Nullable
    List<KeyValue> elements(Expression array, KeyType column) {
        List<Constant> elements = readArray(array);
        return elements == null ? null : compared(elements, column);
    }

    private @Nullable List<KeyValue> compared(List<Constant> constants, KeyType column) {
        List<KeyValue> values = new ArrayList<>(constants.size());
        for (Constant constant : constants) {
            Constant comparable = constant.comparedWith(column, zone());
            if (comparable == null) {
                return null;
            } else if (!comparable.isNull()) {
                values.add(comparable.value());
            }
        }
        return values;
    }

    private @Nullable Constant read(Expression expression) {
        if (expression instanceof Expression.Literal literal) {
            return literal(literal);
        } else if (expression instanceof Expression.Parameter parameter) {
            return parameter(parameter);
        } else if (expression instanceof Expression.Cast cast && !cast.type().array()) {
            return Bindings.keyType(cast.type())
                    .map(type -> cast(read(cast.operand()), type))
                    .orElse(null);
        } else if (expression instanceof Expression.Operation sign && (sign.isPrefix("-") || sign.isPrefix("+"))) {
            Constant operand = read(sign.operands().get(0));
            return operand == null || operand.type() == null ? null : sign.isPrefix("+") ? operand : negate(operand);
        } else if (expression instanceof Expression.Call call) {
            return call(call);
        } else if (expression instanceof Expression.Special special) {
            return special(special);
        }
        return null;
    }

    private @Nullable Constant call(Expression.Call call) {
        SessionValues session = arguments.session();
        List<Expression> given = call.arguments().items();
        if (given.isEmpty()) {
            SessionValues inside = new SessionValues(session.settings(), Map.of(), Set.of());
            return session.returnedBy(call.name())
                    .map(new Constants(null, arguments.withSession(inside))::read)
                    .orElse(null);
        }
        Constant name = call.name().isBuiltIn("current_setting")
                        && given.stream().skip(1).allMatch(this::isKnown)
                ? read(given.get(0))
                : null;
        String value = name != null
                        && name.value() instanceof KeyValue.Text text
                        && text.value().contains(".")
                ? session.settings().get(Ascii.toLowerCase(text.value()))
                : null;
        return value == null ? null : new Constant(KeyType.TEXT, KeyValue.of(value));
    }

    private boolean isKnown(Expression expression) {
        Constant constant = read(expression);
        return constant != null && !constant.isNull();
    }

    private @Nullable Constant special(Expression.Special special) {
        List<Expression> operands = special.operands();
        if (special.keyword().equals(PolicyConditions.GUARD)) {
            return arguments.session().secured().contains(TableName.parse(special.form()))
                    ? read(operands.get(0))
                    : null;
        }
        Constant first = special.keyword().equals("nullif") && operands.size() == 2 ? read(operands.get(0)) : null;
        Constant second = first == null || first.type() != KeyType.TEXT ? null : read(operands.get(1));
        if (first == null || second == null || (second.type() != null && second.type() != KeyType.TEXT)) {
            return null;
        }
        return first.value().equals(second.value()) ? new Constant(KeyType.TEXT, KeyValue.NULL) : first;
    }

    private static @Nullable Constant negate(Constant operand) {
        KeyType type = operand.type();
        if (operand.value() instanceof KeyValue.Decimal decimal) {
            return new Constant(type, KeyValue.of(decimal.value().negate()));
        }
        return type != null
                        && type.isInteger()
                        && operand.value() instanceof KeyValue.Int number
                        && number.value() != Long.MIN_VALUE
                ? Constant.integer(type, -number.value())
                : null;
    }

    private @Nullable Constant literal(Expression.Literal literal) {
        String text = literals == null || literal.ordinal() < 0 ? literal.value() : literals.value(literal.ordinal());
        return switch (literal.kind()) {
            case INTEGER -> Constant.integer(KeyType.INT4, Long.parseLong(text));
            case BIGINT -> Constant.integer(KeyType.INT8, Long.parseLong(text));
            case NUMERIC -> Constant.parse(KeyType.NUMERIC, text, null);
            case BOOLEAN -> Constant.parse(KeyType.BOOL, text, null);
            case STRING -> Constant.untyped(text);
            case NULL -> Constant.NULL;
            case BIT_STRING -> null;
        };
    }

    private @Nullable Constant parameter(Expression.Parameter parameter) {
        Arguments.Parameter bound = bound(parameter);
        if (bound == null) {
            return null;
        }
        byte[] bytes = bound.value();
        if (bytes == null) {
            return Constant.NULL;
        } else if (UNTYPED.contains(bound.type())) {
            return bound.binary() ? null : Constant.untyped(new String(bytes, UTF_8));
        }
        KeyType type = KeyType.ofOid(bound.type()).orElse(null);
        if (type == null) {
            return null;
        }
        return bound.binary()
                ? type.decode(bytes).map(value -> new Constant(type, value)).orElse(null)
                : Constant.parse(type, new String(bytes, UTF_8), zone());
    }

    private @Nullable List<Constant> readArray(Expression expression) {
        if (expression instanceof Expression.Array array) {
            return convertAll(array.elements(), this::read);
        } else if (expression instanceof Expression.Cast cast && cast.type().array()) {
            return Bindings.keyType(cast.type())
                    .map(type -> castAll(readArray(cast.operand()), type))
                    .orElse(null);
        }
        Arguments.Parameter bound = expression instanceof Expression.Parameter parameter ? bound(parameter) : null;
        if (bound != null && bound.value() != null && !UNTYPED.contains(bound.type())) {
            KeyType type = ArrayValues.elementType(bound.type());
            if (type == null) {
                return null;
            }
            return bound.binary()
                    ? ArrayValues.decode(type, bound.value())
                    : castAll(ArrayValues.parse(new String(bound.value(), UTF_8)), type);
        }
        Constant whole = read(expression);
        if (whole != null && whole.isNull()) {
            return List.of();
        }
        return whole != null && whole.value() instanceof KeyValue.Text text ? ArrayValues.parse(text.value()) : null;
    }

    private @Nullable List<Constant> castAll(@Nullable List<Constant> elements, KeyType type) {
        return elements == null ? null : convertAll(elements, element -> cast(element, type));
    }

    /** Unknown as soon as one element is. */
    private static <T> @Nullable List<Constant> convertAll(List<T> elements, Function<T, @Nullable Constant> convert) {
        List<Constant> converted = new ArrayList<>(elements.size());
        for (T element : elements) {
            Constant constant = convert.apply(element);
            if (constant == null) {
                return null;
            }
            converted.add(constant);
        }
        return converted;
    }

    private @Nullable Constant cast(@Nullable Constant constant, KeyType type) {
        return constant == null ? null : constant.castTo(type, zone());
    }

    private Arguments.@Nullable Parameter bound(Expression.Parameter parameter) {
        int index = parameter.number() - 1;
        return index >= 0 && index < arguments.parameters().size()
                ? arguments.parameters().get(index)
                : null;
    }

    private @Nullable ZoneId zone() {
        return arguments.zone().orElse(null);
    }
}
