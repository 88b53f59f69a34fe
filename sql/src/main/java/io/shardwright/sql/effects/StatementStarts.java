package io.shardwright.sql.effects;

import io.shardwright.sql.lexer.Tokens;
import java.util.Set;

/** Finds where statements start in the tokens of SQL or PL/pgSQL, without parsing either. */
public final class StatementStarts {
    private static final Set<String> BEFORE_STATEMENT = Set.of(";", "begin", "atomic", "then", "else", "loop", ">>");
    private static final Set<String> DEFINITION_VERBS =
            Set.of("alter", "drop", "revoke", "reindex", "refresh", "reassign", "import", "cluster", "vacuum");

    private StatementStarts() {}

    /** It also holds after the THEN and ELSE of a CASE expression. */
    public static boolean mayStartAt(Tokens tokens, int index) {
        return index == 0 || BEFORE_STATEMENT.contains(tokens.symbol(index - 1));
    }

    /** Whether DDL or a maintenance command starts here, as opposed to a variable or column of the same name. */
    public static boolean definitionAt(Tokens tokens, int index) {
        if (!mayStartAt(tokens, index)) {
            return false;
        }
        return switch (tokens.symbol(index)) {
            case "create", "grant", "analyze", "analyse" -> true;
            case "comment" -> tokens.is(index + 1, "on");
            case "security" -> tokens.is(index + 1, "label");
            default -> DEFINITION_VERBS.contains(tokens.symbol(index)) && commandAt(tokens, index);
        };
    }

    /** Whether the unreserved word that may start a statement here is followed as a command's verb would be. */
    public static boolean commandAt(Tokens tokens, int index) {
        String next = tokens.symbol(index + 1);
        return mayStartAt(tokens, index)
                && (tokens.isName(index + 1) || next.equals("*") || next.equals(";") || index + 1 == tokens.size())
                && !Set.of("end", "else", "when").contains(next);
    }

    /** Whether a token lies in a DECLARE section of PL/pgSQL, given whether those before it did. */
    public static boolean declaresAt(Tokens tokens, int index, boolean before) {
        return before ? !tokens.is(index, "begin") : tokens.is(index, "declare") && mayStartAt(tokens, index);
    }

    /** The index of the next semicolon, or the number of tokens. */
    public static int end(Tokens tokens, int from) {
        int index = from;
        while (index < tokens.size() && !tokens.is(index, ";")) {
            index++;
        }
        return index;
    }

    /** Whether the token is PL/pgSQL's or SQL's EXECUTE, and not that of GRANT or CREATE TRIGGER. */
    public static boolean executeAt(Tokens tokens, int index) {
        return tokens.is(index, "execute")
                && !tokens.is(index - 1, ".")
                && (mayStartAt(tokens, index)
                        || !Set.of("function", "procedure", "on", ",").contains(tokens.symbol(index + 1)));
    }
}
