package io.shardwright.router.command;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.execute.Client;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.transaction.Transaction.Status;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import io.shardwright.sql.syntax.TransactionCommand.Modes;

/** BEGIN, COMMIT, savepoints and their kin, with PostgreSQL's rules for where each may stand. */
public record TransactionCommands(Client client, Transaction transaction) {
    /** Refuses, in a transaction that has failed, every statement but those that end the failure. */
    public static void checkUsable(Transaction transaction, ClientStatement sql) {
        if (transaction.status() == Status.FAILED) {
            Statement statement = sql.statement();
            if (statement instanceof Statement.Unparsed unparsed) {
                throw new ShardwrightException(SqlState.SYNTAX_ERROR, "syntax error: " + unparsed.problem());
            }
            if (!(statement instanceof TransactionCommand.Commit
                    || statement instanceof TransactionCommand.Rollback
                    || statement instanceof TransactionCommand.RollbackTo)) {
                transaction.requireNotFailed();
            }
        }
    }

    /** Gives the command's tag. */
    String run(Request request, TransactionCommand command) {
        if (command instanceof TransactionCommand.Begin begin) {
            if (inBlock()) {
                client.warn(SqlState.ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress");
            }
            transaction.begin(begin.modes());
            return begin.start() ? "START TRANSACTION" : "BEGIN";
        }
        if (command instanceof TransactionCommand.Commit commit) {
            return end("COMMIT", transaction.status() != Status.FAILED, commit.chain());
        }
        if (command instanceof TransactionCommand.Rollback rollback) {
            return end("ROLLBACK", false, rollback.chain());
        }
        if (command instanceof TransactionCommand.Savepoint savepoint) {
            requireBlock("SAVEPOINT");
            transaction.savepoint(savepoint.name());
            return "SAVEPOINT";
        }
        if (command instanceof TransactionCommand.Release release) {
            requireBlock("RELEASE SAVEPOINT");
            transaction.release(release.name());
            return "RELEASE";
        }
        if (command instanceof TransactionCommand.RollbackTo rollback) {
            requireBlock("ROLLBACK TO SAVEPOINT");
            transaction.rollBackTo(rollback.name());
            return "ROLLBACK";
        }
        if (command instanceof TransactionCommand.SetTransaction set) {
            if (set.snapshot() != null) {
                throw ShardwrightException.refusal(
                        "an exported snapshot belongs to one node, so a cluster cannot import it",
                        "Read in one REPEATABLE READ transaction; run pg_dump without --jobs.");
            }
            warnIfAlone(request, "SET TRANSACTION");
            transaction.setModes(set.modes());
            return "SET";
        }
        if (command instanceof TransactionCommand.SetConstraints set) {
            warnIfAlone(request, "SET CONSTRAINTS");
            if (!set.names().isEmpty()) {
                // Some node has to say now whether the constraints exist.
                transaction.joinHome();
            }
            transaction.setConstraints(request.sql().text());
            return "SET CONSTRAINTS";
        }
        throw ShardwrightException.refusal(
                ((TransactionCommand.TwoPhase) command).command()
                        + " is not supported, since the router prepares transactions for its own commits",
                "Use COMMIT, which is atomic across nodes.");
    }

    private String end(String command, boolean commit, boolean chain) {
        if (chain) {
            requireBlock(command + " AND CHAIN");
        } else if (!inBlock()) {
            client.warn(SqlState.NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress");
        }
        Modes modes = transaction.modes();
        if (commit) {
            transaction.commit();
        } else {
            transaction.rollBack();
        }
        if (chain) {
            transaction.begin(modes);
        }
        return commit ? "COMMIT" : "ROLLBACK";
    }

    private boolean inBlock() {
        return transaction.status() != Status.IDLE;
    }

    private void requireBlock(String command) {
        if (!inBlock()) {
            throw outsideBlock(command);
        }
    }

    private void warnIfAlone(Request request, String command) {
        if (transaction.isAlone(request)) {
            client.warn(
                    SqlState.NO_ACTIVE_SQL_TRANSACTION, outsideBlock(command).getMessage());
        }
    }

    static ShardwrightException outsideBlock(String command) {
        return new ShardwrightException(
                SqlState.NO_ACTIVE_SQL_TRANSACTION, command + " can only be used in transaction blocks");
    }

    static void requireNoBlock(Transaction transaction, Request request, String command) {
        if (!transaction.isAbsent() || (!request.last() && request.binding() == null)) {
            throw new ShardwrightException(
                    SqlState.ACTIVE_SQL_TRANSACTION, command + " cannot run inside a transaction block");
        }
    }
}
