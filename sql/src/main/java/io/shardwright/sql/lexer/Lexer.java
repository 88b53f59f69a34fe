package io.shardwright.sql.lexer;

import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;

/**
 * Finds the bounds of one token after another as PostgreSQL 15 to 17 do with {@code standard_conforming_strings} on.
 * It allocates nothing and decodes nothing. Numbers that only later versions accept are errors in earlier ones, so one
 * set of rules serves all.
 */
final class Lexer {
    /** In characters. */
    static final int MAX_LENGTH = 256 << 20;

    private final String text;
    private final int length;
    private int start;
    private int end;
    // The signs cut from the end of an operator are tokens of their own; knowing where they end keeps a run linear.
    private int signsEnd;

    Lexer(String text) {
        if (text.length() > MAX_LENGTH) {
            throw new ShardwrightException(
                    SqlState.PROGRAM_LIMIT_EXCEEDED,
                    "The SQL text is longer than " + MAX_LENGTH + " characters.",
                    "Send large values as parameters or with COPY.");
        }
        this.text = text;
        this.length = text.length();
    }

    int start() {
        return start;
    }

    int end() {
        return end;
    }

    /** Whether the current token is the given lower-case word. */
    boolean is(String word) {
        return end - start == word.length() && hasWordAt(start, word);
    }

    TokenKind next() {
        start = skipBlanks(end);
        if (start >= length) {
            start = length;
            return token(TokenKind.END, length);
        }
        char first = text.charAt(start);
        if (isWordStart(first)) {
            return wordOrPrefixedString(first);
        }
        char second = at(start + 1);
        if (isDigit(first) || (first == '.' && isDigit(second))) {
            return number();
        }
        return switch (first) {
            case '(', ')', ',', ';', '[', ']' -> token(TokenKind.PUNCTUATION, start + 1);
            case '.' -> token(TokenKind.PUNCTUATION, start + (second == '.' ? 2 : 1));
            case ':' -> token(TokenKind.PUNCTUATION, start + (second == ':' || second == '=' ? 2 : 1));
            case '\'' -> quoted(TokenKind.STRING, stringEnd(start, false, true));
            case '"' -> quotedIdentifier(start);
            case '$' -> isDigit(second) ? unlessJunk(TokenKind.PARAMETER, digitsEnd(start + 1, 10)) : dollarQuoted();
            default -> {
                if (first == '/' && second == '*') {
                    yield token(TokenKind.ERROR, length);
                }
                yield isOperatorCharacter(first) ? operator() : token(TokenKind.ERROR, start + 1);
            }
        };
    }

    private TokenKind token(TokenKind kind, int tokenEnd) {
        end = tokenEnd;
        return kind;
    }

    private TokenKind quoted(TokenKind kind, int tokenEnd) {
        return tokenEnd < 0 ? token(TokenKind.ERROR, length) : token(kind, tokenEnd);
    }

    private char at(int position) {
        return position < length ? text.charAt(position) : '\0';
    }

    /** Passes spaces and comments, and stops at the start of a comment that never ends. */
    private int skipBlanks(int from) {
        int position = from;
        while (position < length) {
            char c = text.charAt(position);
            if (isSpace(c)) {
                position++;
            } else if (c == '-' && at(position + 1) == '-') {
                position = lineEnd(text, position);
            } else if (c == '/' && at(position + 1) == '*') {
                int after = commentEnd(position);
                if (after < 0) {
                    break;
                }
                position = after;
            } else {
                break;
            }
        }
        return position;
    }

    private static int lineEnd(String text, int from) {
        int position = from;
        while (position < text.length() && text.charAt(position) != '\n' && text.charAt(position) != '\r') {
            position++;
        }
        return position;
    }

    private int commentEnd(int from) {
        int depth = 0;
        int position = from;
        while (position < length) {
            char c = text.charAt(position);
            if (c == '/' && at(position + 1) == '*') {
                depth++;
                position += 2;
            } else if (c == '*' && at(position + 1) == '/') {
                position += 2;
                if (--depth == 0) {
                    return position;
                }
            } else {
                position++;
            }
        }
        return -1;
    }

    private TokenKind wordOrPrefixedString(char first) {
        char second = at(start + 1);
        if (second == '\'') {
            if (first == 'e' || first == 'E') {
                return quoted(TokenKind.STRING, stringEnd(start + 1, true, true));
            } else if (first == 'b' || first == 'B' || first == 'x' || first == 'X') {
                return quoted(TokenKind.BIT_STRING, stringEnd(start + 1, false, false));
            }
        } else if (second == '&' && (first == 'u' || first == 'U')) {
            if (at(start + 2) == '\'') {
                return withEscapeClause(quoted(TokenKind.STRING, stringEnd(start + 2, false, true)));
            } else if (at(start + 2) == '"') {
                return withEscapeClause(quotedIdentifier(start + 2));
            }
        }
        return token(TokenKind.WORD, wordEnd(start + 1));
    }

    private int wordEnd(int from) {
        int position = from;
        while (position < length && isWordPart(text.charAt(position))) {
            position++;
        }
        return position;
    }

