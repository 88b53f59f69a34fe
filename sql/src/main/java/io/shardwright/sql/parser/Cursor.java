package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/**
 * A position among a statement's tokens, with the small steps that every part of the grammar takes. Where a method
 * takes words, they are in lower case. One that cannot do what it is asked throws {@link SyntaxException}.
 */
public final class Cursor {
    private static final Set<String> AFTER_QUERY_TERM =
            Keywords.words(") union intersect except order limit offset fetch for");

    private final Tokens tokens;
    // For each opening parenthesis, the index of its partner, or 0.
    private final int[] partners;
    private final BitSet queries = new BitSet();
    private int index;

    public Cursor(Tokens tokens) {
        this.tokens = tokens;
        this.partners = new int[tokens.size()];
        // While a parenthesis is open, its slot links to the one around it.
        int open = -1;
        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.is(i, "(")) {
                partners[i] = open;
                open = i;
            } else if (open >= 0 && tokens.is(i, ")")) {
                int outer = partners[open];
                partners[open] = i;
                queries.set(open, holdsQuery(open));
                open = outer;
            }
        }
        while (open >= 0) {
            int outer = partners[open];
            partners[open] = 0;
            open = outer;
        }
    }

    // Tells ((SELECT 1) + 1) from ((SELECT 1) UNION ...) beforehand, so that the parser never has to go back.
    private boolean holdsQuery(int open) {
        return switch (tokens.symbol(open + 1)) {
            case "select", "with", "table" -> true;
            case "values" -> tokens.is(open + 2, "(");
            case "(" -> queries.get(open + 1) && AFTER_QUERY_TERM.contains(tokens.symbol(partners[open + 1] + 1));
            default -> false;
        };
    }

    public Tokens tokens() {
        return tokens;
    }

    public int index() {
        return index;
    }

    public void seek(int tokenIndex) {
        index = tokenIndex;
    }

    public TokenKind kind() {
        return tokens.kind(index);
    }

    TokenKind kind(int ahead) {
        return tokens.kind(index + ahead);
    }

    /** The current token's {@linkplain Tokens#symbol symbol}. */
    String peek() {
        return tokens.symbol(index);
    }

    public String peek(int ahead) {
        return tokens.symbol(index + ahead);
    }

    /** Passes a token and gives its {@linkplain Tokens#value value}. */
    public String next() {
        require(kind() != TokenKind.END && kind() != TokenKind.ERROR);
        return tokens.value(index++);
    }

    public boolean atEnd() {
        return kind() == TokenKind.END || at(";");
    }

    public boolean at(String word) {
        return tokens.is(index, word);
    }

    /** Whether the words come next, in this order. */
    public boolean at(String... words) {
        for (int i = 0; i < words.length; i++) {
            if (!tokens.is(index + i, words[i])) {
                return false;
            }
        }
        return true;
    }

    public boolean atAny(String... choices) {
        return Arrays.asList(choices).contains(peek());
    }

    /** Whether a query in parentheses comes next. */
    boolean atSubquery() {
        return queries.get(index);
    }

    public boolean accept(String word) {
        boolean found = at(word);
        index += found ? 1 : 0;
        return found;
    }

    /** Passes the words if all of them come next, in this order. */
    public boolean accept(String... words) {
        boolean found = at(words);
        index += found ? words.length : 0;
        return found;
    }

    public boolean acceptAny(String... choices) {
        boolean found = atAny(choices);
        index += found ? 1 : 0;
        return found;
    }

    public void expect(String... words) {
        for (String word : words) {
            require(accept(word));
        }
    }

    public String expectAny(String... choices) {
        require(atAny(choices));
        return next();
    }

    /** Passes one token, or a pair of parentheses with all between them. */
    public void skip() {
        if (at("(") && partners[index] > 0) {
            index = partners[index];
        }
        require(kind() != TokenKind.END);
        index++;
    }

    /** Skips until one of the words comes next outside parentheses, or the statement ends. Says whether one does. */
    public boolean skipTo(String... choices) {
        while (!atEnd() && !atAny(choices)) {
            skip();
        }
        return !atEnd();
    }

    /** Skips to a word that must come, and passes it. */
    public void skipPast(String word) {
        skipTo(word);
        expect(word);
    }

    /** Whether the name of a column, table or the like comes next. */
    public boolean atIdentifier() {
        return tokens.isName(index) && Keywords.canNameColumn(peek());
    }

    public String identifier() {
        require(atIdentifier());
        return next();
    }

    /** A name in a place where even a reserved word may be one. */
    public String label() {
        require(tokens.isName(index));
        return next();
    }

    public String string() {
        require(kind() == TokenKind.STRING);
        return next();
    }

    public Name simpleName() {
        int start = start();
        String name = identifier();
        return new Name(spanFrom(start), List.of(name));
    }

    public Name qualifiedName() {
        require(atIdentifier());
        return dottedName();
    }

    /** Labels joined by dots. It stops before {@code .*}. */
    public Name dottedName() {
        int start = start();
        List<String> parts = new ArrayList<>(2);
        do {
            parts.add(label());
        } while (!peek(1).equals("*") && accept("."));
        return new Name(spanFrom(start), parts);
    }

    /** One or more items with commas between them. */
    public <T> List<T> list(Supplier<T> item) {
        List<T> items = new ArrayList<>();
        do {
            items.add(item.get());
        } while (accept(","));
        return List.copyOf(items);
    }

    /** A list in parentheses. */
    public <T> List<T> parenthesized(Supplier<T> item) {
        expect("(");
        List<T> items = list(item);
        expect(")");
        return items;
    }

    /** A list in parentheses, as a clause. */
    <T extends Node> Clause<T> parenthesizedClause(Supplier<T> item) {
        int start = start();
        return clause(start, parenthesized(item));
    }

    /** The keywords and then a list, or an absent clause. */
    <T extends Node> Clause<T> listClause(Supplier<T> item, String... keywords) {
        int start = start();
        return accept(keywords) ? clause(start, list(item)) : absent();
    }

    <T extends Node> Clause<T> clause(int start, List<T> items) {
        return new Clause<>(spanFrom(start), items);
    }

    <T extends Node> Clause<T> absent() {
        return Clause.absent(tokens.end(index - 1));
    }

    /** Where in the text the current token starts. */
    public int start() {
        return tokens.start(index);
    }

    /** From a position in the text to the end of the last token passed. */
    public Span spanFrom(int start) {
        return new Span(start, tokens.end(index - 1));
    }

    /** Throws an error at the current token unless the condition holds. */
    public void require(boolean condition) {
        if (!condition) {
            throw unexpected();
        }
    }

    /** An error at the current token. It does not quote a string, which might be a password. */
    SyntaxException unexpected() {
        String place = switch (kind()) {
            case END -> "at end of input";
            case STRING -> "at or near a string";
            case ERROR -> "at a malformed or unterminated token";
            default -> "at or near \"" + Ascii.truncate(tokens.span(index).of(tokens.text()), 80, "...") + '"';
        };
        return new SyntaxException("syntax error " + place, start());
    }
}
