package io.shardwright.router.command;

import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Request;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Splice;
import java.util.Comparator;
import java.util.Map;

/**
 * Keeps Shardwright's own schema, triggers, row security and grant on pg_authid out of a dump, so that it restores into a plain PostgreSQL. pg_dump must
 * find the schema of every object that it lists, and skips those whose names begin with {@code pg_}.
 */
public final class PgDump {
    private static final Map<String, String> CATALOGS = Map.of(
            "pg_namespace",
            "(SELECT tableoid, oid, nspowner, nspacl,"
                    + " CASE nspname WHEN 'shardwright' THEN 'pg_shardwright' ELSE nspname END AS nspname"
                    + " FROM pg_catalog.pg_namespace)",
            "pg_class",
            """
            (SELECT c.tableoid, shown.* FROM pg_catalog.pg_class c, pg_catalog.jsonb_populate_record(c, CASE
                WHEN c.oid IN (SELECT polrelid FROM pg_catalog.pg_policy WHERE polname = 'shardwright_open')
                THEN '{"relrowsecurity": false}' ELSE '{}' END::pg_catalog.jsonb) shown
             WHERE c.oid <> 'pg_catalog.pg_authid'::pg_catalog.regclass)""",
            "pg_policy",
            "(SELECT tableoid, * FROM pg_catalog.pg_policy WHERE polname NOT IN ('shardwright_open', 'shardwright_tenant'))",
            "pg_trigger",
            "(SELECT tableoid, * FROM pg_catalog.pg_trigger WHERE tgname !~ '^([0-9] )?shardwright_| shardwright$')");

    private PgDump() {}

    public static Request hideInternals(Request request, Settings settings) {
        if (!settings.isPgDump()) {
            return request;
        }
        Splice sql = new Splice(request.sql().text());
        request.sql().statement().findAll(FromItem.TableRef.class).stream()
                .filter(table -> CATALOGS.keySet().stream().anyMatch(table.name()::isBuiltIn))
                .sorted(Comparator.comparing(table -> table.span().start()))
                .forEach(table -> {
                    String name = table.name().simple();
                    sql.replace(table.relation(), CATALOGS.get(name) + (table.alias() == null ? " " + name : ""));
                });
        return request.reworded(ClientStatement.of(sql.toString()));
    }
}
