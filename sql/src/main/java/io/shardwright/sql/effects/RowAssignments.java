package io.shardwright.sql.effects;

import com.google.common.base.Ascii;
import io.shardwright.sql.lexer.Tokens;
import java.util.Set;

/** Tells whether a trigger function in PL/pgSQL may change a column of the row that it returns. */
final class RowAssignments {
    private static final Set<String> STATEMENTS_WITH_TARGETS = Set.of("call", "get");

    private RowAssignments() {}

    static boolean mayAssign(String body, String column) {
        Tokens tokens = Tokens.of(body);
        boolean inTargets = false;
        boolean inCall = false;
        for (int index = 0; index < tokens.size(); index++) {
            String word = tokens.symbol(index);
            if (word.equals("return") && !returnsRowAsItIs(tokens, index)) {
                return true;
            } else if (tokens.isName(index) && tokens.value(index).equals("new") && covers(tokens, index, column)) {
                if (inTargets || inCall || isAssigned(tokens, index)) {
                    return true;
                }
            }
            inCall = !word.equals(";")
                    && (inCall || (STATEMENTS_WITH_TARGETS.contains(word) && StatementStarts.commandAt(tokens, index)));
            // A list of targets is names, dots and commas. ALIAS FOR counts as one, since the alias may be assigned.
            boolean continues = word.equals(",")
                    || word.equals(".")
                    || word.equals("strict")
                    || (tokens.isName(index) && (tokens.is(index + 1, ",") || tokens.is(index + 1, ".")));
            inTargets = word.equals("into") || word.equals("for") || word.equals("foreach") || (inTargets && continues);
        }
        return false;
    }

    private static boolean returnsRowAsItIs(Tokens tokens, int index) {
        String returned = tokens.text()
                .substring(tokens.start(index + 1), tokens.start(StatementStarts.end(tokens, index)))
                .replaceAll("\\s", "");
        return Set.of("new", "old", "null", "coalesce(new,old)").contains(Ascii.toLowerCase(returned));
    }

    private static boolean covers(Tokens tokens, int row, String column) {
        return !tokens.is(row + 1, ".") || tokens.value(row + 2).equals(column);
    }

    private static boolean isAssigned(Tokens tokens, int row) {
        int start = tokens.is(row - 1, ".") ? row - 2 : row;
        String next = tokens.symbol(tokens.is(row + 1, ".") ? row + 3 : row + 1);
        return StatementStarts.mayStartAt(tokens, start)
                && Set.of(":=", "=", "[", ".").contains(next);
    }
}
