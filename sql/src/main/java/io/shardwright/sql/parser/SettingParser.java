package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.SessionCommand.SetSetting;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import java.util.ArrayList;
import java.util.List;

/** SET, RESET and SHOW, whose special spellings all come down to named settings. */
public final class SettingParser {
    private SettingParser() {}

    /**
     * Reads a SET or RESET, which gives a {@link SetSetting} or a {@link TransactionCommand}.
     *
     * @throws SyntaxException if none comes next
     */
    public static Statement setOrReset(Cursor in) {
        int start = in.start();
        if (in.expectAny("set", "reset").equals("reset")) {
            List<String> names = in.accept("all") ? List.of() : touched(name(in));
            return new SetSetting(in.spanFrom(start), names, List.of(), false, true);
        } else if (!atAssignment(in) && in.accept("constraints")) {
            return TransactionParser.setConstraints(in, start);
        }
        boolean local = !atAssignment(in) && in.accept("local");
        if (!atAssignment(in) && !in.at("session", "authorization") && !in.at("session", "characteristics")) {
            in.accept("session");
        }
        if (!atAssignment(in) && in.accept("transaction")) {
            return TransactionParser.setTransaction(in, start);
        } else if (in.accept("session", "characteristics", "as", "transaction")) {
            List<String> names = characteristics(TransactionParser.modes(in));
            return new SetSetting(in.spanFrom(start), names, List.of(), local, false);
        }
        boolean assignment = atAssignment(in);
        String name = assignment ? name(in) : specialName(in);
        if (assignment && in.accept("from", "current")) {
            return new SetSetting(in.spanFrom(start), touched(name), List.of(), local, false);
        } else if (assignment) {
            in.expectAny("to", "=");
        }
        boolean reset = in.accept("default")
                || (!assignment && name.equals("timezone") && in.accept("local"))
                || (!assignment && name.equals("client_encoding") && in.atEnd());
        List<String> values = reset ? List.of() : in.list(() -> value(in));
        return new SetSetting(in.spanFrom(start), touched(name), values, local, reset);
    }

    static SessionCommand show(Cursor in) {
        int start = in.start();
        in.expect("show");
        String name = in.at("all") ? in.next() : name(in);
        return new SessionCommand.Show(in.spanFrom(start), name);
    }

    private static boolean atAssignment(Cursor in) {
        return List.of("to", "=", ".", "from").contains(in.peek(1));
    }

    private static String name(Cursor in) {
        if (in.accept("time", "zone")) {
            return "timezone";
        } else if (in.accept("session", "authorization")) {
            return "session_authorization";
        } else if (in.accept("transaction", "isolation", "level")) {
            return "transaction_isolation";
        }
        return Ascii.toLowerCase(in.qualifiedName().toString());
    }

    private static String specialName(Cursor in) {
        if (in.at("time", "zone") || in.at("session", "authorization")) {
            return name(in);
        } else if (in.accept("xml", "option")) {
            return "xmloption";
        }
        return switch (in.expectAny("schema", "names", "role")) {
            case "schema" -> "search_path";
            case "names" -> "client_encoding";
            default -> "role";
        };
    }

    private static List<String> touched(String name) {
        return name.equals("session_authorization") ? List.of(name, "role") : List.of(name);
    }

    private static List<String> characteristics(TransactionCommand.Modes modes) {
        List<String> names = new ArrayList<>();
        if (modes.isolation() != null) {
            names.add("default_transaction_isolation");
        }
        if (modes.readOnly() != null) {
            names.add("default_transaction_read_only");
        }
        if (modes.deferrable() != null) {
            names.add("default_transaction_deferrable");
        }
        if (names.isEmpty()) {
            throw new SyntaxException("syntax error at end of input", 0);
        }
        return List.copyOf(names);
    }

    /** A word, a string or a signed number. A time zone may also be an interval, whose string is then the value. */
    static String value(Cursor in) {
        if (in.at("interval") && (in.peek(1).equals("(") || in.kind(1) == TokenKind.STRING)) {
            while (in.kind() != TokenKind.STRING) {
                in.skip();
            }
            String interval = in.string();
            in.skipTo(",");
            return interval;
        }
        String sign = in.accept("-") ? "-" : "";
        in.accept("+");
        in.require(in.kind().isLiteral() || in.tokens().isName(in.index()));
        return sign + in.next();
    }
}
