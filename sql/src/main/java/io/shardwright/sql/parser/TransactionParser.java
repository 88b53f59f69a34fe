package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.TransactionCommand;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import io.shardwright.sql.syntax.TransactionCommand.Modes;
import java.util.List;

/** Statements that start, end or steer a transaction. */
final class TransactionParser {
    private TransactionParser() {}

    static TransactionCommand command(Cursor in) {
        int start = in.start();
        String verb = in.next();
        if (verb.equals("prepare") || in.at("prepared")) {
            String command = Ascii.toUpperCase(verb + " " + in.next());
            String identifier = in.string();
            return new TransactionCommand.TwoPhase(in.spanFrom(start), command, identifier);
        } else if (verb.equals("savepoint")) {
            String name = in.identifier();
            return new TransactionCommand.Savepoint(in.spanFrom(start), name);
        } else if (verb.equals("release")) {
            String name = savepoint(in);
            return new TransactionCommand.Release(in.spanFrom(start), name);
        } else if (verb.equals("start")) {
            in.expect("transaction");
        } else {
            in.acceptAny("work", "transaction");
        }
        if (verb.equals("begin") || verb.equals("start")) {
            Modes modes = modes(in);
            return new TransactionCommand.Begin(in.spanFrom(start), verb.equals("start"), modes);
        } else if (verb.equals("rollback") && in.accept("to")) {
            String name = savepoint(in);
            return new TransactionCommand.RollbackTo(in.spanFrom(start), name);
        }
        boolean chain = !in.accept("and", "no", "chain") && in.accept("and", "chain");
        return verb.equals("commit") || verb.equals("end")
                ? new TransactionCommand.Commit(in.spanFrom(start), chain)
                : new TransactionCommand.Rollback(in.spanFrom(start), chain);
    }

    private static String savepoint(Cursor in) {
        if (in.tokens().isName(in.index() + 1)) {
            in.expect("savepoint");
        }
        return in.identifier();
    }

    /** What follows SET TRANSACTION. */
    static TransactionCommand setTransaction(Cursor in, int start) {
        in.require(!in.atEnd());
        String snapshot = in.accept("snapshot") ? in.string() : null;
        Modes modes = snapshot == null ? modes(in) : Modes.NONE;
        return new TransactionCommand.SetTransaction(in.spanFrom(start), modes, snapshot);
    }

    /** What follows SET CONSTRAINTS. */
    static TransactionCommand setConstraints(Cursor in, int start) {
        List<Name> names = in.accept("all") ? List.of() : in.list(in::qualifiedName);
        boolean deferred = in.expectAny("deferred", "immediate").equals("deferred");
        return new TransactionCommand.SetConstraints(in.spanFrom(start), names, deferred);
    }

    static Modes modes(Cursor in) {
        Isolation isolation = null;
        Boolean readOnly = null;
        Boolean deferrable = null;
        boolean more = !in.atEnd();
        while (more) {
            if (in.accept("isolation", "level")) {
                isolation = isolation(in);
            } else if (in.accept("read")) {
                readOnly = in.expectAny("only", "write").equals("only");
            } else {
                deferrable = !in.accept("not");
                in.expect("deferrable");
            }
            more = in.accept(",") || !in.atEnd();
        }
        return new Modes(isolation, readOnly, deferrable);
    }

    private static Isolation isolation(Cursor in) {
        if (in.accept("serializable")) {
            return Isolation.SERIALIZABLE;
        } else if (in.accept("repeatable", "read")) {
            return Isolation.REPEATABLE_READ;
        }
        in.expect("read");
        return in.expectAny("committed", "uncommitted").equals("committed")
                ? Isolation.READ_COMMITTED
                : Isolation.READ_UNCOMMITTED;
    }
}
