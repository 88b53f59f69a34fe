package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Tells the kinds of DDL and utility statement apart by their first words. */
public final class UtilityCommands {
    private static final Set<String> PLAIN_VERBS = Keywords.words("""
            analyze checkpoint cluster comment grant load reindex revoke truncate vacuum""");
    private static final List<String[]> PHRASES =
            phrases("import foreign schema,reassign owned,refresh materialized view,security label");
    private static final Set<String> MODIFIERS = Keywords.words("""
            or replace global local temp temporary unlogged unique recursive constraint trusted procedural""");
    // Where one starts with another, the longer comes first.
    private static final List<String[]> OBJECTS = phrases("""
            table,index,view,sequence,function,procedure,routine,aggregate,trigger,type,domain,schema,extension,\
            materialized view,policy,rule,role,user mapping,user,group,access method,cast,collation,conversion,\
            default conversion,default privileges,database,event trigger,foreign data wrapper,foreign table,language,\
            large object,operator class,operator family,operator,owned,publication,server,statistics,subscription,\
            system,tablespace,text search configuration,text search dictionary,text search parser,\
            text search template,transform""");

    private UtilityCommands() {}

    private static List<String[]> phrases(String list) {
        return Stream.of(list.split(",")).map(phrase -> phrase.split(" ")).toList();
    }

    /**
     * Passes a statement's verb and kind of object, with any modifiers between them, and gives the command as in
     * {@link Statement.Utility}.
     *
     * @throws SyntaxException if no such statement comes next
     */
    public static String read(Cursor in) {
        if (in.accept("analyse")) {
            return "ANALYZE";
        } else if (PLAIN_VERBS.contains(in.peek())) {
            return Ascii.toUpperCase(in.next());
        } else if (!in.atAny("create", "alter", "drop")) {
            return phrase(in, PHRASES);
        }
        String verb = Ascii.toUpperCase(in.next());
        while (MODIFIERS.contains(in.peek())) {
            in.next();
        }
        return verb + " " + phrase(in, OBJECTS);
    }

    private static String phrase(Cursor in, List<String[]> phrases) {
        for (String[] phrase : phrases) {
            if (in.accept(phrase)) {
                return Ascii.toUpperCase(String.join(" ", phrase));
            }
        }
        throw in.unexpected();
    }
}
