package io.shardwright.sql.planner.rewrite;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.FreshNames;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Puts the query of a SQL function in the place of its call, where that changes nothing: the function is one query, and
 * runs with its caller's rights and settings.
 *
 * <pre>
 * SELECT spend(c.id) FROM c
 * SELECT (SELECT CAST(r2.c2 AS numeric) FROM (SELECT CAST(c.id AS bigint) AS c1) AS r1,
 *         LATERAL (SELECT sum(amount) FROM public.t WHERE id = r1.c1) AS r2 (c2) LIMIT 1) AS spend FROM c
 * </pre>
 */
record InlineFunction(Analysis analysis, Expression.Call call, Routine routine, Bindings body, FreshNames names) {
    private static final Pattern STANDARD_BODY =
            Pattern.compile("\\s*(?:BEGIN ATOMIC(.*)END|RETURN\\b(.*))\\s*", Pattern.DOTALL);

    /** The traits that do not show how often a query runs, or when. */
    private static final Set<Trait> OF_A_PLAIN_QUERY = Set.of(
            Trait.CURRENT_TIME, Trait.STATEMENT_TIME, Trait.PINNED, Trait.UNPINNED, Trait.READS_UNKNOWN_SETTINGS);

    /** False, with nothing changed, if the function is not that simple. */
    static boolean apply(Analysis analysis, Expression.Call call, Block block, Edits edits) {
        List<Routine> routines = analysis.bindings.routines(call);
        if (routines.size() != 1 || !isSimple(analysis, call, routines.get(0))) {
            return false;
        }
        Routine routine = routines.get(0);
        Matcher standard = STANDARD_BODY.matcher(routine.body());
        String text = !standard.matches()
                ? routine.body()
                : standard.group(1) != null ? standard.group(1) : "SELECT " + standard.group(2);
        if (!(Parser.parse(text) instanceof Query query)) {
            return false;
        }
        Bindings body = Bindings.of(query, text, analysis.context.schema(), analysis.context.searchPath());
        Grants grants = new Grants(analysis);
        grants.requireExecute(routine);
        return !callsItself(body, routine)
                && (!standard.matches() || grants.canName(text))
                && new InlineFunction(analysis, call, routine, body, analysis.names.avoiding(text)).apply(block, edits);
    }

    private static boolean callsItself(Bindings body, Routine routine) {
        return body.root().node().findAll(Expression.Call.class).stream()
                .anyMatch(inner -> body.routines(inner).contains(routine));
    }

    private static boolean isSimple(Analysis analysis, Expression.Call call, Routine routine) {
        Effects effects = CodeAnalysis.of(analysis.context.schema()).routine(routine);
        return routine.kind() == Routine.Kind.FUNCTION
                && routine.language().equals("sql")
                && !routine.securityDefiner()
                && routine.settings().isEmpty()
                && !routine.variadic()
                && isPlainQuery(effects)
                && (routine.volatility() != Routine.Volatility.VOLATILE || keepsItsSnapshot(analysis))
                && routine.arguments().size() == call.arguments().items().size()
                && routine.arguments().stream()
                        .noneMatch(argument -> argument.type().startsWith("any"))
                && call.argumentNames().stream().allMatch(String::isEmpty)
                && !analysis.returnsSet(
                        new Expression.Row(call.span(), call.arguments().items()));
    }

    /**
     * A volatile function takes a new snapshot for each call, which a subquery does not. That shows if its statement
     * writes, or waits for a lock or in any other way.
     */
    private static boolean keepsItsSnapshot(Analysis analysis) {
        List<Expression.Call> calls = analysis.root().node().findAll(Expression.Call.class);
        return !analysis.needs().changesRows()
                && calls.stream().noneMatch(each -> each.name().simple().startsWith("pg_sleep"))
                && effectsOf(analysis, calls).noneMatch(effects -> effects.may(Trait.ADVISORY_LOCKS));
    }

