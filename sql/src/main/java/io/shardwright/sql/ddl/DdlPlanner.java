package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.parser.SyntaxException;
import io.shardwright.sql.parser.UtilityCommands;
import io.shardwright.sql.syntax.Statement;

/**
 * Decides where DDL and utility statements run. Every table exists on every node, so most run everywhere unchanged.
 * What would silently stop holding once rows are on several nodes is refused.
 */
public final class DdlPlanner {
    private DdlPlanner() {}

    /**
     * Plans a {@link Statement.Utility}, {@link Statement.CreateTableAs} or {@link Statement.Do}.
     *
     * @param sql the text that the statement was parsed from
     * @throws ShardwrightException with 0A000 for a refusal, or 42601 if the parts that matter cannot be read
     */
    public static DdlPlan plan(String sql, Statement statement, DdlContext context) {
        try {
            return plan(sql, statement, context, 0);
        } catch (SyntaxException e) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, e.getMessage(), null, e);
        }
    }

    static DdlPlan plan(String sql, Statement statement, DdlContext context, int blockDepth) {
        if (statement instanceof Statement.Do block) {
            return new BlockPlanner(context, blockDepth).plan(sql, block);
        }
        DdlPlanBuilder draft =
                new DdlPlanBuilder(sql.substring(0, statement.span().end()), context);
        draft.in.seek(draft.in.tokens().indexAt(statement.span().start()));
        OwnObjects.refuseMentions(draft.in.tokens());
        if (statement instanceof Statement.CreateTableAs create) {
            TableFromQuery.plan(draft, create);
        } else if (statement instanceof Statement.Utility) {
            planUtility(draft, UtilityCommands.read(draft.in));
        } else if (statement instanceof Statement.Unparsed unparsed) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, unparsed.problem());
        } else {
            throw new IllegalArgumentException(
                    "not DDL: " + statement.getClass().getSimpleName());
        }
        return draft.plan();
    }

    private static void planUtility(DdlPlanBuilder draft, String command) {
        switch (command) {
            case "CREATE TABLE", "CREATE FOREIGN TABLE" -> TableDefinition.create(draft, command.contains("FOREIGN"));
            case "ALTER TABLE", "ALTER FOREIGN TABLE" -> AttachedCode.alterTable(draft);
            case "CREATE INDEX" -> Indexes.create(draft);
            case "ALTER INDEX", "DROP INDEX" -> Indexes.alterOrDrop(draft);
            case "CREATE TRIGGER" -> AttachedCode.createTrigger(draft);
            case "CREATE RULE" -> AttachedCode.createRule(draft);
            case "CREATE POLICY", "ALTER POLICY" -> AttachedCode.definePolicy(draft);
            case "CREATE DOMAIN", "ALTER DOMAIN" -> AttachedCode.defineDomain(draft);
            case "CREATE EVENT TRIGGER" -> AttachedCode.createEventTrigger(draft);
            case "ALTER TRIGGER", "DROP TRIGGER", "ALTER RULE", "DROP RULE", "DROP POLICY" ->
                AttachedCode.alterOrDrop(draft);
            case "CREATE VIEW" -> NamedObjects.createView(draft);
            case "DROP TABLE", "DROP VIEW", "DROP SEQUENCE" -> NamedObjects.dropRelations(draft);
            case "CREATE SEQUENCE", "ALTER SEQUENCE", "ALTER VIEW" -> NamedObjects.defineRelation(draft);
            case "CREATE STATISTICS" -> NamedObjects.createStatistics(draft);
            case "CREATE SCHEMA" -> NamedObjects.createSchema(draft);
            case "DROP DOMAIN", "DROP TYPE", "DROP COLLATION", "DROP SCHEMA" ->
                NamedObjects.dropKeyDependency(draft, command);
            case "COMMENT", "SECURITY LABEL" -> NamedObjects.describe(draft);
            case "TRUNCATE" -> MaintenanceCommands.truncate(draft);
            case "VACUUM", "ANALYZE" -> MaintenanceCommands.vacuumOrAnalyze(draft, command.equals("VACUUM"));
            case "CLUSTER" -> MaintenanceCommands.cluster(draft);
            case "REINDEX" -> MaintenanceCommands.reindex(draft);
            case "REFRESH MATERIALIZED VIEW" -> MaintenanceCommands.refresh(draft);
            case "CHECKPOINT" -> draft.keepsSchema();
            case "ALTER LARGE OBJECT" -> NamedObjects.largeObject(draft);
            case "CREATE ROLE", "CREATE USER", "CREATE GROUP" -> Roles.create(draft);
            case "ALTER ROLE", "ALTER USER", "ALTER GROUP" -> Roles.alter(draft);
            case "DROP ROLE", "DROP USER", "DROP GROUP", "DROP OWNED", "REASSIGN OWNED" -> Roles.drop(draft);
            case "GRANT", "REVOKE" -> Roles.grantOrRevoke(draft);
            case "ALTER DATABASE" -> NamedObjects.alterDatabase(draft);
            case "CREATE DATABASE", "DROP DATABASE" ->
                throw refusal(
                        command + " is not supported: a cluster is one database.",
                        "Use a schema instead, or start another cluster.");
            case "ALTER SYSTEM", "CREATE TABLESPACE", "DROP TABLESPACE", "LOAD" ->
                throw refusal(command + " concerns one server and not the database.", "Run it on each node directly.");
            case "CREATE SUBSCRIPTION", "ALTER SUBSCRIPTION", "DROP SUBSCRIPTION" ->
                throw refusal(
                        command + " is not supported: replicated rows would not be placed by their shard key.",
                        "For unsharded tables, run it on the home node directly. Load other tables with COPY.");
            default -> NamedObjects.any(draft);
        }
    }
}
