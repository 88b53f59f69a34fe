package io.shardwright.sql.lexer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.syntax.LiteralKind;
import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/**
 * Decodes tokens. An escape that PostgreSQL would refuse is decoded somehow and not reported: the statement's own text
 * always reaches a server, which then raises its error.
 */
final class TokenValues {
    private static final int MAX_IDENTIFIER_BYTES = 63;
    // Converting to decimal takes quadratic time, and numeric overflows long before this.
    private static final int MAX_CONVERTED_DIGITS = 4096;

    private TokenValues() {}

    static String decode(TokenKind kind, String text, int start, int end) {
        return switch (kind) {
            case WORD -> truncate(Ascii.toLowerCase(text.substring(start, end)));
            case QUOTED_IDENTIFIER -> truncate(quoted(text, start));
            case STRING -> text.charAt(start) == '$' ? dollarQuoted(text, start, end) : quoted(text, start);
            case BIT_STRING -> {
                StringBuilder digits = new StringBuilder().append(Ascii.toLowerCase(text.charAt(start)));
                readQuoted(text.substring(start, end), 1, false, digits);
                yield digits.toString();
            }
            case INTEGER -> integer(text.substring(start, end));
            case DECIMAL -> text.substring(start, end).replace("_", "");
            case PARAMETER -> integer(text.substring(start + 1, end));
            case OPERATOR, PUNCTUATION, ERROR, END -> text.substring(start, end);
        };
    }

    static LiteralKind literalKind(TokenKind kind, String text, int start, int end) {
        return switch (kind) {
            case STRING -> LiteralKind.STRING;
            case BIT_STRING -> LiteralKind.BIT_STRING;
            case DECIMAL -> LiteralKind.NUMERIC;
            case INTEGER -> end - start < 10 ? LiteralKind.INTEGER : width(integer(text.substring(start, end)));
            default -> throw new IllegalArgumentException(kind + " is no literal");
        };
    }

    private static LiteralKind width(String decimal) {
        int bits = decimal.length() > 19 ? Long.SIZE : new BigInteger(decimal).bitLength();
        return bits < Integer.SIZE ? LiteralKind.INTEGER : bits < Long.SIZE ? LiteralKind.BIGINT : LiteralKind.NUMERIC;
    }

    private static String integer(String token) {
        String digits = token.replace("_", "");
        if (digits.length() == 1 || digits.charAt(0) != '0') {
            return digits;
        }
        int radix = Lexer.radix(digits.charAt(1));
        int first = radix == 10 ? 0 : 2;
        while (first < digits.length() - 1 && digits.charAt(first) == '0') {
            first++;
        }
        if (radix == 10) {
            return digits.substring(first);
        } else if (digits.length() - first > MAX_CONVERTED_DIGITS) {
            throw new ShardwrightException(
                    SqlState.PROGRAM_LIMIT_EXCEEDED,
                    "A number has more than " + MAX_CONVERTED_DIGITS + " digits in base " + radix + ".",
                    "Write it in decimal.");
        }
        return new BigInteger(digits.substring(first), radix).toString();
    }

    private static String truncate(String identifier) {
        if (identifier.length() <= MAX_IDENTIFIER_BYTES / 3) {
            return identifier;
        }
        byte[] bytes = identifier.getBytes(UTF_8);
        if (bytes.length <= MAX_IDENTIFIER_BYTES) {
            return identifier;
        }
        int length = MAX_IDENTIFIER_BYTES;
        while ((bytes[length] & 0xC0) == 0x80) {
            length--;
        }
        return new String(bytes, 0, length, UTF_8);
    }

    private static String dollarQuoted(String text, int start, int end) {
        int tagLength = text.indexOf('$', start + 1) + 1 - start;
        return text.substring(start + tagLength, end - tagLength);
    }

    private static String quoted(String text, int start) {
        StringBuilder content = new StringBuilder();
        switch (text.charAt(start)) {
            case 'e', 'E' -> readQuoted(text, start + 1, true, content);
            case 'u', 'U' -> {
                int escapeString = new Lexer(text).escapeClauseString(readQuoted(text, start + 2, false, content));
                String escape = escapeString < 0 ? "\\" : quoted(text, escapeString);
                return escape.length() == 1 ? unicodeEscapes(content.toString(), escape.charAt(0)) : content.toString();
            }
            default -> readQuoted(text, start, false, content);
        }
        return content.toString();
    }

    /** Appends what stands between the quotes, and gives the position after the last. */
    private static int readQuoted(String text, int opening, boolean backslashes, StringBuilder content) {
        char quote = text.charAt(opening);
        // Octal and hexadecimal escapes stand for bytes, of which several may make one character.
        ByteArrayOutputStream bytes = backslashes ? new ByteArrayOutputStream() : null;
        int position = opening + 1;
        while (true) {
            char c = text.charAt(position++);
            if (c == quote && !(position < text.length() && text.charAt(position) == quote)) {
                int resumed = quote == '\'' ? Lexer.continuation(text, position) : -1;
                if (resumed < 0) {
                    flush(bytes, content);
                    return position;
                }
                position = resumed;
            } else if (c == '\\' && bytes != null) {
                position = backslashEscape(text, position, bytes, content);
            } else {
                flush(bytes, content);
                content.append(c);
                position += c == quote ? 1 : 0;
            }
        }
    }

    private static void flush(@Nullable ByteArrayOutputStream bytes, StringBuilder content) {
        if (bytes != null && bytes.size() > 0) {
            content.append(bytes.toString(UTF_8));
            bytes.reset();
        }
    }

    private static int backslashEscape(String text, int position, ByteArrayOutputStream bytes, StringBuilder content) {
        char c = text.charAt(position);
        int radix = c == 'x' ? 16 : 8;
        int digits = c == 'x' ? position + 1 : position;
        int digitsEnd = digitsEnd(text, digits, position + 3, radix);
        if (digitsEnd > digits) {
            bytes.write(Integer.parseInt(text, digits, digitsEnd, radix));
            return digitsEnd;
        }
        flush(bytes, content);
        int width = c == 'u' ? 4 : 8;
        if ((c == 'u' || c == 'U') && appendCodePoint(text, position + 1, width, content)) {
            return position + 1 + width;
        }
        int control = "bfnrt".indexOf(c);
        content.append(control < 0 ? c : "\b\f\n\r\t".charAt(control));
        return position + 1;
    }

    private static String unicodeEscapes(String raw, char escape) {
        StringBuilder content = new StringBuilder();
        int position = 0;
        while (position < raw.length()) {
            char c = raw.charAt(position++);
            if (c != escape || position == raw.length()) {
                content.append(c);
            } else if (raw.charAt(position) == '+' && appendCodePoint(raw, position + 1, 6, content)) {
                position += 7;
            } else if (appendCodePoint(raw, position, 4, content)) {
                position += 4;
            } else {
                content.append(raw.charAt(position++));
            }
        }
        return content.toString();
    }

    private static boolean appendCodePoint(String text, int from, int width, StringBuilder content) {
        if (digitsEnd(text, from, from + width, 16) < from + width) {
            return false;
        }
        int codePoint = Integer.parseUnsignedInt(text, from, from + width, 16);
        content.appendCodePoint(Character.isValidCodePoint(codePoint) ? codePoint : 0xFFFD);
        return true;
    }

    private static int digitsEnd(String text, int from, int limit, int radix) {
        int position = from;
        while (position < Math.min(limit, text.length()) && Lexer.isDigit(text.charAt(position), radix)) {
            position++;
        }
        return position;
    }
}
