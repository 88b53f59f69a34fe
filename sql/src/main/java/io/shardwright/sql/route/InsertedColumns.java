package io.shardwright.sql.route;

import com.google.common.base.Ascii;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.lexer.Tokens;
import java.util.Set;

/** Tells from the tokens of a routine's body whether it may insert a value of its own into a column. */
final class InsertedColumns {
    private InsertedColumns() {}

    /** @param names of the table, and of the partitions and views through which it may be written */
    static boolean mayList(String body, Set<String> names, Table table, String column) {
        String lower = Ascii.toLowerCase(body);
        if (!lower.contains("insert") && !lower.contains("copy")) {
            return false;
        }
        Tokens tokens = Tokens.of(body);
        for (int index = 0; index < tokens.size(); index++) {
            boolean copy = tokens.is(index, "copy");
            if (copy || ((tokens.is(index, "insert") || tokens.is(index, "merge")) && tokens.is(index + 1, "into"))) {
                int name = index + (copy ? 1 : tokens.is(index + 2, "only") ? 3 : 2);
                while (tokens.is(name + 1, ".")) {
                    name += 2;
                }
                if (tokens.isName(name) && names.contains(tokens.value(name))) {
                    boolean plain = tokens.is(index, "insert")
                            && tokens.value(name).equals(table.name().name());
                    if (!plain || !leavesOut(tokens, tokens.is(name + 1, "as") ? name + 3 : name + 1, table, column)) {
                        return true;
                    }
                }
            }
        }
        return false;
    }

    private static boolean leavesOut(Tokens tokens, int list, Table table, String column) {
        if (tokens.is(list, "default")) {
            return true;
        } else if (tokens.is(list, "values")) {
            return table.columnIndex(column) == 0 && isOneRowFromDefault(tokens, list + 1);
        }
        for (int index = list; tokens.is(index, index == list ? "(" : ","); index += 2) {
            if (!tokens.isName(index + 1)
                    || tokens.value(index + 1).equals(column)
                    || table.column(tokens.value(index + 1)).isEmpty()) {
                return false;
            } else if (tokens.is(index + 2, ")")) {
                return true;
            }
        }
        return false;
    }

    /** As in {@code VALUES (DEFAULT, NEW.a)}. */
    private static boolean isOneRowFromDefault(Tokens tokens, int row) {
        int depth = 0;
        for (int index = row; tokens.is(row + 1, "default") && index < tokens.size(); index++) {
            depth += tokens.is(index, "(") ? 1 : tokens.is(index, ")") ? -1 : 0;
            if (depth == 0) {
                return !tokens.is(index + 1, ",");
            }
        }
        return false;
    }
}
