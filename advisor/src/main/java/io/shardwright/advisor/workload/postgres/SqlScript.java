package io.shardwright.advisor.workload.postgres;

import io.shardwright.advisor.file.InputFile;
import io.shardwright.advisor.workload.Amounts;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.lexer.Shape;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads hand-written SQL. A line {@code -- weight: N} applies to the next statement, or to a whole transaction. */
public final class SqlScript {
    private static final Pattern WEIGHT =
            Pattern.compile("(?i)\\s*(?:--+|#|/\\*)\\s*weight(?:\\s*[:=]|\\s(?=\\s*\\d))\\s*(.*?)\\s*(?:\\*/)?\\s*");
    private static final Pattern NEW_STATEMENT =
            Pattern.compile("(?im)^(?=(?:select|insert|update|delete|with|begin|commit)\\b)");

    /** Text is cut at a statement's end once it is this long, so that a large file is never held whole. */
    private static final int CHUNK_CHARACTERS = 1 << 18;

    private static final int LONGEST_STATEMENT = 1 << 24;

    private final InputFile file;
    private final SqlStatements sql;
    private final SqlSession session;
    private final SqlSpelling spelling = new SqlSpelling();
    private final StringBuilder pending = new StringBuilder();
    private @Nullable Double weight;

    public SqlScript(InputFile file, SqlStatements sql, WorkloadBuilder builder) {
        this.file = file;
        this.sql = sql;
        this.session = new SqlSession(sql, builder, true);
    }

    public void read() throws IOException {
        try (BufferedReader text = file.text()) {
            int number = 0;
            for (String line = text.readLine(); line != null; line = text.readLine()) {
                number++;
                line = line.replace('\u00a0', ' ');
                Matcher weighted = WEIGHT.matcher(line);
                if (weighted.matches()) {
                    flush();
                    weight = Amounts.weight(weighted.group(1), file + ", line " + number);
                } else if (!line.startsWith("\\") && !line.startsWith("```")) {
                    pending.append(line).append('\n');
                }
                if (pending.length() > CHUNK_CHARACTERS && line.stripTrailing().endsWith(";")) {
                    flush();
                } else if (pending.length() > LONGEST_STATEMENT) {
                    throw ShardwrightException.badInput(
                            file + " has no statement's end in the 16 MB before line " + number, Workload.FORMATS);
                }
            }
        }
        flush();
        session.end();
    }

    private void flush() {
        for (Shape written : sql.split(pending.toString())) {
            for (Shape shape : statements(written)) {
                session.add(shape, List.of(), weight);
                weight = null;
            }
        }
        pending.setLength(0);
    }

    /** What does not parse may be several statements with no semicolons, each on a new line. */
    private List<Shape> statements(Shape written) {
        Shape whole = sql.parsable(written, spelling);
        if (sql.parses(whole)) {
            return List.of(whole);
        }
        List<Shape> pieces = new ArrayList<>();
        for (String piece : NEW_STATEMENT.split(written.text())) {
            sql.split(piece).forEach(shape -> pieces.add(sql.parsable(shape, spelling)));
        }
        return pieces.stream().skip(1).allMatch(sql::parses) ? pieces : List.of(whole);
    }
}