    private boolean hasWordAt(int position, String word) {
        for (int i = 0; i < word.length(); i++) {
            if (Ascii.toLowerCase(at(position + i)) != word.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    private TokenKind withEscapeClause(TokenKind kind) {
        int quote = escapeClauseString(end);
        if (kind == TokenKind.ERROR || quote < 0) {
            return kind;
        }
        boolean backslashes = Ascii.toLowerCase(at(quote)) == 'e';
        int opening = backslashes ? quote + 1 : quote;
        return at(opening) == '\''
                ? quoted(kind, stringEnd(opening, backslashes, true))
                : token(TokenKind.ERROR, quote);
    }

    /** Where the string after a UESCAPE that follows the position starts, or -1 if none follows. */
    int escapeClauseString(int from) {
        int word = skipBlanks(from);
        int after = word + "uescape".length();
        return hasWordAt(word, "uescape") && !isWordPart(at(after)) ? skipBlanks(after) : -1;
    }

    private int stringEnd(int opening, boolean backslashes, boolean doubledQuotes) {
        int position = opening + 1;
        while (position < length) {
            char c = text.charAt(position++);
            if (c == '\\' && backslashes) {
                position++;
            } else if (c == '\'') {
                int resumed = doubledQuotes && at(position) == '\'' ? position + 1 : continuation(text, position);
                if (resumed < 0) {
                    return position;
                }
                position = resumed;
            }
        }
        return -1;
    }

    /** A string goes on if a line break and another quote follow it. Gives the position after that quote, or -1. */
    static int continuation(String text, int afterQuote) {
        boolean lineBreak = false;
        int position = afterQuote;
        while (position < text.length()) {
            char c = text.charAt(position);
            if (isSpace(c)) {
                lineBreak |= c == '\n' || c == '\r';
                position++;
            } else if (text.startsWith("--", position)) {
                position = lineEnd(text, position);
            } else {
                return lineBreak && c == '\'' ? position + 1 : -1;
            }
        }
        return -1;
    }

    private TokenKind quotedIdentifier(int opening) {
        int closing = text.indexOf('"', opening + 1);
        while (closing >= 0 && at(closing + 1) == '"') {
            closing = text.indexOf('"', closing + 2);
        }
        if (closing < 0) {
            return token(TokenKind.ERROR, length);
        }
        return token(closing == opening + 1 ? TokenKind.ERROR : TokenKind.QUOTED_IDENTIFIER, closing + 1);
    }

    private TokenKind dollarQuoted() {
        int tagEnd = start + 1;
        while (at(tagEnd) != '$' && isWordPart(at(tagEnd))) {
            tagEnd++;
        }
        if (at(tagEnd) != '$') {
            return token(TokenKind.ERROR, start + 1);
        }
        int tagLength = tagEnd + 1 - start;
        int closing = text.indexOf('$', tagEnd + 1);
        while (closing >= 0 && !text.regionMatches(closing, text, start, tagLength)) {
            closing = text.indexOf('$', closing + 1);
        }
        return quoted(TokenKind.STRING, closing < 0 ? -1 : closing + tagLength);
    }

    private TokenKind number() {
        int radix = text.charAt(start) == '0' ? radix(at(start + 1)) : 10;
        if (radix != 10) {
            int digits = at(start + 2) == '_' ? start + 3 : start + 2;
            int after = digitsEnd(digits, radix);
            return unlessJunk(TokenKind.INTEGER, after == digits ? start + 1 : after);
        }
        TokenKind kind = TokenKind.INTEGER;
        int position = digitsEnd(start, 10);
        if (at(position) == '.' && at(position + 1) != '.') {
            kind = TokenKind.DECIMAL;
            position = digitsEnd(position + 1, 10);
        }
        if (at(position) == 'e' || at(position) == 'E') {
            int exponent = at(position + 1) == '+' || at(position + 1) == '-' ? position + 2 : position + 1;
            if (isDigit(at(exponent))) {
                kind = TokenKind.DECIMAL;
                position = digitsEnd(exponent, 10);
            }
        }
        return unlessJunk(kind, position);
    }

    /** The radix that a letter after a leading zero stands for. */
    static int radix(char letter) {
        return switch (letter) {
            case 'x', 'X' -> 16;
            case 'o', 'O' -> 8;
            case 'b', 'B' -> 2;
            default -> 10;
        };
    }

    private int digitsEnd(int from, int radix) {
        int position = from;
        while (isDigit(at(position), radix)
                || (position > from && at(position) == '_' && isDigit(at(position + 1), radix))) {
            position++;
        }
        return position;
    }

    private TokenKind unlessJunk(TokenKind kind, int position) {
        return isWordStart(at(position)) ? token(TokenKind.ERROR, wordEnd(position)) : token(kind, position);
    }

    private TokenKind operator() {
        if (start < signsEnd) {
            return token(TokenKind.OPERATOR, start + 1);
        }
        int position = start;
        boolean mayEndInSign = false;
        while (isOperatorCharacter(at(position)) && !startsComment(position)) {
            mayEndInSign |= "~!@#^&|`?%".indexOf(at(position)) >= 0;
            position++;
        }
        signsEnd = position;
        while (!mayEndInSign && position > start + 1 && (at(position - 1) == '+' || at(position - 1) == '-')) {
            position--;
        }
        boolean arrow = position == start + 2 && text.startsWith("=>", start);
        return token(arrow ? TokenKind.PUNCTUATION : TokenKind.OPERATOR, position);
    }

    private boolean startsComment(int position) {
        char c = at(position);
        return (c == '-' && at(position + 1) == '-') || (c == '/' && at(position + 1) == '*');
    }

    private static boolean isSpace(char c) {
        return c == ' ' || (c >= '\t' && c <= '\r');
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    static boolean isDigit(char c, int radix) {
        return radix == 10 ? isDigit(c) : c < 0x80 && Character.digit(c, radix) >= 0;
    }

    private static boolean isWordStart(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }

    private static boolean isWordPart(char c) {
        return isWordStart(c) || isDigit(c) || c == '$';
    }

    private static boolean isOperatorCharacter(char c) {
        return "=<>+-*/~!@#^&|`?%".indexOf(c) >= 0;
    }
}
