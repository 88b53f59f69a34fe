package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A statement that starts, ends or steers a transaction. */
public sealed interface TransactionCommand extends Statement, Node.Leaf {

    /** BEGIN, or START TRANSACTION if {@code start}. */
    record Begin(Span span, boolean start, Modes modes) implements TransactionCommand {}

    /** COMMIT or END. */
    record Commit(Span span, boolean chain) implements TransactionCommand {}

    /** ROLLBACK or ABORT. */
    record Rollback(Span span, boolean chain) implements TransactionCommand {}

    /** SAVEPOINT. */
    record Savepoint(Span span, String name) implements TransactionCommand {}

    /** RELEASE SAVEPOINT. */
    record Release(Span span, String name) implements TransactionCommand {}

    /** ROLLBACK TO SAVEPOINT. */
    record RollbackTo(Span span, String name) implements TransactionCommand {}

    /** The command is {@code PREPARE TRANSACTION}, {@code COMMIT PREPARED} or {@code ROLLBACK PREPARED}. */
    record TwoPhase(Span span, String command, String identifier) implements TransactionCommand {}

    /** SET TRANSACTION, with either modes or a snapshot. */
    record SetTransaction(Span span, Modes modes, @Nullable String snapshot) implements TransactionCommand {}

    /** SET CONSTRAINTS. No name stands for ALL. */
    record SetConstraints(Span span, List<Name> names, boolean deferred) implements TransactionCommand {}

    /** The modes of a transaction; each is null unless given. */
    record Modes(
            @Nullable Isolation isolation,
            @Nullable Boolean readOnly,
            @Nullable Boolean deferrable) {
        public static final Modes NONE = new Modes(null, null, null);
    }

    /** An isolation level. */
    enum Isolation {
        READ_UNCOMMITTED,
        READ_COMMITTED,
        REPEATABLE_READ,
        SERIALIZABLE
    }
}