    /** A subquery that uses no column runs once, where the call would have run for each row. */
    private boolean repeatsItsArguments(Block block) {
        return (block == analysis.root() && block.from().isEmpty())
                || analysis.bindings.referencesIn(call).stream()
                        .anyMatch(reference -> reference.sources().get(0).block() == block)
                || effectsOf(analysis, call.findAll(Expression.Call.class)).allMatch(InlineFunction::isPlainQuery);
    }

    private static Stream<Effects> effectsOf(Analysis analysis, List<Expression.Call> calls) {
        CodeAnalysis code = CodeAnalysis.of(analysis.context.schema());
        return calls.stream()
                .flatMap(each -> Stream.concat(
                        Stream.of(code.builtIn(each.name().simple())),
                        analysis.bindings.routines(each).stream().map(code::routine)));
    }

    private static boolean isPlainQuery(Effects effects) {
        return effects.writes().isEmpty() && OF_A_PLAIN_QUERY.containsAll(effects.traits());
    }

    /** Without a length, these two would cut a value to one character or bit. */
    private static String whole(String type) {
        return type.replaceFirst("^character(?=(\\[])?$)", "pg_catalog.bpchar")
                .replaceFirst("^bit(?=(\\[])?$)", "pg_catalog.\"bit\"");
    }

    private boolean apply(Block block, Edits edits) {
        boolean aggregated = block.aggregates().stream()
                        .anyMatch(each -> call.span().contains(each.span()))
                || block.windowCalls().stream().anyMatch(each -> call.span().contains(each.span()));
        Source source = block.sources().stream()
                .filter(each -> each.item() instanceof FromItem.FunctionTable table
                        && table.functions().stream()
                                .anyMatch(function -> function.span().equals(call.span())))
                .findFirst()
                .orElse(null);
        List<Routine.Argument> results = results();
        if (aggregated || results.isEmpty() || !repeatsItsArguments(block)) {
            return false;
        }
        boolean scalar = results.size() == 1 && rowType().isEmpty();
        if (source == null) {
            Optional<String> query = scalar && !routine.returnsSet() ? query(results) : Optional.empty();
            query.ifPresent(sql -> edits.replace(call.span(), "(" + sql + ")"));
            return query.isPresent();
        }
        FromItem.FunctionTable table = (FromItem.FunctionTable) source.item();
        if (table.functions().size() > 1 || table.withOrdinality() || !(scalar || routine.returnsSet())) {
            return false;
        }
        List<String> columns = new ArrayList<>(
                table.alias() == null ? List.of() : table.alias().columns());
        results.stream()
                .skip(columns.size())
                .forEach(result -> columns.add(result.name().isEmpty() ? source.name() : result.name()));
        Optional<String> query = query(results).map(sql -> routine.returnsSet() ? sql : "SELECT (" + sql + ")");
        query.ifPresent(sql -> edits.replace(
                table.span(),
                "LATERAL (" + sql + ") AS " + Quoting.identifier(source.name()) + " (" + Quoting.identifiers(columns)
                        + ")"));
        return query.isPresent();
    }

    private Optional<List<Column>> rowType() {
        TypeName type = Parser.parseType(routine.returnType());
        return type.array()
                ? Optional.empty()
                : type.name()
                        .schema()
                        .flatMap(schema -> analysis.context
                                .schema()
                                .table(schema, type.name().simple(), List.of()))
                        .map(table -> table.columns());
    }

    /** The names and types of the function's result; none if they are not known. */
    private List<Routine.Argument> results() {
        List<Routine.Argument> results = rowType()
                .map(columns -> columns.stream()
                        .map(column -> new Routine.Argument(column.name(), column.type()))
                        .toList())
                .orElse(routine.results());
        if (results.isEmpty() && !routine.returnType().matches("record|void|any.*")) {
            results = List.of(new Routine.Argument("", routine.returnType()));
        }
        return body.root().isOpen() || body.root().outputs().size() != results.size() ? List.of() : results;
    }

