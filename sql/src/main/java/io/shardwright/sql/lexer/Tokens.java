package io.shardwright.sql.lexer;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.syntax.LiteralKind;
import io.shardwright.sql.syntax.Span;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The tokens of a text, by index. Any index outside them gives {@link TokenKind#END}. */
public final class Tokens {
    /** The most memory that a token takes while its statement is parsed and planned. */
    public static final int BYTES_PER_TOKEN = 400;

    /** The most tokens that one text may have: as many as fit a sixth of the heap. */
    public static final int MAX_TOKENS =
            (int) Math.min(8_000_000, Runtime.getRuntime().maxMemory() / 6 / BYTES_PER_TOKEN);

    private static final String[] ONE_CHARACTER =
            IntStream.range(0, 128).mapToObj(Character::toString).toArray(String[]::new);

    private final String text;
    private TokenKind[] kinds = new TokenKind[32];
    private int[] starts = new int[32];
    private int[] ends = new int[32];
    private int[] ordinals = new int[32];
    private String[] symbols = new String[32];
    private int size;

    private Tokens(String text) {
        this.text = text;
    }

    /**
     * Reads a text. What PostgreSQL's lexer would refuse becomes an {@link TokenKind#ERROR} token.
     *
     * @throws ShardwrightException with 54000 if the text is too large
     */
    public static Tokens of(String text) {
        Tokens tokens = new Tokens(text);
        Lexer lexer = new Lexer(text);
        int literals = 0;
        for (TokenKind kind = lexer.next(); kind != TokenKind.END; kind = lexer.next()) {
            tokens.add(kind, lexer.start(), lexer.end(), kind.isLiteral() ? literals++ : -1);
        }
        return tokens;
    }

    static ShardwrightException tooMany() {
        return new ShardwrightException(
                SqlState.PROGRAM_LIMIT_EXCEEDED,
                "The SQL text has more than " + MAX_TOKENS + " tokens.",
                "Split it, pass long lists as array parameters, load the rows with COPY, or give Java more heap.");
    }

    private void add(TokenKind kind, int start, int end, int ordinal) {
        if (size == kinds.length) {
            if (size == MAX_TOKENS) {
                throw tooMany();
            }
            int capacity = Math.min(MAX_TOKENS, size * 2);
            kinds = Arrays.copyOf(kinds, capacity);
            starts = Arrays.copyOf(starts, capacity);
            ends = Arrays.copyOf(ends, capacity);
            ordinals = Arrays.copyOf(ordinals, capacity);
            symbols = Arrays.copyOf(symbols, capacity);
        }
        kinds[size] = kind;
        starts[size] = start;
        ends[size] = end;
        ordinals[size] = ordinal;
        symbols[size++] = readSymbol(kind, start, end);
    }

    private String readSymbol(TokenKind kind, int start, int end) {
        if (kind == TokenKind.WORD) {
            String word = TokenValues.decode(kind, text, start, end);
            return word.equals("n") && text.startsWith("'", end) ? "nchar" : word;
        } else if (kind != TokenKind.OPERATOR && kind != TokenKind.PUNCTUATION) {
            return "";
        } else if (end == start + 1) {
            return ONE_CHARACTER[text.charAt(start)];
        }
        String symbol = text.substring(start, end);
        return symbol.equals("!=") ? "<>" : symbol;
    }

    public String text() {
        return text;
    }

    public int size() {
        return size;
    }

    public IntStream indexes() {
        return IntStream.range(0, size);
    }

    public TokenKind kind(int index) {
        return has(index) ? kinds[index] : TokenKind.END;
    }

    public int start(int index) {
        return has(index) ? starts[index] : index < 0 ? 0 : text.length();
    }

    public int end(int index) {
        return has(index) ? ends[index] : start(index);
    }

    public Span span(int index) {
        return new Span(start(index), end(index));
    }

    /** An unquoted word in lower case, an operator or a punctuation mark; for any other token the empty string. */
    public String symbol(int index) {
        return has(index) ? symbols[index] : "";
    }

    /** Whether the token is this keyword, operator or punctuation mark. */
    public boolean is(int index, String symbol) {
        return symbol(index).equals(symbol);
    }

    /** Whether the token is a word or a quoted identifier. */
    public boolean isName(int index) {
        return kind(index) == TokenKind.WORD || kind(index) == TokenKind.QUOTED_IDENTIFIER;
    }

    /** A name as the catalog holds it, a literal's value as {@link LiteralKind} states, or a parameter's number. */
    public String value(int index) {
        String symbol = symbol(index);
        return symbol.isEmpty() ? TokenValues.decode(kind(index), text, start(index), end(index)) : symbol;
    }

    public LiteralKind literalKind(int index) {
        return TokenValues.literalKind(kind(index), text, start(index), end(index));
    }

    /** How many literals precede this one. */
    public int ordinal(int index) {
        return ordinals[index];
    }

    /** The index of the first token that starts at or after a position in the text. */
    public int indexAt(int position) {
        int found = Arrays.binarySearch(starts, 0, size, position);
        return found >= 0 ? found : -found - 1;
    }

    private boolean has(int index) {
        return index >= 0 && index < size;
    }
}
