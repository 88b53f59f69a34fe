package io.shardwright.router.effects;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Splice;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Writes out the literals and parameters {@code 'now'}, {@code 'today'}, {@code 'tomorrow'} and {@code 'yesterday'}, which
 * each node would read by its own clock. Only PostgreSQL can tell whether such a string is a time or just text.
 */
public record TimeLiterals(Transaction transaction, SchemaView schema) {
    private static final Pattern RELATIVE = Pattern.compile(
            "(?i)\\s*(?:(now)(?:\\(\\))?\\s*|(today|tomorrow|yesterday)((?:[\\s\\d:.+-]|[ap]m|utc|allballs){0,40}))");
    private static final int LONGEST = 64;
    private static final List<String> WORDS = List.of("now", "today", "tomorrow", "yesterday");
    private static final Set<Integer> TIME_TYPES = Set.of(1082, 1083, 1114, 1184, 1266);
    private static final String INVALID_TIME = "22007";

    /** The meanings of the words, in forms that every type of time reads alike under any DateStyle. */
    private static final String MEANINGS = """
            SELECT pg_catalog.to_char(pg_catalog.now(), 'YYYY-MM-DD HH24:MI:SS.USTZH:TZM'), pg_catalog.to_char(CURRENT_DATE, 'YYYY-MM-DD'),
              pg_catalog.to_char(CURRENT_DATE + 1, 'YYYY-MM-DD'), pg_catalog.to_char(CURRENT_DATE - 1, 'YYYY-MM-DD')""";

    /** Empty if the request has none. */
    public Optional<Request> writeOut(Request request) {
        Tokens tokens = Tokens.of(request.sql().namesMoment() ? request.sql().text() : "");
        List<Integer> literals = times(tokens, request.parameterTypes());
        List<Value> values = new ArrayList<>(request.values());
        List<Integer> parameters = IntStream.range(0, values.size())
                .filter(index -> isRelative(values.get(index)) && isTime(request.parameterTypes()[index]))
                .boxed()
                .toList();
        if (literals.isEmpty() && parameters.isEmpty()) {
            return Optional.empty();
        }
        Row meanings = transaction
                .joinForRows(transaction.firstNode().orElse(transaction.home()), false)
                .select(MEANINGS)
                .get(0);
        parameters.forEach(index -> values.set(index, Value.text(absolute(text(values.get(index)), meanings))));
        ClientStatement sql = literals.isEmpty()
                ? request.sql()
                : ClientStatement.of(
                        replace(tokens, literals, at -> Quoting.literal(absolute(tokens.value(at), meanings))));
        return Optional.of(request.forOneRun(sql, values));
    }

    /** The tokens that PostgreSQL would read as relative times. */
    private List<Integer> times(Tokens tokens, int[] types) {
        List<Integer> candidates = IntStream.range(0, tokens.size())
                .filter(index -> tokens.kind(index) == TokenKind.STRING
                        && RELATIVE.matcher(tokens.value(index)).matches())
                .boxed()
                .toList();
        if (candidates.isEmpty()) {
            return candidates;
        }
        try {
            String asParameters = replace(tokens, candidates, at -> "$" + (types.length + candidates.indexOf(at) + 1));
            int[] inferred =
                    inSavepoint(() -> schema.describe(asParameters, types)).parameterTypes();
            return candidates.stream()
                    .filter(at -> isTime(inferred[types.length + candidates.indexOf(at)]))
                    .toList();
        } catch (SqlError noPlaceForParameters) {
            return candidates.stream()
                    .filter(at -> isReadAsTime(tokens, at, types))
                    .toList();
        }
    }

    /** A string that is read as a time cannot be nonsense. */
    private boolean isReadAsTime(Tokens tokens, int literal, int[] types) {
        try {
            inSavepoint(() -> schema.describe(replace(tokens, List.of(literal), at -> "'?'"), types));
            return false;
        } catch (SqlError e) {
            return e.state().equals(INVALID_TIME);
        }
    }

    private Description inSavepoint(Supplier<Description> probe) {
        if (transaction.isAbsent()) {
            return probe.get();
        }
        NodeConnection home = transaction.joinForSchema(transaction.home(), false);
        home.run("SAVEPOINT shardwright_probe");
        try {
            return probe.get();
        } finally {
            home.run("ROLLBACK TO shardwright_probe; RELEASE shardwright_probe");
        }
    }

    private boolean isTime(int type) {
        return TIME_TYPES.contains(schema.baseType(type));
    }

    private static boolean isRelative(Value value) {
        return !value.binary()
                && value.length() > 0
                && value.length() <= LONGEST
                && value.array()[0] > '9'
                && RELATIVE.matcher(text(value)).matches();
    }

    private static String text(Value value) {
        return new String(value.array(), 0, value.length(), UTF_8);
    }

    private static String absolute(String relative, Row meanings) {
        Matcher parts = RELATIVE.matcher(relative);
        return !parts.matches() || parts.group(1) != null
                ? meanings.string(0)
                : meanings.string(WORDS.indexOf(Ascii.toLowerCase(parts.group(2)))) + " " + parts.group(3);
    }

    private static String replace(Tokens tokens, List<Integer> some, IntFunction<String> replacement) {
        Splice text = new Splice(tokens.text());
        some.forEach(index -> text.replace(tokens.span(index), " " + replacement.apply(index) + " "));
        return text.toString();
    }
}