    private Optional<String> query(List<Routine.Argument> results) {
        String holder = names.relation();
        List<String> held = new ArrayList<>();
        List<String> arguments = new ArrayList<>();
        for (Expression argument : call.arguments().items()) {
            String sql = "CAST(" + analysis.sql(argument) + " AS "
                    + whole(routine.arguments().get(arguments.size()).type()) + ")";
            boolean constant = analysis.bindings.referencesIn(argument).isEmpty()
                    && analysis.bindings.subqueriesIn(argument).isEmpty()
                    && !analysis.isVolatile(argument);
            if (constant) {
                arguments.add(sql);
            } else {
                String column = names.column();
                held.add(sql + " AS " + column);
                arguments.add(holder + "." + column);
            }
        }
        String alias = names.relation();
        List<String> columns = names.columns(results.size());
        String outputs = IntStream.range(0, results.size())
                .mapToObj(index -> result(alias + "." + columns.get(index), results.get(index), index))
                .collect(joining(", "));
        String guard = routine.strict() && !arguments.isEmpty()
                ? " WHERE pg_catalog.num_nulls(" + String.join(", ", arguments) + ") = 0"
                : "";
        return bodyWith(arguments)
                .map(sql -> "SELECT " + outputs + " FROM "
                        + (held.isEmpty() ? "" : "(SELECT " + String.join(", ", held) + ") AS " + holder + ", LATERAL ")
                        + "(" + sql + ") AS " + alias + " (" + String.join(", ", columns) + ")" + guard
                        + (routine.returnsSet() ? "" : " LIMIT 1"));
    }

    /** A function's text is in the default collation, whatever that of the column it came from. */
    private String result(String column, Routine.Argument result, int index) {
        Column selected = body.root().outputs().get(index).column();
        if (rowType().isPresent() && selected != null && selected.type().equals(result.type())) {
            return column;
        }
        boolean text = rowType().isEmpty() && result.type().matches("text|character varying");
        return "CAST(" + column + " AS " + whole(result.type()) + ")" + (text ? " COLLATE pg_catalog.\"default\"" : "");
    }

    /** The body with the arguments in place, and with tables' names that no common table of the caller can capture. */
    private Optional<String> bodyWith(List<String> arguments) {
        Edits edits = new Edits(body.root().text());
        for (Node node : body.root().node().descendants()) {
            int index = node instanceof Expression.Parameter parameter
                    ? parameter.number() - 1
                    : node instanceof Expression.ColumnRef column && !namesOutput(column)
                            ? argumentNamed(column.name())
                            : -1;
            Optional<Reference> reference = body.reference(node);
            if (index >= 0 && reference.isEmpty()) {
                edits.replace(node.span(), arguments.get(index));
            } else if (reference.isPresent()
                    ? index >= 0 && reference.get().kind() == Reference.Kind.UNCERTAIN
                    : node instanceof Expression.ColumnRef column && !namesOutput(column)) {
                return Optional.empty();
            }
        }
        for (Source source : body.sources()) {
            if (!source.block().inView()
                    && (source.kind() == Source.Kind.TABLE || source.kind() == Source.Kind.VIEW)
                    && source.item() instanceof FromItem.TableRef table) {
                edits.replace(table.name().span(), source.table().name().sql());
            }
        }
        return Optional.of(edits.result(body).orElse(body.root().sql()));
    }

    private boolean namesOutput(Expression column) {
        return body.blocks().stream()
                .anyMatch(block -> block.outputNamedBy(column).isPresent());
    }

    private int argumentNamed(Name name) {
        boolean own = name.parts().size() == 1
                || (name.parts().size() == 2
                        && name.parts().get(0).equals(routine.name().name()));
        return own
                ? routine.arguments().stream()
                        .map(Routine.Argument::name)
                        .toList()
                        .indexOf(name.simple())
                : -1;
    }
}
