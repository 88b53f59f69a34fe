package io.shardwright.router.index;

import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.index.IdCheck;
import io.shardwright.cluster.index.KeyCalls;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.IdKeys;
import io.shardwright.sql.route.IdUse;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Takes a client's transaction to the nodes for an {@link IdCheck}. */
public record KeyChecks(
        Transaction transaction, Connections connections, SchemaView schema, ChangeFeed feed, OwnershipCheck ownership)
        implements KeyCalls {
    /** The words by which DDL can make a sequence give a value again. */
    private static final Set<String> RESETTING = Set.of("restart", "increment", "cycle");

    /** Precedes a statement, while it can still start again. */
    public void before(IdUse use, String node) {
        if (use.gives()) {
            ownership.verifyAllIfMoving(node);
        }
        if (use.resets()) {
            new IdCheck(this).beforeReset();
        }
    }

    /** Precedes a statement's request to a node. */
    public static void expect(boolean givesIds, NodeConnection connection) {
        if (givesIds) {
            connection.prefix(IdCheck.EXPECT_GIVEN);
        }
    }

    /** Precedes a statement that is not routed. */
    public void beforeUtility(ClientStatement sql) {
        if (sql.statement() instanceof Statement.Do block) {
            PlanningContext context = schema.refresh();
            Effects effects = CodeAnalysis.of(context.schema()).block(block, context.searchPath());
            IdUse use = new IdKeys(context).useBy(effects);
            // A block can commit only if it runs in no transaction of ours.
            boolean commits = transaction.isAbsent() && effects.has(Trait.TRANSACTION_CONTROL);
            if (use.resets()) {
                new IdCheck(this).beforeReset();
            }
            if (use.resets() && commits) {
                transaction.commit();
            } else if (use.gives() && !commits) {
                expect(true, transaction.joinForSchema(transaction.home(), false));
            }
        } else if (resets(Tokens.of(sql.text())) && new IdKeys(schema.refresh()).anySequence()) {
            new IdCheck(this).beforeReset();
        }
    }

    private static boolean resets(Tokens tokens) {
        return (tokens.is(0, "truncate")
                        || (tokens.is(0, "alter") && (tokens.is(1, "table") || tokens.is(1, "sequence"))))
                && IntStream.range(0, tokens.size()).mapToObj(tokens::symbol).anyMatch(RESETTING::contains);
    }

    @Override
    public List<String> names() {
        return schema.context().layout().nodes();
    }

    @Override
    public void keepRowsInPlace() {
        names().forEach(ownership.lateVerifier());
    }

    @Override
    public String inTransaction(String node, String payload) {
        return callSigned(node, SIGNED, payload);
    }

    /** Calls, in the client's transaction, a function that takes a payload which the router has signed. */
    public String callSigned(String node, String function, String payload) {
        return feed.<RuntimeException>call(
                node,
                function,
                payload,
                (name, sql, parameters) ->
                        transaction.joinForSchema(name, false).selectValue(sql, parameters));
    }

    @Override
    public String aside(String node, String payload) {
        return connections.pools().selectValue(node, "SELECT " + OWN + "($1)", Value.text(payload));
    }
}
