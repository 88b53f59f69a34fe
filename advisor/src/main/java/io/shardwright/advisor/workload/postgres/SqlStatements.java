package io.shardwright.advisor.workload.postgres;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.PatternTally;
import io.shardwright.advisor.workload.Run;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells what a SQL statement means for a workload. Each shape is parsed and analysed once. */
public final class SqlStatements {
    private static final int CACHED_CHARACTERS = 4_000_000;

    /** Commands in which pg_stat_statements replaces a name or a setting by a parameter, which is no valid SQL. */
    private static final Pattern NAMELESS =
            Pattern.compile("(?i)(savepoint|release|rollback|commit|prepare transaction|deallocate|set) ");

    sealed interface Meaning {}

    record Begin() implements Meaning {}

    /** @param chained whether another transaction begins at once */
    record End(boolean chained) implements Meaning {}

    record Rows(PatternTally pattern, SqlAnalysis.Result analysis) implements Meaning {
        Run run(Shape shape, List<Arguments.Parameter> parameters) {
            return new Run(pattern, () -> analysis.conditions(shape, parameters));
        }
    }

    record Prepare(String name, Meaning body) implements Meaning {}

    record Execute(String name, List<Expression> arguments) implements Meaning {}

    record Omitted(Omission reason, String example) implements Meaning {}

    private final SqlAnalysis analysis;
    private final WorkloadBuilder builder;
    private final @Nullable ReplaySample replay;
    private final Cache<String, Meaning> meanings = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(CACHED_CHARACTERS)
            .<String, Meaning>weigher((key, meaning) -> key.length())
            .build();

    /** @param replay keeps the statements, if they are to be run again */
    public SqlStatements(Dataset dataset, WorkloadBuilder builder, @Nullable ReplaySample replay) {
        this.analysis = new SqlAnalysis(dataset);
        this.builder = builder;
        this.replay = replay;
    }

    boolean keeps() {
        return replay != null;
    }

    /** Keeps a statement, or a transaction from its first statement to its last, if they are to be run again. */
    void keep(ReplaySample.Line... lines) {
        if (replay != null && lines.length > 0) {
            replay.add(List.of(lines));
        }
    }

    /** A text's statements. A text past the lexer's limits is counted as left out. */
    List<Shape> split(String text) {
        try {
            return Shape.split(text);
        } catch (ShardwrightException tooLarge) {
            builder.omit(Omission.TOO_LARGE, tooLarge.getMessage());
            return List.of();
        }
    }

    /** The statement, respelled if it can be parsed only so. */
    Shape parsable(Shape shape, SqlSpelling spelling) {
        if (parses(shape) && !SqlSpelling.hasPythonParameter(shape)) {
            return shape;
        }
        List<Shape> respelled = split(spelling.withParameters(shape.text()));
        return respelled.size() == 1 && parses(respelled.get(0)) ? respelled.get(0) : shape;
    }

    boolean parses(Shape shape) {
        return !(meaning(shape) instanceof Omitted omitted && omitted.reason() == Omission.SYNTAX);
    }

    Meaning meaning(Shape shape) {
        Meaning meaning = meanings.getIfPresent(shape.key());
        if (meaning == null) {
            try {
                meaning = meaning(Parser.parse(shape.text()), SqlSpelling.pattern(shape));
            } catch (ShardwrightException refused) {
                boolean large = refused.state().code().startsWith("54");
                meaning = new Omitted(large ? Omission.TOO_LARGE : Omission.SYNTAX, refused.getMessage());
            }
            meanings.put(shape.key(), meaning);
        }
        return meaning;
    }

    private Meaning meaning(Statement statement, String text) {
        if (statement instanceof TransactionCommand.Begin) {
            return new Begin();
        }
        if (statement instanceof TransactionCommand.Commit commit) {
            return new End(commit.chain());
        }
        if (statement instanceof TransactionCommand.Rollback rollback) {
            return new End(rollback.chain());
        }
        if (statement instanceof TransactionCommand.TwoPhase) {
            return new End(false);
        }
        if (statement instanceof SessionCommand.Prepare prepare) {
            return new Prepare(
                    prepare.name(), meaning(prepare.body(), text.replaceFirst("(?i)^prepare .*?\\bas ", "")));
        }
        if (statement instanceof SessionCommand.Execute execute) {
            return new Execute(execute.name(), execute.arguments());
        }
        if (statement instanceof SessionCommand.Declare declare) {
            return meaning(declare.query(), text);
        }
        if (statement instanceof Statement.Copy copy) {
            Dml query = copy.query();
            return query == null ? new Omitted(Omission.BULK, text) : meaning(query, text);
        }
        if (statement instanceof Statement.Unparsed unparsed
                && !NAMELESS.matcher(text).lookingAt()) {
            return new Omitted(Omission.SYNTAX, text.length() < 100 ? text + " (" + unparsed.problem() + ")" : text);
        }
        if (statement instanceof Dml || statement instanceof Statement.CallProcedure) {
            SqlAnalysis.Result result = analysis.of(statement, text);
            if (result.form().accesses().isEmpty()) {
                return new Omitted(result.whyEmpty(), text);
            }
            return builder.pattern(result.form())
                    .<Meaning>map(pattern -> new Rows(pattern, result))
                    .orElse(new Omitted(Omission.TOO_MANY_PATTERNS, text));
        }
        return new Omitted(statement instanceof Statement.Do ? Omission.OPAQUE_CODE : Omission.NO_TABLE, text);
    }
}
