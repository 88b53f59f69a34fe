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
     * Plans a {@link Statement.Utility}, {@link Statement.CreateTableAs}, {@link Statement.Do} or one of the
     * {@link PlacementCalls}.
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
        } else if (statement instanceof Statement.CallProcedure) {
            return PlacementCalls.plan(sql, context);
        }
        DdlPlanBuilder builder =
                new DdlPlanBuilder(sql.substring(0, statement.span().end()), context, blockDepth > 0);
        builder.in.seek(builder.in.tokens().indexAt(statement.span().start()));
        OwnObjects.refuseMentions(builder.in.tokens());
        if (statement instanceof Statement.CreateTableAs create) {
            TableFromQuery.plan(builder, create);
        } else if (statement instanceof Statement.Utility) {
            planUtility(builder, UtilityCommands.read(builder.in));
        } else if (statement instanceof Statement.Unparsed unparsed) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, unparsed.problem());
        } else {
            throw new IllegalArgumentException(
                    "not DDL: " + statement.getClass().getSimpleName());
        }
        return builder.plan();
    }

    private static void planUtility(DdlPlanBuilder builder, String command) {
        switch (command) {
            case "CREATE TABLE", "CREATE FOREIGN TABLE" -> TableDefinition.create(builder, command.contains("FOREIGN"));
            case "ALTER TABLE", "ALTER FOREIGN TABLE" -> AttachedCode.alterTable(builder);
            case "CREATE INDEX" -> Indexes.create(builder);
            case "ALTER INDEX", "DROP INDEX" -> Indexes.alterOrDrop(builder);
            case "CREATE TRIGGER" -> AttachedCode.createTrigger(builder);
            case "CREATE RULE" -> AttachedCode.createRule(builder);
            case "CREATE POLICY", "ALTER POLICY" -> AttachedCode.definePolicy(builder);
            case "CREATE DOMAIN", "ALTER DOMAIN" -> AttachedCode.defineDomain(builder);
            case "CREATE EVENT TRIGGER" -> AttachedCode.createEventTrigger(builder);
            case "ALTER TRIGGER", "DROP TRIGGER", "ALTER RULE", "DROP RULE", "DROP POLICY" ->
                AttachedCode.alterOrDrop(builder);
            case "CREATE VIEW" -> NamedObjects.createView(builder);
            case "DROP TABLE", "DROP VIEW", "DROP SEQUENCE" -> NamedObjects.dropRelations(builder);
            case "CREATE SEQUENCE", "ALTER SEQUENCE", "ALTER VIEW" -> NamedObjects.defineRelation(builder);
            case "CREATE STATISTICS" -> NamedObjects.createStatistics(builder);
            case "CREATE SCHEMA" -> NamedObjects.createSchema(builder);
            case "DROP DOMAIN", "DROP TYPE", "DROP COLLATION", "DROP SCHEMA" ->
                NamedObjects.dropKeyDependency(builder, command);
            case "COMMENT", "SECURITY LABEL" -> NamedObjects.describe(builder);
            case "TRUNCATE" -> MaintenanceCommands.truncate(builder);
            case "VACUUM", "ANALYZE" -> MaintenanceCommands.vacuumOrAnalyze(builder, command.equals("VACUUM"));
            case "CLUSTER" -> MaintenanceCommands.cluster(builder);
            case "REINDEX" -> MaintenanceCommands.reindex(builder);
            case "REFRESH MATERIALIZED VIEW" -> MaintenanceCommands.refresh(builder);
            case "CHECKPOINT" -> builder.keepsSchema();
            case "ALTER LARGE OBJECT" -> NamedObjects.largeObject(builder);
            case "CREATE ROLE", "CREATE USER", "CREATE GROUP" -> Roles.create(builder);
            case "ALTER ROLE", "ALTER USER", "ALTER GROUP" -> Roles.alter(builder);
            case "DROP ROLE", "DROP USER", "DROP GROUP", "DROP OWNED", "REASSIGN OWNED" -> Roles.drop(builder);
            case "GRANT", "REVOKE" -> Roles.grantOrRevoke(builder);
            case "ALTER DATABASE" -> NamedObjects.alterDatabase(builder);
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
            default -> NamedObjects.any(builder);
        }
    }
}
