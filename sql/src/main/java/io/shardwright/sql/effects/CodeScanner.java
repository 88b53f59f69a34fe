package io.shardwright.sql.effects;

import com.google.common.base.Ascii;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.Trigger.Event;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.SettingParser;
import io.shardwright.sql.parser.SyntaxException;
import io.shardwright.sql.parser.UtilityCommands;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.SessionCommand;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Collects the {@link Mentions} of SQL or PL/pgSQL in one pass over its tokens. A name counts as a relation wherever
 * the grammar could take it for one, so that a column or variable which shares a table's name mostly does not.
 */
final class CodeScanner {
    /** What is known of the text. */
    enum Dialect {
        SQL,
        PLPGSQL,
        /** Syntax that the parser does not know, in which any name may be a relation. */
        UNKNOWN
    }

    private static final int MAX_QUOTING_DEPTH = 8;
    private static final Set<String> STARTS_RELATION_LIST =
            Set.of("from", "join", "using", "table", "truncate", "lock");
    // All are reserved, so that none can be an alias inside the list.
    private static final Set<String> ENDS_RELATION_LIST =
            Set.of(";", "select", "where", "having", "order", "returning", "window", "into");
    private static final Set<String> BEFORE_EXECUTE = Set.of("as", "explain", "analyze", "analyse", "verbose", ")");
    private static final Set<String> TIME_KEYWORDS =
            Set.of("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp");
    private static final Set<String> TIME_STRINGS = Set.of("now", "today", "tomorrow", "yesterday");

    /** A piece of dynamic SQL in which a setting's name is cut short, or is left to format. */
    private static final Pattern COMPUTES_SETTING =
            Pattern.compile("(?i)(^set\\s+((local|session)\\s+)?|set_config\\s*\\(\\s*)['\\w.\"]*(%|$)");

    private final Tokens tokens;
    private final Cursor cursor;
    private final Dialect dialect;
    private final Mentions found;
    private final int quotingDepth;
    private final Set<String> temporaryNames = new HashSet<>();
    // For each depth of parentheses, whether a comma there separates relations.
    private final BitSet inRelationList = new BitSet();
    private int depth;
    private boolean relationNext;
    private Set<Event> writeNext = Set.of();
    private boolean truncating;
    private boolean declaring;
    private Mentions.@Nullable Reference inserted;
    private Mentions.@Nullable Reference updated;
    private int definitionEnd;

    private CodeScanner(String code, Dialect dialect, Mentions found, int quotingDepth) {
        this.tokens = Tokens.of(code);
        this.cursor = new Cursor(tokens);
        this.dialect = dialect;
        this.found = found;
        this.quotingDepth = quotingDepth;
    }

    static Mentions scan(String code, Dialect dialect) {
        Mentions found = new Mentions();
        new CodeScanner(code, dialect, found, 0).run();
        return found;
    }

    private void run() {
        for (int index = 0; index < tokens.size(); index++) {
            if ((tokens.is(index, "temp") || tokens.is(index, "temporary"))
                    && List.of("table", "view", "sequence").contains(tokens.symbol(index + 1))) {
                temporaryNames.add(tokens.value(index + (tokens.is(index + 2, "if") ? 5 : 2)));
            }
        }
        for (int index = 0; index < tokens.size(); index++) {
            if (tokens.isName(index)) {
                found.names.add(tokens.value(index));
            }
            if (tokens.isName(index) && !tokens.is(index - 1, ".")) {
                name(index);
                keyword(index);
            } else {
                other(index);
            }
        }
    }

    private void other(int index) {
        String symbol = tokens.symbol(index);
        if (symbol.equals("(") || symbol.equals("[")) {
            inRelationList.set(++depth, relationNext);
            return;
        }
        relationNext = symbol.equals(",") && inRelationList.get(depth);
        if (symbol.equals(")") || symbol.equals("]")) {
            depth = Math.max(0, depth - 1);
        } else if (symbol.equals(";")) {
            inRelationList.clear(depth);
            truncating = false;
            updated = null;
            writeNext = Set.of();
        } else if (tokens.kind(index) == TokenKind.OPERATOR) {
            found.operators.add(symbol);
        } else if (tokens.isName(index) && (tokens.is(index - 2, ")") || tokens.is(index - 2, "]"))) {
            // (value).f may be f(value), whatever the type of the value.
            found.calls.add(new Mentions.Reference(null, tokens.value(index)));
        } else if (tokens.isName(index)) {
            found.attributes.add(tokens.value(index));
        } else if (tokens.kind(index) == TokenKind.STRING && isTimeString(index)) {
            found.traits.add(Trait.CURRENT_TIME);
        }
    }

    private boolean isTimeString(int index) {
        return (tokens.is(index + 1, "::")
                        || tokens.is(index + 1, "as")
                        || tokens.symbol(index - 1).matches("date|time.*|zone|:="))
                && TIME_STRINGS.contains(Ascii.toLowerCase(tokens.value(index).strip()));
    }

