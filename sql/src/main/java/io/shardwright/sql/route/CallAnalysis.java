package io.shardwright.sql.route;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.schema.BuiltIns;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.StandIns;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.locality.Locality;
import io.shardwright.sql.locality.RoutineKeys;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.prune.KeyedAccess;
import io.shardwright.sql.prune.Operand;
import io.shardwright.sql.prune.Restrictions;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Finds what one call or operator needs, leaving its operands aside.
 *
 * @param stored whether the text is an expression of the schema, and not a client's
 */
record CallAnalysis(
        PlanningContext context,
        Bindings bindings,
        Restrictions restrictions,
        CodeAnalysis analysis,
        CodeRules rules,
        boolean stored) {
    /** Built-in functions whose answer is about one server or session. A client's is the home node. */
    private static final Pattern ABOUT_THE_SERVER = Pattern.compile("pg_.*|txid_.*|has_.*_privilege|to_reg.*"
            + "|.*_description|inet_(server|client)_.*|format_type|current_database|current_query|version|setseed");

    private static final Set<String> ABOUT_VALUES = Set.of(
            "pg_typeof",
            "pg_column_size",
            "pg_column_compression",
            "pg_collation_for",
            "pg_size_pretty",
            "pg_size_bytes",
            "pg_input_is_valid",
            "pg_input_error_info",
            "pg_sleep",
            "pg_sleep_for",
            "pg_sleep_until");

    Needs of(Expression expression, Block block) {
        Needs needs = new Needs();
        if (Clock.isRead(expression)) {
            needs.add(Effect.READS_NOW);
        }
        if (expression instanceof Expression.Call call && !Markers.isMarker(call.name())) {
            call(call, block, needs);
        } else if (expression instanceof Expression.Operation operation) {
            String symbol = operation.operator().simple();
            rules.apply("Operator " + symbol, analysis.operator(symbol), false, needs);
            markIf(analysis.operator(symbol).has(Trait.VOLATILE), needs);
        } else if (expression instanceof Expression.ColumnRef column) {
            computedField(column.name().simple(), needs);
        } else if (expression instanceof Expression.Field field && field.name() != null) {
            computedField(field.name(), needs);
        } else if (expression.isSpecial("current_catalog")) {
            needs.needHome("current_catalog");
        }
        return needs;
    }

    /** A field that a value lacks is a call of the function of that name. */
    private void computedField(String name, Needs needs) {
        List<Routine> routines = context.schema().routines(null, name, context.searchPath());
        for (Routine routine : routines) {
            if (routine.accepts(1)) {
                rules.apply("Function " + routine.name(), analysis.routine(routine), false, needs);
                markIf(routine.volatility() == Routine.Volatility.VOLATILE, needs);
            }
        }
        rules.apply("Function " + name, analysis.builtIn(name), false, needs);
        markIf(context.schema().builtIns().volatiles().contains(name), needs);
    }

    private static void markIf(boolean isVolatile, Needs needs) {
        if (isVolatile) {
            needs.add(Mark.VOLATILE);
        }
    }

    private void call(Expression.Call call, Block block, Needs needs) {
        String name = call.name().simple();
        List<Routine> routines = bindings.routines(call);
        for (Routine routine : routines) {
            routine(call, routine, block, needs);
        }
        if (StandIns.is(call.name().schema().orElse(null), name)) {
            Effects effects = analysis.standIn(name);
            // Any node can borrow a sequence's next value, as a function that keeps to one key does.
            rules.apply("Function " + name, effects, name.equals("nextval"), needs);
            markIf(effects.has(Trait.SEQUENCES), needs);
            return;
        } else if (!call.name().isBuiltIn(name)) {
            if (routines.isEmpty()) {
                needs.needHome(call.name() + "()");
                if (!call.name().schema().orElseThrow().equals("information_schema")) {
                    needs.add(Effect.NAMES_UNKNOWN);
                }
            }
            return;
        }
        if (name.startsWith("pg_get_")) {
            needs.add(Mark.PRINTS_CODE);
        } else if (BuiltIns.TABLE_SIZES.contains(name)) {
            needs.add(Mark.READS_CATALOG);
        }
        BuiltIns builtIns = context.schema().builtIns();
        if (routines.isEmpty() && !builtIns.contains(name)) {
            needs.add(Effect.NAMES_UNKNOWN);
        }
        markIf(builtIns.volatiles().contains(name), needs);
        if (name.equals("set_config") && !call.arguments().items().isEmpty()) {
            rules.setConfig(call.arguments().items().get(0), isFixed(block), needs);
        } else if (name.equals("current_setting") && !call.arguments().items().isEmpty()) {
            rules.currentSetting(call.arguments().items().get(0), isFixed(block));
        } else if (routines.isEmpty() && ABOUT_THE_SERVER.matcher(name).matches() && !ABOUT_VALUES.contains(name)) {
            needs.needHome(name + "()");
        }
        if (!name.equals("set_config") && !name.equals("current_setting") && !name.contains("advisory_xact")) {
            rules.apply("Function " + name, analysis.builtIn(name), false, needs);
        }
    }

    /** Whether a block's literals are the schema's, and so the same for every statement of this shape. */
    private boolean isFixed(Block block) {
        return block.inView() || stored;
    }

    private void routine(Expression.Call call, Routine routine, Block block, Needs needs) {
        markIf(routine.volatility() == Routine.Volatility.VOLATILE, needs);
        String subject = (routine.kind() == Routine.Kind.PROCEDURE ? "Procedure " : "Function ") + routine.name();
        Optional<LocalFunction> declared = context.layout().localFunction(routine.name());
        Optional<Locality.Keyed> proven = declared.isPresent()
                ? Optional.empty()
                : Locality.of(context.schema(), context.layout()).keyed(routine);
        if (proven.isPresent()) {
            needs.add(Mark.KEYED_CALL);
            needs.add(access(call, routine, proven.get().function(), block));
            rules.applyProven(subject, analysis.routine(routine), proven.get().rest(), needs);
            rules.apply(subject, proven.get().rest(), true, needs);
            return;
        }
        boolean keyed = declared.filter(local -> !local.arguments().isEmpty()).isPresent();
        if (keyed) {
            needs.add(access(call, routine, declared.orElseThrow(), block));
        }
        // Declared without arguments, a function is vouched for only where the analysis cannot see what it does.
        boolean vouched = keyed
                || (declared.isPresent()
                        && analysis.routine(routine).tables().stream()
                                .noneMatch(context.layout().shardedTables()::containsKey));
        if (vouched && !keyed && analysis.routine(routine).isOpaque()) {
            needs.needHome(routine.name() + "()");
        }
        rules.apply(subject, analysis.routine(routine), vouched, needs);
    }

    private KeyedAccess access(Expression.Call call, Routine routine, LocalFunction local, Block block) {
        Group group = CodeRules.ready(context.layout().group(local.group()));
        List<Field> key = new ArrayList<>();
        List<Expression> arguments = new ArrayList<>();
        List<ColumnCondition> terms = new ArrayList<>();
        for (int index = 0; index < local.arguments().size(); index++) {
            Expression argument =
                    RoutineKeys.argument(call, routine, local.arguments().get(index));
            KeyType type = group.fields().get(index).type().widest();
            Field field = argument == null ? null : bindings.field(argument);
            if (argument != null) {
                arguments.add(argument);
            }
            if (field != null && field.keyType().filter(type::agreesWith).isPresent()) {
                key.add(field);
                terms.add(restrictions.unlessNull(field, index));
            } else if (argument != null) {
                Column column = Column.of(local.arguments().get(index), type.catalogName());
                Operand operand = new Operand(argument, column, Operand.Use.ASSIGNED, block.inView());
                terms.add(new ColumnCondition.Test(index, ColumnCondition.Comparison.EQUAL, operand));
            }
        }
        // The node of a row with a salted key has only some of the rows that the function may use.
        boolean whole = key.size() == local.arguments().size() && !group.salted();
        return new KeyedAccess(
                routine.name() + "()",
                group,
                whole ? key : List.of(),
                arguments,
                ColumnCondition.and(terms),
                List.of());
    }
}
