package io.shardwright.sql.lexer;

/** The kinds of token. Spaces and comments are not tokens. */
public enum TokenKind {
    /** A keyword or an unquoted identifier. */
    WORD,
    QUOTED_IDENTIFIER,
    /** A number without a point or an exponent. */
    INTEGER,
    DECIMAL,
    /** A string in any quoting, with its continuations and its UESCAPE. */
    STRING,
    BIT_STRING,
    PARAMETER,
    OPERATOR,
    /** One of {@code ( ) [ ] , ; . .. : :: := =>}. */
    PUNCTUATION,
    /** What PostgreSQL's lexer refuses, such as an unterminated string or letters right after a number. */
    ERROR,
    END;

    public boolean isLiteral() {
        return this == INTEGER || this == DECIMAL || this == STRING || this == BIT_STRING;
    }
}