    private void name(int first) {
        int last = first;
        while (tokens.is(last + 1, ".") && tokens.isName(last + 2)) {
            last += 2;
        }
        if (tokens.is(first, "only") || tokens.is(first, "lateral") || tokens.is(first, "table")) {
            return;
        }
        Mentions.Reference reference =
                new Mentions.Reference(last > first ? tokens.value(last - 2) : null, tokens.value(last));
        if (relationNext && (truncating || !writeNext.isEmpty())) {
            (truncating ? Set.of(Event.TRUNCATE) : writeNext)
                    .forEach(event -> found.writes.add(new Mentions.Write(reference, event)));
            inserted = writeNext.contains(Event.INSERT) ? reference : inserted;
            updated = writeNext.contains(Event.UPDATE) ? reference : updated;
        } else if (tokens.is(last + 1, "(") && dialect != Dialect.UNKNOWN && !tokens.is(first - 1, "copy")) {
            call(reference, last + 1);
        } else if (relationNext || dialect == Dialect.UNKNOWN) {
            found.reads.add(reference);
            if (tokens.is(last + 1, "(")) {
                call(reference, last + 1);
            }
        }
        relationNext = false;
        writeNext = Set.of();
    }

    private void call(Mentions.Reference function, int open) {
        if (function.name().equals("set_config") && isConstant(open + 1)) {
            found.traits.add(Trait.SETTINGS);
            found.settings.add(Ascii.toLowerCase(tokens.value(open + 1)));
            return;
        } else if (function.name().equals("current_setting") && isConstant(open + 1)) {
            found.settingsRead.add(Ascii.toLowerCase(tokens.value(open + 1)));
            return;
        }
        found.calls.add(function);
        if (function.name().equals("age") && !StandIns.is(function.schema(), "age")) {
            cursor.seek(open + 1);
            if (cursor.skipTo(",", ")") && cursor.at(")")) {
                found.traits.add(Trait.CURRENT_TIME);
            }
        }
    }

    /** Whether an argument is one string, as it is written or as PostgreSQL prints it. */
    private boolean isConstant(int index) {
        int next = tokens.is(index + 1, "::") && tokens.is(index + 2, "text") ? index + 3 : index + 1;
        return tokens.kind(index) == TokenKind.STRING && (tokens.is(next, ",") || tokens.is(next, ")"));
    }

    private void keyword(int index) {
        String word = tokens.symbol(index);
        String before = tokens.symbol(index - 1);
        if (STARTS_RELATION_LIST.contains(word) && !isDistinctFrom(index)) {
            inRelationList.set(depth);
            relationNext = true;
        } else if (ENDS_RELATION_LIST.contains(word)) {
            inRelationList.clear(depth);
        }
        switch (word) {
            case "from" -> writeNext = before.equals("delete") ? Set.of(Event.DELETE) : Set.of();
            case "into" -> into(before);
            case "update" -> update(index);
            case "share" -> traitIf(before.equals("for") || before.equals("key"), Trait.ROW_LOCKS);
            case "truncate" -> truncating = StatementStarts.commandAt(tokens, index);
            case "copy" -> {
                if (StatementStarts.commandAt(tokens, index)) {
                    cursor.seek(index + 1);
                    cursor.skipTo("from", "to");
                    expectRelation(cursor.at("from") ? Set.of(Event.INSERT) : Set.of());
                }
            }
            case "default" -> {
                // An insert runs every default.
                if (updated != null) {
                    found.writes.add(new Mentions.Write(updated, Event.INSERT));
                }
            }
            case "restart" -> {
                if (truncating || index < definitionEnd) {
                    found.traits.addAll(List.of(Trait.SEQUENCES, Trait.RESETS_SEQUENCES));
                }
            }
            case "execute" -> execute(index);
            case "like", "ilike" -> found.operators.addAll(List.of("~~", "~~*", "!~~", "!~~*"));
            default -> {
                traitIf(TIME_KEYWORDS.contains(word), Trait.CURRENT_TIME);
                command(index);
            }
        }
    }

    private boolean isDistinctFrom(int index) {
        return tokens.is(index - 1, "distinct") && (tokens.is(index - 2, "is") || tokens.is(index - 2, "not"));
    }

    private void expectRelation(Set<Event> events) {
        relationNext = true;
        writeNext = events;
    }

    private void into(String before) {
        if (before.equals("insert")) {
            expectRelation(Set.of(Event.INSERT));
        } else if (before.equals("merge")) {
            expectRelation(EnumSet.of(Event.INSERT, Event.UPDATE, Event.DELETE));
        } else {
            traitIf(dialect != Dialect.PLPGSQL, Trait.DDL);
        }
    }

