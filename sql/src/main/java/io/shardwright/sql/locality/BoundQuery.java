package io.shardwright.sql.locality;

import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.TypeCode;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.Attachment;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.prune.InsertedKeys;
import io.shardwright.sql.prune.Restrictions;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A query or write within stored code. Its names mean the same under any search path that it can run with. */
final class BoundQuery {
    /** Something whose values can be traced: the columns of a table's rows, or the arguments of a call. */
    interface Values {
        /** Whether the value of this name always equals a variable or constant that the test accepts. */
        boolean isPinned(String name, Predicate<Expression> test);

        /** Whether it always equals a field of another source. */
        boolean follows(String name, Field origin);
    }

    /**
     * One mention of a table.
     *
     * @param inserts whether it stands for new rows, and not for a scan
     * @param write the block that writes it, if any does
     */
    record Use(
            Source source,
            boolean inserts,
            @Nullable Block write,
            Restrictions restrictions,
            Function<String, ColumnCondition> conditions)
            implements Values {

        @Override
        public boolean isPinned(String name, Predicate<Expression> test) {
            return isKept(name) && implies(conditions.apply(name), test);
        }

        @Override
        public boolean follows(String name, Field origin) {
            return !inserts
                    && isKept(name)
                    && restrictions.flows().origins(source.field(name)).contains(origin);
        }

        private boolean isKept(String name) {
            return source.table().column(name).isPresent()
                    && (write == null || !WriteTarget.of(write).orElseThrow().isAssigned(name));
        }

        private static boolean implies(ColumnCondition condition, Predicate<Expression> test) {
            if (condition instanceof ColumnCondition.And and) {
                return and.terms().stream().anyMatch(term -> implies(term, test));
            } else if (condition instanceof ColumnCondition.Or or) {
                return or.terms().stream().allMatch(term -> implies(term, test));
            }
            return condition instanceof ColumnCondition.Test term
                    && term.comparison() == ColumnCondition.Comparison.EQUAL
                    && !term.operand().fixed()
                    && test.test(term.operand().expression());
        }
    }

    final Bindings bindings;
    private final Restrictions restrictions;
    private final List<Use> uses = new ArrayList<>();

    private BoundQuery(Bindings bindings) {
        this.bindings = bindings;
        this.restrictions = new Restrictions(bindings);
        Map<Source, Block> writes = new HashMap<>();
        bindings.blocks().forEach(block -> WriteTarget.of(block).ifPresent(target -> writes.put(target.base(), block)));
        for (Source source : bindings.sources()) {
            if (source.kind() == Source.Kind.TABLE) {
                add(source, writes.get(source));
            }
        }
    }

    /** Empty if it cannot be parsed, or a relation's name could mean more than one. */
    static Optional<BoundQuery> of(String sql, Schema schema) {
        if (!(Parser.parse(sql) instanceof Dml statement)) {
            return Optional.empty();
        }
        for (FromItem.TableRef table : statement.findAll(FromItem.TableRef.class)) {
            long namesakes = schema.tables().stream()
                    .filter(each -> each.name().name().equals(table.name().simple()))
                    .count();
            if (table.name().schema().isEmpty() && namesakes > 1) {
                return Optional.empty();
            }
        }
        return Optional.of(new BoundQuery(Bindings.of(statement, sql, schema, everySchema(schema))));
    }

    static List<String> everySchema(Schema schema) {
        return Stream.concat(
                        schema.tables().stream().map(Table::name),
                        schema.routines().stream().map(Routine::name))
                .map(TableName::schema)
                .distinct()
                .toList();
    }

    private void add(Source source, @Nullable Block write) {
        if (write == null || !(write.core() instanceof Dml.Insert)) {
            uses.add(new Use(
                    source, false, write, restrictions, name -> restrictions.on(source, List.of(source.field(name)))));
        }
        if (write != null) {
            InsertedKeys keys = new InsertedKeys(bindings, restrictions);
            for (Insertion rows : Insertion.of(write, WriteTarget.of(write).orElseThrow())) {
                uses.add(new Use(
                        source, true, write, restrictions, name -> ColumnCondition.or(keys.rows(rows, List.of(name)))));
            }
        }
    }

    List<Use> uses() {
        return uses;
    }

    List<Expression.Call> calls() {
        return bindings.blocks().stream()
                .flatMap(block -> block.calls().stream())
                .flatMap(each -> each instanceof Expression.Call call ? Stream.of(call) : Stream.empty())
                .toList();
    }

    /** The routines that a name may mean, in any schema unless it gives one. */
    List<Routine> routines(@Nullable String schema, String name) {
        return bindings.schema().routines().stream()
                .filter(routine -> routine.name().name().equals(name)
                        && (schema == null || schema.equals(routine.name().schema())))
                .toList();
    }

    Values arguments(Expression.Call call, Routine routine) {
        return new Values() {
            @Override
            public boolean isPinned(String name, Predicate<Expression> test) {
                Expression argument = RoutineKeys.argument(call, routine, name);
                return argument != null && bindings.referencesIn(argument).isEmpty() && test.test(argument);
            }

            @Override
            public boolean follows(String name, Field origin) {
                Expression argument = RoutineKeys.argument(call, routine, name);
                return argument != null && bindings.field(argument) == origin;
            }
        };
    }

    /** The code that runs for the rows that it reads and writes. */
    List<Attachment> attachments() {
        CodeAnalysis analysis = CodeAnalysis.of(bindings.schema());
        List<Attachment> found = new ArrayList<>();
        for (Use use : uses) {
            found.addAll(Attachment.policies(use.source().table()));
        }
        for (Block block : bindings.blocks()) {
            for (Source written : WriteTarget.of(block).map(WriteTarget::chain).orElse(List.of())) {
                WriteTarget.events(block).forEach(event -> found.addAll(analysis.attachments(written.table(), event)));
            }
        }
        return found;
    }

    /** The tables that it may use through defaults, types, operators and computed fields. */
    Set<TableName> implied() {
        CodeAnalysis analysis = CodeAnalysis.of(bindings.schema());
        List<Effects> code = new ArrayList<>(List.of(analysis.type(TypeCode.BUILT_IN)));
        for (Block block : bindings.blocks()) {
            WriteTarget.of(block).stream()
                    .flatMap(target -> target.chain().stream())
                    .flatMap(written -> written.table().columns().stream())
                    .flatMap(column -> column.defaultExpression().stream())
                    .forEach(sql -> code.add(analysis.text(sql, everySchema(bindings.schema()))));
        }
        Stream.of("~~", "~~*", "!~~", "!~~*").forEach(symbol -> code.add(analysis.operator(symbol)));
        for (String text :
                bindings.blocks().stream().map(Block::text).distinct().toList()) {
            Tokens tokens = Tokens.of(text);
            for (int index = 0; index < tokens.size(); index++) {
                code.add(
                        tokens.isName(index)
                                ? analysis.type(tokens.value(index))
                                : analysis.operator(tokens.symbol(index)));
                if (tokens.isName(index) && tokens.is(index - 1, ".") && !tokens.is(index + 1, "(")) {
                    routines(null, tokens.value(index)).forEach(routine -> code.add(analysis.routine(routine)));
                }
            }
        }
        return code.stream().flatMap(effects -> effects.tables().stream()).collect(Collectors.toSet());
    }
}
