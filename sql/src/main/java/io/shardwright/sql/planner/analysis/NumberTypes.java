package io.shardwright.sql.planner.analysis;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.LiteralKind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Tells the type of a summed or averaged expression where that is plain, since it decides how partial sums add up. */
public record NumberTypes(Analysis analysis) {
    /** Of two numbers, arithmetic gives the later type, unless one is {@code FLOAT4} and the other is not. */
    public enum Type {
        /** int2 or int4. */
        NARROW_INTEGER,
        BIGINT,
        NUMERIC,
        FLOAT4,
        FLOAT8,
        INTERVAL,
        MONEY,
        /** Not summed, but subtracted. */
        TIMESTAMP
    }

    private static final Map<Integer, Type> BY_OID = Map.of(
            21, Type.NARROW_INTEGER,
            23, Type.NARROW_INTEGER,
            20, Type.BIGINT,
            1700, Type.NUMERIC,
            700, Type.FLOAT4,
            701, Type.FLOAT8,
            1186, Type.INTERVAL);

    private static final Set<String> COUNTING = Set.of(
            "char_length", "octet_length", "cardinality", "array_length", "jsonb_array_length", "hashtext", "strpos");

    public Optional<Type> of(Expression expression) {
        if (expression instanceof Expression.ColumnRef) {
            return analysis.bindings.reference(expression).map(Reference::field).flatMap(this::of);
        } else if (expression instanceof Expression.Literal literal) {
            return Optional.ofNullable(
                    switch (literal.kind()) {
                        case INTEGER -> Type.NARROW_INTEGER;
                        case BIGINT -> Type.BIGINT;
                        case NUMERIC -> Type.NUMERIC;
                        default -> null;
                    });
        } else if (expression instanceof Expression.Parameter parameter) {
            List<Arguments.Parameter> bound = analysis.constants.arguments().parameters();
            return parameter.number() > bound.size()
                    ? Optional.empty()
                    : Optional.ofNullable(
                            BY_OID.get(bound.get(parameter.number() - 1).type()));
        } else if (expression instanceof Expression.Cast cast) {
            String name = cast.type().name().simple();
            return cast.type().array() || !cast.type().name().isBuiltIn(name) ? Optional.empty() : named(name);
        } else if (expression instanceof Expression.Operation operation) {
            return arithmetic(operation);
        } else if (expression instanceof Expression.Special special) {
            return special(special);
        }
        return expression instanceof Expression.Call call ? call(call) : Optional.empty();
    }

    private Optional<Type> of(Field field) {
        Block body = field.source().body();
        if (field.column().isPresent()
                || body == null
                || field.index() >= body.outputs().size()) {
            return field.column().map(Column::baseType).flatMap(NumberTypes::named);
        }
        Expression expression = body.outputs().get(field.index()).expression();
        Field inner = body.outputs().get(field.index()).field();
        return expression != null ? of(expression) : inner != null ? of(inner) : Optional.empty();
    }

    private static Optional<Type> named(String name) {
        return Optional.ofNullable(
                switch (name) {
                    case "int2", "smallint", "int4", "integer" -> Type.NARROW_INTEGER;
                    case "int8", "bigint" -> Type.BIGINT;
                    case "numeric" -> Type.NUMERIC;
                    case "float4", "real" -> Type.FLOAT4;
                    case "float8", "double precision" -> Type.FLOAT8;
                    case "interval" -> Type.INTERVAL;
                    case "money" -> Type.MONEY;
                    case "timestamp", "timestamptz" -> Type.TIMESTAMP;
                    default -> null;
                });
    }

    private Optional<Type> arithmetic(Expression.Operation operation) {
        String symbol = operation.operator().simple();
        if (!List.of("+", "-", "*", "/", "%").contains(symbol)
                || !operation.operator().isBuiltIn(symbol)) {
            return Optional.empty();
        }
        List<Type> types = new ArrayList<>();
        for (Expression operand : operation.operands()) {
            // The parser folds a sign into a constant, which can make it narrower.
            boolean foldable = operation.operands().size() == 1
                    && operand instanceof Expression.Literal literal
                    && List.of("2147483648", "9223372036854775808").contains(literal.value());
            Optional<Type> type = foldable ? Optional.empty() : of(operand);
            if (type.isEmpty()) {
                return type;
            }
            types.add(type.get());
        }
        if (types.contains(Type.TIMESTAMP)) {
            return types.equals(List.of(Type.TIMESTAMP, Type.TIMESTAMP))
                    ? Optional.of(Type.INTERVAL)
                    : Optional.empty();
        }
        Type widest = types.stream().max(Comparator.naturalOrder()).orElseThrow();
        boolean mixed = types.stream().distinct().count() > 1;
        return widest == Type.MONEY
                ? Optional.empty()
                : Optional.of(widest == Type.FLOAT4 && mixed ? Type.FLOAT8 : widest);
    }

    private Optional<Type> special(Expression.Special special) {
        List<Expression> operands = special.operands();
        return switch (special.keyword()) {
            case "coalesce", "greatest", "least" -> common(operands);
            case "nullif" -> of(operands.get(0)).filter(type -> common(operands).equals(Optional.of(type)));
            case "extract" -> Optional.of(Type.NUMERIC);
            case "case" -> {
                // Each result follows THEN or ELSE, and each operand is a question mark in the form.
                List<Expression> results = new ArrayList<>();
                String[] before = special.form().split("\\?");
                for (int index = 0; index < operands.size(); index++) {
                    if (before[index].strip().matches("then|else")) {
                        results.add(operands.get(index));
                    }
                }
                yield common(results);
            }
            default -> Optional.empty();
        };
    }

    private Optional<Type> common(List<Expression> expressions) {
        List<Optional<Type>> types = expressions.stream()
                .filter(each -> !(each instanceof Expression.Literal literal && literal.kind() == LiteralKind.NULL))
                .map(this::of)
                .toList();
        return types.stream().allMatch(Optional::isPresent)
                ? types.stream().map(Optional::get).max(Comparator.naturalOrder())
                : Optional.empty();
    }

    private Optional<Type> call(Expression.Call call) {
        List<Routine> routines = analysis.bindings.routines(call);
        if (!routines.isEmpty()) {
            return routines.size() == 1 ? named(routines.get(0).returnType()) : Optional.empty();
        }
        String name = call.name().simple();
        Optional<Type> first = call.arguments().item().flatMap(this::of);
        return switch (name) {
            case "count", "row_number", "rank", "dense_rank" -> Optional.of(Type.BIGINT);
            case "abs", "min", "max" -> first;
            case "sum" ->
                first.map(
                        type -> type == Type.NARROW_INTEGER ? Type.BIGINT : type == Type.BIGINT ? Type.NUMERIC : type);
            case "round", "trunc", "floor", "ceil" ->
                call.arguments().items().size() == 2
                        ? Optional.of(Type.NUMERIC)
                        : first.map(type -> type == Type.NUMERIC ? type : Type.FLOAT8);
            case "length" -> isText(call.arguments().items()) ? Optional.of(Type.NARROW_INTEGER) : Optional.empty();
            default -> COUNTING.contains(name) ? Optional.of(Type.NARROW_INTEGER) : Optional.empty();
        };
    }

    private boolean isText(List<Expression> arguments) {
        Field field = arguments.isEmpty() ? null : analysis.bindings.field(arguments.get(0));
        return field != null && field.column().flatMap(Column::collation).isPresent();
    }
}
