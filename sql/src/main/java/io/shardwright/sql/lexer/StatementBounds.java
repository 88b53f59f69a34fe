package io.shardwright.sql.lexer;

/**
 * Tells which semicolons end a statement. Those in the parentheses of CREATE RULE, and in the BEGIN ATOMIC body of a
 * routine, do not.
 */
final class StatementBounds {
    private enum State {
        START,
        CREATE,
        RULE,
        ROUTINE,
        AFTER_BEGIN,
        BODY_BETWEEN_STATEMENTS,
        BODY,
        PLAIN
    }

    private State state = State.START;
    private int parentheses;

    /** Takes the lexer's current token, whose first character is given, and says whether it ends the statement. */
    boolean ends(Lexer lexer, char first) {
        if (state != State.PLAIN) {
            parentheses += first == '(' ? 1 : first == ')' ? -1 : 0;
            state = after(lexer, first);
        }
        boolean nested = state == State.BODY_BETWEEN_STATEMENTS || (state == State.RULE && parentheses > 0);
        if (first != ';' || nested) {
            return false;
        }
        state = State.START;
        parentheses = 0;
        return true;
    }

    // CASE and END may be column labels, so they cannot be counted. A body ends at the END that starts a statement.
    private State after(Lexer lexer, char first) {
        return switch (state) {
            case START -> lexer.is("create") ? State.CREATE : State.PLAIN;
            case CREATE -> {
                if (lexer.is("or") || lexer.is("replace")) {
                    yield State.CREATE;
                } else if (lexer.is("function") || lexer.is("procedure")) {
                    yield State.ROUTINE;
                }
                yield lexer.is("rule") ? State.RULE : State.PLAIN;
            }
            case ROUTINE -> parentheses == 0 && lexer.is("begin") ? State.AFTER_BEGIN : State.ROUTINE;
            case AFTER_BEGIN -> lexer.is("atomic") ? State.BODY_BETWEEN_STATEMENTS : State.ROUTINE;
            case BODY_BETWEEN_STATEMENTS -> lexer.is("end") ? State.PLAIN : first == ';' ? state : State.BODY;
            case BODY -> first == ';' ? State.BODY_BETWEEN_STATEMENTS : State.BODY;
            case RULE, PLAIN -> state;
        };
    }
}
