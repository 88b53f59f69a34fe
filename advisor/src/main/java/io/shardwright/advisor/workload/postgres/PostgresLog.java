package io.shardwright.advisor.workload.postgres;

import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.Run;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.plan.Arguments;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns the LOG messages of a PostgreSQL log, in any of its formats, into statements and transactions. */
public final class PostgresLog {
    /** Past this many, the session that has been silent for longest is taken to have ended. */
    private static final int MOST_SESSIONS = 20_000;

    private static final Pattern STATEMENT = Pattern.compile(
            "(?:duration: (?<millis>\\d+(?:\\.\\d+)?) ms\\s*)?(?:(?<text>statement: |execute (?!fetch from )[^\\n]*?: )|$)");
    private static final Pattern PARAMETERS = Pattern.compile("(?m)^[Pp]arameters: ");
    private static final Pattern PARAMETER = Pattern.compile("\\G(?:, )?\\$\\d+ = (?:NULL|'((?:[^']++|'')*+)')");

    private static final class Client {
        final SqlSession session;

        /** A run whose duration is logged in the next message, as it is with log_statement. */
        @Nullable
        Run untimed;

        Client(SqlSession session) {
            this.session = session;
        }
    }

    private final SqlStatements sql;
    private final WorkloadBuilder builder;
    private final Map<String, Client> clients = new LinkedHashMap<>(16, 0.75f, true);

    public PostgresLog(SqlStatements sql, WorkloadBuilder builder) {
        this.sql = sql;
        this.builder = builder;
    }

    /**
     * Parse and bind messages are passed over, since the execute that follows them has the text and the values.
     *
     * @param session null if the log does not tell its clients apart
     */
    public void add(@Nullable String session, String message, String detail) {
        if (session != null && message.startsWith("disconnection: ")) {
            end(session);
        }
        Matcher parts = STATEMENT.matcher(message);
        if (!parts.lookingAt()) {
            return;
        }
        Client client = client(session);
        if (parts.group("text") != null) {
            client.untimed = null;
            List<Shape> shapes = sql.split(message.substring(parts.end()));
            List<Arguments.Parameter> parameters = parameters(detail);
            // Several statements in one message are one transaction, unless they begin or end one themselves.
            boolean implicit = shapes.size() > 1
                    && !client.session.inTransaction()
                    && shapes.stream().noneMatch(shape -> sql.meaning(shape) instanceof SqlStatements.Begin);
            if (implicit) {
                client.session.begin(SqlSession.BEGIN, 1);
            }
            for (Shape shape : shapes) {
                client.untimed = client.session
                        .add(shape, parameters, null)
                        .filter(run -> shapes.size() == 1)
                        .orElse(null);
            }
            if (implicit || session == null) {
                client.session.end();
            }
        }
        if (parts.group("millis") != null && client.untimed != null) {
            builder.took(client.untimed, Double.parseDouble(parts.group("millis")));
            client.untimed = null;
        }
    }

    void malformed(String place) {
        builder.omit(Omission.MALFORMED, place);
    }

    private Client client(@Nullable String session) {
        if (session == null) {
            builder.caveat(
                    "The log does not tell sessions apart, so transactions are unknown. Add %p to log_line_prefix.");
        }
        if (clients.size() > MOST_SESSIONS) {
            end(clients.keySet().iterator().next());
        }
        return clients.computeIfAbsent(
                String.valueOf(session), unused -> new Client(new SqlSession(sql, builder, false)));
    }

    private static List<Arguments.Parameter> parameters(String detail) {
        Matcher start = PARAMETERS.matcher(detail);
        if (!start.find()) {
            return List.of();
        }
        List<Arguments.Parameter> parameters = new ArrayList<>();
        for (Matcher value = PARAMETER.matcher(detail.substring(start.end())); value.find(); ) {
            String quoted = value.group(1);
            boolean shortened = quoted != null && quoted.endsWith("...");
            parameters.add(
                    shortened
                            ? SqlSession.UNKNOWN
                            : SqlSession.parameter(quoted == null ? null : quoted.replace("''", "'")));
        }
        return parameters;
    }

    private void end(String session) {
        Client client = clients.remove(session);
        if (client != null) {
            client.session.end();
        }
    }

    public void finish() {
        List.copyOf(clients.keySet()).forEach(this::end);
    }
}
