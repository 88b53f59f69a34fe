package io.shardwright.sql.locality;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.syntax.Expression;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the columns that a routine compares with one of its arguments wherever it touches their table, whatever the
 * layout. The advisor takes its candidates for keys from these. Whatever is in doubt counts against them.
 */
public final class RoutineKeys {
    private final Routine routine;
    private final Schema schema;
    private final RoutineBody body;
    private final Set<TableName> doubtful;

    /** The routine with this name, as a pattern lists it, unless the name is overloaded. */
    public static Optional<RoutineKeys> of(String name, Schema schema) {
        List<Routine> overloads = schema.routines(TableName.parse(name));
        return overloads.size() == 1 ? Optional.of(new RoutineKeys(overloads.get(0), schema)) : Optional.empty();
    }

    private RoutineKeys(Routine routine, Schema schema) {
        this.routine = routine;
        this.schema = schema;
        this.body = new RoutineBody(routine, schema);
        this.doubtful = new HashSet<>(body.unseen());
        CodeAnalysis analysis = CodeAnalysis.of(schema);
        for (BoundQuery query : body.queries()) {
            doubtful.addAll(query.implied());
            query.attachments()
                    .forEach(code -> doubtful.addAll(analysis.attachment(code).tables()));
            query.calls().stream()
                    .flatMap(call -> query
                            .routines(
                                    call.name().schema().orElse(null),
                                    call.name().simple())
                            .stream())
                    .forEach(called -> doubtful.addAll(analysis.routine(called).tables()));
        }
    }

    public Effects effects() {
        return CodeAnalysis.of(schema).routine(routine);
    }

    /** Each such column of the table, with the name of its argument. */
    public Map<String, String> pinnedColumns(TableName table) {
        List<BoundQuery.Use> uses = body.queries().stream()
                .flatMap(query -> query.uses().stream())
                .filter(use -> schema.root(use.source().table()).name().equals(table))
                .toList();
        Map<String, String> pinned = new LinkedHashMap<>();
        if (!uses.isEmpty() && !doubtful.contains(table)) {
            for (Column column : uses.get(0).source().table().columns()) {
                holders(routine, column)
                        .filter(position ->
                                !routine.arguments().get(position).name().isEmpty())
                        .filter(position -> uses.stream()
                                .allMatch(
                                        use -> use.isPinned(column.name(), value -> body.isArgument(value, position))))
                        .findFirst()
                        .ifPresent(position -> pinned.put(column.name(), nameOf(routine, position)));
            }
        }
        return pinned;
    }

    /** The positions of the arguments whose values a key column can have unchanged. */
    static IntStream holders(Routine routine, Column column) {
        return IntStream.range(0, routine.arguments().size())
                .filter(position -> KeyType.named(
                                routine.arguments().get(position).type())
                        .filter(type ->
                                column.keyType().filter(type::agreesWith).isPresent())
                        .isPresent());
    }

    /** An argument without a name goes by its number. */
    static String nameOf(Routine routine, int position) {
        String name = routine.arguments().get(position).name();
        return name.isEmpty() ? "$" + (position + 1) : name;
    }

    /** What a call passes for the argument of a given name, by position or by name. */
    public static @Nullable Expression argument(Expression.Call call, Routine routine, String name) {
        List<Expression> given = call.arguments().items();
        int named = call.argumentNames().indexOf(name);
        if (named >= 0) {
            return given.get(named);
        }
        return IntStream.range(0, Math.min(given.size(), routine.arguments().size()))
                .filter(position -> nameOf(routine, position).equals(name)
                        && call.argumentNames().get(position).isEmpty())
                .mapToObj(given::get)
                .findFirst()
                .orElse(null);
    }
}
