package io.shardwright.sql.lexer;

import io.shardwright.sql.syntax.LiteralKind;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One statement with its literals lifted out, found in one pass and without parsing.
 *
 * <p>Statements with equal keys parse to trees that differ only in their spans and their literals' values. Some of
 * those values are structure: the position in {@code ORDER BY 1}, a type's modifier, the string in {@code
 * interval '1 day'}. Whatever is cached by key must not depend on them, or must read them from each statement's shape.
 */
public final class Shape {
    private static final LiteralKind[] KINDS = LiteralKind.values();
    private static final int[] NO_LITERALS = {};
    // Marks a literal in a key. No SQL text can hold it, other than as an error token.
    private static final char MARK = '\0';
    private static final Pattern MARKS = Pattern.compile(MARK + ".");
    private static final Pattern PARAMETERS = Pattern.compile("\\$(\\d{1,5})");

    private final String source;
    private final int start;
    private final int end;
    private final String key;
    // The start, end and kind of each literal.
    private final int[] literals;
    private final int literalCount;
    private final int tokenCount;
    private final boolean malformed;

    private Shape(
            String source,
            int start,
            int end,
            String key,
            int[] literals,
            int literalCount,
            int tokenCount,
            boolean malformed) {
        this.tokenCount = tokenCount;
        this.source = source;
        this.start = start;
        this.end = end;
        this.key = key;
        this.literals = literals;
        this.literalCount = literalCount;
        this.malformed = malformed;
    }

    /**
     * Splits a text into its statements, leaving out empty ones. An unterminated string or comment runs to the end of
     * the text, in a {@linkplain #isMalformed malformed} statement.
     *
     * @throws ShardwrightException with 54000 if the text is too large
     */
    public static List<Shape> split(String text) {
        List<Shape> shapes = new ArrayList<>(1);
        Lexer lexer = new Lexer(text);
        StatementBounds bounds = new StatementBounds();
        int tokensLeft = Tokens.MAX_TOKENS;
        while (lexer.end() < text.length()) {
            Shape shape = read(text, lexer, bounds, tokensLeft);
            if (shape != null) {
                tokensLeft -= shape.tokenCount;
                shapes.add(shape);
            }
        }
        return shapes;
    }

    private static @Nullable Shape read(String text, Lexer lexer, StatementBounds bounds, int mostTokens) {
        TokenKind kind = lexer.next();
        int start = lexer.start();
        int end = start;
        // The text from here to the end of the last token goes into the key as it stands.
        int verbatim = start;
        StringBuilder key = new StringBuilder(Math.min(text.length() - start + 8, 256));
        int[] literals = NO_LITERALS;
        int used = 0;
        int tokens = 0;
        boolean malformed = false;
        for (; kind != TokenKind.END && !bounds.ends(lexer, text.charAt(lexer.start())); kind = lexer.next()) {
            if (++tokens > mostTokens) {
                throw Tokens.tooMany();
            }
            int gap = lexer.start() - end;
            if (gap > 1 || (gap == 1 && text.charAt(end) != ' ')) {
                key.append(text, verbatim, end).append(' ');
                verbatim = lexer.start();
            }
            end = lexer.end();
            if (kind.isLiteral()) {
                int code = Arrays.binarySearch(KINDS, TokenValues.literalKind(kind, text, lexer.start(), end));
                key.append(text, verbatim, lexer.start()).append(MARK).append((char) ('0' + code));
                verbatim = end;
                if (used == literals.length) {
                    literals = Arrays.copyOf(literals, Math.max(12, used * 2));
                }
                literals[used++] = lexer.start();
                literals[used++] = end;
                literals[used++] = code;
            }
            malformed |= kind == TokenKind.ERROR;
        }
        if (tokens == 0) {
            return null;
        }
        String finished = malformed
                ? MARK + "!" + text.substring(start, end)
                : key.append(text, verbatim, end).toString();
        return new Shape(text, start, end, finished, literals, used / 3, tokens, malformed);
    }

    /** Where the statement lies in the text that was split, from its first token to its last. */
    public Span span() {
        return new Span(start, end);
    }

    /** The statement alone, without its semicolon. */
    public String text() {
        return source.substring(start, end);
    }

    /** The statement with a mark of each literal's kind in its place, and one space for any spaces and comments. */
    public String key() {
        return key;
    }

    /** The statement with a question mark for each literal, and with no comments. It is empty if it is malformed. */
    public String withoutValues() {
        return malformed ? "" : MARKS.matcher(key).replaceAll("?");
    }

    /** The statement with a further parameter for each literal, and with no comments. It must not be malformed. */
    public String withParameters() {
        AtomicLong last = new AtomicLong(PARAMETERS
                .matcher(key)
                .results()
                .mapToLong(found -> Long.parseLong(found.group(1)))
                .max()
                .orElse(0));
        return MARKS.matcher(key)
                .replaceAll(mark -> (mark.start() > 0 && Character.isLetter(key.charAt(mark.start() - 1)) ? " " : "")
                        + "\\$" + last.incrementAndGet());
    }

    /** Whether it has a token that PostgreSQL's lexer refuses. */
    public boolean isMalformed() {
        return malformed;
    }

    /** The length of the whole text that it keeps alive, with other statements and comments. */
    public int sourceLength() {
        return source.length();
    }

    public int tokenCount() {
        return tokenCount;
    }

    public int literalCount() {
        return literalCount;
    }

    public LiteralKind kind(int ordinal) {
        return KINDS[literals[3 * Objects.checkIndex(ordinal, literalCount) + 2]];
    }

    /** Where a literal lies in {@link #text}. */
    Span literalSpan(int ordinal) {
        return new Span(literals[3 * ordinal] - start, literals[3 * ordinal + 1] - start);
    }

    /** A literal's value, in the form that its {@link LiteralKind} states. */
    public String value(int ordinal) {
        int from = literals[3 * ordinal];
        int to = literals[3 * ordinal + 1];
        TokenKind token = switch (kind(ordinal)) {
            case STRING -> TokenKind.STRING;
            case BIT_STRING -> TokenKind.BIT_STRING;
            case NUMERIC -> new Lexer(source.substring(from, to)).next();
            default -> TokenKind.INTEGER;
        };
        return TokenValues.decode(token, source, from, to);
    }
}