    private void update(int index) {
        String before = tokens.symbol(index - 1);
        if (before.equals("for") || before.equals("key")) {
            found.traits.add(Trait.ROW_LOCKS);
        } else if (before.equals("do") && tokens.is(index + 1, "set") && inserted != null) {
            found.writes.add(new Mentions.Write(inserted, Event.UPDATE));
        } else if (!tokens.is(index + 1, "set")
                && (tokens.isName(index + 1) && !before.equals("on") && index >= definitionEnd)) {
            expectRelation(Set.of(Event.UPDATE));
        }
    }

    private void execute(int index) {
        // In plain SQL it may also be the name of a column.
        boolean named = dialect == Dialect.SQL
                && !StatementStarts.mayStartAt(tokens, index)
                && !BEFORE_EXECUTE.contains(tokens.symbol(index - 1));
        if (named || !StatementStarts.executeAt(tokens, index)) {
            return;
        }
        boolean constant = dialect == Dialect.PLPGSQL
                && tokens.kind(index + 1) == TokenKind.STRING
                && Set.of(";", "into", "using", "loop").contains(tokens.symbol(index + 2));
        if (constant) {
            quoted(index + 1, Dialect.SQL);
        } else {
            found.traits.add(Trait.DYNAMIC_SQL);
            for (int string = 0; string < tokens.size(); string++) {
                if (tokens.kind(string) == TokenKind.STRING
                        && !tokens.is(string - 1, "||")
                        && COMPUTES_SETTING.matcher(tokens.value(string)).find()) {
                    found.traits.addAll(List.of(Trait.SETTINGS, Trait.UNKNOWN_SETTINGS));
                }
            }
        }
    }

    private void quoted(int index, Dialect inner) {
        if (quotingDepth == MAX_QUOTING_DEPTH) {
            found.traits.add(Trait.DYNAMIC_SQL);
        } else {
            new CodeScanner(tokens.value(index), inner, found, quotingDepth + 1).run();
        }
    }

    private void command(int index) {
        declaring = dialect == Dialect.PLPGSQL && StatementStarts.declaresAt(tokens, index, declaring);
        if (declaring || !StatementStarts.mayStartAt(tokens, index)) {
            return;
        } else if (tokens.is(index, "do") && !tokens.is(index + 1, "nothing")) {
            boolean plain = tokens.kind(index + 1) == TokenKind.STRING && !tokens.is(index + 2, "language");
            traitIf(!plain, Trait.DYNAMIC_SQL);
            if (plain) {
                quoted(index + 1, Dialect.PLPGSQL);
            }
        } else if (StatementStarts.definitionAt(tokens, index)) {
            definition(index);
        } else if (StatementStarts.commandAt(tokens, index)) {
            switch (tokens.symbol(index)) {
                case "set", "reset" -> setting(index);
                case "show" -> found.traits.add(Trait.READS_UNKNOWN_SETTINGS);
                case "notify", "listen", "unlisten" -> found.traits.add(Trait.NOTIFY);
                case "commit", "rollback" -> found.traits.add(Trait.TRANSACTION_CONTROL);
                case "open", "declare" -> found.traits.add(Trait.CURSORS);
                case "lock" -> found.traits.add(Trait.ROW_LOCKS);
                case "discard" -> found.traits.addAll(List.of(Trait.TEMPORARY_OBJECTS, Trait.SEQUENCES));
                case "prepare", "deallocate", "load" -> found.traits.add(Trait.DYNAMIC_SQL);
                default -> {}
            }
        }
    }

    private void definition(int index) {
        if (index < definitionEnd) {
            return;
        }
        definitionEnd = StatementStarts.end(tokens, index);
        cursor.seek(index);
        try {
            String command = UtilityCommands.read(cursor);
            if (command.equals("CREATE INDEX")) {
                cursor.skipTo("on");
                cursor.next();
            }
            if (cursor.accept("if")) {
                cursor.accept("not");
                cursor.accept("exists");
            }
            Name name = cursor.qualifiedName();
            // A routine often drops its temporary table first, in case an earlier call left it.
            boolean own = name.schema().map(Schema.TEMPORARY::equals).orElse(temporaryNames.contains(name.simple()));
            found.traits.add(own && !cursor.at(",") ? Trait.TEMPORARY_OBJECTS : Trait.DDL);
        } catch (SyntaxException e) {
            found.traits.add(Trait.DDL);
        }
    }

    private void setting(int index) {
        cursor.seek(index);
        try {
            if (SettingParser.setOrReset(cursor) instanceof SessionCommand.SetSetting set) {
                found.traits.add(Trait.SETTINGS);
                found.settings.addAll(set.names());
                traitIf(set.isResetAll(), Trait.UNKNOWN_SETTINGS);
            }
        } catch (SyntaxException e) {
            found.traits.addAll(List.of(Trait.SETTINGS, Trait.UNKNOWN_SETTINGS));
        }
    }

    private void traitIf(boolean condition, Trait trait) {
        if (condition) {
            found.traits.add(trait);
        }
    }
}
